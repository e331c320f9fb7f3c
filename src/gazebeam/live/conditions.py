"""The conditions that a listener can be switched between. Each one fails alone, and is started again alone."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.checks.doubts import Caller
from gazebeam.dsp.jit import kernel, lean_kernel
from gazebeam.engine import Enhancer
from gazebeam.errors import InputError
from gazebeam.live.events import Event, Kind
from gazebeam.methods.base import Method
from gazebeam.methods.catalogue import find_method
from gazebeam.methods.noise import NoiseSettings
from gazebeam.settings import Settings
from gazebeam.types import Real

BYPASS = "bypass"
SWITCH_S = 0.03
FADE_IN_S = 0.5
NOBODY = -1  # the condition in which none is heard
_SETTLE_S = 0.3  # after a lead-in, whose end takes some milliseconds to work out
_ABSURD = 400.0  # an output sample this large shows that a method has failed

_FADER = np.dtype(
    [
        ("padding", np.int64),  # the samples by which this condition waits for the slowest one
        ("weight", float),  # from 0 to 1, in a switch
        ("fade", float),  # rises to 1 after a start, and gives silence while it is negative
        ("fade_step", float),  # by this much a sample
    ]
)


class Choice(NamedTuple):
    """A method with its settings."""

    label: str  # NAME, or NAME:KEY=VALUE,KEY=VALUE
    method: Method
    settings: Settings

    @classmethod
    def parse(cls, label: str, method_files: Sequence[Path] = (), folder: Path | None = None) -> "Choice":
        name, _, settings = (part.strip() for part in label.partition(":"))
        method = find_method(name, method_files)
        return cls(label, method, method.settings.parse(settings, name, folder))

    @property
    def files(self) -> dict[str, Path]:
        """The settings that name a file."""
        given = {key: getattr(self.settings, key) for key in self.settings.model_fields_set}
        return {key: value for key, value in given.items() if isinstance(value, Path) and value.is_file()}


class Conditions:
    """Condition 0 is the bypass, and the methods follow. All run all the time, and share the longest one's delay.

    Building a method is slow. So each `prepare_` function does that, and returns a quick function that puts the
    result into effect. Only the quick one belongs on the audio callback.
    """

    def __init__(self, choices: Sequence[Choice], rate: int, block: int, array: Array, noise: Real | None) -> None:
        self.choices = dict(enumerate(choices, 1))
        self.names = [BYPASS, *(choice.label for choice in choices)]
        self.use_gaze = any(choice.method.gaze != "unused" for choice in choices)
        self.news: list[Event] = []  # faults and doubts, until the caller takes them
        self._rate, self._array, self._noise = rate, array, noise
        self._references = np.array(array.references)
        self._switch_step = 1 / (SWITCH_S * rate)
        self._enhancers = {number: self._build(number) for number in self.choices}
        self.failed: set[int] = set()

        delays = np.array([0, *(round(enhancer.latency_s * rate) for enhancer in self._enhancers.values())])
        self.delay = int(delays.max())
        self._outputs = np.zeros((len(delays), self.delay + block, len(self._references)), np.float32)
        self.muted = max(map(self.lead_in, self.choices))  # samples of silence after a start or a reset
        self._faders = np.zeros(len(delays), _FADER)
        self._faders["padding"] = self.delay - delays
        self._fade_in(slice(None), self.muted, FADE_IN_S)

    def lead_in(self, number: int) -> int:
        """For how many samples a fresh method listens to the noise alone."""
        settings = self.choices[number].settings
        if self._noise is None and isinstance(settings, NoiseSettings):
            return round((settings.lead_in_s + _SETTLE_S) * self._rate)
        return 0

    def steering(self, number: int) -> tuple[float, float]:
        """A condition's beam in degrees, and the probability that the wearer speaks. Either may be NaN."""
        if number not in self._enhancers or number in self.failed:
            return np.nan, np.nan
        return self._enhancers[number].azimuth_deg, self._enhancers[number].own_voice

    def process(self, block: Real, gaze_deg: float, yaw_deg: float, heard: int) -> Real:
        """(samples, mics) to the (samples, ears) of the condition that is heard."""
        self._outputs[0, self.delay :] = block[:, self._references]
        for number, enhancer in self._enhancers.items():
            if number not in self.failed:
                try:
                    self._outputs[number, self.delay :] = enhancer.process(block, gaze_deg, yaw_deg)
                except Exception as error:  # whatever it was, the listener must not hear it
                    self.fail(number, describe(error))
        while number := _first_absurd(self._outputs, self.delay):
            self.fail(number, "Its output was not a number, or far beyond full scale.")
        return _mix(self._outputs, self.delay, heard, self._switch_step, self._faders)

    def fail(self, number: int, cause: str) -> None:
        """Silence a condition until it is restarted."""
        self.failed.add(number)
        self._outputs[number] = 0
        self.news.append(Event(Kind.FAULT, number, cause))

    def prepare_restart(self, number: int) -> Callable[[], None]:
        spare = [self._build(number)]

        def restart() -> None:
            if number in self.failed:  # unless a reset came first
                self.failed.remove(number)
                spare.append(self._enhancers[number])  # so that its memory is freed off the callback
                self._enhancers[number] = spare[0]
                self._fade_in(number, self.lead_in(number), FADE_IN_S)

        return restart

    def prepare_reset(self) -> Callable[[], None]:
        spares = [{number: self._build(number) for number in self.choices}]

        def reset() -> None:
            spares.append(self._enhancers)  # so that their memory is freed off the callback
            self._enhancers = spares[0]
            self.failed.clear()
            self._outputs.fill(0)
            self._fade_in(slice(None), self.muted + self.delay, SWITCH_S)

        return reset

    def _fade_in(self, which: int | slice, silent_samples: int, fade_s: float) -> None:
        step = 1 / (fade_s * self._rate)
        self._faders["fade_step"][which] = step
        self._faders["fade"][which] = -silent_samples * step

    def _build(self, number: int) -> Enhancer:
        _, method, settings = self.choices[number]
        given = {key: getattr(settings, key) for key in settings.model_fields_set}
        on_doubt = partial(self._doubt, number)
        return Enhancer(
            self._rate,
            array=self._array,
            method=method,
            settings=given,
            noise=self._noise,
            on_doubt=on_doubt,
            caller=Caller.COMMAND,
        )

    def _doubt(self, number: int, message: str) -> None:
        self.news.append(Event(Kind.WARNING, f"{self.names[number]}: {message}"))


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


