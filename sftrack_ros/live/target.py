"""Who chose the target, and what becomes of it when the stream begins."""

import logging
from collections.abc import Mapping
from typing import Any

from sftrack_ros.core.settings import check_box
from sftrack_ros.core.track import Box
from sftrack_ros.errors import InputError
from sftrack_ros.tracking.tracker import Tracker

logger = logging.getLogger(__name__)

SMALLEST_SENSOR = 128, 128


class Target:
    def __init__(self, tracker: Tracker, settings: Mapping[str, Any], is_first_run: bool = True) -> None:
        self._tracker, self._settings, self._is_first_run = tracker, settings, is_first_run
        self._begun = False
        self._chosen: Box | None = None  # by a request
        self._cleared = False

    def begin(self, width: int, height: int) -> None:
        """Call before the first events of a stream, and of each restart."""
        keep = self._begun and self._chosen is not None
        # After a restart, nothing says that the target is back where it first was.
        seen = not self._begun and (self._is_first_run or self._chosen is not None)
        self._begun = True
        self._tracker.restart(width, height, keep)
        self._tracker.auto_select = self._settings["auto_select"] and not self._cleared
        box = self._chosen or self._settings["initial_box"]
        if keep or self._cleared or box is None:
            return
        try:
            self._tracker.set_target(box, seen=seen)
        except InputError as error:
            logger.error("cannot follow the first target: %s", error)
            self._chosen, self._tracker.auto_select = None, False  # another object must not pass for it

    def choose(self, box: Box, t_us: int | None) -> int:
        """Returns the new id. Before the first packet, only a box that lies on every sensor is taken, and waits."""
        box = check_box(box)
        if not self._begun:
            try:
                check_box(box, sensor=SMALLEST_SENSOR)
            except InputError:
                raise InputError(
                    "the box may lie outside the sensor, whose size comes with the first packet: "
                    "call again once ~/track is published, or set initial_box"
                ) from None
        target_id = self._tracker.set_target(box, t_us) if self._begun else self._tracker.next_id
        self._chosen, self._cleared = box, False
        return target_id

    def clear(self) -> None:
        self._chosen, self._cleared = None, True
        self._tracker.clear_target()

    def apply_auto_select(self) -> None:
        self._tracker.auto_select = self._settings["auto_select"]
        self._cleared = self._cleared and not self._settings["auto_select"]
