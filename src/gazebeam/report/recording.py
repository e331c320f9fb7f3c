"""The page of one enhanced recording. Its size does not depend on the recording's length."""

from collections.abc import Mapping, Sequence

import numpy as np

from gazebeam.dsp.angles import nearest
from gazebeam.dsp.filterbank import ESTIMATION_LIMIT_HZ
from gazebeam.engine import Steps
from gazebeam.report.digests import FRAME_S, Pooled, SoundDigest
from gazebeam.report.page import Page
from gazebeam.report.sound import encode_example
from gazebeam.report.timeline import Line, Panel, Picture, add_timeline
from gazebeam.types import Real

_RANGE_DB = 70
_MOST_ATTENUATION_DB = 60
_SHOWN_PERCENTILE = 99.5  # of the angles, so that a stray sample does not shrink the rest
_MARGIN_DEG = 15
_DIRECTION_ROWS = 120
_DARKEST = 0.6  # of the posterior's colour map, on which the lines must stay visible
_OWN_VOICE_EDGE = 0.9  # of the direction's axis, where the wearer's own voice is marked
_EAR_COLOURS = {"left": "#1a5fb4", "right": "#c01c28"}  # as in audiograms


def _level_db(sound: Real) -> float:
    """In the louder ear."""
    return float(10 * np.log10(np.mean(np.square(sound), axis=0, dtype=float).max() + 1e-20))


class RecordingReport:
    """`before` hears the front microphones and `after` the output. With a hearing stage, `unaided` hears its input."""

    def __init__(self, rate: int, ears: int, samples: int, directions_deg: Real) -> None:
        self._rate = rate
        self._duration_s = samples / rate
        self.before, self.after, self.unaided = (SoundDigest(rate, ears, samples) for _ in range(3))
        self._directions_deg = directions_deg
        self._posterior = Pooled(self._duration_s, FRAME_S)
        self._angles_deg = np.full((2, len(self._posterior.time_s)), np.nan)
        self._wearer_speaks = np.zeros(len(self._posterior.time_s), bool)

    def note(self, steps: Steps) -> None:
        self._posterior.add(steps.time_s, steps.posterior)
        columns = self._posterior.column(steps.time_s)
        self._angles_deg[:, columns] = steps.gaze_deg, steps.azimuth_deg
        self._wearer_speaks[columns] = steps.own_voice > 0.5

    def page(self, title: str, facts: Mapping[str, str], warnings: Sequence[str]) -> Page:
        page = Page(title)
        for warning in warnings:
            page.alert(warning)
        excerpts_s = [
            (start / self._rate, (start + len(one)) / self._rate) for start, one in self.before.excerpts.items()
        ]
        sounds, lowered_db = self._sounds()
        panels = [*self._spectrograms(), self._attenuation()]
        if np.isfinite(self._angles_deg).any():
            panels.append(self._direction())
        add_timeline(page, self._duration_s, panels, sounds, excerpts_s)
        self._explain(page, lowered_db)
        page.heading("Input and settings")
        page.facts(facts)
        return page

    def _sounds(self) -> tuple[dict[str, bytes], float]:
        """The sounds to play, and by how many dB the one after was lowered.

        Whoever has set the volume by the sound before must not be met by a prescription's gain.
        """
        before = self.before.played()
        after = self.after.played()
        lowered_db = max(_level_db(after) - _level_db(self.unaided.played()), 0) if self.unaided.heard else 0
        after *= 10 ** (-lowered_db / 20)
        peak = float(max(np.abs(before).max(), np.abs(after).max()))
        sounds = {"Before": encode_example(before, self._rate, peak), "After": encode_example(after, self._rate, peak)}
        return sounds, lowered_db

    def _explain(self, page: Page, lowered_db: float) -> None:
        playing = (
            "Click a plot to go to that time. After a click or Tab, the space bar plays, the arrow keys seek, and S "
            "switches the sound."
        )
        if len(self.before.excerpts) > 1:
            playing += " To keep this page small, only the parts under the green bars can be played."
        page.paragraph(playing)
        if round(lowered_db):
            page.paragraph(
                f"To spare your ears, the sound after is played {lowered_db:.0f} dB below its level in the output "
                "file, which takes back the hearing stage's overall gain."
            )
        plots = (
            f"The spectrograms share one scale of {_RANGE_DB} dB. The attenuation is the front microphone's level less "
            "the method's output, before any hearing stage. Directions are relative to the head, with left at the top. "
            "Blue shading is the probability that the method gives each direction."
        )
        if self._wearer_speaks.any():
            plots += " The wearer's own voice has no direction, so it is marked along the bottom."
        page.paragraph(plots)

    def _spectrograms(self) -> list[Panel]:
        sounds = {"Before": self.before, "After": self.after}
        levels_db = {name: 10 * np.log10(np.nan_to_num(one.spectrogram.means) + 1e-20) for name, one in sounds.items()}
        top_db = max(level_db.max() for level_db in levels_db.values())
        return [
            Panel(
                f"{name}: frequency (kHz)",
                (0, ESTIMATION_LIMIT_HZ / 1000),
                Picture(1 + (level_db - top_db) / _RANGE_DB, "magma", self.before.spectrogram.end_s),
            )
            for name, level_db in levels_db.items()
        ]

    def _attenuation(self) -> Panel:
        before = self.before.power.means
        after = (self.unaided if self.unaided.heard else self.after).power.means
        with np.errstate(divide="ignore", invalid="ignore"):  # silence has no attenuation
            attenuation_db = np.clip(10 * np.log10(before / after), -_MOST_ATTENUATION_DB, _MOST_ATTENUATION_DB)
        colours = _EAR_COLOURS if attenuation_db.shape[1] == 2 else {"": "black"}
        lines = [
            Line(ear, self.before.power.time_s, values_db, colour)
            for (ear, colour), values_db in zip(colours.items(), attenuation_db.T, strict=True)
        ]
        known_db = attenuation_db[np.isfinite(attenuation_db)]
        return Panel("Attenuation (dB)", (known_db.min(initial=0) - 2, known_db.max(initial=10) + 2), lines=lines)

    def _direction(self) -> Panel:
        time_s = self._posterior.time_s
        gaze_deg, beam_deg = self._angles_deg
        lines = [Line("gaze", time_s, gaze_deg, "#c64600"), Line("beam", time_s, beam_deg, "black", dots=True)]
        known_deg = self._angles_deg[np.isfinite(self._angles_deg)]
        reach_deg = min(np.percentile(np.abs(known_deg), _SHOWN_PERCENTILE) + _MARGIN_DEG, 180)
        picture = None
        if len(self._directions_deg) > 1 and (posterior := self._posterior.means).shape[1] > 1:
            rows = nearest(self._directions_deg, np.linspace(-reach_deg, reach_deg, _DIRECTION_ROWS))
            picture = Picture(_DARKEST * np.sqrt(np.maximum(posterior[:, rows], 0)), "Blues", self._posterior.end_s)
        edge_deg = np.where(self._wearer_speaks, -_OWN_VOICE_EDGE * reach_deg, np.nan)
        lines.append(Line("own voice", time_s, edge_deg, "#813d9c"))
        shown = [line for line in lines if np.isfinite(line.values).any()]
        return Panel("Direction (°)", (-reach_deg, reach_deg), picture, shown)
