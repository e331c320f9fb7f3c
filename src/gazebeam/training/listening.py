"""The mixer's output as a waveform, in torch, and what an ear makes of it.

The engine's filters are only 12 ms long, so they blur the gains of neighbouring bands. The loss hears the gains through
filters of that length, and so the mixer learns to allow for it. A test holds this output equal to the engine's.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.filtering import lag_window
from gazebeam.methods.attend.grid import FRAME_S, band_weights
from gazebeam.methods.attend.mixer import GAIN_REACH
from gazebeam.methods.attend.processor import AttendSettings
from gazebeam.training.examples import TARGET

_RATE = 16_000
_DEFAULTS = AttendSettings()
_BANK = Filterbank.for_filters(_RATE, FRAME_S, _DEFAULTS.latency_ms / 1000)
_FLOOR = 10 ** (-_DEFAULTS.max_attenuation_db / 20)
_LAGS, _TAPER = lag_window(_BANK)
_PAST, _FUTURE = len(_LAGS) - _BANK.delay, _BANK.delay  # the samples round a hop that its filter reads
_SPAN = _PAST + _BANK.hop + _FUTURE

# ESTOI's analysis.
_WINDOW = torch.hann_window(410)
_FFT_SIZE = 512
_HZ = np.fft.rfftfreq(_FFT_SIZE, 1 / _RATE)
_THIRDS = np.rint(3 * np.log2(np.maximum(_HZ, 1) / 150)) == np.arange(16)[:, None]  # from 150 Hz to 4.8 kHz
_SEGMENT = 30  # frames, or 384 ms
_SEGMENT_STEP = 5
_SILENT = 3e-4  # of the target's mean power

# HASPI's analysis, much simplified.
_ERBS = 21.4 * np.log10(1 + 0.00437 * _HZ)  # each bin's place on the scale of auditory filters
_AUDITORY = np.exp(-(((_ERBS - np.linspace(2.8, _ERBS[-1], 32)[:, None]) / 1.2) ** 2))  # from 80 Hz up
_COSINES = torch.cos(torch.outer(torch.linspace(0, torch.pi, len(_AUDITORY)), torch.arange(1.0, 6.0)))
_THRESHOLD = 4e-6  # of hearing in a band, against the target's mean power


def _band_filters() -> Tensor:
    """(bands, bins and their two planes): each band's spectrum once it is cut to the engine's lags."""
    responses = np.fft.irfft(band_weights(_BANK.frequencies_hz))
    cut = np.zeros((len(responses), _SPAN))
    cut[:, _LAGS] = responses[:, _LAGS] * _TAPER
    return torch.view_as_real(torch.tensor(np.fft.rfft(cut), dtype=torch.complex64)).flatten(1)


_BAND_FILTERS = _band_filters()
_TO_THIRDS, _TO_AUDITORY, _TO_BANDS = (
    torch.tensor(weights.T, dtype=torch.float32).repeat_interleave(2, 0)
    for weights in (_THIRDS, _AUDITORY, band_weights(_HZ))
)


def part_gains(logits: dict[str, Tensor]) -> Tensor:
    """(parts, ...): the training form of `mixer.logits_to_gains`, with the bare microphone's floor."""
    bare = _FLOOR + (1 - _FLOOR) * (GAIN_REACH * logits["bare"].sigmoid()).clamp(max=1)
    beams = [(1 - bare) * GAIN_REACH * logits[beam].sigmoid() for beam in ("careful", "fast", "second")]
    return torch.stack([*beams, bare])


def waveforms(sounds: Tensor) -> Tensor:
    """From (frames, batch, SOUNDS, hop) to (SOUNDS, batch, samples)."""
    return sounds.permute(2, 1, 0, 3).flatten(2)


def mixed(gains: Tensor, sounds: Tensor) -> Tensor:
    """(batch, samples) from (parts, frames, batch, bands) and the `waveforms`, by overlap-save."""
    spans = pad(sounds[:TARGET], (_PAST, _FUTURE)).unfold(-1, _SPAN, _BANK.hop)
    planes = gains.transpose(1, 2).contiguous() @ _BAND_FILTERS.to(gains.device)
    filters = torch.view_as_complex(planes.view(*planes.shape[:-1], -1, 2))
    out: Tensor = torch.fft.irfft((filters * torch.fft.rfft(spans)).sum(0))
    return out[..., _PAST : _PAST + _BANK.hop].flatten(1)


def spectra(sound: Tensor) -> Tensor:
    """(batch, frames, bins and their two planes), whose squares add up to the sound's power. Both ends are left out."""
    window = _WINDOW.to(sound.device)
    frames = sound[:, _FUTURE:-_FUTURE].unfold(-1, len(window), len(window) // 2)
    scaled = window / (window.square().sum() * _FFT_SIZE / 2).sqrt()
    return torch.view_as_real(torch.fft.rfft(frames * scaled, _FFT_SIZE)).flatten(-2)


def band_powers(spectra: Tensor) -> Tensor:
    """(batch, bands): the mean power in each of the mixer's bands."""
    return spectra.square().mean(1) @ _TO_BANDS.to(spectra.device)


def envelope_correlation(target: Tensor, output: Tensor) -> Tensor:
    """Like ESTOI: one-third-octave envelopes, normalised over a segment and then across bands, without silence."""

    def segments(spectra: Tensor) -> Tensor:
        envelopes = (spectra.square() @ _TO_THIRDS.to(spectra.device) + 1e-9).sqrt()
        return envelopes.transpose(1, 2).unfold(-1, _SEGMENT, _SEGMENT_STEP)

    clean = segments(target)  # (batch, thirds, segments, frames)
    heard = (clean.square().sum(1, keepdim=True) > _SILENT).float()

    def normalised(envelope: Tensor) -> Tensor:
        mean = (heard * envelope).sum(-1, keepdim=True) / (heard.sum(-1, keepdim=True) + 1e-3)
        envelope = heard * (envelope - mean)
        envelope = envelope * (envelope.square().sum(-1, keepdim=True) + 1e-9).rsqrt()
        envelope = envelope - envelope.mean(1, keepdim=True)
        return envelope * (envelope.square().sum(1, keepdim=True) + 1e-4).rsqrt()

    return (normalised(clean) * normalised(segments(output))).sum() / (heard.sum() + 1)


def cepstral_correlation(target: Tensor, output: Tensor) -> Tensor:
    """Like HASPI: how the broad shape of the spectrum, in dB, moves over time. So it minds the weak sounds too."""
    heard = (target.square().sum(-1, keepdim=True) > _SILENT).float()  # (batch, frames, 1)
    count = heard.sum(1, keepdim=True)

    def normalised(spectra: Tensor) -> Tensor:
        levels = (spectra.square() @ _TO_AUDITORY.to(spectra.device) + _THRESHOLD).log()
        cepstra = levels @ _COSINES.to(spectra.device)
        cepstra = heard * (cepstra - (heard * cepstra).sum(1, keepdim=True) / (count + 1e-3))
        return cepstra * (cepstra.square().sum(1, keepdim=True) + 1e-3).rsqrt()

    return (count * normalised(target) * normalised(output)).mean(-1).sum() / (count.sum() + 1)
