"""What RViz shows of a study. All is in one frame, so it needs no TF."""

from visualization_msgs.msg import Marker, MarkerArray

from bodqn_nav.nodes.markers import BLUE, GREEN, ORANGE, ORIGIN, WHITE, marker, shape

FRAME = "world"


def training(view: dict[str, list[float]]) -> MarkerArray:
    (x, y, yaw), (radius,) = view["pose"], view["radius"]
    return _placed(
        marker("robot", Marker.CYLINDER, BLUE, 2 * radius, (x, y, yaw)),
        shape("heading", Marker.LINE_STRIP, WHITE, 0.03, (x, y, yaw), [(0, 0), (2 * radius, 0)]),
        shape("scan", Marker.POINTS, ORANGE, 0.04, (x, y, yaw), zip(view["xs"], view["ys"], strict=True)),
        shape("goal", Marker.SPHERE_LIST, GREEN, 0.2, ORIGIN, [view["goal"]]),
    )


def study(text: str) -> MarkerArray:
    return _placed(marker("study", Marker.TEXT_VIEW_FACING, WHITE, 0.25, (3.0, 6.5, 0.0), text=text))


def _placed(*markers: Marker) -> MarkerArray:
    for each in markers:
        each.header.frame_id, each.lifetime.sec = FRAME, 0
    return MarkerArray(markers=markers)
