"""Array aliases. Axes are ordered (frames, directions, mics or ears, bins) wherever several of them occur."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# The names are for readers. NumPy's stubs cannot follow an element type through arithmetic, so none is stated.
Real: TypeAlias = NDArray[Any]
Complex: TypeAlias = NDArray[Any]
Integer: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
