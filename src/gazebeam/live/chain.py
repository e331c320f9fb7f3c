"""From a block of input to a block that is safe to hear. A session and its replay run this same code."""

from pathlib import Path
from typing import Any

import numpy as np

from gazebeam.dsp.jit import kernel
from gazebeam.engine import Enhancer
from gazebeam.errors import InputError
from gazebeam.hearing.stage import HearingStage
from gazebeam.live.settings import BYPASS, ChainSettings
from gazebeam.methods.catalogue import find_method
from gazebeam.methods.noise import NoiseSettings
from gazebeam.recordings.inputs import open_head, open_noise
from gazebeam.settings import Settings
from gazebeam.types import Integer, Real

SWITCH_S = 0.03
FADE_IN_S = 0.5
_SETTLE_S = 0.3  # after a lead-in, whose end takes some milliseconds to work out
_LOUDEST_INPUT = 4.0


def parse_method(text: str, folder: Path | None = None) -> tuple[str, Settings]:
    """NAME, or NAME:KEY=VALUE,KEY=VALUE."""
    name, _, settings = (part.strip() for part in text.partition(":"))
    return name, find_method(name).settings.parse(settings, name, folder)


class Chain:
    """Condition 0 is the bypass, and the methods follow. All run all the time, and share the longest one's delay."""

    def __init__(self, settings: ChainSettings, channels: int | None = None, folder: Path | None = None) -> None:
        self.settings, self.names = settings, [BYPASS, *settings.methods]
        self.array, self.kept = open_head(settings, channels)
        self.channels = channels or len(settings.mics or self.array.mics)
        self._noise = open_noise(settings.noise, settings.rate, self.channels)[:, self.kept] if settings.noise else None
        self._methods = [parse_method(text, folder) for text in settings.methods]
        self._references = np.array(self.array.references)
        self.faults = 0
        self._start()

    def _start(self) -> None:
        settings, rate = self.settings, self.settings.rate
        known: dict[str, Any] = {"array": self.array, "noise": self._noise}
        self._enhancers = [Enhancer(rate, method=name, settings=dict(own), **known) for name, own in self._methods]
        self._hearing = HearingStage(rate, self.array.ears, settings)
        delays = np.array([0, *(round(one.latency_s * rate) for one in self._enhancers)])
        self.delay = int(delays.max())
        self._padding = self.delay - delays
        self._outputs = np.zeros((len(delays), self.delay + settings.block, len(self._references)), np.float32)
        lead_ins_s = [own.lead_in_s + _SETTLE_S for _, own in self._methods if isinstance(own, NoiseSettings)]
        self.muted = 0 if self._noise is not None else round(max(lead_ins_s, default=0) * rate)
        self._weights = np.zeros(len(delays))
        self._fade = np.array([-self.muted / (FADE_IN_S * rate)])

    def sanitised(self, block: Real) -> tuple[Real, bool]:
        """A block that the engine can take, and whether it had to be silenced."""
        if np.abs(block).max() <= _LOUDEST_INPUT:
            return block, False
        return np.zeros_like(block), True

    def beam_deg(self, condition: int) -> float:
        return self._enhancers[condition - 1].azimuth_deg if condition > 0 else np.nan

    def process(self, block: Real, gaze_deg: float, yaw_deg: float, condition: int) -> Real:
        """One sanitised block. Condition −1 fades out. After a fault there is silence, and then a fresh start."""
        try:
            block, outputs = block if len(self.kept) == self.channels else block[:, self.kept], self._outputs
            outputs[0, self.delay :] = block[:, self._references]
            for index, enhancer in enumerate(self._enhancers, 1):
                outputs[index, self.delay :] = enhancer.process(block, gaze_deg, yaw_deg)
            rates = 1 / (SWITCH_S * self.settings.rate), 1 / (FADE_IN_S * self.settings.rate)
            mixed, finite = _mix(outputs, self._padding, self.delay, condition, self._weights, self._fade, *rates)
            if finite:
                return self._hearing.process(mixed)
        except InputError:
            raise
        except Exception:  # whatever it was, the listener must not hear it
            pass
        self.faults += 1
        self._start()
        return np.zeros((len(block), len(self._references)), np.float32)


@kernel
def _mix(
    outputs: Real,
    padding: Integer,
    delay: int,
    condition: int,
    weights: Real,
    fade: Real,
    switching: float,
    fading: float,
) -> tuple[Real, bool]:
    """The conditions' outputs, each after its padding, cross-faded. The first `delay` samples of each are its past."""
    conditions, samples, ears = len(outputs), outputs.shape[1] - delay, outputs.shape[2]
    mixed, finite = np.zeros((samples, ears), np.float32), True
    for n in range(samples):
        fade[0] = min(fade[0] + fading, 1)
        for index in range(conditions):
            weights[index] = min(max(weights[index] + (switching if index == condition else -switching), 0), 1)
            gain = max(fade[0], 0) ** 2 * weights[index] ** 2 * (3 - 2 * weights[index])
            for ear in range(ears):
                mixed[n, ear] += gain * outputs[index, delay + n - padding[index], ear]
                finite = finite and abs(mixed[n, ear]) < 100 * _LOUDEST_INPUT
    for index in range(conditions):
        for n in range(delay):
            for ear in range(ears):
                outputs[index, n, ear] = outputs[index, samples + n, ear]
    return mixed, finite
