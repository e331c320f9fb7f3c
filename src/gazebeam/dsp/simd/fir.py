"""Finite impulse responses in the time domain."""

import numpy as np

from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.simd.lanes import WIDE, WIDEST, load_wide, splat_wide, store
from gazebeam.types import Real

AT_ONCE = 2 * WIDE  # output samples


def padded_taps(taps: int) -> int:
    """The length to which a filter is padded with zeros."""
    return -(-taps // WIDEST) * WIDEST


@subkernel
def filter_and_sum(signal: Real, first: int, count: int, filters: Real, out: Real) -> None:
    """out[e, n] = Σ h[e, m, t]·x[m, first + n − t] for n < count, and one or two outputs e.

    `filters` is (outputs, mics, padded taps). The signal and `out` have room for AT_ONCE more samples.

    Reading the signal costs more than multiplying, so each reading serves four products: it is used for both outputs,
    and it is used again WIDE taps later, for the next WIDE samples.
    """
    last = len(filters) - 1
    taps = filters.shape[-1]
    for n in range(0, count, AT_ONCE):
        now = first + n
        # The outputs a and b, in their first and second WIDE samples. Even and odd taps are summed apart.
        a0 = a1 = b0 = b1 = odd_a0 = odd_a1 = odd_b0 = odd_b1 = splat_wide(0)
        for m in range(len(signal)):
            for start in range(0, WIDE, 2):
                x1 = load_wide(signal, (m, now + WIDE - start))
                odd_x1 = load_wide(signal, (m, now + WIDE - start - 1))
                for step in range(taps // WIDE):
                    tap = start + step * WIDE
                    even, odd = np.uint64(tap), np.uint64(tap + 1)
                    x0 = load_wide(signal, (m, now - tap))
                    odd_x0 = load_wide(signal, (m, now - tap - 1))
                    a0, a1 = a0 + filters[0, m, even] * x0, a1 + filters[0, m, even] * x1
                    b0, b1 = b0 + filters[last, m, even] * x0, b1 + filters[last, m, even] * x1
                    odd_a0, odd_a1 = odd_a0 + filters[0, m, odd] * odd_x0, odd_a1 + filters[0, m, odd] * odd_x1
                    odd_b0, odd_b1 = odd_b0 + filters[last, m, odd] * odd_x0, odd_b1 + filters[last, m, odd] * odd_x1
                    x1, odd_x1 = x0, odd_x0
        store(out, (0, n), a0 + odd_a0)
        store(out, (0, n + WIDE), a1 + odd_a1)
        store(out, (last, n), b0 + odd_b0)
        store(out, (last, n + WIDE), b1 + odd_b1)
