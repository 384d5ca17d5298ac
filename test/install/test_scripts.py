import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.skipif(
    os.environ.get("SFTRACK_CHECKOUT") != str(CHECKOUT), reason="needs the scripts' set-up: source scripts/env.sh"
)


def test_env_forgets_another_checkout_and_keeps_the_users_paths(tmp_path):
    other = f"{Path(os.environ['VIRTUAL_ENV']).parents[1]}/other/install/lib"
    paths = {"SFTRACK_CHECKOUT": "/other", "PYTHONPATH": f"/other:{other}:/mine:{os.environ['PYTHONPATH']}"}
    show = 'set -eu; source "$0"; printenv PYTHONPATH; python -c "import sftrack_ros; print(sftrack_ros.__file__)"'

    output = subprocess.check_output(
        ["bash", "-c", show, CHECKOUT / "scripts" / "env.sh"], cwd=tmp_path, env=os.environ | paths, text=True
    )

    search_path, module = output.splitlines()
    assert {"/other", other, "/mine"} & set(search_path.split(":")) == {"/mine"}
    assert Path(module) == CHECKOUT / "sftrack_ros" / "__init__.py"


def test_without_a_fitting_python_one_line_says_how_to_get_one(tmp_path):
    shutil.copytree(CHECKOUT / "scripts", tmp_path / "scripts")
    (tmp_path / ".python-version").write_text("3.99\n")
    path = f"{os.environ['PATH']}:{Path(os.environ['VIRTUAL_ENV']).parent}/uv/bin"
    environment = os.environ | {"PATH": path, "ROS_VERSION": "", "UV_OFFLINE": "1"}
    command = [tmp_path / "scripts/set_up.sh", tmp_path / "home"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "install 3.99" in line


def test_run_leaves_the_live_nodes_boxes_and_a_video(moving_square, tmp_path):
    command = [CHECKOUT / "scripts" / "run.sh", moving_square.path, "--box", "70,82,40,40", "--start", "0.1"]
    subprocess.run(command, cwd=tmp_path, check=True)

    rows = (tmp_path / "runs/square/boxes.csv").read_text().splitlines()
    assert float(rows[-1].split(",")[2]) == pytest.approx(160, abs=15)
    assert (tmp_path / "runs/square/overlay.mp4").stat().st_size > 10_000
