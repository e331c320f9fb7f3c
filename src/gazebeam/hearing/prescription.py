"""NAL-R (Byrne and Dillon 1986), from an audiogram to a filter."""

from pathlib import Path

import numpy as np

from gazebeam.errors import InputError
from gazebeam.files.tables import read_table
from gazebeam.types import Real

FREQUENCIES_HZ = np.array([250, 500, 1000, 2000, 4000, 6000.0])
_SHAPE_DB = np.array([-17, -8, 1, -1, -2, -2])
_SEVERE_DB = 180  # of the three middle frequencies' losses together, above which the gain rises faster
_FILTER_S = 0.012


def read_audiogram(path: Path, ear: str) -> Real:
    """One ear's hearing loss in dB HL at FREQUENCIES_HZ, interpolated over log frequency."""
    column = f"{ear}_db_hl"
    table = read_table(path, ("frequency_hz", column))
    hz, loss_db = table.filled_numbers("frequency_hz"), table.numbers(column)
    for row in range(len(table)):
        if not 100 <= hz[row] <= 20_000 or hz[row] in hz[:row]:
            raise table.error(row, f"{hz[row]:g} is repeated, or is no audiometric frequency in Hz.")
        if not -20 <= np.nan_to_num(loss_db[row]) <= 130:
            raise table.error(row, f"{loss_db[row]:g} dB HL is outside −20 to 130. A loss is a positive number.")
    known = np.flatnonzero(np.isfinite(loss_db))
    if len(known) < 2:
        raise InputError(f"{path} needs {column} at two or more frequencies.")
    known = known[hz[known].argsort()]
    return np.asarray(np.interp(np.log(FREQUENCIES_HZ), np.log(hz[known]), loss_db[known]))


def nal_r_db(loss_db: Real) -> Real:
    """The insertion gain at FREQUENCIES_HZ. It is never negative, and an ear without loss gets none."""
    middle_db = loss_db[1:4].sum()
    overall_db = 0.05 * min(middle_db, _SEVERE_DB) + 0.116 * max(middle_db - _SEVERE_DB, 0)
    return np.asarray(np.maximum(overall_db + 0.31 * loss_db + _SHAPE_DB, 0) * (loss_db.max() > 0))


def gain_filter(gain_db: Real, rate: int) -> Real:
    """Minimum-phase taps, which delay the sound by a fraction of a millisecond."""
    taps = round(_FILTER_S * rate)
    size = 16 * taps
    cepstrum = np.fft.irfft(np.interp(np.fft.rfftfreq(size, 1 / rate), FREQUENCIES_HZ, gain_db) * np.log(10) / 20)
    cepstrum[1 : size // 2] *= 2
    cepstrum[size // 2 + 1 :] = 0
    return np.fft.irfft(np.exp(np.fft.rfft(cepstrum)))[:taps]
