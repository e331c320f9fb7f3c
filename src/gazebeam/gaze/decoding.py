"""Angles from the columns or channels that a layout names. Files and live streams share this."""

from collections.abc import Callable

import numpy as np

from gazebeam.dsp.angles import wrap_deg
from gazebeam.errors import InputError
from gazebeam.gaze.cameras import TYPICAL_NEON
from gazebeam.gaze.layout import LEAST_CONFIDENCE, Layout
from gazebeam.types import Mask, Real

Column = Callable[[str], Real]  # the samples under a name
Note = Callable[[str], None]  # tells the user of a repair or a doubt

_LARGEST_YAW = 1e6  # degrees, or degrees a second; beyond it a number is no measurement
_USUAL_MARKERS = (-99, 99, -999, 999, -1000, -9999, 9999, -99_999, 99_999, -32_768, 32_767, 65_535)
_PIXEL_MARKERS = (0, -1)  # ordinary values, unless straight ahead is far from them
_MARKER_DISTANCE = 0.25  # from all other values, as a share of their range
_MOSTLY, _RARELY = 0.9, 0.01  # shares of the samples


def vector_deg(side: Real, ahead: Real) -> Real:
    """The angle from ahead towards the side. Trackers write a zero vector for a lost sample."""
    return np.where((side == 0) & (ahead == 0), np.nan, np.degrees(np.arctan2(side, ahead)))


def decode_gaze(layout: Layout, column: Column) -> Real:
    """Degrees, positive to the left, and NaN where lost."""
    angle_deg = _unsigned_deg(layout, column)
    good = _flagged_good(layout, column) & (np.abs(angle_deg) <= 360)
    if layout.ahead and layout.behind != "keep":
        behind = np.abs(angle_deg) > 90
        if layout.behind == "flip":  # where the lines of two diverging eyes cross, the gaze is the other way
            angle_deg = np.where(behind, angle_deg + 180, angle_deg)
        else:
            good &= ~behind
    angle_deg = angle_deg if layout.positive == "left" else -angle_deg
    angle_deg = np.where(good, angle_deg, np.nan)
    beyond = np.abs(angle_deg) > 180
    angle_deg[beyond] = wrap_deg(angle_deg[beyond])
    return angle_deg


def decode_yaw(layout: Layout, column: Column) -> Real:
    """Degrees, or degrees a second for `yaw_rate`, positive to the left, and NaN where lost."""
    first, *second = (_measured(layout, column, name) for name in layout.yaw_columns)
    yaw = wrap_deg(2 * vector_deg(second[0], first)) if second else first * (layout.yaw_unit or 1)
    return np.where(np.abs(yaw) < _LARGEST_YAW, yaw if layout.yaw_positive == "left" else -yaw, np.nan)


def _measured(layout: Layout, column: Column, name: str) -> Real:
    values = column(name)
    for marker in layout.lost or ():
        values = np.where(np.isclose(values, marker, rtol=1e-7, atol=0), np.nan, values)  # streams hold float32
    return values


def _unsigned_deg(layout: Layout, column: Column) -> Real:
    first, *second = (_measured(layout, column, name) for name in layout.gaze_columns)
    if second:
        return vector_deg(first, -second[0] if str(layout.ahead).startswith("-") else second[0])
    if layout.camera:
        focal_length = layout.focal_length or TYPICAL_NEON.focal_x
        centre_x = TYPICAL_NEON.centre_x if layout.offset is None else layout.offset
        camera = TYPICAL_NEON._replace(focal_x=focal_length, focal_y=focal_length, centre_x=centre_x)
        return camera.right_deg(first, _measured(layout, column, str(layout.vertical)))
    aside = first - (layout.offset or 0)
    return np.degrees(np.arctan(aside / layout.focal_length)) if layout.focal_length else aside * (layout.unit or 1)


def _flagged_good(layout: Layout, column: Column) -> Mask:
    good = np.array(True)
    if layout.valid:
        good = good & (np.nan_to_num(column(layout.valid)) != 0)
    if layout.blink:
        good = good & (np.nan_to_num(column(layout.blink)) == 0)
    if layout.confidence:
        least = LEAST_CONFIDENCE if layout.min_confidence is None else layout.min_confidence
        good = good & (column(layout.confidence) >= least)
    return good


def doubting_markers(layout: Layout, names: list[str], column: Column, owner: str, note: Note) -> Column:
    """For a whole file: the same columns, without any usual marker of a lost sample that lies far from all else."""
    cleaned = {}
    for name in names:
        values = _measured(layout, column, name)
        in_picture = name == layout.azimuth and (layout.camera or layout.offset)
        suspects = np.isin(values, _USUAL_MARKERS + _PIXEL_MARKERS * bool(in_picture))
        others = values[~suspects & np.isfinite(values)]
        for marker in np.unique(values[suspects]) if len(others) else ():
            if max(others.min() - marker, marker - others.max()) > _MARKER_DISTANCE * np.ptp(others):
                unflagged = (values == marker) & (name in layout.yaw_columns or _flagged_good(layout, column))
                values = np.where(values == marker, np.nan, values)
                if unflagged.any():
                    note(
                        f"In {owner}, {name} is {marker:g} in {np.count_nonzero(unflagged)} sample(s), far from "
                        f"all other values. They count as lost. Confirm that with lost={marker:g} in the layout."
                    )
        cleaned[name] = values
    return lambda name: cleaned[name] if name in cleaned else column(name)


def doubt_directions(layout: Layout, column: Column, owner: str, note: Note) -> None:
    """For a whole file: say so if samples are lost because no eye can look that way."""
    angle_deg = np.abs(_unsigned_deg(layout, column))
    angle_deg = angle_deg[_flagged_good(layout, column) & np.isfinite(angle_deg)]
    if not len(angle_deg):
        return
    if (share := np.mean(angle_deg > 360)) > _RARELY:
        note(f"In {owner}, {share:.0%} of the angles exceed 360°, and count as lost. Check unit, offset and lost.")
    if not layout.ahead or layout.behind:
        return
    if (share := np.mean(angle_deg > 90)) > _MOSTLY:
        other = layout.ahead[1:] if layout.ahead.startswith("-") else f"-{layout.ahead}"
        raise InputError(
            f"In {owner}, {share:.0%} of the gaze vectors point backwards. If that axis does, give ahead={other}."
        )
    if share > _RARELY:
        note(
            f"In {owner}, {share:.0%} of the gaze vectors point backwards, and count as lost. If they are points where "
            "the eyes' lines cross behind the head, add behind=flip to the layout; behind=lost confirms the loss. "
            "Gaze must be relative to the head, not to the room."
        )
