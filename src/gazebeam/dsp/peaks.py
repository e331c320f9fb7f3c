"""The check of a block's samples, which runs for every block and so must be quick."""

import numpy as np

from gazebeam.dsp.jit import lean_kernel
from gazebeam.types import Real


@lean_kernel
def all_within(block: Real, limit: float) -> bool:
    """Whether every sample lies within ±limit. NaN does not."""
    within = True
    for sample in block.flat:
        within &= abs(sample) <= np.float32(limit)
    return within
