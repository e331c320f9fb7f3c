"""The streaming engine: checked input, the front end, a method, and the output stage that it picks."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from numbers import Real as Number
from typing import Any, NamedTuple

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.arrays.matching import match_array, without_skipped
from gazebeam.checks.arguments import checked_array, checked_audio, checked_gaze, checked_mics
from gazebeam.checks.doubts import Caller, stop_or_warn
from gazebeam.checks.gate import find_doubts, noise_doubts
from gazebeam.checks.watch import Watch
from gazebeam.errors import InputError
from gazebeam.files.audio import BLOCK_SAMPLES
from gazebeam.gaze.track import Gaze
from gazebeam.methods.base import Estimate, Frames, Setup, Truth, stop
from gazebeam.methods.catalogue import MethodChoice, find_method
from gazebeam.methods.front_end import Angles, FrontEnd
from gazebeam.methods.outputs import OutputStage, has_filters
from gazebeam.methods.user_files import UserCodeError
from gazebeam.types import Real

MIN_RATE, MAX_RATE = 16_000, 96_000
MIN_NOISE_S, MAX_NOISE_S = 0.1, 30.0
_FRAMES_AT_ONCE = 64  # enough to hide Python's overhead, few enough to stay in the cache
_MOST_CHANNELS = 64  # audio with more channels than this, and than it has samples, was given on its side


class Steps(NamedTuple):
    """What a method knew at successive control steps. NaN stands for unknown, or for no beam."""

    time_s: Real  # the middle of each frame, on the input's clock
    azimuth_deg: Real  # where the beam points
    gaze_deg: Real  # as the method saw it
    posterior: Real  # (steps, directions)
    directions_deg: Real
    own_voice: Real  # the probability that the wearer speaks


class CannotShadowError(InputError):
    """The method does not return its filters."""


class _Path(NamedTuple):
    """The way of the audio, or of one part of it, to and from the method's filters."""

    front_end: FrontEnd
    stage: OutputStage


