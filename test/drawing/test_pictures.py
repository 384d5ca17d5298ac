import av
import numpy as np
import pytest

from sftrack_ros.core.track import State, Track
from sftrack_ros.drawing.colours import BACKGROUND, LABEL, OFF, ON, STATE_COLOURS, target_colour
from sftrack_ros.drawing.film import Film, choose_slowdown
from sftrack_ros.drawing.overlay import Overlay
from sftrack_ros.drawing.stills import close_up, with_axes
from sftrack_ros.drawing.video import open_video
from sftrack_ros.evaluation.offline import packets
from sftrack_ros.events.array import make_events


def track(box=(100, 80, 60, 40), state=State.TRACKING, id=1):
    return Track(0, id, box, (0, 0), 0.9, state)


def extent(image, colour, tolerance=60):
    """The x, y, w, h of the pixels that have about this colour."""
    rows, columns = np.nonzero(np.abs(image.astype(int) - colour).max(axis=2) <= tolerance)
    return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


def test_events_are_drawn_by_polarity_until_they_are_old():
    overlay = Overlay(320, 240)
    overlay.add(make_events([0, 10**6, 10**6, 10**6], [1, 5, 6, 999], [1, 7, 8, 999], [1, 1, 0, 1]))
    image = overlay.draw_events()
    assert [tuple(image[y, x]) for x, y in ((1, 1), (5, 7), (6, 8))] == [BACKGROUND, ON, OFF]
    assert (image != BACKGROUND).any(axis=2).sum() == 2


def test_a_flood_shows_its_newest_events():
    overlay = Overlay(1280, 720)
    index = np.arange(1280 * 720)
    for events in np.array_split(make_events(index // 50, index % 1280, index // 1280, 1), [7, 500_000, 900_000]):
        overlay.add(events)
    drawn = (overlay.draw_events() != BACKGROUND).any(axis=2).ravel()
    assert drawn[-60_000:].all() and not drawn[:-60_000].any()


@pytest.mark.parametrize("state", [State.TRACKING, State.STILL, State.LOST, State.STALE])
def test_a_box_keeps_its_colour_is_whole_only_round_a_target_and_names_any_other_state(state):
    image = Overlay(640, 480).draw([track(), track((300, 200, 60, 40), state, 2)], latency_ms=0.3)
    assert extent(image[78:], target_colour(1)) == pytest.approx((100, 2, 60, 40), abs=3)
    assert extent(image[198:], target_colour(2)) == pytest.approx((300, 2, 60, 40), abs=3)
    assert (tuple(image[200, 330]) != BACKGROUND) == state.has_target
    assert (image[180:198, 300:308] != BACKGROUND).any()  # the id
    assert (image[180:198, 312:] != BACKGROUND).any() == (state != State.TRACKING)


def test_each_target_has_a_trail_which_ends_when_it_is_lost():
    overlay = Overlay(320, 240)
    overlay.draw([track((20, 80, 20, 20)), track((20, 180, 20, 20), id=2)])
    image = overlay.draw([track((200, 180, 20, 20), id=2), track((200, 80, 20, 20))])
    assert image[88:92, 100].max(axis=0) == pytest.approx(target_colour(1), abs=15)
    assert image[188:192, 100].max(axis=0) == pytest.approx(target_colour(2), abs=15)
    image = overlay.draw([track((200, 80, 20, 20), State.LOST), track((200, 180, 20, 20), id=2)])
    assert (image[88:92, 100] == BACKGROUND).all() and (image[188:192, 100] != BACKGROUND).any()


def test_a_close_up_holds_several_labels_and_targets():
    labels = [(100, 100, 20, 20), (200, 150, 20, 20)]
    image = close_up(np.zeros((480, 640, 3), np.uint8), labels, track((130, 100, 20, 20)), track(labels[1], id=2))
    assert extent(image, target_colour(1))[0] < extent(image, target_colour(2))[0]


def test_no_box_is_drawn_while_idle():
    assert (Overlay(320, 240).draw([track(state=State.IDLE)])[30:] == BACKGROUND).all()


@pytest.mark.parametrize("size", [(1, 1), (4096, 2), (3, 500)])
def test_odd_sensors_and_far_boxes_are_drawn(size):
    image = Overlay(*size).draw([track((-1e12, 5, 3e12, 1e-3)), track((1e12, -1e12, 5, 5))], 1e6, "note")
    assert image.shape == (size[1], size[0], 3)
    assert with_axes(image, "title").shape[0] > size[1]


def test_a_snapshots_grid_passes_through_the_pixel_that_it_names():
    overlay = Overlay(640, 480)
    overlay.add(make_events([0], 300, 200, 0))
    image = with_axes(overlay.draw_events(), "")
    x, y, _, _ = extent(image, OFF, 0)
    for line in image[y + 3, x::-1], image[y::-1, x + 3]:  # from the event back to each axis
        assert np.flatnonzero((line != BACKGROUND).any(axis=1))[:5].tolist() == [0, 50, 100, 150, 200]


def test_a_close_up_keeps_the_label_on_its_events():
    events = np.zeros((720, 1280, 3), np.uint8)
    events[600:610, 1000:1020] = OFF
    image = close_up(events, (1000, 600, 20, 10), track((1030, 620, 20, 10)))
    assert extent(image, LABEL) == pytest.approx(extent(image, OFF, 0), abs=6)
    assert extent(image, STATE_COLOURS[State.TRACKING])[2:] == pytest.approx((80, 40), abs=4)


@pytest.mark.parametrize(
    ("seconds", "start", "slowdown"), [(0.05, 0, 100), (1, 0, 5), (2, 0, 2), (60, 0, 1), (60, 59, 5)]
)
def test_short_recordings_are_slowed_down(seconds, start, slowdown):
    assert choose_slowdown([make_events([5, 5 + seconds * 1e6], 0, 0, 0)], start) == slowdown


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("a.GIF", "gif")])
def test_a_video_has_the_box_and_the_slowed_length_without_the_long_silence(tmp_path, name, codec):
    events = make_events([*range(0, 10_000, 20), 3600 * 10**6], 5, 100, 1)
    with open_video(tmp_path / name) as video:
        film = Film(video, 641, 201, slowdown=100)
        for packet in packets([events], film.frame_us):
            film.add(packet.events, packet.end_us, [track()], 0.2)
    with av.open(str(tmp_path / name)) as container:
        assert container.streams.video[0].codec_context.name == codec
        frames = list(container.decode(video=0))
    assert frames[-1].time == pytest.approx(1 + 1, abs=0.06)
    assert len(frames) == pytest.approx(video.frame_rate + 2, abs=1)
    picture = frames[-1].to_ndarray(format="bgr24")
    assert extent(picture[78:], target_colour(1)) == pytest.approx((100, 2, 60, 40), abs=4)
