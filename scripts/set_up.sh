#!/usr/bin/env bash
# Makes what is missing of this checkout's virtual environment and colcon workspace. env.sh calls it.
# Usage: set_up.sh FOLDER [test]
set -euo pipefail
shopt -s nullglob

checkout=$(cd "$(dirname "$0")/.." && pwd -P)
home=$1
venv=$home/venv
version=$(<"$checkout/.python-version")
mkdir -p "$home"
cd "$home"
exec 9>lock
flock 9

fail() {
  echo "sftrack: error: $*" >&2
  exit 1
}

# step FUNCTION MESSAGE INPUTS: runs the function, unless it has succeeded with the same inputs.
step() {
  local stamp
  stamp=$({ echo "$3" && cat "$checkout/scripts/set_up.sh"; } | cksum)
  [[ -f $1.done && $(<"$1.done") == "$stamp" ]] && return
  echo "sftrack: $2" >&2
  rm -f "$1.done"
  set +e
  (set -e && "$1") >"$1.log" 2>&1
  local status=$?
  set -e
  ((status == 0)) || { tail -n 20 "$1.log" >&2 && fail "set-up failed; the whole log is $home/$1.log"; }
  echo "$stamp" >"$1.done"
}

# uv supplies the Python that .python-version names, whatever python3 is. Like pip, it should trust the system's certificates.
export PATH=$PATH:$home/uv/bin UV_SYSTEM_CERTS=1

install_uv() {
  python3 -m venv --clear uv
  uv/bin/python -m pip install uv
}

# Prints the path of the interpreter to use.
find_python() {
  if [[ ${ROS_VERSION:-} == 2 ]]; then
    for python in python3 /usr/bin/python3; do
      "$python" -c 'import rclpy, sys; assert sys.version_info >= (3, 12); print(sys.executable)' && return
    done 2>/dev/null
    fail "ROS 2 is sourced, but no Python of 3.12 or later imports its rclpy: use Jazzy or a later distribution"
  fi
  { uv python find --system "$version" || { uv python install --no-bin "$version" && uv python find --system "$version"; }; } \
    2>/dev/null || fail "found no Python $version and could not download it: install it, as with 'pyenv install $version'"
}

pip_install() {
  local limits=('setuptools<80') # colcon's limit
  # A sourced ROS 2 and the system's packages are compiled against the system's NumPy.
  [[ ${ROS_VERSION:-} != 2 ]] || limits+=("numpy==$("$venv/bin/python" -c 'import numpy; print(numpy.__version__)')")
  uv pip install --python "$venv" --compile-bytecode "${limits[@]}" "$@"
}

make_venv() {
  local options=(--clear --seed --python "$python")
  [[ ${ROS_VERSION:-} != 2 ]] || options+=(--system-site-packages)
  rm -f install_{build_tools,sftrack,test_tools}.done build_workspace.done compile_kernels.done
  uv venv "${options[@]}" "$venv"
}

install_build_tools() {
  local tools=(colcon-{core==0.21.3,cmake==0.2.30,ros==0.5.0,bash==0.5.0,library-path==0.2.1,parallel-executor==0.4.0})
  command -v cmake || tools+=('cmake<4')
  if [[ ${ROS_VERSION:-} == 2 ]]; then
    pip_install "${tools[@]}"
  else
    pip_install "${tools[@]}" --requirement "$checkout/scripts/ros-wheels.txt"
    sed -i 's|"/opt/python/[^"]*"|""|' "$venv"/share/*/cmake/*generator_pyExport.cmake # their builder's include path
  fi
}

install_sftrack() {
  pip_install --editable "$checkout"
}

install_test_tools() {
  pip_install --editable "${checkout}[train,dev]"
}

build_workspace() {
  command -v g++ && command -v make || fail "building ROS messages needs g++ and make (apt install build-essential)"
  export PATH=$venv/bin:$PATH VIRTUAL_ENV=$venv
  [[ ${ROS_VERSION:-} == 2 ]] || export AMENT_PREFIX_PATH=$venv CMAKE_PREFIX_PATH=$venv
  local packages=("$checkout")
  for stand_in in "$checkout"/scripts/stand_ins/*/; do
    python -c "import $(basename "$stand_in").msg" 2>/dev/null || packages+=("$stand_in")
  done
  rm -rf build install
  colcon --log-base /dev/null build --merge-install --symlink-install --paths "${packages[@]}" \
    --cmake-args -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=Release
}

compile_kernels() {
  "$venv/bin/python" -m sftrack_ros.live.warm_up
}

command -v uv >/dev/null || { rm -f install_uv.done && step install_uv "installing uv" ""; }
[[ -x $venv/bin/python ]] || rm -f make_venv.done
python=$(find_python)
step make_venv "setting up in $home" "$version"
step install_build_tools "installing the ROS 2 tools" "$(cat "$checkout/scripts/ros-wheels.txt")"
step install_sftrack "installing the libraries" "$(cat "$checkout/setup.py")"
[[ ${2:-} != test ]] || step install_test_tools "installing torch and the test tools" "$(cat "$checkout/setup.py")"
step compile_kernels "compiling the kernels" "$(cd "$checkout" && cat setup.py sftrack_ros/*/*.py sftrack_ros/*/*/*.py | cksum)"
step build_workspace "building the workspace" \
  "$(cd "$checkout" && cat CMakeLists.txt package.xml msg/* srv/* scripts/stand_ins/*/msg/* && echo launch/*.py config/*)"
