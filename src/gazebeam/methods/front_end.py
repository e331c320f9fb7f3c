"""From blocks of sound and angles to the frames that a method reads. The engine and training share it."""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.filterbank import Analysis, Filterbank, Offsets
from gazebeam.gaze.hold import AngleStream
from gazebeam.gaze.track import Gaze
from gazebeam.methods.base import Frames
from gazebeam.methods.outputs import Analysed
from gazebeam.types import Real


class Angles(NamedTuple):
    """One value for each frame, taken at its last sample and held through blinks. NaN stands for unknown."""

    gaze_deg: Real
    head_yaw_deg: Real


class FrontEnd:
    """For one stream. Ask for a block's angles first, and then analyse the block, whole or in pieces."""

    def __init__(self, bank: Filterbank, mics: int, remove_dc: bool = True) -> None:
        self._bank = bank
        self._analysis = Analysis(bank, mics)
        self._offsets = Offsets(bank, mics) if remove_dc else None
        self._gaze = AngleStream("gaze_deg", bank.hop_s)
        self._yaw = AngleStream("head_yaw_deg", bank.hop_s)
        self.position = 0  # samples so far

    def frames(self, audio: Real, gaze: Gaze | None = None) -> Frames:
        """Both steps at once: the frames that a block, or a whole signal, completes."""
        angles = self.angles_from_track(len(audio), gaze)
        return Frames(self.analyse(audio).spectra, *angles)

    def angles_from_track(self, samples: int, gaze: Gaze | None) -> Angles:
        """For the frames that end within the next samples, from a track on the stream's clock."""
        ends = self._frame_ends(samples)
        time_s = (self.position + np.arange(ends.start, ends.stop, ends.step)) / self._bank.rate
        unknown = np.full(len(time_s), np.nan)
        gaze_deg, yaw_deg = gaze.at(time_s) if gaze else (unknown, None)
        return Angles(self._gaze.hold(gaze_deg), self._yaw.hold(unknown if yaw_deg is None else yaw_deg))

    def angles_from_values(
        self, samples: int, gaze_deg: float | Real | None, head_yaw_deg: float | Real | None
    ) -> Angles | None:
        """The same from one value for the block, one a sample, or None for no news. None if no frame ends."""
        self._gaze.take(gaze_deg, samples)
        self._yaw.take(head_yaw_deg, samples)
        if self._analysis.pending + samples < self._bank.hop:
            return None
        ends = self._frame_ends(samples)
        return Angles(self._gaze.at(ends), self._yaw.at(ends))

    def analyse(self, block: Real, mixture: Analysed | None = None) -> Analysed:
        """If the block is a part of a mixture, it is treated as that was, so that the parts add up."""
        self.position += len(block)
        spectra = self._analysis.push(block)
        if not self._offsets:
            return Analysed(block, spectra, np.zeros(spectra.shape[:2], np.float32))
        offsets = self._offsets.remove(spectra, None if mixture is None else mixture.offsets == 0)
        return Analysed(block, spectra, offsets)

    def keep(self, block: Real) -> None:
        """The quick way for a block in which no frame ends."""
        self.position += len(block)
        self._analysis.keep(block)

    def _frame_ends(self, samples: int) -> range:
        return range(self._bank.hop - 1 - self._analysis.pending, samples, self._bank.hop)