@lean_kernel
def _first_absurd(outputs: Real, delay: int) -> int:
    """The first method whose latest block cannot be played, or 0."""
    conditions, length, ears = outputs.shape
    for number in range(1, conditions):
        for n in range(delay, length):
            for ear in range(ears):
                if not abs(outputs[number, n, ear]) < _ABSURD:
                    return number
    return 0


@kernel
def _mix(outputs: Real, delay: int, heard: int, switch_step: float, faders: Real) -> Real:
    """Cross-fade (conditions, delay + samples, ears), of which the first `delay` samples are the past.

    It moves the faders on, and makes the newest samples the past.
    """
    conditions, length, ears = outputs.shape
    samples = length - delay
    mixed = np.zeros((samples, ears), np.float32)
    for number in range(conditions):
        fader = faders[number]
        step = switch_step if number == heard else -switch_step
        for n in range(samples):
            fader["fade"] = min(fader["fade"] + fader["fade_step"], 1.0)
            fader["weight"] = min(max(fader["weight"] + step, 0.0), 1.0)
            smooth_weight = fader["weight"] ** 2 * (3 - 2 * fader["weight"])
            gain = max(fader["fade"], 0.0) ** 2 * smooth_weight
            for ear in range(ears):
                mixed[n, ear] += gain * outputs[number, delay + n - fader["padding"], ear]
        for n in range(delay):
            for ear in range(ears):
                outputs[number, n, ear] = outputs[number, samples + n, ear]
    return mixed
