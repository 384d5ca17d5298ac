import numpy as np
import pytest

from sftrack_ros.errors import InputError
from sftrack_ros.live.clock import MS, StampClock

NOW_NS = 1_800_000_000 * 10**9

# Packet period in ms, the sensor's first time in µs, and the header's stamp from the true times of a packet's ends.
DRIVERS = {
    "metavision": (4, 123_456, lambda first_ns, last_ns: last_ns + 300_000),
    "metavision, several chunks": (1, 123_456, lambda first_ns, last_ns: first_ns + 300_000),
    "libcaer": (10, NOW_NS // 1000, lambda first_ns, last_ns: last_ns + 500_000),
    "dvs_msgs": (33, NOW_NS // 1000, lambda first_ns, last_ns: None),
    "dv-ros2": (1, NOW_NS // 1000, lambda first_ns, last_ns: None),
    "a host with an unset clock": (4, 0, lambda first_ns, last_ns: last_ns - NOW_NS + 10**9),
}


def feed(clock, t_ms, received_ms, driver_ms=None, sim_ms=None):
    """A packet of 4 ms that ends at `t_ms`; the other times, and the stamp returned, are in ms from NOW_NS."""
    driver_ns, sim_ns = (None if ms is None else NOW_NS + ms * MS for ms in (driver_ms, sim_ms))
    clock.observe((t_ms - 4) * 1000, t_ms * 1000, driver_ns, NOW_NS + received_ms * MS, sim_ns)
    return (clock.stamp(t_ms * 1000) - NOW_NS) / MS


@pytest.mark.parametrize("drift", [-1e-3, 0, 1e-3])
@pytest.mark.parametrize("driver", DRIVERS)
def test_stamps_rise_and_say_when_the_events_happened(driver, drift):
    period_ms, origin_us, header = DRIVERS[driver]
    rng, clock, stamp_ns, received_ns = np.random.default_rng(0), StampClock(), 0, 0
    for end_ms in range(period_ms, 20_000, period_ms):
        first_ns, last_ns = NOW_NS + (end_ms - period_ms) * MS, NOW_NS + end_ms * MS
        first_us, last_us = (origin_us + round(ms * 1000 * (1 + drift)) for ms in (end_ms - period_ms, end_ms))
        stall_ns = 60 * MS if rng.random() < period_ms / 2000 else 0
        received_ns = max(received_ns, last_ns + 600_000 + int(rng.exponential(MS / 2)) + stall_ns)
        clock.observe(first_us, last_us, header(first_ns, last_ns), received_ns, None)
        before_ns, stamp_ns = stamp_ns, clock.stamp(last_us)
        assert before_ns < stamp_ns <= received_ns
        assert end_ms < 300 or abs(stamp_ns - last_ns) < 2 * MS


@pytest.mark.parametrize("seed", range(10))
def test_stamps_rise_whatever_the_packets_say(seed):
    rng, clock, stamp_ns, now_ns = np.random.default_rng(seed), StampClock(), 0, NOW_NS
    for _ in range(1000):
        first_us, last_us, skew = (int(rng.normal() * 10 ** rng.uniform(0, 15)) for _ in range(3))
        now_ns += int(rng.exponential(5 * MS)) + 1
        if rng.random() < 0.02:
            clock.restart()
        clock.observe(first_us, last_us, now_ns + skew if rng.random() < 0.7 else None, now_ns, None)
        before_ns, stamp_ns = stamp_ns, clock.stamp(last_us)
        assert before_ns < stamp_ns <= now_ns


@pytest.mark.parametrize("stamped", [True, False])
def test_packets_held_up_on_the_way_do_not_pass_for_new(stamped):
    clock = StampClock()
    for t in range(4, 3000, 4):
        assert (
            feed(clock, t, t if t < 1000 else max(t, 2000) if stamped else max(t, 1200), t if stamped else None)
            <= t + 4
        )


def test_a_paused_player_is_current_again_at_once():
    clock = StampClock()
    feed(clock, 100, 100, 100)
    assert feed(clock, 104, 5000, 5000) == 5000


@pytest.mark.parametrize("speed", [0.25, 4])
def test_a_file_played_at_another_speed_is_stamped_near_its_arrival(speed):
    clock = StampClock()
    lags = [ms - feed(clock, round(ms * speed), ms, ms) for ms in range(16, 3000, 16)]
    assert 0 <= min(lags) <= max(lags) <= (0 if speed > 1 else 250)


def test_a_loop_without_sim_time_goes_on_in_wall_time():
    clock = StampClock()
    for lap in range(3):
        clock.restart()
        for t in range(4, 1000, 4):
            assert feed(clock, t, 1000 * lap + t, t) == pytest.approx(1000 * lap + t, abs=1)


def test_sim_time_goes_by_the_recording_and_loops_with_it():
    clock = StampClock()
    for _ in range(2):
        clock.restart()
        for t in range(4, 1000, 4):
            assert feed(clock, t + 70_000, 10**9, t, t // 25 * 25) == t


def test_a_stamp_leads_back_to_its_sensor_time():
    clock = StampClock()
    stamps = {t: feed(clock, t, 500 + t + 2000 * (t > 400), 500 + t + 2000 * (t > 400)) for t in range(4, 800, 4)}
    for t in (4, 200, 404, 700):
        assert clock.sensor_time(NOW_NS + round(stamps[t] * MS)) == t * 1000
    assert clock.sensor_time(NOW_NS + 10**10) is None
    with pytest.raises(InputError, match="before the stream"):
        clock.sensor_time(NOW_NS - 10**9)
