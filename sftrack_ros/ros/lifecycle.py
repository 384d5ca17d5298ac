"""The lifecycle node: load on configure, run on activate, release on cleanup."""

import gc
import logging
from contextlib import AbstractContextManager

from lifecycle_msgs.srv import ChangeState
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from sftrack.srv import SetTarget
from std_srvs.srv import Trigger

from sftrack_ros.errors import InputError
from sftrack_ros.events.stream import warm_up
from sftrack_ros.ros.log import RosLog
from sftrack_ros.ros.outputs import Outputs
from sftrack_ros.ros.parameters import Parameters
from sftrack_ros.ros.requests import Requests
from sftrack_ros.ros.session import Session
from sftrack_ros.tracking.tracker import Tracker

logger = logging.getLogger(__name__)

WARM_UP_SIZE = (640, 480)  # the first packet gives the real one
NOT_ACTIVE = "the node is not active"


class TrackerNode(LifecycleNode, AbstractContextManager):
    """Everything runs on one thread, by `turn`. Packets bypass the executor, which costs as much as the tracker."""

    def __init__(self) -> None:
        super().__init__("sftrack")
        RosLog(self)
        self._tracker: Tracker | None = None
        self._outputs: Outputs | None = None
        self._session: Session | None = None
        self._starting, self._failure = True, ""
        self._settings = Parameters(self, self._setting_changed)
        self.create_service(SetTarget, "~/set_target", self._set_target)
        self.create_service(Trigger, "~/clear_target", self._clear_target)
        self._change_state = self._service_change_state.callback
        self._service_change_state.callback = self._change_state_or_refuse
        self._requests = Requests(self)

    def __enter__(self) -> "TrackerNode":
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
        self._state_machine.destroy_when_not_in_use()  # it holds the DDS participant, which must take its leave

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
            self._tracker = Tracker(
                *WARM_UP_SIZE, values["mode"], model=values["model"] or None, device=values["device"]
            )
            warm_up()
            self._outputs = Outputs(self)
        except Exception as error:
            return self._fail(error)
        self._settings.locked = True
        gc.freeze()  # a collection then has next to nothing to visit, and makes no pause
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._tracker and self._outputs
        try:
            self._session = Session(self, self._tracker, self._outputs, self._settings.values)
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
            self._session.close()
        self._session = None

    def _fail(self, error: Exception) -> TransitionCallbackReturn:
        """rclpy would swallow the exception without a word."""
        self._failure = str(error) if isinstance(error, InputError) else repr(error)
        if not self._starting:
            logger.error("%s", self._failure)
        return TransitionCallbackReturn.FAILURE

    def _change_state_or_refuse(
        self, request: ChangeState.Request, response: ChangeState.Response
    ) -> ChangeState.Response:
        """rclpy raises on a transition that the state does not have, and never answers the caller."""
        try:
            return self._change_state(request, response)
        except rclpy_implementation.RCLError:
            logger.warning("transition %d is not possible in this state", request.transition.id)
            return ChangeState.Response(success=False)

    def _setting_changed(self, name: str) -> None:
        if name == "mode" and self._tracker:
            self._tracker.mode = self._settings.values["mode"]
        if name == "auto_select" and self._session:
            self._session.pipeline.target.apply_auto_select()

    def _set_target(self, request: SetTarget.Request, response: SetTarget.Response) -> SetTarget.Response:
        if self._session is None:
            return SetTarget.Response(success=False, reason=NOT_ACTIVE)
        box = (request.x, request.y, request.width, request.height)
        stamp_ns = request.stamp.sec * 10**9 + request.stamp.nanosec
        try:
            return SetTarget.Response(success=True, id=self._session.pipeline.set_target(box, stamp_ns))
        except InputError as error:
            return SetTarget.Response(success=False, reason=str(error))

    def _clear_target(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._session is None:
            return Trigger.Response(success=False, message=NOT_ACTIVE)
        self._session.pipeline.target.clear()
        return Trigger.Response(success=True, message="idle until a target is set, or auto_select is set again")
