"""Where the files that ship with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# pip and colcon put the folders inside the package; in a checkout they lie beside it.
_ROOT = _PACKAGE if (_PACKAGE / "config").is_dir() else _PACKAGE.parent

WEIGHTS: Path = _ROOT / "weights"
CONFIG: Path = _ROOT / "config"
