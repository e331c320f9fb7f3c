"""The streaming engine: analysis, a method, synthesis."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.arrays.matching import match_array, without_skipped
from gazebeam.checks.mirror import MirrorWatch
from gazebeam.checks.pairing import require_pairing
from gazebeam.dsp.filterbank import Analysis, Offsets, Synthesis
from gazebeam.dsp.filtering import FilterAndSum
from gazebeam.errors import InputError
from gazebeam.files.audio import BLOCK_SAMPLES, require_finite
from gazebeam.gaze.hold import AngleStream
from gazebeam.gaze.track import Gaze
from gazebeam.methods.base import Frames, Setup, Truth
from gazebeam.methods.catalogue import DEFAULT, find_method
from gazebeam.types import Integer, Real

MIN_RATE, MAX_RATE = 16_000, 96_000
MIN_NOISE_S, MAX_NOISE_S = 0.1, 30.0
_FRAMES_AT_ONCE = 64  # enough to hide Python's overhead, few enough to stay in the cache


class Steps(NamedTuple):
    """What a method knew at successive control steps. NaN stands for unknown, or for no beam."""

    time_s: Real  # the middle of each frame, on the input's clock
    azimuth_deg: Real  # where the beam points
    gaze_deg: Real  # as the method saw it
    posterior: Real  # (steps, directions)
    directions_deg: Real


class Enhancer:
    """A causal enhancer for one stream. Its output does not depend on how the input is cut into blocks.

    `array` defaults to the built-in head, and `mics` names the channels. `noise` is (samples, channels) of the noise
    alone, of which the first 30 s are used. `settings` are the method's, and `on_steps` receives its decisions.
    """

    def __init__(
        self,
        rate: int,
        *,
        array: Array | None = None,
        mics: str | Sequence[str] | None = None,
        method: str | None = None,
        settings: Mapping[str, Any] | None = None,
        noise: Real | None = None,
        truth: Truth | None = None,
        on_steps: Callable[[Steps], None] | None = None,
    ) -> None:
        require_rate(rate)
        self.rate = int(rate)
        self.array = match_array(array, mics)
        self.channels = len(self.array.references)  # of the output
        chosen = find_method(method)
        if chosen.needs_truth and truth is None:
            raise InputError(f"{method} must be told the truth, so it runs only on simulated scenes, in a study.")
        setup = Setup(self.rate, self.array, None if noise is None else self._checked_noise(noise), truth)
        self._processor = chosen.build(setup, chosen.settings.parse(settings or {}, method or DEFAULT))
        self._bank = bank = self._processor.bank
        self._analysis = Analysis(bank, len(self.array.mics))
        self._offsets = Offsets(bank, len(self.array.mics))
        self._filters = FilterAndSum(bank, len(self.array.mics), self.array.references) if bank.filter_delay else None
        self._synthesis = Synthesis(bank, self.channels)
        self._gaze, self._yaw = AngleStream("gaze_deg", bank.hop_s), AngleStream("head_yaw_deg", bank.hop_s)
        self._references = np.array(self.array.references)
        self.on_steps = on_steps
        self.azimuth_deg = np.nan  # where the beam points now
        self._position = 0

    @property
    def latency_s(self) -> float:
        """The delay of `process`."""
        return self._bank.delay / self.rate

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
        block = self._checked(block, "The audio", self._position)
        self._gaze.take(gaze_deg, len(block))
        self._yaw.take(head_yaw_deg, len(block))
        if self._analysis.pending + len(block) < self._bank.hop:
            return self._between_frames(block)
        ends = self._frame_ends(len(block))
        return self._advance(block, self._gaze.at(ends), self._yaw.at(ends))

    def stream(self, blocks: Iterable[Real], gaze: Gaze | None = None) -> Iterator[Real]:
        """Enhance a whole recording, block by block, into output that is aligned with it and as long."""
        early = self._bank.delay
        for block in chain(blocks, [np.zeros((early, len(self.array.mics)), np.float32)]):
            block = self._checked(block, "The audio", self._position)
            time_s = (self._position + self._frame_ends(len(block))) / self.rate
            unknown = np.full(len(time_s), np.nan)
            gaze_deg, yaw_deg = gaze.at(time_s) if gaze else (unknown, None)
            out = self._advance(block, gaze_deg, unknown if yaw_deg is None else yaw_deg)
            yield out[early:]
            early = max(0, early - len(out))

    def _frame_ends(self, samples: int) -> Integer:
        return np.arange(self._bank.hop - 1 - self._analysis.pending, samples, self._bank.hop)

    def _advance(self, block: Real, gaze_deg: Real, yaw_deg: Real) -> Real:
        gaze_deg, yaw_deg = self._gaze.hold(gaze_deg), self._yaw.hold(yaw_deg)
        step = _FRAMES_AT_ONCE * self._bank.hop
        if len(block) <= step:
            return self._run(block, gaze_deg, yaw_deg)
        out = np.empty((len(block), self.channels), np.float32)
        for index, start in enumerate(range(0, len(block), step)):
            frames = slice(index * _FRAMES_AT_ONCE, (index + 1) * _FRAMES_AT_ONCE)
            out[start : start + step] = self._run(block[start : start + step], gaze_deg[frames], yaw_deg[frames])
        return out

    def _between_frames(self, block: Real) -> Real:
        """For a block that completes no frame."""
        self._position += len(block)
        self._analysis.keep(block)
        return self._filters.push(block) if self._filters else self._synthesis.idle(len(block))

    def _run(self, block: Real, gaze_deg: Real, yaw_deg: Real) -> Real:
        if not len(gaze_deg):
            return self._between_frames(block)
        first_frame = self._position // self._bank.hop
        self._position += len(block)
        spectra = self._analysis.push(block)
        offsets = self._offsets.remove(spectra)
        estimate = self._processor.process(Frames(spectra, gaze_deg, yaw_deg))
        self.azimuth_deg = estimate.azimuth_deg[-1]
        if self.on_steps:
            time_s = self._bank.centres_s(first_frame, len(spectra))
            self.on_steps(Steps(time_s, estimate.azimuth_deg, gaze_deg, estimate.posterior, self.directions_deg))
        if self._filters:
            return self._filters.push(block, estimate.spectra, offsets)
        self._offsets.add(estimate.spectra, offsets[:, self._references])
        return self._synthesis.push(estimate.spectra, len(block))

    def _checked(self, audio: Real, name: str, start: int = 0) -> Real:
        audio = np.ascontiguousarray(audio, np.float32)
        if audio.ndim != 2 or audio.shape[1] != len(self.array.mics):
            mics = self.array.mics
            raise InputError(f"{name} must be (samples, {len(mics)}), for {', '.join(mics)}, but is {audio.shape}.")
        require_finite(audio, self.rate, name, start)
        return audio

    def _checked_noise(self, noise: Real) -> Real:
        noise = self._checked(noise[: round(MAX_NOISE_S * self.rate)], "The noise")
        if len(noise) < MIN_NOISE_S * self.rate:
            raise InputError(f"The noise lasts {len(noise) / self.rate:.3f} s. Give {MIN_NOISE_S} s or more.")
        centred: Real = noise - noise.mean(axis=0, dtype=float)
        return centred


def require_rate(rate: float) -> None:
    if not MIN_RATE <= rate <= MAX_RATE or rate % 1:
        raise InputError(f"The sample rate must be 16,000 to 96,000 Hz, not {rate:,g}. Resample the audio.")


def require_gaze(method: str | None, gaze: Gaze | None, duration_s: float) -> None:
    """Stop if a method that was asked for by name lacks the gaze that it needs. The default one can do without."""
    if (need := find_method(method).gaze) == "unused":
        return
    if gaze:
        gaze.require_overlap(duration_s)
    elif method and need == "needed":
        raise InputError(f"{method} needs gaze. Give --gaze FILE (gaze= in Python), or use bayes-uniform.")


def enhance(
    audio: Real,
    rate: int,
    *,
    gaze: Gaze | None = None,
    array: Array | None = None,
    mics: str | Sequence[str] | None = None,
    method: str | None = None,
    settings: Mapping[str, Any] | None = None,
    noise: Real | None = None,
    truth: Truth | None = None,
    on_steps: Callable[[Steps], None] | None = None,
    checks: bool = True,
) -> Real:
    """Enhance (samples, mics) audio into float32 (samples, ears), aligned with it.

    With `checks`, audio that contradicts its channel order is refused, and gaze that mirrors the talkers is warned
    of. The other keywords are `Enhancer`'s.
    """
    audio = np.asarray(audio)
    if audio.ndim != 2 or audio.shape[1] > max(len(audio), 64):
        raise InputError(f"The audio must be (samples, channels), but is {audio.shape}.")
    mics, kept = without_skipped(mics, audio.shape[1])
    audio = audio if len(kept) == audio.shape[1] else audio[:, kept]
    array = match_array(array, mics, len(kept))
    enhancer = Enhancer(
        rate, array=array, method=method, settings=settings, noise=noise, truth=truth, on_steps=on_steps
    )
    require_gaze(method, gaze, len(audio) / rate)
    blocks = (audio[start : start + BLOCK_SAMPLES] for start in range(0, len(audio), BLOCK_SAMPLES))
    out = np.concatenate(list(enhancer.stream(blocks, gaze)))
    if checks and not truth:
        require_pairing(audio, rate, array)
        if gaze and find_method(method).gaze != "unused":
            watch = MirrorWatch(rate, array, gaze)
            watch.hear(audio)
            watch.warn()
    return out
