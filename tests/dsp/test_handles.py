import copy
from typing import NamedTuple

import numba
import numpy as np

from gazebeam.dsp.handles import by_reference
from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.state import Fields


class Clock(Fields):
    calls: int


class Part(NamedTuple):
    values: np.ndarray
    clock: Clock
    line: tuple[np.float32, int]
    on: bool


class Whole(NamedTuple):
    first: Part
    second: Part
    scale: float


@subkernel
def step(part):
    values, clock, (slope, offset), on = part
    clock.calls += 1
    if on:
        for n in range(values.shape[1]):
            values[1, n] = slope * values[0, n] + offset


@numba.njit
def step_both(whole):
    for part in (whole.first, whole.second):
        step(part)
    return whole.scale * whole.first.values[1, -1]


def test_a_kernel_reads_and_writes_through_a_handle_and_a_copy_stands_alone():
    first = Part(np.arange(6.0).reshape(2, 3), Clock.numbers(), (np.float32(-0.5), -3), True)
    second = Part(np.ones((2, 5)), Clock.numbers(), (np.float32(2), 1), False)
    handle = by_reference(Whole(first, second, -1.5))
    assert step_both(copy.deepcopy(handle)) == 6
    assert first.values[1].tolist() == [3, 4, 5]
    assert step_both(handle) == 6
    assert first.values[1].tolist() == [-3, -3.5, -4]
    assert (second.values == 1).all()
    assert first.clock.calls == second.clock.calls == 1
