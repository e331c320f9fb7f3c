"""Eight float32 values, real or complex, that a kernel treats as one number.

numba vectorises a simple loop by itself, but cannot keep several running sums in registers, which makes a matrix
product three times slower than it need be. With these it can. LLVM maps them to the processor's own vectors.

    total = splat(0)
    total += load(a, (row, k)) * load(b, (row, k))   # a[row, k : k + LANES] and so on
    store(out, (k,), total)

Arrays are C-contiguous float32, or int16 if they are only read. Nothing checks their bounds: pad the last axis with
`padded`. Complex values are kept as planes, (..., 2, padded bins), and are read and written with an index that leaves
the plane axis out.
"""

import math
import operator
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import make_attribute_wrapper, models, overload, register_model

from gazebeam.dsp.jit import kernel
from gazebeam.types import Complex, Real

# Its functions are called without their first argument, which type checkers cannot follow.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

LANES = 8
_LINE = 64  # bytes in a cache line
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSED = ["contract"]


def padded(count: int) -> int:
    """The next multiple of LANES."""
    return -(-count // LANES) * LANES


def zeros(*size: int, dtype: Any = np.float32) -> Real:
    """An array that starts on a cache line. In numpy's own arrays, every other load of lanes may straddle two."""
    count = math.prod(size)
    spare = np.zeros(count + _LINE, dtype)
    return spare[-spare.ctypes.data % _LINE // spare.itemsize :][:count].reshape(size)


def aligned(values: Real, dtype: Any = np.float32) -> Real:
    copy = zeros(*values.shape, dtype=dtype)
    copy[...] = values
    return copy


def to_planes(values: Complex) -> Real:
    """(..., bins) as (..., 2, padded bins), padded with zeros."""
    *shape, bins = values.shape
    parts = np.ascontiguousarray(values, np.complex64).reshape(-1, bins).view(np.float32)
    return _split(parts, padded(bins)).reshape(*shape, 2, -1)


def from_planes(planes: Real, bins: int) -> Complex:
    return _join(planes.reshape(-1, *planes.shape[-2:]), bins).view(np.complex64).reshape(*planes.shape[:-2], bins)


@kernel
def _split(parts: Real, width: int) -> Real:
    planes, bins = np.empty((len(parts), 2, width), np.float32), parts.shape[1] // 2
    for row in range(len(parts)):
        for k in range(width - LANES, width):
            planes[row, 0, k] = planes[row, 1, k] = 0
        for k in range(bins):
            planes[row, 0, k], planes[row, 1, k] = parts[row, np.uint64(2 * k)], parts[row, np.uint64(2 * k + 1)]
    return planes


@kernel
def _join(planes: Real, bins: int) -> Real:
    parts = np.empty((len(planes), 2 * bins), np.float32)
    for row in range(len(planes)):
        for k in range(bins):
            parts[row, np.uint64(2 * k)], parts[row, np.uint64(2 * k + 1)] = planes[row, 0, k], planes[row, 1, k]
    return parts


class _RealType(types.Type):
    pass


class _ComplexType(types.Type):
    pass


_real, _complex = _RealType("lanes"), _ComplexType("complex lanes")
register_model(_RealType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
register_model(_ComplexType)(lambda manager, kind: models.StructModel(manager, kind, [("re", _real), ("im", _real)]))
make_attribute_wrapper(_ComplexType, "re", "real")
make_attribute_wrapper(_ComplexType, "im", "imag")


class _Code:
    """Writes the instructions of one operation. A value is a list of one vector, or of two if it is complex."""

    def __init__(self, context: Any, builder: Any, kinds: Any, arguments: Any) -> None:
        self.context, self.builder, self.kinds, self.arguments = context, builder, kinds, arguments

    def value(self, position: int) -> list[Any]:
        value, kind = self.arguments[position], self.kinds[position]
        if kind in (_real, _complex):
            return [value] if kind == _real else [self.builder.extract_value(value, part) for part in (0, 1)]
        number = self.context.cast(self.builder, value, kind, types.float32)
        first = self.builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
        return [self.builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))]

    def pointers(self) -> list[Any]:
        """To the vectors that the first two arguments, an array and an index, stand for."""
        context, builder, (kind, places) = self.context, self.builder, self.kinds[:2]
        index = zip(cgutils.unpack_tuple(builder, self.arguments[1]), places, strict=True)
        *outer, last = (context.cast(builder, value, place, types.intp) for value, place in index)
        planes = [[]] if len(places) == kind.ndim else [[context.get_constant(types.intp, part)] for part in (0, 1)]
        array = context.make_array(kind)(context, builder, self.arguments[0])
        vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
        items = (cgutils.get_item_pointer(context, builder, kind, array, [*outer, *plane, last]) for plane in planes)
        return [builder.bitcast(item, vector.as_pointer()) for item in items]

    def sum(self, a: list[Any], b: list[Any], instruction: str) -> list[Any]:
        parts = zip_longest(a, b, fillvalue=_VECTOR(None))
        return [getattr(self.builder, instruction)(x, y, flags=_FUSED) for x, y in parts]

    def product(self, a: list[Any], b: list[Any]) -> list[Any]:
        parts = [self.builder.fmul(x, y, flags=_FUSED) for x in a for y in b]
        if len(parts) < 4:
            return parts
        return self.sum(parts[:1], parts[3:], "fsub") + self.sum(parts[1:2], parts[2:3], "fadd")

    def choose(self, comparison: str) -> list[Any]:
        (a,), (b,) = self.value(0), self.value(1)
        return [self.builder.select(self.builder.fcmp_ordered(comparison, a, b), a, b)]


def _operation(result: Any, kinds: tuple[Any, ...], write: Callable[[_Code], list[Any]]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = write(_Code(context, builder, signature.args, arguments))
        if result == _complex:
            return cgutils.pack_struct(builder, vectors)
        return vectors[0] if result == _real else context.get_dummy_value()

    return result(*kinds), generate


def _element(array: Any, index: Any) -> Any:
    assert (array.dtype, array.layout) in ((types.float32, "C"), (types.int16, "C")), "lanes cannot use this array"
    return {0: _real, 1: _complex}[array.ndim - len(index)]


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def write(code: _Code) -> list[Any]:
        vectors = [code.builder.load(pointer, align=array.dtype.bitwidth // 8) for pointer in code.pointers()]
        return vectors if array.dtype == types.float32 else [code.builder.sitofp(one, _VECTOR) for one in vectors]

    return _operation(_element(array, index), (array, index), write)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def write(code: _Code) -> list[Any]:
        return [code.builder.store(*both, align=4) for both in zip(code.value(2), code.pointers(), strict=True)]

    return _operation(types.none, (array, index, _element(array, index)), write)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One real number in every lane."""
    return _operation(_real, (value,), lambda code: code.value(0))


@intrinsic
def pair(_: Any, real: Any, imaginary: Any) -> Any:
    """Complex lanes, from lanes or numbers."""
    return _operation(_complex, (real, imaginary), lambda code: code.value(0) + code.value(1))


@intrinsic
def conjugate(_: Any, value: Any) -> Any:
    return _operation(_complex, (_complex,), lambda code: [code.value(0)[0], code.builder.fneg(code.value(0)[1])])


@intrinsic
def power(_: Any, value: Any) -> Any:
    """|z|²."""

    def write(code: _Code) -> list[Any]:
        real, imaginary = (code.product([part], [part]) for part in code.value(0))
        return code.sum(real, imaginary, "fadd")

    return _operation(_real, (_complex,), write)


@intrinsic
def root(_: Any, value: Any) -> Any:
    def write(code: _Code) -> list[Any]:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        sqrt = cgutils.get_or_insert_function(code.builder.module, kind, f"llvm.sqrt.v{LANES}f32")
        return [code.builder.call(sqrt, code.value(0))]

    return _operation(_real, (_real,), write)


@intrinsic
def across(_: Any, value: Any) -> Any:
    """The sum of the lanes, as a plain number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(add, [ir.FloatType()(-0.0), arguments[0]], fastmath=["reassoc"])

    return types.float32(_real), generate


def _define(functions: tuple[Any, ...], write: Callable[[_Code], list[Any]]) -> None:
    """Let binary functions take lanes, or lanes and a real number."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _operation(_complex if _complex in (left, right) else _real, (left, right), write)

    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if {_real, _complex} & {left, right} else None

    for function in functions:
        overload(function, strict=False)(choose)


_define((operator.add, operator.iadd), lambda code: code.sum(code.value(0), code.value(1), "fadd"))
_define((operator.sub, operator.isub), lambda code: code.sum(code.value(0), code.value(1), "fsub"))
_define((operator.mul, operator.imul), lambda code: code.product(code.value(0), code.value(1)))
_define((operator.truediv,), lambda code: [code.builder.fdiv(part, *code.value(1)) for part in code.value(0)])
_define((max,), lambda code: code.choose(">"))
_define((min,), lambda code: code.choose("<"))
