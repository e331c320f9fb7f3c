"""Whether the channels that sound alike are those said to share an aid."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from gazebeam.arrays.array import side_of
from gazebeam.checks.doubts import Doubt
from gazebeam.checks.survey import Survey
from gazebeam.dsp.covariance import scatter
from gazebeam.types import Complex, Real

_LOW_HZ = (60.0, 250.0)
_MIDDLE_HZ = (500.0, 1500.0)
_HIGH_HZ = (3000.0, 6000.0)
_CLOSE = 0.85
_APART = 0.5
_MARGIN = 0.3
_HIGH_APART = 0.7
_UNBROKEN = 4.0  # between the magnitudes of the loud and the quiet tenth of the frames
_STEADY = 1.25  # between the power of the usual frame and that of the quiet tenth; hiss gives 1.15
_LEAST_FRAMES = 12
_LEAST_CELLS = 60
_MOST_CHANNELS = 8


def closeness(spectra: Complex, frequencies_hz: Real) -> Real | None:
    """(mics, mics): the squared real coherence at 0.5 to 1.5 kHz, which is high only for microphones close together.

    `spectra` is (excerpts, frames, mics, bins). None means that there is too little sound to tell.
    """
    middle = _levelled(spectra[..., slice(*np.searchsorted(frequencies_hz, _MIDDLE_HZ))])
    return _closeness(middle) if len(middle) >= _LEAST_FRAMES else None


def two_aids(closeness: Real) -> set[int] | None:
    """The channels on the first one's aid, if the channels plainly form two groups of two or more."""
    count = len(closeness)
    for size in range(1, count - 2) if count <= _MOST_CHANNELS else ():
        for others in combinations(range(1, count), size):
            own = np.isin(range(count), (0, *others))
            same = np.equal.outer(own, own)
            across = closeness[~same].max()
            if across < _APART + 0.1 and closeness[same].min() > across + _MARGIN:
                return {0, *others}
    return None


def pairing_doubts(survey: Survey, named: Sequence[str]) -> list[Doubt]:
    """`named` is the user's list of channels."""
    if (heard := closeness(survey.spectra, survey.frequencies_hz)) is None:
        return []
    mics = survey.array.mics
    expected = _closeness(survey.transfer[..., survey.bands(_MIDDLE_HZ)])
    certain = True
    if len(mics) > 2:
        fitting = _regrouped(mics, two_aids(expected), two_aids(heard))
    elif expected[0, 1] > _CLOSE and _across_the_head(survey):
        fitting = ["left-front", "right-front"]
    elif expected[0, 1] < _APART and heard[0, 1] > _CLOSE and _on_one_aid(survey):
        fitting = [f"{side_of(mics[0])}-{place}" for place in ("front", "rear")]
        certain = not _could_be_hiss(survey)
    else:
        fitting = None
    if fitting is None:
        return []
    names = list(named)
    for channel, name in zip(survey.channels, fitting, strict=True):
        names[channel - 1] = name
    message = (
        f"The audio contradicts the channel order {','.join(named)}: microphones on one ear sound much more alike than "
        f"those across the head. What fits is --mics {','.join(names)} (check which side is which)."
    )
    return [Doubt("channel order", message, certain)]


def _regrouped(mics: Sequence[str], assumed: set[int] | None, found: set[int] | None) -> list[str] | None:
    """The same names in an order that puts each aid's on channels that sound alike, if they are not there yet."""
    if not assumed or not found or assumed == found or len(assumed) not in (len(found), len(mics) - len(found)):
        return None
    first, second = ([mic for m, mic in enumerate(mics) if (m in assumed) == own] for own in (True, False))
    if len(first) != len(found):
        first, second = second, first
    return [(first if m in found else second).pop(0) for m in range(len(mics))]


def _across_the_head(survey: Survey) -> bool:
    """Whether two microphones share long waves but not those of speech. Hiss and wind are shared at no length."""
    bins = survey.bins(_MIDDLE_HZ)
    speech = survey.standing_out[..., bins]
    cells = np.count_nonzero(speech, axis=-1)
    if cells.sum() < _LEAST_CELLS:
        return False
    middle = survey.phase_differences(0, 1, bins).real[speech].mean()
    low = np.average(survey.phase_differences(0, 1, survey.bins(_LOW_HZ)).real.mean(axis=-1), weights=cells)
    return bool(middle < _APART < low)


def _on_one_aid(survey: Survey) -> bool:
    """Whether two microphones in unbroken noise lose its short waves. A source ahead would give both ears those too."""
    levels = np.linalg.norm(survey.magnitudes[..., survey.bins(_MIDDLE_HZ)], axis=(2, 3))
    quiet, loud = np.percentile(levels[levels > 0], [10, 90])
    if loud > _UNBROKEN * quiet or not len(high := _levelled(survey.spectra[..., survey.bins(_HIGH_HZ)])):
        return False
    return bool((np.abs(_coherence(high)[:, 0, 1]) ** 2).mean() < _HIGH_APART)


def _could_be_hiss(survey: Survey) -> bool:
    """Whether what two microphones do not share of the short waves is as steady as their own noise would be."""
    first, second = np.moveaxis(survey.spectra[..., survey.bins(_HIGH_HZ)], 2, 0)
    gain = (second * first.conj()).sum(axis=(0, 1)) / ((np.abs(first) ** 2).sum(axis=(0, 1)) + 1e-30)
    quiet, usual = np.percentile((np.abs(second - gain * first) ** 2).sum(axis=-1), [10, 50])
    return bool(usual <= _STEADY * quiet)


def _levelled(spectra: Complex) -> Complex:
    """All excerpts' (frames, mics, bins), without silent frames and with all others equally loud."""
    levels = np.sqrt((np.abs(spectra) ** 2).sum(axis=(2, 3)))
    return np.asarray(spectra[levels > 0] / levels[levels > 0, None, None])


def _coherence(spectra: Complex) -> Complex:
    covariance = scatter(spectra)
    level = np.sqrt(np.einsum("kmm->km", covariance).real) + 1e-30
    return np.asarray(covariance / (level[:, :, None] * level[:, None]))


def _closeness(spectra: Complex) -> Real:
    return np.asarray(_coherence(spectra).real.mean(axis=0) ** 2)
