"""A microphone array as worn: its named microphones and their responses in the horizontal plane."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from gazebeam.dsp.angles import nearest
from gazebeam.errors import InputError, suggest
from gazebeam.types import Complex, Integer, Real

SIDES = ("left", "right")
MIC_NAMES = tuple(f"{side}-{place}" for side in SIDES for place in ("front", "middle", "rear", "canal"))
DEFAULT_MICS = ("left-front", "left-rear", "right-front", "right-rear")
MIN_MICS, MAX_MICS = 2, 16

# From azimuths and elevations (directions,) in degrees, and frequencies in Hz, to (directions, mics, frequencies).
HeadModel = Callable[[Real, Real, Real], Complex]


def side_of(mic: str) -> str:
    """The start of a microphone's name: left, right or centre."""
    return mic.partition("-")[0]


def has_side(mic: str) -> bool:
    return mic.startswith(("left-", "right-", "centre-"))


def side_signs(mics: Sequence[str]) -> Integer:
    """1 for each microphone on the left, −1 on the right and 0 in the centre."""
    return np.array([mic.startswith("left") - mic.startswith("right") for mic in mics])


@dataclass(frozen=True, eq=False)
class Array:
    mics: tuple[str, ...]  # each starts with left-, right- or centre-
    azimuth_deg: Real  # (directions,)
    responses: Real  # (directions, mics, taps), without the delay that all share
    rate: int
    name: str = "array"
    generic: bool = False  # a stand-in for the wearer's head, not a measurement of it
    positions_m: Real | None = None  # (mics, 3): ahead, to the left and up from the head's centre
    # For simulating sound from above and below. It may leave out any filter that a microphone has in all directions.
    model: HeadModel | None = None

    @property
    def references(self) -> list[int]:
        """The microphone that each output channel is referred to: each side's front one, or else its first."""
        found = []
        for side in SIDES:
            own = [index for index, mic in enumerate(self.mics) if mic.startswith(side)]
            found += sorted(own, key=lambda index: self.mics[index] != f"{side}-front")[:1]
        return found or [0]

    @property
    def ears(self) -> list[str]:
        """The side of each output channel."""
        return [side_of(self.mics[m]) for m in self.references]

    @property
    def gaps_deg(self) -> Real:
        """From each direction to the next one on its left, in the order of ascending azimuths."""
        azimuth_deg = np.sort(self.azimuth_deg)
        return np.diff(azimuth_deg, append=azimuth_deg[0] + 360)

    def select(self, mics: Sequence[str]) -> Self:
        """These microphones, in this order."""
        check_mics(mics, self.mics, self.name)
        order = [self.mics.index(mic) for mic in mics]
        positions_m = None if self.positions_m is None else self.positions_m[order]
        model = partial(_of_some_mics, self.model, order) if self.model else None
        return replace(self, mics=tuple(mics), responses=self.responses[:, order], positions_m=positions_m, model=model)

    def thinned(self, step_deg: float) -> Self:
        """Only the directions nearest to the multiples of a step."""
        steps = np.arange(-(180 // step_deg), 180 / step_deg)
        keep = np.unique(nearest(self.azimuth_deg, steps * step_deg))
        return replace(self, azimuth_deg=self.azimuth_deg[keep], responses=self.responses[keep])

    def transfer(self, frequencies_hz: Real, duration_s: float = np.inf) -> Complex:
        """The responses, truncated to a duration, at any frequencies: (directions, mics, frequencies).

        This is an ideal resampling. Above the array's own band the result is zero.
        """
        count = int(np.count_nonzero(np.arange(self.responses.shape[-1]) / self.rate < duration_s))
        waves = np.vander(np.exp(-2j * np.pi * frequencies_hz / self.rate), count, increasing=True)
        waves[frequencies_hz > self.rate / 2] = 0
        transfer = (self.responses[..., :count].reshape(-1, count) @ waves.T.copy().view(float)).view(complex)
        return np.reshape(transfer, (*self.responses.shape[:2], -1))


def _of_some_mics(model: HeadModel, order: list[int], azimuth_deg: Real, elevation_deg: Real, hz: Real) -> Complex:
    return model(azimuth_deg, elevation_deg, hz)[:, order]


def check_mics(mics: Sequence[str], available: Sequence[str], owner: str) -> None:
    for mic in mics:
        if mic not in available:
            raise InputError(f"{owner} has no microphone '{mic}'. {suggest(mic, available)}")
        if mics.count(mic) > 1:
            raise InputError(f"The microphone '{mic}' is named twice. Name each channel's own microphone.")
    if not MIN_MICS <= len(mics) <= MAX_MICS:
        raise InputError(f"gazebeam needs {MIN_MICS} to {MAX_MICS} microphones, not {len(mics)}.")


def roll_off(frequencies_hz: Real) -> Real:
    """A gain that falls over the top tenth of the band. A sharp edge would ring through a whole response."""
    gain: Real = np.cos(np.interp(frequencies_hz / frequencies_hz[-1], [0.9, 1], [0, 0.45 * np.pi])) ** 2
    return gain
