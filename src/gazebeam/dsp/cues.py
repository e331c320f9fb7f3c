"""The features of Woodruff and Wang, §3.1, for the microphones left-front, left-rear, right-front and right-rear."""

from typing import Any

import numpy as np

from gazebeam.dsp.jit import inlined, kernel, lean_kernel, subkernel
from gazebeam.types import Complex, Real

# The rows of all the features together, and those that make up each set.
_PHASES, _LEVEL, _COHERENCE, _DIFFUSENESS, _FEATURES = 0, 3, 4, 7, 9
ROWS = {
    "imd": slice(_PHASES, _COHERENCE),
    "coh": slice(_COHERENCE, _DIFFUSENESS),
    "diff": slice(_DIFFUSENESS, _FEATURES),
    "dir": slice(_FEATURES),
}
FEATURE_SETS = {"coh": 3, "diff": 2, "imd": 4, "dir": 9, "dir-doa": 8}  # and how many features each has
PAIRS = ((0, 2), (0, 1), (2, 3))  # binaural, left, right
_FIRST, _SECOND = np.transpose(PAIRS)
_TINY = np.float32(1e-30)
_LEVEL_RANGE = 1e6  # of the ratio of powers: 60 dB
# arctan(x)/x as a series in x², highest power first. It is within 2e-8 up to x = 1 (Abramowitz and Stegun, 4.4.49).
_ARCTAN = (
    0.0028662257, -0.0161657367, 0.0429096138, -0.0752896400, 0.1065626393, -0.1420889944, 0.1999355085,
    -0.3333314528, 1.0,
)  # fmt: skip


class PairFeatures:
    """The features of a stream, from the recursive covariance (4). `kd` is each aid's spacing times the wavenumber."""

    def __init__(self, mics: list[int], kd: Real, keep: float) -> None:
        self._mics = tuple(mics)
        self._kd = np.ascontiguousarray(kd, np.float32)
        self._keep = keep
        self._powers = np.zeros((4, kd.shape[1]), np.float32)
        self._cross = np.zeros((len(PAIRS), 2, kd.shape[1]), np.float32)  # the real parts, then the imaginary ones

    def push(self, spectra: Complex) -> Real:
        """(frames, mics, all bins) spectra to (frames, features, bins), in the order of ROWS."""
        features = np.empty((len(spectra), _FEATURES, self._kd.shape[1]), np.float32)
        spectra = np.ascontiguousarray(spectra)
        _follow(spectra, self._mics, self._keep, self._kd, self._powers, self._cross, features)
        return features


def differences(covariance: Complex) -> Real:
    """The set "imd" of whole matrices: from (matrices, 4, 4, bins) to (matrices, features, bins)."""
    powers = np.ascontiguousarray(covariance[:, range(4), range(4)].real, np.float32)
    pairs = covariance[:, _FIRST, _SECOND]
    cross = np.ascontiguousarray(np.stack([pairs.real, pairs.imag], axis=2), np.float32)
    features = np.empty_like(powers)
    for matrix in range(len(covariance)):
        _differences(powers[matrix], cross[matrix], features[matrix])
    return features


@lean_kernel
def _follow(
    spectra: Complex, mics: tuple[int, ...], keep: float, kd: Real, powers: Real, cross: Real, features: Real
) -> None:
    bins = powers.shape[1]
    for frame in range(len(spectra)):
        for m in range(4):
            x = spectra[frame, mics[m]]
            for k in range(bins):
                powers[m, k] = _smoothed(powers[m, k], x[k].real ** 2 + x[k].imag ** 2, keep)
        for pair, (m, n) in enumerate(PAIRS):
            x, y = spectra[frame, mics[m]], spectra[frame, mics[n]]
            for k in range(bins):
                product = x[k] * y[k].conjugate()
                cross[pair, 0, k] = _smoothed(cross[pair, 0, k], product.real, keep)
                cross[pair, 1, k] = _smoothed(cross[pair, 1, k], product.imag, keep)
            _coherence(powers[m], powers[n], cross[pair], features[frame, _COHERENCE + pair])
            if pair:
                _diffuseness(powers[m], powers[n], cross[pair], kd[pair - 1], features[frame, _DIFFUSENESS + pair - 1])
        _differences(powers, cross, features[frame])


