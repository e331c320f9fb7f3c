"""Named state that Python and kernels share."""

from typing import Any, NamedTuple, Self, cast

import numpy as np

from gazebeam.dsp.handles import by_reference
from gazebeam.dsp.simd.planes import zeros
from gazebeam.types import Real


class Fields:
    """Names for the rows of an array, or for single numbers. A subclass lists them as annotations.

        class Powers(Fields):
            talker: Real
            noise: Real

        powers = Powers.rows(32)
        powers.talker[band] = 1

    What comes back is a NumPy record. A kernel knows where each of its fields lies, so plain loops over them are fast.
    """

    @classmethod
    def names(cls) -> tuple[str, ...]:
        return tuple(cls.__annotations__)

    @classmethod
    def over(cls, values: Real) -> Self:
        """A view of the first rows of a contiguous array."""
        layout = np.dtype([(name, values.dtype, values.shape[1:]) for name in cls.names()], align=True)
        return cast(Self, values[: len(cls.names())].reshape(-1).view(layout).view(np.recarray)[0])

    @classmethod
    def rows(cls, width: int) -> Self:
        """A row of float32 zeros for each name."""
        return cls.over(zeros(len(cls.names()), width))

    @classmethod
    def numbers(cls) -> Self:
        """A number for each name, at zero, of the type that it is annotated with."""
        return cast(Self, np.zeros(1, np.dtype(list(cls.__annotations__.items()), align=True)).view(np.recarray)[0])


class _Held(NamedTuple):
    state: Any


def handle(state: Any) -> Any:
    """An object whose `.state` a kernel can read."""
    return by_reference(_Held(state))
