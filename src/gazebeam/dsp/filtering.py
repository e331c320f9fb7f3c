"""Filters that change every frame, applied in the time domain.

The delay is then only the part of the filter before its centre, however long the frames from which it was found.
"""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.handles import by_reference
from gazebeam.dsp.jit import kernel, stage
from gazebeam.dsp.simd.fir import AT_ONCE, filter_and_sum, padded_taps
from gazebeam.dsp.simd.planes import zeros
from gazebeam.dsp.state import Fields
from gazebeam.types import Complex, Integer, Real

FADE_S = 0.001  # from one frame's filter to the next
_AFTER_CENTRE_S = 0.008
_TAPERED_SHARE = 0.5  # of each side


class _Now(Fields):
    pending: int  # samples since the last frame
    new: int  # which of the two filters is the present one; the other fades out


class _State(NamedTuple):
    hop: int
    before: int  # taps before the centre
    taper: Real  # (taps,)
    fade: Real  # the new filter's share in the first samples of a hop
    references: Integer
    offset_scale: float  # from a frame's DC offset to that of its samples
    signal: Real  # (mics, samples): as many past samples as there are padded taps, and then the present hop
    filters: Real  # (2, ears, mics, padded taps)
    constants: Real  # (2, ears): what each filter must add to keep the DC offset
    filtered: Real  # (2, ears, samples), scratch
    now: _Now


class FilterAndSum:
    """Turns blocks of (samples, mics) into (samples, ears). A frame's filter takes over after its last sample."""

    def __init__(self, bank: Filterbank, mics: int, references: list[int]) -> None:
        before = bank.delay
        after = min(round(_AFTER_CENTRE_S * bank.rate), bank.size - before)  # a short frame holds fewer taps
        lags = np.arange(-before, after)
        reach = np.abs(lags) / np.where(lags < 0, before + 1, after)
        taps = padded_taps(len(lags))
        self._ears = ears = len(references)
        filters = zeros(2, ears, mics, taps)
        filters[:, range(ears), references, before] = 1
        state = _State(
            hop=int(bank.hop),
            before=int(before),
            taper=(np.cos(np.interp(reach, [1 - _TAPERED_SHARE, 1], [0, np.pi / 2])) ** 2).astype(np.float32),
            fade=np.linspace(0, 1, round(FADE_S * bank.rate) + 2, dtype=np.float32)[1:-1],
            references=np.array(references),
            offset_scale=float(np.sqrt(bank.size) / bank.window.sum()),
            signal=zeros(mics, taps + bank.hop + AT_ONCE),
            filters=filters,
            constants=zeros(2, ears),
            filtered=zeros(2, ears, bank.hop + AT_ONCE),
            now=_Now.numbers(),
        )
        self._state = by_reference(state)
        self._size = bank.size
        self._no_responses = np.empty((0, ears, mics, bank.size), np.float32)
        self._no_offsets = np.empty((0, mics), np.float32)

    def push(self, block: Real, transfer: Complex, offsets: Real) -> Real:
        """With the filters, (frames, ears, mics, bins), and the DC offsets of the frames that end in the block."""
        out = np.empty((len(block), self._ears), np.float32)
        responses: Real = np.empty((*transfer.shape[:-1], self._size), np.float32)
        _filter(self._state, block, np.fft.irfft(transfer, self._size, out=responses), offsets, out)
        return out

    def idle(self, block: Real) -> Real:
        """For a block in which no frame ends."""
        out = np.empty((len(block), self._ears), np.float32)
        _filter(self._state, block, self._no_responses, self._no_offsets, out)
        return out


@kernel
def _filter(state: _State, block: Real, responses: Real, offsets: Real, out: Real) -> None:
    start = frame = 0
    while start < len(block):
        stop = min(start + state.hop - state.now.pending, len(block))
        _filter_within_hop(state, block[start:stop], out[start:stop])
        state.now.pending += stop - start
        if state.now.pending == state.hop:
            _start_hop(state, responses[frame], offsets[frame])
            frame += 1
        start = stop


@stage
def _filter_within_hop(state: _State, block: Real, out: Real) -> None:
    pending, new = state.now.pending, state.now.new
    first = state.filters.shape[-1] + pending
    for m in range(block.shape[1]):
        fresh = state.signal[m, first:]
        for n in range(len(block)):
            fresh[n] = block[n, m]
    fade = state.fade[pending : pending + len(block)]
    for which in range(2):
        count = len(block) if which == new else len(fade)
        filter_and_sum(state.signal, first, count, state.filters[which], state.filtered[which])
    for ear in range(out.shape[1]):
        for n in range(len(block)):
            sample = state.filtered[new, ear, n] + state.constants[new, ear]
            if n < len(fade):
                old_sample = state.filtered[1 - new, ear, n] + state.constants[1 - new, ear]
                sample = old_sample + fade[n] * (sample - old_sample)
            out[n, ear] = sample


@stage
def _start_hop(state: _State, responses: Real, offsets: Real) -> None:
    """The new filter becomes the old one, and a frame's circular impulse responses give the next."""
    state.now.pending = 0
    state.now.new = new = 1 - state.now.new
    before, taper = np.uint64(state.before), state.taper
    wrapped = np.uint64(responses.shape[-1] - state.before)  # where the taps before the centre lie
    for m in range(len(offsets)):
        past, latest = state.signal[m], state.signal[m, state.hop :]
        for n in range(state.filters.shape[-1]):
            past[n] = latest[n]
    for ear in range(len(responses)):
        constant = 1.0 * offsets[state.references[ear]]
        for m in range(len(offsets)):
            response, taps = responses[ear, m], state.filters[new, ear, m]
            at_dc = np.float32(0)
            for early in range(before):
                taps[early] = response[wrapped + early] * taper[early]
                at_dc += taps[early]
            for late in range(before, np.uint64(len(taper))):
                taps[late] = response[late - before] * taper[late]
                at_dc += taps[late]
            constant -= at_dc * offsets[m]
        state.constants[new, ear] = constant * state.offset_scale
