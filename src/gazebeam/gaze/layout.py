"""How a user describes gaze that has no fixed format: a table of their own, an XDF or LSL stream, OSC messages."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from gazebeam.errors import InputError, suggest
from gazebeam.files.tables import plain_name
from gazebeam.settings import Settings
from gazebeam.types import Real

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def _degrees(unit: Any) -> Any:
    return {"deg": 1.0, "rad": 180 / np.pi}.get(unit, unit)


Side = Literal["left", "right"]
Unit = Annotated[float, BeforeValidator(_degrees)]  # degrees for each unit of the numbers


class Layout(Settings):
    """Columns and channels go by their names, or in a stream by their numbers from 1."""

    stream: str | None = None
    time: str | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    azimuth: str | None = None
    unit: Unit | None = None
    side: str | None = None  # with `ahead`, two components of a gaze vector, in place of `azimuth`
    ahead: str | None = None  # a leading minus sign says that the axis points backwards
    positive: Side | None = None  # where a positive azimuth, or side component, points
    valid: str | None = None  # not zero where the sample is good
    blink: str | None = None  # not zero where it is not
    yaw_stream: str | None = None
    yaw: str | None = None
    yaw_unit: Unit | None = None
    yaw_w: str | None = None  # with `yaw_up`, a quaternion's real part and its part along the vertical axis
    yaw_up: str | None = None
    yaw_positive: Side | None = None

    @model_validator(mode="after")
    def _unambiguous(self) -> Self:
        rules = {
            "give azimuth, or side and ahead": bool(self.side) != bool(self.ahead) or (self.azimuth and self.side),
            "give yaw, or yaw_w and yaw_up": bool(self.yaw_w) != bool(self.yaw_up) or (self.yaw and self.yaw_w),
            "azimuth needs unit: deg, rad, or the degrees in one unit": self.azimuth and not (self.unit or 0) > 0,
            "yaw needs yaw_unit: deg, rad, or the degrees in one unit": self.yaw and not (self.yaw_unit or 0) > 0,
            "say which side is positive: positive=left or positive=right": self.gaze_columns and not self.positive,
            "say which turn is positive: yaw_positive=left or right": self.yaw_columns and not self.yaw_positive,
            "name the columns of gaze, with azimuth or with side and ahead": not self.gaze_columns
            and (self.unit or self.positive or self.valid or self.blink or self.time),
        }
        for rule in (rule for rule, broken in rules.items() if broken):
            raise ValueError(rule)
        return self

    @property
    def gaze_columns(self) -> list[str]:
        return [name.removeprefix("-") for name in (self.azimuth, self.side, self.ahead) if name]

    @property
    def yaw_columns(self) -> list[str]:
        return [name for name in (self.yaw, self.yaw_w, self.yaw_up) if name]

    def gaze_deg(self, column: Callable[[str], Real]) -> Real:
        """Positive to the left, and NaN where lost."""
        first, *second = map(column, self.gaze_columns)
        if second:
            angle_deg = vector_deg(first, -second[0] if str(self.ahead).startswith("-") else second[0])
        else:
            angle_deg = first * (self.unit or 1)
        good = np.abs(angle_deg) <= 360
        if self.valid:
            good &= np.nan_to_num(column(self.valid)) != 0
        if self.blink:
            good &= np.nan_to_num(column(self.blink)) == 0
        return np.where(good, angle_deg if self.positive == "left" else -angle_deg, np.nan)

    def yaw_deg(self, column: Callable[[str], Real]) -> Real:
        first, *second = map(column, self.yaw_columns)
        angle_deg = 2 * vector_deg(second[0], first) if second else first * (self.yaw_unit or 1)
        return np.where(np.isfinite(angle_deg), angle_deg if self.yaw_positive == "left" else -angle_deg, np.nan)


def vector_deg(side: Real, ahead: Real) -> Real:
    """The angle from ahead towards the side. Trackers write a zero vector for a lost sample."""
    return np.where((side == 0) & (ahead == 0), np.nan, np.degrees(np.arctan2(side, ahead)))


def channel_of(name: str, labels: Sequence[str], owner: str) -> int:
    """The index of a stream's channel, by its label or its number from 1."""
    plain = [plain_name(label) for label in labels]
    if plain_name(name) in plain:
        return plain.index(plain_name(name))
    if name.isdecimal() and 1 <= int(name) <= len(labels):
        return int(name) - 1
    shown = [label or str(number) for number, label in enumerate(labels, 1)]
    raise InputError(f"{owner} has no channel '{name}'. {suggest(name, shown)}")
