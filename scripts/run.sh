#!/usr/bin/env bash
# Plays a recording through the real node over ROS 2, and leaves boxes and an overlay video in runs/NAME/.
# With no recording, it plays a simulated demo of three objects, and prints the score of the given one.
# It sets up what is missing first.
# Usage: scripts/run.sh [RECORDING] [--box X,Y,W,H] [--start S] [--mode M] [other options of `sftrack track`]
set -eo pipefail
scripts=$(dirname "$(readlink -f "$0")")

if [[ $1 == -h || $1 == --help ]]; then
  sed -n '2,5s/^# \?//p' "$0"
  exit
fi
source "$scripts/env.sh"

recording=runs/demo/demo.raw labels='' previous=''
if [[ $# -gt 0 && $1 != -* ]]; then
  recording=$1
  shift
else
  sftrack simulate runs/demo
  labels=runs/demo/demo.csv
  IFS=, read -r start box < <(sed -n 2p "$labels")
  set -- --box "$box" --start "$start" --max-targets 3 "$@"
fi

name=$(basename "$(realpath -ms -- "$recording")")
boxes=runs/${name%.*}/boxes.csv
for word in "$@"; do
  case $previous in --output | -o) boxes=$word ;; esac
  case $word in --output=*) boxes=${word#*=} ;; -o?*) boxes=${word#-o} ;; esac
  previous=$word
done

"$scripts/isolated.sh" sftrack track "$recording" --live --output "$boxes" --video "runs/${name%.*}/overlay.mp4" "$@"
if [[ $labels ]]; then # they are those of the given target, whose rows come first
  awk -F, 'NR == 2 { id = $2 } NR == 1 || $2 == id' "$boxes" >runs/demo/given.csv
  sftrack score runs/demo/given.csv "$labels"
fi