class Enhancer:
    """A causal enhancer for one stream. Its output does not depend on how the input is cut into blocks.

    `array` defaults to the built-in head, and `mics` names the channels. `method` is a name or your own class, and
    `settings` are the method's. `noise` is (samples, channels) of the noise alone, of which the first 30 s are used.
    `on_steps` receives the method's decisions.

    With `checks`, what `process` is given is watched for the doubts that `enhance` finds in a whole recording, and
    they are logged. That takes some milliseconds now and then, which an audio callback cannot spare. `on_doubt`
    receives those messages in place of the log. It also receives what a method finds wrong, such as a talker in the
    lead-in, which otherwise raises InputError. `caller` decides how remedies are worded.
    """

    def __init__(
        self,
        rate: int,
        *,
        array: Array | None = None,
        mics: str | Sequence[str] | None = None,
        method: MethodChoice = None,
        settings: Mapping[str, Any] | None = None,
        noise: Real | None = None,
        truth: Truth | None = None,
        on_steps: Callable[[Steps], None] | None = None,
        on_doubt: Callable[[str], None] | None = None,
        checks: bool = False,
        caller: Caller = Caller.PYTHON,
    ) -> None:
        def tell(message: str) -> None:
            (on_doubt or stop)(caller.reword(message))

        with _worded_for(caller):
            require_rate(rate)
            self.rate = int(rate)
            self._named = checked_mics(mics)  # with the skipped channels
            names, self._kept = without_skipped(self._named, len(self._named or ()))
            self._skips = names != self._named
            self.array = match_array(checked_array(array), names)
            self.method = method = find_method(method)
            if method.needs_truth and truth is None:
                raise InputError(
                    f"{method.name} must be told the truth, so it runs only on simulated scenes, in a study."
                )
            self._noise = None if noise is None else self._checked_noise(noise)
            setup = Setup(self.rate, self.array, self._noise, truth, tell)
            self._processor = method.build(setup, method.settings.parse(settings or {}, method.name))
        self.channels = len(self.array.references)  # of the output
        self._watch = Watch(self.rate, self.array, named=self._named) if checks else None
        self._warn = tell if on_doubt else lambda message: logging.getLogger("gazebeam").warning(caller.reword(message))
        for doubt in noise_doubts(self._noise, self.rate, self.array, self._named) if checks else ():
            self._warn(doubt.message)
        self._bank = self._processor.bank
        self._most_at_once = _FRAMES_AT_ONCE * self._bank.hop
        self._front_end, self._stage = self._new_path()
        self._shadows: list[_Path] = []  # for the parts
        self.on_steps = on_steps
        self.azimuth_deg = np.nan  # where the beam points now
        self.own_voice = np.nan  # the probability that the wearer speaks now

    @property
    def latency_s(self) -> float:
        """The delay of `process`."""
        return self._stage.delay / self.rate

    @property
    def directions_deg(self) -> Real:
        """The directions of the method's posterior."""
        return self._processor.directions_deg

    def process(
        self, block: Real, gaze_deg: float | Real | None = None, head_yaw_deg: float | Real | None = None
    ) -> Real:
        """Enhance (samples, mics) into float32 (samples, ears), `latency_s` late.

        Each angle is one value for the block or one a sample, held and never interpolated. None means no news, and
        NaN means lost.
        """
        front_end = self._front_end
        block = self._checked(block, "The audio", front_end.position)
        try:
            angles = front_end.angles_from_values(len(block), gaze_deg, head_yaw_deg)
        except InputError:
            raise
        except (TypeError, ValueError):
            raise InputError(
                "gaze_deg and head_yaw_deg take degrees, as one number or one a sample. For a whole Gaze, use "
                "gazebeam.enhance."
            ) from None
        if self._watch:
            for doubt in self._watch.hear(block, None if self.method.gaze == "unused" else gaze_deg):
                self._warn(doubt.message)
        if angles is None:
            front_end.keep(block)
            return self._stage.idle(block)
        if len(block) <= self._most_at_once:
            return self._run([block], *angles)[0]
        return self._advance([block], angles)[0]

    def stream(self, blocks: Iterable[Real], gaze: Gaze | None = None) -> Iterator[Real]:
        """Enhance a whole recording, block by block, into output that is aligned with it and as long."""
        return (outputs[0] for outputs in self.stream_with_parts(([block] for block in blocks), gaze))

    def stream_with_parts(self, blocks: Iterable[Sequence[Real]], gaze: Gaze | None = None) -> Iterator[list[Real]]:
        """`stream` with shadow filtering. Each item is a block of the audio, and then the same span of each part.

        Each result is the enhanced block, and then each part as it passed the same filters.
        """
        checked = (self._checked_together(sounds, self._front_end.position) for sounds in blocks)
        return self._aligned(checked, checked_gaze(gaze))

    def _aligned(self, blocks: Iterable[list[Real]], gaze: Gaze | None) -> Iterator[list[Real]]:
        """Drop the delay at the start, and flush it out with silence at the end."""

        def silence() -> Iterator[list[Real]]:
            yield [np.zeros((self._stage.delay, len(self.array.mics)), np.float32)] * (1 + len(self._shadows))

        early = self._stage.delay
        for sounds in chain(blocks, silence()):
            if not self._front_end.position:
                self._shadows = [self._new_path() for _ in sounds[1:]]
            if len(sounds) != 1 + len(self._shadows):
                raise InputError("Every block of a stream must come with the same number of parts, from its start.")
            outputs = self._advance(sounds, self._front_end.angles_from_track(len(sounds[0]), gaze))
            yield [output[early:] for output in outputs]
            early = max(0, early - len(sounds[0]))

    def _new_path(self) -> _Path:
        front_end = FrontEnd(self._bank, len(self.array.mics), self.method.remove_dc)
        return _Path(front_end, self.method.output_stage(self._bank, self.array))

    def _advance(self, sounds: list[Real], angles: Angles) -> list[Real]:
        """The audio and its parts, of any length."""
        samples = len(sounds[0])
        step = self._most_at_once
        if samples <= step:
            return self._run(sounds, *angles)
        pieces = []
        for index, start in enumerate(range(0, samples, step)):
            frames = slice(index * _FRAMES_AT_ONCE, (index + 1) * _FRAMES_AT_ONCE)
            spans = [sound[start : start + step] for sound in sounds]
            pieces.append(self._run(spans, angles.gaze_deg[frames], angles.head_yaw_deg[frames]))
        return [np.concatenate(output) for output in zip(*pieces, strict=True)]

    def _run(self, sounds: list[Real], gaze_deg: Real, head_yaw_deg: Real) -> list[Real]:
        if not len(gaze_deg):
            return self._between_frames(sounds)
        mixture = self._front_end.analyse(sounds[0])
        estimate = self._processor.process(Frames(mixture.spectra, gaze_deg, head_yaw_deg))
        self.azimuth_deg = np.nan if estimate.azimuth_deg is None else estimate.azimuth_deg[-1]
        self.own_voice = np.nan if estimate.own_voice is None else estimate.own_voice[-1]
        if self.on_steps:
            self.on_steps(self._steps(estimate, gaze_deg))
        outputs = [self._stage.push(mixture, estimate.output)]
        if self._shadows:
            if not has_filters(estimate.output):
                raise CannotShadowError(
                    f"{self.method.name} returns spectra, so no other sound can pass through its filters. "
                    "For shadow filtering, return the filters themselves, as (frames, ears, mics, bins)."
                )
            for shadow, part in zip(self._shadows, sounds[1:], strict=True):
                outputs.append(shadow.stage.push(shadow.front_end.analyse(part, mixture), estimate.output))
        return outputs

    def _between_frames(self, sounds: list[Real]) -> list[Real]:
        outputs = []
        for (front_end, stage), sound in zip([(self._front_end, self._stage), *self._shadows], sounds, strict=True):
            front_end.keep(sound)
            outputs.append(stage.idle(sound))
        return outputs

    def _steps(self, estimate: Estimate, gaze_deg: Real) -> Steps:
        count = len(gaze_deg)
        first_frame = self._front_end.position // self._bank.hop - count

        def known(values: Real | None, *shape: int) -> Real:
            return np.full((count, *shape), np.nan) if values is None else values

        return Steps(
            time_s=self._bank.centres_s(first_frame, count),
            azimuth_deg=known(estimate.azimuth_deg),
            gaze_deg=gaze_deg,
            posterior=known(estimate.posterior, len(self.directions_deg)),
            directions_deg=self.directions_deg,
            own_voice=known(estimate.own_voice),
        )

    def _checked(self, audio: Real, name: str, start: int = 0) -> Real:
        """The one way in for sound: float32, without the skipped channels, and with a channel for each microphone."""
        audio = checked_audio(self._without_skipped(audio) if self._skips else audio, self.rate, name, start)
        mics = self.array.mics
        if audio.shape[1] != len(mics):
            channels = len(self._named or mics)
            raise InputError(f"{name} must be (samples, {channels}), for {', '.join(mics)}, but is {audio.shape}.")
        return audio

    def _without_skipped(self, audio: Real) -> Real:
        has_skipped = self._skips and np.shape(audio)[1:] == (len(self._named or ()),)
        return np.asarray(audio)[:, self._kept] if has_skipped else audio

    def _checked_together(self, sounds: Sequence[Real], start: int) -> list[Real]:
        block = self._checked(sounds[0], "The audio", start)
        parts = [self._checked(part, f"Part {number}", start) for number, part in enumerate(sounds[1:], 1)]
        if any(len(part) != len(block) for part in parts):
            raise InputError("Each part must be as long as the audio, and aligned with it.")
        return [block, *parts]

    def _checked_noise(self, noise: Real) -> Real:
        start = noise[: round(MAX_NOISE_S * self.rate)] if isinstance(noise, np.ndarray) and noise.ndim else noise
        noise = self._checked(start, "The noise")[: round(MAX_NOISE_S * self.rate)]
        if len(noise) < MIN_NOISE_S * self.rate:
            raise InputError(f"The noise lasts {len(noise) / self.rate:.3f} s. Give {MIN_NOISE_S} s or more.")
        centred: Real = noise - noise.mean(axis=0, dtype=float)
        return centred


