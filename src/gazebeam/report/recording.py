"""The page of one enhanced recording. Its size does not depend on the recording's length."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from gazebeam.dsp.filterbank import Analysis, Filterbank
from gazebeam.engine import Steps
from gazebeam.report.page import Page
from gazebeam.report.posterior import posterior_figure
from gazebeam.report.sound import encode_example
from gazebeam.types import Integer, Real

_COLUMNS = 1200
_EXCERPTS, _EXCERPT_S = 3, 15.0
_RANGE_DB = 70


class _Pooled:
    """Means of rows over at most _COLUMNS spans of time."""

    def __init__(self, duration_s: float, step_s: float) -> None:
        self._span_s = max(duration_s / _COLUMNS, 2 * step_s)
        self._counts = np.zeros(int(duration_s / self._span_s) + 1)
        self._sums: Real | None = None
        self.time_s = (np.arange(len(self._counts)) + 0.5) * self._span_s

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


class _Sound:
    """A stream's spectrogram and excerpts."""

    def __init__(self, rate: int, ears: int, samples: int) -> None:
        window = Filterbank.root_hann(rate, 0.016).window ** 2
        self.bank = Filterbank(rate, window, len(window))
        self._analysis, self._position = Analysis(self.bank, 1), 0
        self.spectrogram = _Pooled(samples / rate, self.bank.hop_s / 2)
        length = round(_EXCERPT_S * rate)
        whole = samples <= _EXCERPTS * length
        starts = [0] if whole else np.linspace(0, samples - length, _EXCERPTS).astype(int).tolist()
        self.excerpts = {start: np.zeros((samples if whole else length, ears), np.float32) for start in starts}

    def hear(self, block: Real) -> None:
        spectra = self._analysis.push(block[:, :1])[:, 0, : self.bank.estimation_bins]
        self.spectrogram.add(self.bank.centres_s(self._position // self.bank.hop, len(spectra)), np.abs(spectra) ** 2)
        for start, excerpt in self.excerpts.items():
            part = block[max(start - self._position, 0) : max(start + len(excerpt) - self._position, 0)]
            excerpt[max(self._position - start, 0) :][: len(part)] = part
        self._position += len(block)


class RecordingReport:
    def __init__(self, rate: int, ears: int, samples: int, directions_deg: Real) -> None:
        self.before, self.after = _Sound(rate, ears, samples), _Sound(rate, ears, samples)
        self._posterior, self._directions_deg = _Pooled(samples / rate, 0.008), directions_deg
        self._angles_deg = np.full((2, len(self._posterior.time_s)), np.nan)

    def note(self, steps: Steps) -> None:
        self._posterior.add(steps.time_s, steps.posterior)
        self._angles_deg[:, self._posterior.column(steps.time_s)] = steps.gaze_deg, steps.azimuth_deg

    def page(self, title: str, facts: Mapping[str, str], warnings: Sequence[str]) -> Page:
        page, rate = Page(title), self.before.bank.rate
        for warning in warnings:
            page.alert(warning)
        page.table("", [], [[name, value] for name, value in facts.items()], text=True)
        page.heading("Listen")
        for (start, before), after in zip(self.before.excerpts.items(), self.after.excerpts.values(), strict=True):
            span, peak = f"{start / rate:.0f} to {(start + len(before)) / rate:.0f} s", float(np.abs(before).max())
            page.sounds(
                {
                    f"Before, {span}": encode_example(before, rate, peak),
                    f"After, {span}": encode_example(after, rate, peak),
                }
            )
        page.heading("Spectrograms")
        page.figure(self._spectrograms(), "The first output channel and its microphone, on one scale.")
        if np.isfinite(self._angles_deg).any():
            page.heading("Direction")
            time_s, (gaze_deg, beam_deg) = self._posterior.time_s, self._angles_deg
            lines = {"gaze": (time_s, gaze_deg), "beam": (time_s, beam_deg)}
            figure = posterior_figure(
                time_s, self._directions_deg, self._posterior.means, lines, "Relative to the head"
            )
            page.figure(
                figure, "Where the wearer looked and where the beam pointed, over the method's posterior if it has one."
            )
        return page

    def _spectrograms(self) -> Figure:
        figure = Figure(figsize=(10, 5), layout="constrained")
        levels_db = [10 * np.log10(np.nan_to_num(one.spectrogram.means) + 1e-20) for one in (self.before, self.after)]
        top_db, extent = levels_db[0].max(), (0, self.before.spectrogram.time_s[-1], 0, 8)
        for axes, name, level_db in zip(figure.subplots(2, sharex=True), ("Before", "After"), levels_db, strict=True):
            image = axes.imshow(
                level_db.T - top_db, "magma", vmin=-_RANGE_DB, vmax=0, origin="lower", aspect="auto", extent=extent
            )
            axes.set_title(name, loc="left")
            axes.set_ylabel("Frequency (kHz)")
        axes.set_xlabel("Time (s)")
        figure.colorbar(image, ax=figure.axes, label="dB", pad=0.01)
        return figure
