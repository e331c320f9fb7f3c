"""From a block of input to a block that is safe to hear. A session and its replay run this same code."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from gazebeam.dsp.peaks import all_within
from gazebeam.errors import InputError
from gazebeam.hearing.stage import HearingStage
from gazebeam.live.calibration import OFF, Tone
from gazebeam.live.conditions import NOBODY, Choice, Conditions
from gazebeam.live.events import FADE_OUT, Event, Kind
from gazebeam.live.settings import ChainSettings
from gazebeam.recordings.inputs import open_head, open_noise
from gazebeam.types import Real

LOUDEST_INPUT = 4.0  # 12 dB over full scale
_REHEARSAL_S = 0.2


class Chain:
    """The input gains, the conditions and the hearing stage."""

    def __init__(
        self, settings: ChainSettings, channels: int | None = None, choices: Sequence[Choice] | None = None
    ) -> None:
        self.settings = settings
        self.array, self.kept = open_head(settings, channels)
        self.channels = channels or len(settings.mics or self.array.mics)
        gains_db = settings.input_gains_db or (0.0,) * self.channels
        if len(gains_db) != self.channels:
            raise InputError(
                f"--input-gains-db has {len(gains_db)} values. Give one for each of {self.channels} inputs."
            )
        self.input_gains = (10 ** (np.array(gains_db) / 20)).astype(np.float32)

        noise = self.microphones(open_noise(settings.noise, settings.rate, self.channels)) if settings.noise else None
        self.noise = noise
        choices = choices or [Choice.parse(label) for label in settings.methods]
        self.conditions = Conditions(choices, settings.rate, settings.block, self.array, noise)
        self.hearing = HearingStage(settings.rate, self.array.ears, settings)
        self._tone = Tone(settings.rate, self.array.ears, settings.output_scale_db_spl)
        self.condition = 1
        self._hushed = False
        self.position = 0  # samples so far
        self.audible_from = self.conditions.muted

    def microphones(self, inputs: Real) -> Real:
        """(samples, channels) to (samples, mics), with each input's gain and without the skipped ones."""
        if self.settings.input_gains_db:
            inputs = inputs * self.input_gains
        return inputs if len(self.kept) == self.channels else inputs[:, self.kept]

    def process(self, block: Real, gaze_deg: float, yaw_deg: float) -> Real:
        """One block that has been `sanitised`."""
        heard = NOBODY if self._hushed or self._tone.on else self.condition
        aided = self.hearing.aided(self.conditions.process(self.microphones(block), gaze_deg, yaw_deg, heard))
        if self._tone.sounding:
            aided += self._tone.next(len(block))
        self.position += len(block)
        return self.hearing.limiter.process(aided)

    def prepare(self, event: Event) -> Callable[[], None]:
        """Do an event's slow work, and return the quick function that puts it into effect between two blocks."""
        match event.kind:
            case Kind.CONDITION:
                return partial(self._switch, int(event.value))
            case Kind.HUSH:
                return self._hush
            case Kind.RESET:
                return partial(self._reset, self.conditions.prepare_reset())
            case Kind.FAULT:
                return partial(self.conditions.fail, int(event.value), event.name)
            case Kind.RESTART:
                return self.conditions.prepare_restart(int(event.value))
            case Kind.CALIBRATION:
                return partial(self._calibrate, event.name, float(event.value))
        return lambda: None

    def rehearse(self) -> None:
        """Compile and warm up all that a session runs. The chain is then fit only to be described."""
        rng = np.random.default_rng(0)
        size = self.settings.block
        for _ in range((self.conditions.muted + round(_REHEARSAL_S * self.settings.rate)) // size + 1):
            self.process(sanitised(0.01 * rng.standard_normal((size, self.channels), np.float32))[0], 0.0, 0.0)

    def _switch(self, condition: int) -> None:
        if self.condition != FADE_OUT:  # nothing undoes the end
            self.condition = condition
        if condition == FADE_OUT:
            self._tone.set(OFF, 0)

    def _hush(self) -> None:
        self._hushed = True

    def _reset(self, reset_conditions: Callable[[], None]) -> None:
        reset_conditions()
        self.hearing.reset()
        self._hushed = False
        self.audible_from = self.position + self.conditions.muted

    def _calibrate(self, ear: str, level_db_spl: float) -> None:
        if self.condition != FADE_OUT:
            self._tone.set(ear, level_db_spl)


def sanitised(block: Real) -> tuple[Real, bool]:
    """A block that the methods can take, and whether it had to be silenced."""
    block = np.ascontiguousarray(block, np.float32)  # as in the rehearsal, so that nothing is compiled now
    if all_within(block, LOUDEST_INPUT):
        return block, False
    return np.zeros_like(block), True
