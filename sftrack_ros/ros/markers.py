"""What rviz shows of one target."""

from collections.abc import Sequence

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from sftrack_ros.core.track import Track
from sftrack_ros.drawing.colours import target_colour
from sftrack_ros.live.place import Place

ARROW_S = 0.1  # the arrow ends where the target will be after that long


def point_of(position: Sequence[float]) -> Point:
    x, y, z = position
    return Point(x=x, y=y, z=z)


def target_markers(header: Header, track: Track, place: Place, width_m: float, trail: list[Point]) -> list[Marker]:
    """A ball, its name, an arrow of its velocity, and the trail that ends at it."""
    blue, green, red = (channel / 255 for channel in target_colour(track.id))
    colour = ColorRGBA(r=red, g=green, b=blue, a=1.0)

    def marker(name: str, kind: int, scale: tuple[float, float, float], **fields: object) -> Marker:
        x, y, z = (width_m * each for each in scale)
        return Marker(
            header=header, ns=name, id=track.id, type=kind, scale=Vector3(x=x, y=y, z=z), color=colour, **fields
        )

    ball = marker("target", Marker.SPHERE, (1, 1, 1))
    name = marker("name", Marker.TEXT_VIEW_FACING, (0, 0, 0.6), text=f"{track.id} {track.class_id}".strip())
    ball.pose.position, name.pose.position = trail[-1], point_of((place.position - (0, width_m, 0)).tolist())
    markers = [ball, name]
    if place.velocity.any():
        tip = point_of((place.position + ARROW_S * place.velocity).tolist())
        markers.append(marker("velocity", Marker.ARROW, (0.15, 0.3, 0), points=[trail[-1], tip]))
    if len(trail) > 1:
        markers.append(marker("trail", Marker.LINE_STRIP, (0.1, 0, 0), points=trail))
    return markers
