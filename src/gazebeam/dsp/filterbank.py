"""A streaming short-time Fourier transform and its inverse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gazebeam.dsp.jit import inlined, lean_kernel
from gazebeam.types import Complex, Integer, Mask, Real

# Directions and gains are estimated up to here at every rate, so that results do not depend on the rate.
ESTIMATION_LIMIT_HZ = 8000
_OFFSET_MEMORY_S = 2.0
_FALLING_SHARE = 0.19  # of a leaning window: so much of it falls towards the newest sample
_LEAST_OVERLAP = 1e-3  # below this, synthesis would amplify rounding errors
_SMOOTH_NUMBERS = np.sort([2**a * 3**b * 5**c for a in range(25) for b in range(6) for c in range(4)])


@dataclass(frozen=True)
class Filterbank:
    """Frame l ends with input sample (l + 1)·hop − 1."""

    rate: int
    window: Real
    hop: int
    # If this is set, a frame yields a filter for the samples that follow, and the output trails by only this many.
    filter_delay: int | None = None

    @classmethod
    def root_hann(cls, rate: int, frame_s: float) -> Self:
        """Square-root Hann frames that overlap by half."""
        size = fast_size(frame_s * rate, multiple_of=2)
        return cls(rate, np.sin(np.pi * np.arange(size) / size), size // 2)

    @classmethod
    def sparse(cls, rate: int, frame_s: float) -> Self:
        """Hann frames without overlap, which is all that statistics need."""
        window = cls.root_hann(rate, frame_s).window ** 2
        return cls(rate, window, len(window))

    @classmethod
    def hamming(cls, rate: int, frame_s: float) -> Self:
        """Hamming frames that overlap by three quarters."""
        size = fast_size(frame_s * rate, multiple_of=4)
        return cls(rate, np.hamming(size + 1)[:-1], size // 4)

    @classmethod
    def for_filters(cls, rate: int, frame_s: float, delay_s: float) -> Self:
        """Frames that overlap by half, and whose window leans towards the newest samples.

        Their filters are applied in the time domain, and reach `delay_s` into the future.
        """
        size = fast_size(frame_s * rate, multiple_of=2)
        fall = round(_FALLING_SHARE * size)
        rising, falling = (np.sin(np.pi / 2 * (np.arange(count) + 0.5) / count) for count in (size - fall, fall))
        return cls(rate, np.concatenate([rising**2, falling[::-1]]), size // 2, int(delay_s * rate))

    @property
    def size(self) -> int:
        return len(self.window)

    @property
    def hop_s(self) -> float:
        return self.hop / self.rate

    @property
    def delay(self) -> int:
        """Samples by which the output trails the input."""
        return self.size - 1 if self.filter_delay is None else self.filter_delay

    @property
    def overlap(self) -> Real:
        """The sum of the squared windows at each sample of a hop, which synthesis divides by: (5.9) of the thesis."""
        return np.asarray((self.window**2).reshape(-1, self.hop).sum(axis=0))

    @property
    def has_gaps(self) -> bool:
        """Whether some samples count for so little in every frame that synthesis cannot bring them back."""
        return bool(self.overlap.min() < _LEAST_OVERLAP * self.overlap.max())

    @property
    def bins(self) -> int:
        return self.size // 2 + 1

    @property
    def frequencies_hz(self) -> Real:
        return np.fft.rfftfreq(self.size, 1 / self.rate)

    @cached_property
    def estimation_bins(self) -> int:
        return min(int(ESTIMATION_LIMIT_HZ * self.size / self.rate) + 1, self.bins)

    def frames(self, duration_s: float) -> int:
        """How many frames, at least one, start within a duration."""
        return max(1, round(duration_s / self.hop_s))

    def centres_s(self, first: int, count: int) -> Real:
        """The times of the middles of some successive frames."""
        return (np.arange(first + 1, first + count + 1) * self.hop - self.size / 2) / self.rate

    def spectra(self, audio: Real) -> Complex:
        """All complete frames of (samples, channels) audio, as (frames, channels, bins)."""
        return Analysis(self, audio.shape[1]).push(audio)

    def audio(self, spectra: Complex) -> Real:
        """The inverse of `spectra`, as far as all of the frames that overlap are there."""
        return Synthesis(self, spectra.shape[1]).push(spectra, len(spectra) * self.hop)[self.delay :]


def fast_size(samples: float, *, multiple_of: int) -> int:
    """The nearest length with no prime factor above 5."""
    sizes = multiple_of * _SMOOTH_NUMBERS
    return int(sizes[np.abs(sizes - samples).argmin()])


def size_for(samples: int) -> int:
    """The shortest fast, even length that holds these samples."""
    return 2 * int(_SMOOTH_NUMBERS[np.searchsorted(_SMOOTH_NUMBERS, samples / 2)])


class Analysis:
    """Turns blocks of (samples, channels) into the (frames, channels, bins) spectra that they complete."""

    def __init__(self, bank: Filterbank, channels: int) -> None:
        self._hop = bank.hop
        self._overlap = bank.size - bank.hop
        self._bins = bank.bins
        # The spectra are orthonormal. NumPy's quickest transform in single precision divides by the size.
        self._window = (bank.window * np.sqrt(bank.size)).astype(np.float32)
        self._frame = np.zeros((channels, bank.size), np.float32)  # the samples so far of the next frame
        self._frame_by_sample = self._frame.T
        self.pending = 0  # how many have come since the last frame

    def keep(self, block: Real) -> None:
        """For a block that completes no frame."""
        start = self._overlap + self.pending
        self._frame_by_sample[start : start + len(block)] = block
        self.pending += len(block)

    def push(self, block: Real) -> Complex:
        channels, size = self._frame.shape
        count, pending = divmod(self.pending + len(block), self._hop)
        frames = np.empty((count, channels, size), np.float32)
        _cut_frames(np.ascontiguousarray(block, np.float32), self._frame, self._window, self._hop, self.pending, frames)
        self.pending = pending
        return np.fft.rfft(frames, norm="forward", out=np.empty((count, channels, self._bins), np.complex64))


class Synthesis:
    """Turns spectra back into as many samples as went into the analysis, `bank.delay` later."""

    def __init__(self, bank: Filterbank, channels: int) -> None:
        self._hop = bank.hop
        self._window = (bank.window * np.sqrt(bank.size) / np.resize(bank.overlap, bank.size)).astype(np.float32)
        self._sums = np.zeros((channels, bank.size), np.float32)  # from the last frame's start
        self._sums_by_sample = self._sums.T
        self._pending = 0

    def push(self, spectra: Complex, samples: int) -> Real:
        channels, size = self._sums.shape
        frames = np.fft.irfft(spectra, size, out=np.empty((len(spectra), channels, size), np.float32))
        out = np.empty((samples, channels), np.float32)
        _overlap_add(frames, self._sums, self._window, self._hop, self._pending, out)
        self._pending = (self._pending + samples) % self._hop
        return out

    def idle(self, samples: int) -> Real:
        """The output for samples that complete no frame."""
        self._pending += samples
        return self._sums_by_sample[self._pending + 1 - samples : self._pending + 1].copy()


class Offsets:
    """Carries each channel's DC offset round the processing, whose varying gains would turn it into a buzz."""

    def __init__(self, bank: Filterbank, channels: int) -> None:
        shape = np.fft.rfft(bank.window)
        self._shape = (shape / shape[0]).astype(np.complex64)
        self._mean = np.zeros(channels)
        self._seen = 0
        self._memory = bank.frames(_OFFSET_MEMORY_S)

    def remove(self, spectra: Complex, silent: Mask | None = None) -> Real:
        """Subtract the running offsets in place, and return them as (frames, channels).

        Digital silence has no offset, and must stay silent, so the mean starts anew there. For a part of a mixture,
        `silent` says where the mixture is silent.
        """
        offsets = np.empty(spectra.shape[:2], np.float32)
        _remove_offsets(spectra, silent, self._mean, self._seen, self._memory, self._shape, offsets)
        self._seen += len(spectra)
        return offsets

    def add(self, spectra: Complex, offsets: Real, channels: Integer) -> None:
        """In place, to each channel of the spectra, the offset that `remove` found in one of its channels."""
        _add_offsets(spectra, offsets, channels, self._shape)


