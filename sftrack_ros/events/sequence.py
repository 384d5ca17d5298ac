"""The order of packets: which were lost, which are late, and whether the stream has begun again."""

from enum import Enum, auto

from sftrack_ros.events.limits import MAX_PACKET_BYTES
from sftrack_ros.events.messages import Message

# A short fall may be a burst of repeated packets, so it must last longer than one before it counts as a restart.
NEAR_PACKETS = 100
NEAR_US = 100_000
PATIENCE_PACKETS = 64
PATIENCE_US = 60_000
FAR_PATIENCE_PACKETS = 3


class Doubtful[Item]:
    """Packets that do not continue the stream, kept in case they turn out to be its new start."""

    def __init__(self) -> None:
        self.run: list[Item] = []  # the latest ones that follow each other
        self._count = self._waited_us = self._run_bytes = 0

    def add(self, item: Item, size: int, follows: bool, step_us: int) -> None:
        if not (self.run and follows):
            self.run, self._run_bytes, step_us = [], 0, 0
        self.run.append(item)
        self._count += 1
        self._waited_us += max(0, step_us)
        self._run_bytes += size

    @property
    def has_lasted(self) -> bool:
        lasted = self._count >= PATIENCE_PACKETS or self._waited_us >= PATIENCE_US
        return (lasted and len(self.run) > 1) or self._run_bytes > MAX_PACKET_BYTES


class Order(Enum):
    NEXT = auto()
    AFTER_GAP = auto()
    BEHIND = auto()
    RESTART = auto()


class Sequence:
    """Follows the `seq` of EventPackets."""

    def __init__(self) -> None:
        self.lost_packets = 0
        self._last: Message | None = None
        self._behind: Doubtful[Message] | None = None
        self._seq_before_gap: int | None = None

    def place(self, message: Message) -> tuple[Order, list[Message]]:
        """Return how the message follows the last, and the messages to decode: a restart releases its first few."""
        last = self._last
        if last is None or last.seq is None or message.seq is None:
            return self._accept(Order.NEXT, [message])
        step = message.seq - last.seq
        if step == 1:
            return self._accept(Order.NEXT, [message])
        if step > 1:
            self.lost_packets += step - 1
            return self._accept(Order.AFTER_GAP, [message], last.seq)
        if step == 0 and self._behind is None:  # some publishers never count
            is_repeat = message.time_base == last.time_base and message.payload == last.payload and message.payload
            return (Order.BEHIND, []) if is_repeat else self._accept(Order.NEXT, [message])
        later_us = (message.stamp_ns - last.stamp_ns) // 1000
        before = self._seq_before_gap
        if before is not None and 0 < message.seq - before <= 2 and step < (-3 if later_us > 0 else -NEAR_PACKETS):
            self.lost_packets -= last.seq - before - 1  # the gap was only one corrupt number
            return self._accept(Order.AFTER_GAP, [message])
        return self._doubt(message, message.seq, is_near=step >= -NEAR_PACKETS and abs(later_us) <= NEAR_US)

    def forget(self) -> None:
        self._last = None

    def _doubt(self, message: Message, seq: int, is_near: bool) -> tuple[Order, list[Message]]:
        behind = self._behind = self._behind or Doubtful()
        previous = behind.run[-1] if behind.run else message
        follows = 0 < seq - (previous.seq or 0) <= NEAR_PACKETS
        behind.add(message, len(message.payload), follows, (message.stamp_ns - previous.stamp_ns) // 1000)
        if behind.has_lasted or (not is_near and len(behind.run) >= FAR_PATIENCE_PACKETS):
            return self._accept(Order.RESTART, behind.run)
        return Order.BEHIND, []

    def _accept(self, order: Order, messages: list[Message], before: int | None = None) -> tuple[Order, list[Message]]:
        self._last, self._behind, self._seq_before_gap = messages[-1], None, before
        return order, messages
