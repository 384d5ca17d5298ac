"""The lifecycle node: load on configure, run on activate, release on cleanup."""

import gc
import logging
from collections.abc import Callable
from functools import partial
from typing import Self

from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from sftrack.srv import RemoveTarget, SetTarget
from std_srvs.srv import Trigger

from sftrack_ros.core.track import Box
from sftrack_ros.errors import InputError
from sftrack_ros.live.choices import Choices
from sftrack_ros.live.lens import Lens
from sftrack_ros.live.log import RosLog
from sftrack_ros.live.side_output import describe
from sftrack_ros.live.warm_up import ready_tracker
from sftrack_ros.ros.hints import check_remapping
from sftrack_ros.ros.internals import MendedLifecycleNode
from sftrack_ros.ros.outputs import Outputs
from sftrack_ros.ros.parameters import Parameters
from sftrack_ros.ros.requests import Requests
from sftrack_ros.ros.session import Session
from sftrack_ros.tracking.tracker import Tracker

logger = logging.getLogger(__name__)

NOT_ACTIVE = "the node is not active"


class TrackerNode(MendedLifecycleNode):
    """Everything but the networks runs on one thread, by `turn`."""

    def __init__(self) -> None:
        super().__init__("sftrack")
        RosLog(self.get_logger())
        self._tracker: Tracker | None = None
        self._outputs: Outputs | None = None
        self._session: Session | None = None
        self._starting, self._is_first_run, self._failure = True, True, ""
        self._settings = Parameters(self, self._setting_changed)
        self.create_service(SetTarget, "~/set_target", partial(self._start_target, Choices.set_target))
        self.create_service(SetTarget, "~/add_target", partial(self._start_target, Choices.add_target))
        self.create_service(RemoveTarget, "~/remove_target", self._remove_target)
        self.create_service(Trigger, "~/clear_target", self._clear_target)
        self._requests = Requests(self)

    def __enter__(self) -> Self:
        if self._settings.values["autostart"]:
            for step in (self.trigger_configure, self.trigger_activate):
                if step() != TransitionCallbackReturn.SUCCESS:
                    self.__exit__()
                    raise InputError(f"cannot start: {self._failure}")
        self._starting = False
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._requests.close()
        self.destroy_node()

    def turn(self) -> None:
        """Wait a moment for packets and answer them; then, in the gap before the next, serve any requests."""
        if self._session is None:
            self._requests.serve_one(0.1)
        else:
            self._session.turn(self._requests.due)
            self._requests.serve_if_due()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        values = self._settings.values
        try:
            check_remapping(self)
            lens = Lens.from_file(url) if (url := values["camera_info_url"]) else None
            self._tracker = ready_tracker(values["mode"], values["model"], values["device"], values["max_targets"])
            self._outputs = Outputs(self, lens, values)
        except Exception as error:
            return self._fail(error)
        self._settings.locked = True
        gc.freeze()  # a collection then has next to nothing to visit, and makes no pause
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._tracker and self._outputs
        try:
            choices = Choices(self._tracker, self._settings.values, self._is_first_run)
            self._session = Session(self, self._tracker, choices, self._outputs, self._settings.values)
        except Exception as error:
            return self._fail(error)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        if self._outputs:
            self._outputs.close()
        self._tracker = self._outputs = None
        self._settings.locked = False
        gc.unfreeze()
        gc.collect()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _stop(self) -> None:
        if self._session:
            self._is_first_run &= self._session.pipeline.newest is None
            self._session.close()
        self._session = None

    def _fail(self, error: Exception) -> TransitionCallbackReturn:
        """rclpy would swallow the exception without a word."""
        self._failure = describe(error)
        if not self._starting:
            logger.error("%s", self._failure)
        return TransitionCallbackReturn.FAILURE

    def _setting_changed(self, name: str) -> None:
        if name == "mode" and self._tracker:
            self._tracker.mode = self._settings.values["mode"]
        if name == "auto_select" and self._session:
            self._session.pipeline.choices.apply_auto_select()

    def _start_target(
        self, start: Callable[[Choices, Box, int | None], int], request: SetTarget.Request, response: SetTarget.Response
    ) -> SetTarget.Response:
        if self._session is None:
            return SetTarget.Response(success=False, reason=NOT_ACTIVE)
        box = (request.x, request.y, request.width, request.height)
        stamp_ns = request.stamp.sec * 10**9 + request.stamp.nanosec
        pipeline = self._session.pipeline
        try:
            return SetTarget.Response(success=True, id=start(pipeline.choices, box, pipeline.sensor_time(stamp_ns)))
        except InputError as error:
            return SetTarget.Response(success=False, reason=str(error))

    def _remove_target(self, request: RemoveTarget.Request, response: RemoveTarget.Response) -> RemoveTarget.Response:
        if self._session is None:
            return RemoveTarget.Response(success=False, reason=NOT_ACTIVE)
        try:
            self._session.pipeline.choices.remove_target(request.id)
        except InputError as error:
            return RemoveTarget.Response(success=False, reason=str(error))
        return RemoveTarget.Response(success=True)

    def _clear_target(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._session is None:
            return Trigger.Response(success=False, message=NOT_ACTIVE)
        self._session.pipeline.choices.clear()
        return Trigger.Response(success=True, message="idle until a target is set, or auto_select is set again")
