"""What a page needs of a recording of any length, gathered block by block in bounded memory."""

import numpy as np

from gazebeam.dsp.filterbank import Analysis, Filterbank
from gazebeam.types import Integer, Real

FRAME_S = 0.016
_COLUMNS = 1200
_EXCERPTS = 3
_EXCERPT_S = 15.0
_LEVEL_S = 0.25  # about a syllable
_LEVEL_COLUMNS = 300


class Pooled:
    """Means of rows over at most `columns` spans of time."""

    def __init__(self, duration_s: float, least_span_s: float, columns: int = _COLUMNS) -> None:
        self._span_s = max(duration_s / columns, least_span_s)
        self._counts = np.zeros(int(duration_s / self._span_s) + 1)
        self._sums: Real | None = None
        self.time_s = (np.arange(len(self._counts)) + 0.5) * self._span_s
        self.end_s = len(self._counts) * self._span_s

    def add(self, time_s: Real, rows: Real) -> None:
        if self._sums is None:
            self._sums = np.zeros((len(self._counts), rows.shape[1]))
        known = np.isfinite(rows).all(axis=1)
        columns, starts, counts = np.unique(self.column(time_s[known]), return_index=True, return_counts=True)
        if len(columns):
            self._sums[columns] += np.add.reduceat(rows[known], starts)
            self._counts[columns] += counts

    def column(self, time_s: Real) -> Integer:
        return np.asarray(np.clip(time_s // self._span_s, 0, len(self._counts) - 1), int)

    @property
    def means(self) -> Real:
        sums = np.zeros((len(self._counts), 1)) if self._sums is None else self._sums
        return np.asarray(sums / np.where(self._counts, self._counts, np.nan)[:, None])


class SoundDigest:
    """A stream's spectrogram, each ear's power over time, and excerpts."""

    def __init__(self, rate: int, ears: int, samples: int) -> None:
        self._bank = Filterbank.sparse(rate, FRAME_S)
        self._analysis = Analysis(self._bank, ears)
        self.heard = 0  # samples
        self.spectrogram = Pooled(samples / rate, self._bank.hop_s)
        self.power = Pooled(samples / rate, _LEVEL_S, _LEVEL_COLUMNS)
        length = round(_EXCERPT_S * rate)
        whole = samples <= _EXCERPTS * length
        starts = [0] if whole else np.linspace(0, samples - length, _EXCERPTS).astype(int).tolist()
        self.excerpts = {start: np.zeros((samples if whole else length, ears), np.float32) for start in starts}

    def hear(self, block: Real) -> None:
        power = np.abs(self._analysis.push(block)) ** 2
        time_s = self._bank.centres_s(self.heard // self._bank.hop, len(power))
        self.spectrogram.add(time_s, power[:, :, : self._bank.estimation_bins].mean(axis=1))
        self.power.add(time_s, power[:, :, 2:].sum(axis=2))  # a DC offset fills the first two bins
        for start, excerpt in self.excerpts.items():
            part = block[max(start - self.heard, 0) : max(start + len(excerpt) - self.heard, 0)]
            excerpt[max(self.heard - start, 0) :][: len(part)] = part
        self.heard += len(block)

    def played(self) -> Real:
        """The excerpts, one after the other."""
        return np.concatenate(list(self.excerpts.values()))
