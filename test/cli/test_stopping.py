import signal
import subprocess
import sys

import pytest
from test_commands import ENVIRONMENT

SCRIPT = """
import signal, sys, time
from sftrack_ros.cli.stopping import stopping_on_signals

def interrupt(*_):
    signal.raise_signal(int(sys.argv[2]))

def in_a_kernel():  # which calls back into Python to return an array
    import numba, numpy
    kernel = numba.njit(lambda: numpy.zeros(1))
    kernel()
    sys.setprofile(lambda frame, *_: frame.f_code.co_name == "_numba_unpickle" and interrupt())
    kernel()

def in_a_finaliser():
    type("Dying", (), {"__del__": interrupt})()

with stopping_on_signals():
    try:
        globals()[sys.argv[1]]()
        time.sleep(20)
        print("went on")
    finally:
        print("unwound")
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("where", ["interrupt", "in_a_kernel", "in_a_finaliser"])
def test_a_signal_stops_quietly_wherever_it_comes(where, stop):
    command = [sys.executable, "-c", SCRIPT, where, str(stop.value)]
    run = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert (run.stdout, run.stderr, run.returncode) == ("unwound\n", "", 128 + stop)
