"""The last stage before the ears."""

import logging
from collections.abc import Sequence

import numpy as np

from gazebeam.dsp.jit import kernel, subkernel
from gazebeam.hearing.prescription import gain_filter, nal_r_db, read_audiogram
from gazebeam.hearing.settings import HearingSettings
from gazebeam.types import Real

_CROSSOVERS_HZ = np.array([700, 2500])
_SPEECH_DB_SPL = np.array([63.5, 58, 50])  # in each band, of speech at 65 dB SPL, which gets the prescribed gain
_KNEE_DB = -20.0  # from there; softer sound gets no further gain
_LEVEL_S, _ATTACK_S, _RELEASE_S = 0.004, 0.005, 0.05
_GAIN_EVERY = 8  # samples
_LIMITER_RELEASE_S = 0.08


class HearingStage:
    """Compression and the prescription if there is an audiogram, and always the limiter. It never looks ahead."""

    def __init__(self, rate: int, ears: Sequence[str], settings: HearingSettings) -> None:
        self._taps, self._slope = None, 1 / settings.compression_ratio - 1
        if settings.audiogram:
            gains_db = (nal_r_db(read_audiogram(settings.audiogram, ear)) - settings.headroom_db for ear in ears)
            self._taps = np.array([gain_filter(gain_db, rate)[::-1] for gain_db in gains_db], np.float32)
            self._history = np.zeros_like(self._taps)
        tangents = np.tan(np.pi * _CROSSOVERS_HZ / rate)
        self._poles = tangents / (1 + tangents)
        self._rates = 1 - np.exp(-1 / (rate * np.array([_LEVEL_S, _ATTACK_S, _RELEASE_S, _LIMITER_RELEASE_S])))
        self._speech = 10 ** ((_SPEECH_DB_SPL - settings.full_scale_db_spl) / 10)
        self._filters = np.zeros((len(ears), 7))
        self._bands = np.tile([self._speech, self._speech, np.ones(3)], (len(ears), 1, 1))  # power, level and gain
        self._ceiling = 10 ** (settings.limit_dbfs / 20)
        self._limiter = np.ones(2)  # its gain now, and the least so far
        self._position = 0

    def process(self, block: Real) -> Real:
        """(samples, ears) to the same. A sample that is not finite comes out as silence."""
        if self._taps is not None:
            block = np.nan_to_num(np.ascontiguousarray(block, np.float32), posinf=0, neginf=0)
        if self._slope:
            state = self._filters, self._bands, self._position
            block = _compress(block, self._poles, self._rates, self._speech, self._slope, *state)
            self._position += len(block)
        if self._taps is not None:
            block = _amplify(block, self._taps, self._history)
        return _limit(np.ascontiguousarray(block, np.float32), self._ceiling, self._rates[3], self._limiter)

    def warn(self) -> str | None:
        if self._limiter[1] == 1:
            return None
        warning = (
            f"The limiter lowered the output by up to {-20 * np.log10(self._limiter[1]):.1f} dB. To keep the "
            "prescription linear, give that much --headroom-db, and play the output so much louder."
        )
        logging.getLogger("gazebeam").warning(warning)
        return warning


@subkernel
def _low_pass(x: float, pole: float, state: Real, index: int) -> float:
    """First order, by the bilinear transform. x less this is the matching high-pass."""
    step = (x + 1e-30 - state[index]) * pole
    state[index] += 2 * step
    return float(state[index] - step)


@subkernel
def _split(x: float, pole: float, state: Real, index: int) -> tuple[float, float]:
    """A second-order Linkwitz-Riley crossover, whose two parts add up to a first-order all-pass."""
    once = _low_pass(x, pole, state, index)
    return _low_pass(once, pole, state, index + 1), _low_pass(x - once, pole, state, index + 2) - (x - once)


@kernel
def _compress(
    block: Real, poles: Real, rates: Real, speech: Real, slope: float, filters: Real, bands: Real, position: int
) -> Real:
    out = np.zeros_like(block)
    for ear in range(block.shape[1]):
        state, power, level, gain = filters[ear], bands[ear, 0], bands[ear, 1], bands[ear, 2]
        for n in range(len(block)):
            low, rest = _split(block[n, ear], poles[0], state, 0)
            middle, high = _split(rest, poles[1], state, 3)
            low = 2 * _low_pass(low, poles[1], state, 6) - low  # the second crossover's phase
            for band, x in enumerate((low, middle, high)):
                power[band] += rates[0] * (x * x + 1e-20 - power[band])
                level[band] += rates[1 if power[band] > level[band] else 2] * (power[band] - level[band])
                if (position + n) % _GAIN_EVERY == 0:
                    gain[band] = max(level[band] / speech[band], 10 ** (_KNEE_DB / 10)) ** (slope / 2)
                out[n, ear] += gain[band] * x
    return out


@kernel
def _amplify(block: Real, reversed_taps: Real, history: Real) -> Real:
    out, count = np.empty_like(block), history.shape[1]
    signal = np.empty(count + len(block), np.float32)
    for ear in range(block.shape[1]):
        for n in range(len(signal)):
            signal[n] = history[ear, n] if n < count else block[n - count, ear]
        for n in range(len(block)):
            total, part = np.float32(0), signal[n + 1 :]
            for tap in range(count):
                total += reversed_taps[ear, tap] * part[tap]
            out[n, ear] = total
        for n in range(count):
            history[ear, n] = signal[len(block) + n]
    return out


@kernel
def _limit(block: Real, ceiling: float, release: float, state: Real) -> Real:
    """One gain for both ears, which falls at once and recovers slowly."""
    out = np.zeros_like(block)
    for n in range(len(block)):
        peak, finite = 1e-30, True
        for ear in range(block.shape[1]):
            finite = finite and np.isfinite(block[n, ear])
            peak = max(peak, abs(block[n, ear]))
        if finite:
            state[0] = min(state[0] + release * (1 - state[0]), ceiling * (1 - 1e-6) / peak)
            state[1] = min(state[1], state[0])
            for ear in range(block.shape[1]):
                out[n, ear] = state[0] * block[n, ear]
    return out
