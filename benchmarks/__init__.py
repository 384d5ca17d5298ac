"""Measurements of speed and accuracy. They use the tests' cameras and sample files."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "test"))