def require_rate(rate: float) -> None:
    if not isinstance(rate, Number):
        raise InputError(f"The sample rate must be a number of hertz, not {type(rate).__name__}.")
    if not MIN_RATE <= rate <= MAX_RATE or rate % 1:
        raise InputError(f"The sample rate must be 16,000 to 96,000 Hz, not {rate:,g}. Resample the audio.")


def require_gaze(method: MethodChoice, gaze: Gaze | None, duration_s: float) -> None:
    """Stop if a method lacks the gaze that it needs, or if none of the gaze that it is given falls within the audio."""
    method = find_method(method)
    if method.gaze == "unused":
        return
    if gaze:
        gaze.require_overlap(duration_s)
    elif method.gaze == "needed":
        raise InputError(f"{method.name} needs gaze. Give it with --gaze, or use attend or bayes-uniform.")


def enhance(
    audio: Real,
    rate: int,
    *,
    gaze: Gaze | None = None,
    array: Array | None = None,
    mics: str | Sequence[str] | None = None,
    method: MethodChoice = None,
    settings: Mapping[str, Any] | None = None,
    noise: Real | None = None,
    truth: Truth | None = None,
    on_steps: Callable[[Steps], None] | None = None,
    checks: bool = True,
    caller: Caller = Caller.PYTHON,
) -> Real:
    """Enhance (samples, mics) audio into float32 (samples, ears), aligned with it.

    With `checks`, the audio and the gaze are examined first: what is plainly wrong is refused, and what is doubtful
    is warned of. `caller` decides how remedies are worded. The other keywords are `Enhancer`'s.
    """
    known: dict[str, Any] = {"method": method, "settings": settings, "noise": noise, "truth": truth}
    (output,) = enhance_with_parts(
        audio, [], rate, gaze=gaze, array=array, mics=mics, on_steps=on_steps, checks=checks, caller=caller, **known
    )
    return output


