import subprocess
import sys
from pathlib import Path

# A process of its own, as earlier tests would have loaded the kernels that the warm-up misses.
PROGRAM = """
import sys
from numba.core.registry import CPUDispatcher
from orbit import Orbit, box_at
from sftrack_ros.core.track import Detection
from sftrack_ros.live.warm_up import ready_tracker

def versions():
    modules = [module for name, module in sys.modules.items() if name.startswith("sftrack_ros")]
    kernels = {item for module in modules for item in vars(module).values() if isinstance(item, CPUDispatcher)}
    return {(kernel.__name__, str(signature)) for kernel in kernels for signature in kernel.signatures}

orbit, tracker = Orbit(640, 480, discs=6), ready_tracker(max_targets=4)
before = versions()
for ms in range(0, 600, 10):
    tracker.answer(orbit.events(ms, ms + 10))
    tracker.refine()
    if ms == 200:
        tracker.add_detections([Detection(orbit.boxes_at(ms)[5], "disc")], 1000 * ms)
    if ms == 300:
        tracker.pick(*(int(value) + 18 for value in box_at(ms + 10)[:2]))
    if ms == 400:
        tracker.restart(640, 480, keep_target=True)
print(len(tracker.tracks) > 1, versions() - before)
"""


def test_no_kernel_is_left_to_compile_while_a_busy_scene_is_tracked():
    said = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=Path(__file__).parents[1], text=True)
    assert said.strip() == "True set()"
