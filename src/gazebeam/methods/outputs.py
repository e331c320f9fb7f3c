"""The output stages, which turn a method's answers into sound."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.dsp.filterbank import Filterbank, Offsets, Synthesis
from gazebeam.dsp.filtering import FilterAndSum
from gazebeam.types import Complex, Real

# Some frames' filters as a linear function, from any (frames, mics, bins) spectra to new (frames, ears, bins) ones.
# A method returns this where applying its filters is quicker than writing them out.
Filter: TypeAlias = Callable[[Complex], Complex]
Output: TypeAlias = Complex | Filter


class Analysed(NamedTuple):
    """A block of sound, and the frames that end in it."""

    block: Real  # (samples, mics)
    spectra: Complex  # (frames, mics, bins), without the DC offsets
    offsets: Real  # (frames, mics)


class OutputStage(Protocol):
    """For one stream. Both functions return (samples, ears), as many samples as the block has."""

    delay: int  # samples by which the output trails the input

    def push(self, sound: Analysed, output: Output) -> Real:
        """With the method's output for the frames that end in the block."""

    def idle(self, block: Real) -> Real:
        """For a block in which no frame ends."""


def stage_for(bank: Filterbank, array: Array) -> OutputStage:
    """The stage that a filterbank was made for."""
    return OverlapAdd(bank, array) if bank.filter_delay is None else TimeDomain(bank, array)


def has_filters(output: Output) -> bool:
    """Whether other sounds can pass through it. Finished spectra do not say how they were made."""
    return callable(output) or output.ndim == 4


def apply_filters(filters: Complex, spectra: Complex) -> Complex:
    """Σₘ f[ear, m]·x[m] in each frame and bin: (frames, ears, mics, bins) on (frames, mics, bins)."""
    out: Complex = filters[..., 0, :] * spectra[:, None, 0]
    for m in range(1, spectra.shape[1]):  # a microphone at a time, which needs less memory than one product
        out += filters[..., m, :] * spectra[:, None, m]
    return out


class OverlapAdd:
    """Filters act on their own frame's spectra, and the frames are added up. The delay is a frame."""

    def __init__(self, bank: Filterbank, array: Array) -> None:
        self.delay = bank.delay
        self._references = np.array(array.references)
        self._offsets = Offsets(bank, len(array.references))
        self._synthesis = Synthesis(bank, len(array.references))

    def push(self, sound: Analysed, output: Output) -> Real:
        if callable(output):
            spectra = output(sound.spectra)
        else:
            spectra = apply_filters(output, sound.spectra) if has_filters(output) else output
        self._offsets.add(spectra, sound.offsets, self._references)
        return self._synthesis.push(spectra, len(sound.block))

    def idle(self, block: Real) -> Real:
        return self._synthesis.idle(len(block))


class LookAhead(OverlapAdd):
    """For a method whose answer to a frame is the output of an earlier one."""

    def __init__(self, frames: int, bank: Filterbank, array: Array) -> None:
        super().__init__(bank, array)
        self.delay += frames * bank.hop
        self._spectra = np.zeros((frames, len(array.mics), bank.bins), np.complex64)
        self._waiting_offsets = np.zeros((frames, len(array.mics)), np.float32)

    def push(self, sound: Analysed, output: Output) -> Real:
        due = [len(sound.spectra)]
        spectra, self._spectra = np.split(np.concatenate([self._spectra, sound.spectra]), due)
        offsets, self._waiting_offsets = np.split(np.concatenate([self._waiting_offsets, sound.offsets]), due)
        return super().push(Analysed(sound.block, spectra, offsets), output)


class TimeDomain:
    """A frame's filters act on the samples that follow it. The delay is how far they reach into the future."""

    def __init__(self, bank: Filterbank, array: Array) -> None:
        self.delay = bank.delay
        self._filters = FilterAndSum(bank, len(array.mics), array.references)

    def push(self, sound: Analysed, output: Output) -> Real:
        assert not callable(output)
        return self._filters.push(sound.block, output, sound.offsets)

    def idle(self, block: Real) -> Real:
        return self._filters.idle(block)


class Direct:
    """The reference microphones, sample for sample and without delay."""

    def __init__(self, bank: Filterbank, array: Array) -> None:
        self.delay = 0
        self._references = np.array(array.references)

    def push(self, sound: Analysed, output: Output) -> Real:
        return self.idle(sound.block)

    def idle(self, block: Real) -> Real:
        return block.take(self._references, axis=1)
