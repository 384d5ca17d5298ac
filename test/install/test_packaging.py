import os
import re
import shutil
import subprocess
import sys
import zipfile
from ast import literal_eval
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

CHECKOUT = Path(__file__).resolve().parents[2]
SHIPPED = ("sftrack_ros", "weights", "config")

# Some of the Python packages that come with a distribution.
SYSTEMS = {
    "jazzy": (
        "3.12",
        "numpy==1.26.4 scipy==1.11.4 coverage==7.4.4 jinja2==3.1.2 lz4==4.3.3 pyyaml==6.0.1 rich==13.7.1",
    ),
    "lyrical": ("3.14", "numpy==2.3.5 scipy==1.16.3 coverage==7.13.0 jinja2==3.1.6 pyyaml==6.0.3"),
}


def copy_source(folder):
    for name in SHIPPED:
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "pyproject.toml", "package.xml", "LICENSE"):
        shutil.copy(CHECKOUT / name, folder)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder into which a freshly built wheel was unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    copy_source(folder / "source")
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


def test_the_version_is_the_changelogs_first(installed, tmp_path):
    command = [sys.executable, "-m", "sftrack_ros", "--version"]
    said = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(installed)}, text=True)
    assert said.split() == ["sftrack", re.search(r"^## (.*)", (CHECKOUT / "CHANGELOG.md").read_text(), re.M)[1]]


@pytest.mark.parametrize("system", SYSTEMS)
def test_pip_may_keep_the_systems_numpy_and_must_replace_a_coverage_that_breaks_numba(installed, system):
    (wheel,) = distributions(path=[str(installed)])
    allowed = {each.name: each.specifier for each in map(Requirement, wheel.requires) if not each.marker}
    assert re.search(r"numpy==(\S+)", SYSTEMS[system][1])[1] in allowed["numpy"]
    assert "7.4.4" not in allowed["coverage"]


@pytest.mark.index
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_robot_recipe_works_over_old_system_packages(system, moving_square, tmp_path):
    version, packages = SYSTEMS[system]
    pythons = [Path(folder, f"python{version}") for folder in os.get_exec_path()]
    pythons += Path.home().glob(f".pyenv/versions/{version}*/bin/python")
    python = next((each for each in pythons if each.exists() and not subprocess.call([each, "-V"])), None)
    if python is None:
        pytest.skip(f"needs Python {version}")
    recipe = re.search(r"^/usr/bin/python3 (.*?)^ros2 ", (CHECKOUT / "README.md").read_text(), re.M | re.S)[1]
    assert recipe in (CHECKOUT / "docs/install.md").read_text()
    make_venv, rest = recipe.replace("~", str(tmp_path)).replace(" --system-site-packages", "").split("\n", 1)
    copy_source(tmp_path / "src/sftrack")
    (tmp_path / "install").mkdir()
    (tmp_path / "install/setup.bash").touch()
    # Like the system's, these packages lie outside the environment and come after its own.
    script = f"""
        "$0" {make_venv}
        .venvs/sftrack/bin/pip install --quiet --target system {packages}
        echo "$PWD/system" > .venvs/sftrack/lib/python{version}/site-packages/system.pth
        {rest}
        sftrack track "$1" --box 70,82,40,40 --start 0.1 --video boxes.mp4
        python -c 'from sftrack_ros.live.lens import Lens
print(Lens((9, 9), [3, 0, 0, 0, 3, 0, 0, 0, 1], "", []).ray(4, 0))'
        python -c 'import numpy; print(numpy.__file__)'
    """
    ours = ("PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    command = ["bash", "-ec", script, python, moving_square.path]
    *_, ray, numpy_file = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).splitlines()

    assert Path(numpy_file).is_relative_to(tmp_path / "system")
    assert literal_eval(ray) == pytest.approx((0.8, 0, 0.6))
    assert float((tmp_path / "boxes.csv").read_text().splitlines()[-1].split(",")[2]) == pytest.approx(160, abs=15)


def test_the_node_names_its_interpreter_when_a_library_is_missing():
    command = [sys.executable, "-S", "-E", CHECKOUT / "scripts" / "tracker_node"]
    result = subprocess.run(command, capture_output=True, text=True)
    (complaint,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert sys.executable in complaint and "pip install" in complaint
