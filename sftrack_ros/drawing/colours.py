"""The colours that pictures and reports share, blue first."""

from sftrack_ros.core.track import State

Colour = tuple[int, int, int]

BACKGROUND: Colour = (26, 19, 15)
ON: Colour = (225, 240, 250)
OFF: Colour = (245, 150, 70)
TEXT: Colour = (240, 236, 232)
MUTED: Colour = (170, 158, 148)
LABEL: Colour = (235, 120, 240)
STATE_COLOURS: dict[State, Colour] = {
    State.IDLE: MUTED,
    State.TRACKING: (130, 220, 60),
    State.STILL: (60, 205, 255),
    State.LOST: (95, 95, 255),
    State.STALE: (220, 130, 160),
}
# None is near that of events or of a lost target. The first is that of tracking.
TARGET_COLOURS: list[Colour] = [
    STATE_COLOURS[State.TRACKING],
    (40, 160, 255),
    (220, 110, 255),
    (240, 235, 70),
    (70, 240, 250),
    (255, 140, 180),
    (60, 235, 170),
    (180, 180, 255),
]


def target_colour(id: int) -> Colour:
    return TARGET_COLOURS[(id - 1) % len(TARGET_COLOURS)]
