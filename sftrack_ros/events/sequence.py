"""What a packet's `seq` says: that packets were lost, that this one is late, or that the driver began again."""

from enum import Enum, auto

from sftrack_ros.events.messages import Message

NEAR_PACKETS = 100
NEAR_NS = 100_000_000
# A fall is a restart once this many packets in a row have followed it. Late ones can come in bursts.
NEAR_PATIENCE = 16
FAR_PATIENCE = 3


class Order(Enum):
    NEXT = auto()
    AFTER_GAP = auto()
    BEHIND = auto()
    RESTART = auto()


class Sequence:
    def __init__(self) -> None:
        self.lost_packets = 0
        self._last: Message | None = None
        self._behind: list[Message] = []
        self._before_leap: int | None = None

    def place(self, message: Message) -> tuple[Order, list[Message]]:
        """Return how the message follows the last, and the messages to decode: a restart releases its first few."""
        last = self._last
        if last is None or last.seq is None or message.seq is None:
            return self._accept(Order.NEXT, [message])
        step = message.seq - last.seq
        if step == 1 or (step == 0 and message != last and not self._behind):  # some publishers never count
            return self._accept(Order.NEXT, [message])
        if step > 1:
            self.lost_packets += step - 1
            placed = self._accept(Order.AFTER_GAP, [message])
            self._before_leap = last.seq if step > NEAR_PACKETS else None
            return placed
        if self._before_leap is not None and step < -NEAR_PACKETS and 0 < message.seq - self._before_leap <= 2:
            self.lost_packets -= last.seq - self._before_leap - 1  # the leap was one corrupt number
            return self._accept(Order.AFTER_GAP, [message])
        if self._behind and not 0 < message.seq - (self._behind[-1].seq or 0) <= NEAR_PACKETS:
            self._behind.clear()
        if step < 0:
            self._behind.append(message)
        near = step >= -NEAR_PACKETS and -NEAR_NS <= message.stamp_ns - last.stamp_ns
        if len(self._behind) >= (NEAR_PATIENCE if near else FAR_PATIENCE):
            return self._accept(Order.RESTART, self._behind)
        return Order.BEHIND, []

    def forget(self) -> None:
        self._last = None

    def _accept(self, order: Order, messages: list[Message]) -> tuple[Order, list[Message]]:
        self._last, self._behind, self._before_leap = messages[-1], [], None
        return order, messages
