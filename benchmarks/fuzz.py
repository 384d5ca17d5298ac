"""The tests' fuzzing for longer, with bounds checks on: `python -m benchmarks.fuzz [SECONDS] [SEED]`."""

import os
import sys
import tempfile

with tempfile.TemporaryDirectory() as cache:  # numba's cache does not tell checked code from unchecked
    os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": cache}
    import fuzz

    sys.exit(bool(fuzz.run(*map(int, sys.argv[1:]))))