def shadow(audio: Real, parts: Sequence[Real], rate: int, **keywords: Any) -> list[Real]:
    """Each part of the audio as it passes the filters that the audio gets. The keywords are `enhance`'s.

    The parts, such as the speech and the noise, each have the audio's shape. If they add up to the audio, then the
    results add up to what `enhance` returns.
    """
    return enhance_with_parts(audio, parts, rate, **keywords)[1:]


def enhance_with_parts(
    audio: Real,
    parts: Sequence[Real],
    rate: int,
    *,
    gaze: Gaze | None = None,
    array: Array | None = None,
    mics: str | Sequence[str] | None = None,
    checks: bool = True,
    caller: Caller = Caller.PYTHON,
    **keywords: Any,
) -> list[Real]:
    """The results of `enhance` and then of `shadow`, from one run. All the input is checked before any work."""
    with _worded_for(caller):
        require_rate(rate)
        gaze = checked_gaze(gaze)
        mics = checked_mics(mics)
        audio, *parts = _whole_signals(audio, parts, rate)
        if without_skipped(mics, audio.shape[1])[0] is None:  # without names, the number of channels decides
            array = match_array(checked_array(array), None, audio.shape[1])
        # Its messages are reworded here, once, with all the others.
        enhancer = Enhancer(rate, array=array, mics=mics, caller=Caller.COMMAND, **keywords)
        require_gaze(enhancer.method, gaze, len(audio) / rate)
        blocks = [
            enhancer._checked_together([sound[start : start + BLOCK_SAMPLES] for sound in (audio, *parts)], start)
            for start in range(0, max(len(audio), 1), BLOCK_SAMPLES)
        ]
        if checks and not keywords.get("truth"):
            heard = enhancer._without_skipped(audio)
            used_gaze = None if enhancer.method.gaze == "unused" else gaze
            doubts = find_doubts(
                heard, enhancer.rate, enhancer.array, used_gaze, named=enhancer._named, noise=enhancer._noise
            )
            stop_or_warn(doubts, caller)
        outputs = [np.empty((len(audio), enhancer.channels), np.float32) for _ in range(1 + len(parts))]
        done = 0
        for pieces in enhancer._aligned(blocks, gaze):
            for output, piece in zip(outputs, pieces, strict=True):
                output[done : done + len(piece)] = piece
            done += len(pieces[0])
        return outputs


@contextmanager
def _worded_for(caller: Caller) -> Iterator[None]:
    """Messages name the command's options. Other callers are told their own keywords or keys."""
    try:
        yield
    except UserCodeError:
        raise
    except InputError as error:
        error.args = (caller.reword(str(error)),)
        raise


def _whole_signals(audio: Real, parts: Sequence[Real], rate: int) -> list[Real]:
    """The audio and its parts, as arrays of one shape."""

    def as_array(sound: Real, name: str) -> Real:
        is_table = isinstance(sound, np.ndarray) and sound.ndim == 2
        return sound if is_table else checked_audio(sound, rate, name)

    audio = as_array(audio, "The audio")
    if audio.shape[1] > max(len(audio), _MOST_CHANNELS):
        raise InputError(f"The audio must be (samples, channels), but is {audio.shape}.")
    if isinstance(parts, Mapping | str | Number) or (isinstance(parts, np.ndarray) and parts.ndim != 3):
        raise InputError("The parts must be a list of arrays, as in shadow(audio, [speech, noise], rate).")
    arrays = [as_array(part, f"Part {number}") for number, part in enumerate(parts, 1)]
    for number, part in enumerate(arrays, 1):
        if part.shape != audio.shape:
            raise InputError(
                f"Part {number} is {part.shape}, but must be {audio.shape} like the audio: "
                "that sound alone, at every microphone."
            )
    return [audio, *arrays]
