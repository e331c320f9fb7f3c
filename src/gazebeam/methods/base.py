"""What the engine gives a method, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from gazebeam.arrays.array import Array
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.settings import Settings
from gazebeam.types import Complex, Real


@dataclass(frozen=True, eq=False)
class Truth:
    """What only a simulated scene can tell a method, for the whole signal."""

    speech: Real  # (samples, mics): the talkers' direct sound
    noise: Real  # (samples, mics): the rest of the mixture
    talkers: Real  # (samples, talkers): each voice at its source, in step with the mixture
    azimuth_deg: Real  # (samples, talkers), relative to the head


@dataclass(frozen=True, eq=False)
class Setup:
    rate: int
    array: Array
    noise: Real | None = None  # (samples, mics) of the noise alone
    truth: Truth | None = None


class Frames(NamedTuple):
    spectra: Complex  # (frames, mics, bins)
    gaze_deg: Real  # (frames,), NaN where unknown
    head_yaw_deg: Real


class Estimate(NamedTuple):
    spectra: Complex  # (frames, ears, bins), or filters (frames, ears, mics, bins) if the bank has a filter delay
    azimuth_deg: Real  # (frames,): where the beam points, NaN where there is none
    posterior: Real  # (frames, directions)


class Processor(Protocol):
    """A method at work. It is causal, and its results do not depend on how the frames are grouped."""

    bank: Filterbank
    directions_deg: Real  # those of the posterior

    def process(self, frames: Frames) -> Estimate: ...


@dataclass(frozen=True)
class Method:
    summary: str
    settings: type[Settings]
    build: Callable[[Setup, Any], Processor]
    gaze: Literal["unused", "optional", "needed"] = "unused"
    needs_truth: bool = False
