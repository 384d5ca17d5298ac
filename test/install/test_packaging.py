import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
SHIPPED = ("sftrack_ros", "weights", "config")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder into which a freshly built wheel was unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    for name in SHIPPED:
        shutil.copytree(CHECKOUT / name, folder / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "pyproject.toml", "package.xml", "LICENSE"):
        shutil.copy(CHECKOUT / name, folder / "source")
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=folder / "source", check=True)
    (wheel,) = folder.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    return {
        path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    }


def test_the_wheel_holds_every_file_of_the_package_and_its_data(installed):
    data = {name / path for name in SHIPPED[1:] for path in files_in(CHECKOUT / name)}
    assert files_in(installed / "sftrack_ros") == files_in(CHECKOUT / "sftrack_ros") | data


def test_the_wheel_tracks_outside_the_checkout_without_ros_or_torch(installed, moving_square, tmp_path):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['rclpy', 'sftrack', 'torch']))\n"
        "from sftrack_ros.core.shipped import WEIGHTS; print(WEIGHTS)\n"
        "from sftrack_ros.cli import main; main()"
    )

    def sftrack(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    tracked = sftrack("track", moving_square.path, "--box", "70,82,40,40", "--start", "0.1")
    assert tracked.returncode == 0, tracked.stderr
    assert tracked.stdout.startswith(str(installed))
    x = (tmp_path / "boxes.csv").read_text().splitlines()[-1].split(",")[2]
    assert float(x) == pytest.approx(160, abs=15)

    (complaint,) = sftrack("play", moving_square.path).stderr.splitlines()
    assert "needs ROS 2" in complaint and sys.executable in complaint


def test_the_node_names_its_interpreter_when_a_library_is_missing():
    command = [sys.executable, "-S", "-E", CHECKOUT / "scripts" / "tracker_node"]
    result = subprocess.run(command, capture_output=True, text=True)
    (complaint,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert sys.executable in complaint and "pip install" in complaint
