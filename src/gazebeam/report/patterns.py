"""What an array's beam does in a diffuse field."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gazebeam.arrays.array import Array
from gazebeam.dsp.angles import nearest
from gazebeam.dsp.covariance import loaded, scatter
from gazebeam.dsp.mvdr import mvdr_weights
from gazebeam.report.page import literal
from gazebeam.report.style import COLOURS, add_grid
from gazebeam.types import Real

_PATTERN_HZ = np.array([500.0, 1000, 2000, 4000])
_SEMITONES_HZ = 125 * 2 ** (np.arange(73) / 12)  # up to 8 kHz
_RESPONSE_S = 0.016  # as much of the responses as the methods' frames hold
_MIC_NOISE = 1e-3  # against the diffuse field, in power
_FLOOR_DB = -30


def beam_gains(array: Array, azimuth_deg: float, hz: Real) -> tuple[Real, Real]:
    """Power from each direction over that from the aim, (directions, hz), for the MVDR beam and one microphone."""
    transfer = array.transfer(hz, _RESPONSE_S)
    aim = nearest(array.azimuth_deg, azimuth_deg)
    weights = mvdr_weights(loaded(scatter(transfer), _MIC_NOISE), transfer[[aim]])[0]
    beam = np.abs(np.einsum("mk,dmk->dk", weights.conj(), transfer)) ** 2
    bare = np.abs(transfer[:, array.references[0]]) ** 2
    return beam / beam[aim], bare / bare[aim]


def pattern_figure(array: Array, azimuth_deg: float) -> Figure:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    figure.suptitle(literal(f"{array.name}: {len(array.mics)} microphones, beam to {azimuth_deg:g}°"))
    _draw_patterns(figure.add_subplot(121, projection="polar", theta_offset=np.pi / 2), array, azimuth_deg)
    _draw_directivity(figure.add_subplot(122), array, azimuth_deg)
    return figure


def _draw_patterns(polar: Axes, array: Array, azimuth_deg: float) -> None:
    frequencies_hz = _PATTERN_HZ[array.rate / 2 > _PATTERN_HZ]
    beam, _ = beam_gains(array, azimuth_deg, frequencies_hz)
    gains_db = np.maximum(10 * np.log10(beam + 1e-12), _FLOOR_DB)
    closed = np.append(np.arange(len(array.azimuth_deg)), 0)  # each curve returns to its first direction
    for hz, gain_db, colour in zip(frequencies_hz, gains_db.T, COLOURS, strict=False):
        polar.plot(np.radians(array.azimuth_deg[closed]), gain_db[closed], color=colour, label=f"{hz:g} Hz")
    polar.set_ylim(_FLOOR_DB, 5)
    polar.set_xticks(np.radians(range(0, 360, 45)), [f"{(deg + 179) % 360 - 179}°" for deg in range(0, 360, 45)])
    polar.set_yticks([-20, -10, 0], ["−20", "−10", "0 dB"])
    polar.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _draw_directivity(axes: Axes, array: Array, azimuth_deg: float) -> None:
    frequencies_hz = _SEMITONES_HZ[array.rate / 2 > _SEMITONES_HZ]
    labels = ("beam", array.mics[array.references[0]])
    for label, gains, colour in zip(labels, beam_gains(array, azimuth_deg, frequencies_hz), COLOURS, strict=False):
        axes.semilogx(frequencies_hz, -10 * np.log10(gains.mean(axis=0)), color=colour, label=literal(label))
    axes.set(xlabel="Frequency (Hz)", ylabel="Directivity index in the horizontal plane (dB)")
    octaves_hz = _SEMITONES_HZ[::12]
    axes.set_xticks(octaves_hz, [f"{hz:g}" for hz in octaves_hz])
    axes.minorticks_off()
    add_grid(axes, "both")
    axes.legend(frameon=False)
