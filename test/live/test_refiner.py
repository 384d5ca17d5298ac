import threading
import time
from collections import deque

from orbit import FIRST_BOX, SIDE, Orbit, box_at

from sftrack_ros.core.rect import Rect
from sftrack_ros.events.messages import Message
from sftrack_ros.inference.onnx_model import OnnxModel
from sftrack_ros.live.arrivals import Arrival
from sftrack_ros.live.choices import Choices
from sftrack_ros.live.pipeline import Pipeline
from sftrack_ros.live.refiner import Refiner
from sftrack_ros.tracking.tracker import Tracker


class Bench:
    """A camera on which each offloaded network lasts for `lasting` packets."""

    def __init__(self, monkeypatch, lasting):
        orbit, tracker, run = Orbit(), Tracker(SIDE, SIDE), OnnxModel.run
        self.messages = deque(
            Message(ms, "", SIDE, SIDE, ms, 0, "evt3", orbit.evt3(ms, ms + 1)[0]) for ms in range(400)
        )
        self.pipeline = Pipeline(tracker, Choices(tracker, {"initial_box": FIRST_BOX, "auto_select": False}), self, len)
        self.tracks, self.taken_meanwhile = [], 0
        self._wanted, self._taken = threading.Semaphore(0), threading.Semaphore(0)

        def slowly(*call):
            if threading.current_thread() is not threading.main_thread():
                for _ in range(min(lasting, len(self.messages))):
                    self._wanted.release()
                    if not self._taken.acquire(timeout=0.1):  # an answer waits for this very network
                        self._wanted.acquire(blocking=False)
                        break
            return run(*call)

        monkeypatch.setattr(OnnxModel, "run", slowly)

    def play(self, packets_a_turn=1):
        refiner = Refiner(self.pipeline, self)
        while self.messages:
            arrivals = [Arrival(self.messages.popleft(), time.time_ns()) for _ in range(packets_a_turn)]
            self.pipeline.process(arrivals, self.parse)
            refiner.refine()
        refiner.close()

    def take(self, arrivals, timeout_s):
        if self._wanted.acquire(timeout=0.001):
            self.taken_meanwhile += 1
            message = self.messages.popleft()
            self._taken.release()
            yield Arrival(message, time.time_ns())

    def parse(self, message):
        return message

    def packet_waits(self):
        return False

    def wake(self):
        pass

    def publish_track(self, track, stamp_ns, frame_id):
        self.tracks.append(track)

    def publish_rest(self, answer):
        pass

    @property
    def overlaps(self):
        return [Rect.of(track.box).overlap(Rect.of(box_at(track.t / 1000))) for track in self.tracks]


def test_each_packet_is_answered_while_the_networks_run(monkeypatch):
    bench = Bench(monkeypatch, lasting=2)
    bench.play()
    assert len(bench.tracks) > 390 and bench.taken_meanwhile > 50
    assert min(bench.overlaps) > 0.5


def test_a_network_that_takes_too_long_holds_the_answer_back_and_the_target_is_kept(monkeypatch):
    bench = Bench(monkeypatch, lasting=100)
    bench.play()
    assert len(bench.tracks) + bench.pipeline.totals()["shed_packets"] == 400 and bench.tracks[-1].t > 399_000
    assert min(bench.overlaps) > 0.5


def test_under_overload_only_the_passes_that_cannot_wait_are_made(monkeypatch):
    passes = []
    for packets_a_turn in 1, 2:
        bench = Bench(monkeypatch, lasting=0)
        bench.play(packets_a_turn)
        passes.append(bench.pipeline.tracker._targets[0].filter.passes)
        assert min(bench.overlaps) > 0.5
    assert passes[1] < 0.8 * passes[0]