@lean_kernel
def _cut_frames(block: Real, next_frame: Real, window: Real, hop: int, pending: int, frames: Real) -> None:
    size = len(window)
    for channel in range(len(next_frame)):
        samples, later_samples = next_frame[channel], next_frame[channel, hop:]
        filled = size - hop + pending
        taken = 0
        for frame in range(len(frames) + 1):
            empty, fresh = samples[filled:], block[taken:]
            count = min(len(empty), len(fresh))
            for n in range(count):
                empty[n] = fresh[n, channel]
            if frame < len(frames):
                for n in range(size):
                    frames[frame, channel, n] = samples[n] * window[n]
                for n in range(size - hop):
                    samples[n] = later_samples[n]
            filled = size - hop
            taken += count


@lean_kernel
def _overlap_add(frames: Real, all_sums: Real, window: Real, hop: int, pending: int, out: Real) -> None:
    size = len(window)
    for channel in range(len(all_sums)):
        sums, later_sums = all_sums[channel], all_sums[channel, hop:]
        first = pending + 1
        given = 0
        for frame in range(len(frames) + 1):
            finished, wanted = sums[first:hop], out[given:]
            count = min(len(finished), len(wanted))
            for n in range(count):
                wanted[n, channel] = finished[n]
            if frame < len(frames):
                for n in range(size - hop):
                    sums[n] = later_sums[n] + frames[frame, channel, n] * window[n]
                for n in range(np.uint64(size - hop), np.uint64(size)):
                    sums[n] = frames[frame, channel, n] * window[n]
            first = 0
            given += count


@lean_kernel
def _remove_offsets(
    spectra: Complex, silent: Mask | None, mean: Real, seen: int, memory: int, shape: Complex, offsets: Real
) -> None:
    for frame in range(len(spectra)):
        for channel in range(len(mean)):
            value = spectra[frame, channel, 0].real
            if value == 0 if silent is None else silent[frame, channel]:
                mean[channel] = 0
            mean[channel] += (value - mean[channel]) / min(seen + frame + 1, memory)
            offsets[frame, channel] = mean[channel]
            _add_offset(-offsets[frame, channel], shape, spectra[frame, channel])


@lean_kernel
def _add_offsets(spectra: Complex, offsets: Real, channels: Integer, shape: Complex) -> None:
    for frame in range(len(spectra)):
        for place in range(len(channels)):
            _add_offset(offsets[frame, channels[place]], shape, spectra[frame, place])


@inlined
def _add_offset(offset: float, shape: Complex, spectrum: Complex) -> None:
    for k in range(len(shape)):
        spectrum[k] += complex(offset * shape[k].real, offset * shape[k].imag)
