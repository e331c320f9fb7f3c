"""HASPI and MBSTOI, from pyclarity."""

import numpy as np

from gazebeam.errors import needing_extra
from gazebeam.metrics.monaural import seeded
from gazebeam.types import Real

_SPEECH_DB_SPL = 65.0
_AUDIOGRAM_HZ = (250, 500, 1000, 2000, 4000, 6000)


def haspi(clean: Real, processed: Real, rate: int) -> float:
    """HASPI version 2 of one ear, for normal hearing and clean speech at 65 dB SPL."""
    with needing_extra("clarity", "HASPI"):
        from clarity.evaluator.haspi import haspi_v2
        from clarity.utils.audiogram import Audiogram

    normal, level = Audiogram(np.zeros(len(_AUDIOGRAM_HZ)), np.array(_AUDIOGRAM_HZ)), clean.std()
    with seeded():
        return float(haspi_v2(clean / level, rate, processed / level, rate, normal, _SPEECH_DB_SPL)[0])


def mbstoi(clean: Real, processed: Real, rate: int) -> float:
    """Modified binaural STOI of (samples, 2)."""
    with needing_extra("clarity", "MBSTOI"):
        from clarity.evaluator.mbstoi import mbstoi as binaural_stoi

    with seeded():
        return float(binaural_stoi(*clean.T, *processed.T, rate))
