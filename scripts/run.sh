#!/usr/bin/env bash
# Plays a recording through the real node over ROS 2, and leaves boxes and an overlay video in runs/NAME/.
# With no recording, it plays a simulated demo and prints its score. Sets up what is missing first.
#
# Usage: scripts/run.sh [RECORDING] [--box X,Y,W,H] [--start S] [--mode M] [other options of `sftrack track`]
set -eo pipefail
scripts=$(dirname "$(readlink -f "$0")")

if [[ $1 == -h || $1 == --help ]]; then
  sed -n '2,5s/^# \?//p' "$0"
  exit
fi
source "$scripts/env.sh"

track() { # FOLDER RECORDING [options]
  "$scripts/isolated.sh" sftrack track --live --output "$1/boxes.csv" --video "$1/overlay.mp4" "${@:2}"
}

if [[ $# -gt 0 && $1 != -* ]]; then
  name=$(basename "$1")
  track "runs/${name%.*}" "$@"
else
  sftrack simulate runs/demo
  IFS=, read -r start box < <(sed -n 2p runs/demo/demo.csv)
  track runs/demo runs/demo/demo.raw --box "$box" --start "$start" "$@"
  sftrack score runs/demo/boxes.csv runs/demo/demo.csv
fi
