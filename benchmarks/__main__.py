"""Every speed benchmark, with the peers in the same run. Needs ROS 2: source scripts/env.sh."""

import argparse
from pathlib import Path

from benchmarks import commands, live, reading, update

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("nanotrack_folder", type=Path)
folder = parser.parse_args().nanotrack_folder
update.run(folder)
live.run(folder)
reading.run()
commands.run()
