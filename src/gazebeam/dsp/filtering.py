"""Filters that change every frame, applied in the time domain.

The delay is then only the part of the filter before its centre, however long the frames from which it was found.
"""

import numpy as np

from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.jit import lean_kernel, subkernel
from gazebeam.dsp.simd.fir import AT_ONCE, filter_and_sum
from gazebeam.dsp.simd.planes import padded, zeros
from gazebeam.types import Complex, Integer, Real

FADE_S = 0.001  # from one frame's filter to the next
_AFTER_CENTRE_S = 0.008
_TAPERED_SHARE = 0.5  # of each side
_OLD, _NEW = 0, 1  # the filter that fades out, and the present one


def lag_window(bank: Filterbank) -> tuple[Integer, Real]:
    """The lags, in samples, to which a frame's impulse response is cut, and the taper that it gets."""
    before = bank.delay
    after = min(round(_AFTER_CENTRE_S * bank.rate), bank.size - before)  # a short frame holds fewer taps
    lags = np.arange(-before, after)
    reach = np.abs(lags) / np.where(lags < 0, before + 1, after)
    return lags, (np.cos(np.interp(reach, [1 - _TAPERED_SHARE, 1], [0, np.pi / 2])) ** 2).astype(np.float32)


class FilterAndSum:
    """Turns blocks of (samples, mics) into (samples, ears). A frame's filter takes over after its last sample."""

    def __init__(self, bank: Filterbank, mics: int, references: list[int]) -> None:
        assert len(references) <= 2, "the kernel sums for one or two ears"
        before = bank.delay
        lags, taper = lag_window(bank)
        offset_scale = np.sqrt(bank.size) / bank.window.sum()  # from a frame's DC offset to that of its samples
        self._design = (bank.hop, before, taper, np.array(references), offset_scale)
        self._ears = ears = len(references)
        self._hop = bank.hop
        self._size = bank.size
        self._pending = 0  # samples since the last frame

        taps = padded(len(lags))
        signal = zeros(mics, taps + bank.hop + AT_ONCE)  # the past, and then the present hop
        filters = zeros(2, ears, mics, taps)  # _OLD and _NEW
        filters[:, range(ears), references, before] = 1
        constants = zeros(2, ears)  # what each filter must add to keep the DC offset
        fade = np.linspace(0, 1, round(FADE_S * bank.rate) + 2, dtype=np.float32)[1:-1]  # the new filter's share
        scratch = zeros(2, ears, bank.hop + AT_ONCE)
        self._state = (signal, filters, constants, fade, scratch)

    def push(self, block: Real, transfer: Complex, offsets: Real) -> Real:
        """With the filters, (frames, ears, mics, bins), and the DC offsets of the frames that end in the block."""
        responses: Real = np.empty((*transfer.shape[:-1], self._size), np.float32)
        np.fft.irfft(transfer, self._size, out=responses)
        out = np.empty((len(block), self._ears), np.float32)
        _filter(block, self._pending, responses, offsets, *self._design, *self._state, out)
        self._pending = (self._pending + len(block)) % self._hop
        return out

    def idle(self, block: Real) -> Real:
        """For a block in which no frame ends."""
        signal, filters, constants, fade, scratch = self._state
        out = np.empty((len(block), self._ears), np.float32)
        _filter_within_hop(block, self._pending, signal, filters, constants, fade, scratch, out)
        self._pending += len(block)
        return out


@lean_kernel
def _filter(
    block: Real,
    pending: int,
    responses: Real,
    offsets: Real,
    hop: int,
    before: int,
    taper: Real,
    references: Integer,
    offset_scale: float,
    signal: Real,
    filters: Real,
    constants: Real,
    fade: Real,
    scratch: Real,
    out: Real,
) -> None:
    start = 0
    for frame in range(len(responses) + 1):
        stop = min(start + hop - pending, len(block))
        _filter_within_hop(block[start:stop], pending, signal, filters, constants, fade, scratch, out[start:stop])
        if frame == len(responses):
            return
        start = stop
        pending = 0
        for m in range(len(signal)):
            past, latest = signal[m], signal[m, hop:]
            for n in range(filters.shape[-1]):
                past[n] = latest[n]
        for ear in range(len(references)):
            constant = 1.0 * offsets[frame, references[ear]]
            for m in range(len(signal)):
                at_dc = _renew(responses[frame, ear, m], before, taper, filters[_OLD, ear, m], filters[_NEW, ear, m])
                constant -= at_dc * offsets[frame, m]
            constants[_OLD, ear] = constants[_NEW, ear]
            constants[_NEW, ear] = constant * offset_scale


@lean_kernel
def _filter_within_hop(
    block: Real, pending: int, signal: Real, filters: Real, constants: Real, fade: Real, scratch: Real, out: Real
) -> None:
    first = filters.shape[-1] + pending
    for m in range(len(signal)):
        fresh = signal[m, first:]
        for n in range(len(block)):
            fresh[n] = block[n, m]
    shares = fade[pending : pending + len(block)]
    filter_and_sum(signal, first, len(shares), filters[_OLD], scratch[_OLD])
    filter_and_sum(signal, first, len(block), filters[_NEW], scratch[_NEW])
    for ear in range(out.shape[1]):
        for n in range(len(block)):
            sample = scratch[_NEW, ear, n] + constants[_NEW, ear]
            if n < len(shares):
                old_sample = scratch[_OLD, ear, n] + constants[_OLD, ear]
                sample = old_sample + shares[n] * (sample - old_sample)
            out[n, ear] = sample


@subkernel
def _renew(response: Real, before: int, taper: Real, old: Real, new: Real) -> float:
    """The new filter becomes the old one, and a circular impulse response gives the next. Returns its gain at DC."""
    early, late = response[len(response) - before :], new[before:]
    for n in range(len(taper)):
        old[n] = new[n]
    for n in range(before):
        new[n] = early[n]
    for n in range(len(taper) - before):
        late[n] = response[n]
    at_dc = np.float32(0)
    for n in range(len(taper)):
        new[n] *= taper[n]
        at_dc += new[n]
    return float(at_dc)
