"""How well the sound fits each of the tracker's cells, once whitened by the noise and once by the diffuse field.

With u a cell's whitened transfer function and z the whitened frame, both of unit length, s = |uᴴz|² is the share of a
bin's energy that fits the cell.
"""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.simd.alignment import alignment
from gazebeam.dsp.simd.matrices import whiten
from gazebeam.dsp.simd.planes import aligned, zeros
from gazebeam.dsp.simd.vectors import copy, normalise
from gazebeam.methods.attend.grid import CELLS, FIT_BANDS, FIT_BINS, FIT_EDGES, FRAMES_A_STEP
from gazebeam.methods.attend.noise import NoiseBins
from gazebeam.methods.attend.parameters import Parameters, power_ratio
from gazebeam.types import Real


class Fit(NamedTuple):
    factor: Real  # of the matrix that whitens, as it was when the cells were whitened
    cells: Real  # u: (CELLS, mics, bins)
    frames: Real  # z since the tracker's last step: (FRAMES_A_STEP, mics, bins)
    by_cell: Real  # (FIT_BANDS, CELLS), relative to the head
    shares: Real  # scratch for two cells' s


class Fits(NamedTuple):
    noise: Fit
    diffuse: Fit
    salience: Real  # (FRAMES_A_STEP, bins): how far each bin stands out from the noise, from 0 to 1
    bands: Real  # (FIT_BANDS, bins): each bin's share of each band
    scratch: Real


def start_fits(mics: int) -> Fits:
    def start() -> Fit:
        return Fit(
            factor=zeros(mics * (mics + 1) // 2, 2, FIT_BINS),
            cells=zeros(CELLS, mics, 2, FIT_BINS),
            frames=zeros(FRAMES_A_STEP, mics, 2, FIT_BINS),
            by_cell=zeros(FIT_BANDS, CELLS),
            shares=zeros(2, FIT_BINS),
        )

    widths = np.diff(FIT_EDGES)
    bands = aligned(np.repeat(np.diag(1 / widths), widths, axis=1))
    return Fits(start(), start(), zeros(FRAMES_A_STEP, FIT_BINS), bands, scratch=zeros(CELLS, FIT_BINS))


@subkernel
def whiten_cells(fit: Fit, factor: Real, dictionary: Real) -> None:
    copy(factor, fit.factor)
    for cell in range(CELLS):
        _whiten_to_unit(fit.factor, dictionary[cell], fit.cells[cell])


@subkernel
def add_frame(fits: Fits, x: Real, mics: int, noise: NoiseBins, slot: int, parameters: Parameters) -> None:
    """Take in one of a step's frames. After the last, `by_cell` is new."""
    salient = mics * power_ratio(parameters.salient_snr_db)
    for k in range(FIT_BINS):
        fits.salience[slot, k] = noise.heard[k] / (noise.heard[k] + salient * noise.level[k])
    for fit in (fits.noise, fits.diffuse):
        _whiten_to_unit(fit.factor, x, fit.frames[slot])
        if slot == FRAMES_A_STEP - 1:
            alignment(fit.cells, fit.frames, fits.salience, fits.bands, parameters.fit_pole, fits.scratch, fit.by_cell)


@subkernel
def _whiten_to_unit(factor: Real, vector: Real, out: Real) -> None:
    whiten(factor, vector, out)
    normalise(out, out)