@subkernel
def _coherence(power: Real, other_power: Real, cross: Real, out: Real) -> None:
    """(5) for a pair."""
    for k in range(len(out)):
        levels = np.sqrt(power[k]) * np.sqrt(other_power[k]) + _TINY
        out[k] = np.sqrt((cross[0, k] / levels) ** 2 + (cross[1, k] / levels) ** 2)


@subkernel
def _diffuseness(power: Real, other_power: Real, cross: Real, kd: Real, out: Real) -> None:
    """ψ = 1 − 2|Re E[p·u*]| / (E|p|² + E|u|²) at an ear, with p = (X₁ + X₂)/2 and u = (X₁ − X₂)/(jkd)."""
    for k in range(len(out)):
        both = power[k] + other_power[k]
        shared = 2 * cross[0, k]
        energy = (both + shared) / 4 + max(both - shared, 0.0) / kd[k] ** 2
        out[k] = 1 - min(2 * abs(cross[1, k]) / (kd[k] * energy + _TINY), 1.0)


@lean_kernel
def _differences(powers: Real, cross: Real, features: Real) -> None:
    """The three phase differences (6), and the binaural level difference (7) in dB."""
    for pair in range(len(PAIRS)):
        for k in range(powers.shape[1]):
            features[_PHASES + pair, k] = _angle(cross[pair, 0, k], cross[pair, 1, k])
    for k in range(powers.shape[1]):
        ratio = (powers[0, k] + _TINY) / (powers[2, k] + _TINY)
        features[_LEVEL, k] = 10 / np.log(10) * np.log(np.float32(min(max(ratio, 1 / _LEVEL_RANGE), _LEVEL_RANGE)))


@inlined
def _angle(real: Any, imaginary: Any) -> float:
    """Of a complex number. The standard library's is ten times slower, because it takes one number at a time."""
    ratio = min(abs(real), abs(imaginary)) / max(abs(real), abs(imaginary), _TINY)
    series = 0.0
    for coefficient in _ARCTAN:
        series = series * ratio**2 + coefficient
    angle: float = ratio * series if abs(real) >= abs(imaginary) else np.pi / 2 - ratio * series
    angle = np.pi - angle if real < 0 else angle
    return -angle if imaginary < 0 else angle


@inlined
def _smoothed(mean: float, value: float, keep: float) -> Any:
    mixed = value + np.float32(keep) * (mean - value)
    return mixed if abs(mixed) > _TINY else np.float32(0)  # denormals are slow


class Smoother:
    """y ← keep·y + (1 − keep)·x along the first axis."""

    def __init__(self, shape: tuple[int, ...], keep: float) -> None:
        self._state = np.zeros(shape, np.float32).ravel()
        self._keep = float(keep)

    def push(self, values: Real) -> Real:
        flat = np.ascontiguousarray(values, np.float32).reshape(len(values), len(self._state))
        return _smooth(flat, self._state, self._keep).reshape(values.shape)


@kernel
def _smooth(values: Real, state: Real, keep: float) -> Real:
    out = np.empty_like(values)
    for frame in range(len(values)):
        for n in range(len(state)):
            state[n] = out[frame, n] = _smoothed(state[n], values[frame, n], keep)
    return out


def deviations(observed: Real, expected: Real) -> Real:
    """Observed differences, (frames, 4, bins), less the target's and then the noise's, (frames, 8, bins)."""
    deviation: Real = np.tile(observed, (1, 2, 1)) - expected
    for phases in (deviation[:, :3], deviation[:, 4:7]):
        phases -= np.float32(2 * np.pi) * np.rint(phases / np.float32(2 * np.pi))
    return deviation


def similarities(deviation: Real, variance: Real) -> Real:
    """s = exp(−deviation²/2σ²), kept above the denormals."""
    return np.asarray(np.exp(np.maximum(deviation**2 * (-0.5 / variance), -30)))
