"""Finite impulse responses in the time domain."""

import numpy as np

from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.simd.lanes import LANES, load, splat, store
from gazebeam.types import Real

AT_ONCE = 2 * LANES  # output samples


@subkernel
def filter_and_sum(signal: Real, first: int, count: int, filters: Real, out: Real) -> None:
    """out[e, n] = Σ h[e, m, t]·x[m, first + n − t] for n < count, and one or two outputs e.

    `filters` is (outputs, mics, padded taps). The signal and `out` have room for AT_ONCE more samples.

    Reading the signal costs more than multiplying, so each reading serves four products: it is used for both outputs,
    and it is used again LANES taps later, for the next LANES samples.
    """
    last = len(filters) - 1
    taps = filters.shape[-1]
    for n in range(0, count, AT_ONCE):
        now = first + n
        # The outputs a and b, in their first and second LANES samples. Even and odd taps are summed apart.
        a0 = a1 = b0 = b1 = odd_a0 = odd_a1 = odd_b0 = odd_b1 = splat(0)
        for m in range(len(signal)):
            for start in range(0, LANES, 2):
                x1 = load(signal, (m, now + LANES - start))
                odd_x1 = load(signal, (m, now + LANES - start - 1))
                for step in range(taps // LANES):
                    tap = start + step * LANES
                    even, odd = np.uint64(tap), np.uint64(tap + 1)
                    x0 = load(signal, (m, now - tap))
                    odd_x0 = load(signal, (m, now - tap - 1))
                    a0, a1 = a0 + filters[0, m, even] * x0, a1 + filters[0, m, even] * x1
                    b0, b1 = b0 + filters[last, m, even] * x0, b1 + filters[last, m, even] * x1
                    odd_a0, odd_a1 = odd_a0 + filters[0, m, odd] * odd_x0, odd_a1 + filters[0, m, odd] * odd_x1
                    odd_b0, odd_b1 = odd_b0 + filters[last, m, odd] * odd_x0, odd_b1 + filters[last, m, odd] * odd_x1
                    x1, odd_x1 = x0, odd_x0
        store(out, (0, n), a0 + odd_a0)
        store(out, (0, n + LANES), a1 + odd_a1)
        store(out, (last, n), b0 + odd_b0)
        store(out, (last, n + LANES), b1 + odd_b1)
