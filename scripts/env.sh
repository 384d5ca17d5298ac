# source scripts/env.sh (bash or zsh): sets up what is missing, then puts `sftrack`, `python` and the built workspace in
# this shell. It uses the sourced ROS 2 if there is one. Each checkout has an environment of its own, outside it.

_sftrack_activate() {
  local checkout=$1 cache=${XDG_CACHE_HOME:-$HOME/.cache}/sftrack ros=wheels flags=$- home name kept
  [ "${ROS_VERSION:-}" != 2 ] || ros=$ROS_DISTRO
  home=$cache/$ros-$(printf %s "$checkout" | sha256sum | cut -c 1-12)

  # Forget what an earlier call added, since that may have been for another checkout.
  if typeset -f deactivate >/dev/null; then deactivate; fi
  for name in PATH PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH; do
    kept=$(printenv "$name" | tr : '\n' | grep -vF "$cache/" | grep -vxF "${SFTRACK_CHECKOUT:-}" | paste -sd :) || true
    if [ -n "$kept" ]; then export "$name=$kept"; else unset "$name"; fi
  done
  unset _ROS_WHEELS_BOOTSTRAP_COMPLETE # so that the wheels add their libraries again

  "$checkout/scripts/set_up.sh" "$home" "${SFTRACK_SET_UP:-}" || return
  . "$home/venv/bin/activate"
  [ "$ros" != wheels ] || export AMENT_PREFIX_PATH="$home/venv" CMAKE_PREFIX_PATH="$home/venv"
  set +u # colcon's script reads unset variables
  . "$home/install/local_setup.sh"
  case $flags in *u*) set -u ;; esac
  LD_LIBRARY_PATH=${LD_LIBRARY_PATH%:} # an empty entry would mean the current folder
  export SFTRACK_CHECKOUT="$checkout" PYTHONPATH="$checkout:$PYTHONPATH" # edits need no rebuild
}

_sftrack_activate "$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]:-$0}")")")"
