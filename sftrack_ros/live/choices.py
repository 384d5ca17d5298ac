"""The targets that a user chose, and what becomes of them when the stream begins."""

import logging
from collections.abc import Mapping
from typing import Any

from sftrack_ros.core.settings import check_box
from sftrack_ros.core.track import Box
from sftrack_ros.errors import InputError
from sftrack_ros.tracking.tracker import Tracker

logger = logging.getLogger(__name__)

SMALLEST_SENSOR = 128, 128


class Choices:
    """Each method that starts a target returns its id."""

    def __init__(self, tracker: Tracker, settings: Mapping[str, Any], is_first_run: bool = True) -> None:
        self._tracker, self._settings, self._is_first_run = tracker, settings, is_first_run
        self._begun = self._cleared = False
        self._chosen: set[int] = set()  # by a request
        self._waiting: list[Box | None] = []  # for the first packet: the main one first, with None for initial_box

    def begin(self, width: int, height: int) -> None:
        """Call before the first events of a stream, and of each restart. Only chosen targets outlast a restart."""
        tracker, is_restart, self._begun = self._tracker, self._begun, True
        tracker.restart(width, height, keep_target=is_restart)
        tracker.auto_select = self._settings["auto_select"] and not self._cleared
        unchosen = {track.id for track in tracker.tracks} - self._chosen
        (main, *others), self._waiting = self._waiting or [None], []
        try:
            if main:
                self.set_target(main)
            elif self._initial_box and tracker.track.id not in self._chosen:
                # After a restart, nothing says that the target is back where it first was.
                tracker.set_target(self._initial_box, seen=self._is_first_run and not is_restart)
            for box in filter(None, others):
                self.add_target(box)
        except InputError as error:
            logger.error("cannot follow the first target: %s", error)
            tracker.auto_select = False  # another object must not pass for it
        for id in unchosen.intersection(track.id for track in tracker.tracks):
            tracker.remove_target(id)

    def set_target(self, box: Box, t_us: int | None = None) -> int:
        if self._begun:
            return self._keep(self._tracker.set_target(box, t_us))
        self._waiting[:1], self._cleared = [_on_every_sensor(box)], False
        return self._tracker.next_id

    def add_target(self, box: Box, t_us: int | None = None) -> int:
        if self._begun:
            return self._keep(self._tracker.add_target(box, t_us))
        waiting = [*(self._waiting or [None] * bool(self._initial_box)), _on_every_sensor(box)]
        if len(waiting) > self._tracker.max_targets:
            raise InputError(f"there is no room for another target: max_targets is {self._tracker.max_targets}")
        self._waiting = waiting
        return self._tracker.next_id + len(waiting) - 1

    def pick(self, x: float, y: float) -> int:
        self._check_begun()
        return self._keep(self._tracker.pick(x, y))

    def remove_target(self, id: int) -> None:
        self._check_begun()
        self._tracker.remove_target(id)

    def clear(self) -> None:
        self._waiting, self._cleared = [], True
        self._tracker.clear_target()

    def apply_auto_select(self) -> None:
        self._tracker.auto_select = self._settings["auto_select"]
        self._cleared = self._cleared and not self._settings["auto_select"]

    @property
    def _initial_box(self) -> Box | None:
        return None if self._cleared else self._settings["initial_box"]

    def _keep(self, id: int) -> int:
        self._chosen = {id, *self._chosen.intersection(track.id for track in self._tracker.tracks)}
        self._cleared = False
        return id

    def _check_begun(self) -> None:
        if not self._begun:
            raise InputError("no packet has come yet: try again once ~/track is published")


def _on_every_sensor(box: Box) -> Box:
    box = check_box(box)
    try:
        return check_box(box, sensor=SMALLEST_SENSOR)
    except InputError:
        raise InputError(
            "the box may lie outside the sensor, whose size comes with the first packet: "
            "call again once ~/track is published, or set initial_box"
        ) from None
