"""A vector's worth of float32 values, real or complex, that a kernel treats as one number.

numba vectorises a simple loop by itself, but cannot keep several running sums in registers, which makes a matrix
product three times slower than it need be. With these it can. LLVM maps them to the processor's own vectors.

    total = splat(0)
    total += load(a, (row, k)) * load(b, (row, k))   # a[row, k : k + LANES] and so on
    store(out, (k,), total)

Arrays are C-contiguous float32, or int16 if they are only read, with the last axis padded (see `planes`). An index that
leaves out the plane axis reads or writes complex values. Bounds are checked only under NUMBA_BOUNDSCHECK=1.

Each operation is first defined in NumPy, which is what runs under NUMBA_DISABLE_JIT=1 or in a call from Python. The
second half of this file gives numba the instructions for it.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from itertools import product, zip_longest
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, make_attribute_wrapper, models, overload, register_model, type_callable

from gazebeam.types import Real


def _has_avx_512() -> bool:
    """Of the processor that numba compiles for."""
    features = config.CPU_FEATURES  # type: ignore[attr-defined]
    if features is None:
        with suppress(RuntimeError):  # LLVM cannot list them on every system
            features = binding.get_host_cpu_features().flatten()
    return "+avx512f" in (features or "")


LANES = 16 if _has_avx_512() else 8


class _Lanes(np.ndarray[Any, Any]):
    """Like a number, it is never changed in place."""

    __iadd__: Any = np.ndarray.__add__
    __isub__: Any = np.ndarray.__sub__
    __imul__: Any = np.ndarray.__mul__


def load(array: Real, index: tuple[int, ...]) -> Any:
    values = array[index[:-1]][..., index[-1] + np.arange(LANES)].astype(np.float32).view(_Lanes)
    return pair(*values) if values.ndim == 2 else values


def store(array: Real, index: tuple[int, ...], value: Any) -> None:
    row = array[index[:-1]]
    row[..., index[-1] + np.arange(LANES)] = [value.real, value.imag] if row.ndim == 2 else value


def splat(value: Any) -> Any:
    """One real number in every lane."""
    return np.full(LANES, value, np.float32).view(_Lanes)


def pair(real: Any, imaginary: Any) -> Any:
    """Complex lanes, from lanes or numbers."""
    return splat(0) + real + np.complex64(1j) * imaginary


def conjugate(value: Any) -> Any:
    return value.conj()


def power(value: Any) -> Any:
    """|z|²."""
    return value.real**2 + value.imag**2


def across(value: Any) -> Any:
    """The sum of the lanes, as a plain number."""
    return np.asarray(value).sum()


def root(value: Any) -> Any:
    """This and the next two also take plain numbers."""
    return np.sqrt(value)


def maximum(a: Any, b: Any) -> Any:
    return np.maximum(a, b)


def minimum(a: Any, b: Any) -> Any:
    return np.minimum(a, b)


_FUSED = ["contract"]


class _RealType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


class _ComplexType(types.Type):
    def __init__(self) -> None:
        super().__init__("complex lanes")


def _vector(element: Any = None) -> Any:
    return ir.VectorType(element or ir.FloatType(), LANES)


def _complex_model(manager: Any, kind: _ComplexType) -> Any:
    return models.StructModel(manager, kind, [("re", _RealType()), ("im", _RealType())])


register_model(_ComplexType)(_complex_model)
register_model(_RealType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _vector()))
make_attribute_wrapper(_ComplexType, "re", "real")
make_attribute_wrapper(_ComplexType, "im", "imag")
_KINDS = (_RealType, _ComplexType)
_NUMBERS = (types.Number, types.Boolean)


class _Code:
    """Writes the instructions of one operation. A value is a list of one vector, or of two if it is complex."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context = context
        self.builder = builder
        self.kinds = signature.args
        self.arguments = arguments
        self.vector = _vector()

    def value(self, position: int) -> list[Any]:
        value, kind = self.arguments[position], self.kinds[position]
        if isinstance(kind, _RealType):
            return [value]
        if isinstance(kind, _ComplexType):
            return [self.builder.extract_value(value, part) for part in (0, 1)]
        number = self.context.cast(self.builder, value, kind, types.float32)
        first = self.builder.insert_element(self.vector(None), number, ir.IntType(32)(0))
        return [self.builder.shuffle_vector(first, first, _vector(ir.IntType(32))(None))]

    def pointers(self) -> list[Any]:
        """To the vectors that the first two arguments, an array and an index, stand for."""
        context, builder, (kind, places) = self.context, self.builder, self.kinds[:2]
        self._keep_loops_as_written()
        index = zip(cgutils.unpack_tuple(builder, self.arguments[1]), places, strict=True)
        *outer, last = (context.cast(builder, value, place, types.intp) for value, place in index)
        planes = [[]] if len(places) == kind.ndim else [[last.type(0)], [last.type(1)]]
        fields = context.data_model_manager[kind]
        data = fields.get(builder, self.arguments[0], "data")
        shape = cgutils.unpack_tuple(builder, fields.get(builder, self.arguments[0], "shape"))
        if context.enable_boundscheck:
            for end in (last, builder.add(last, last.type(LANES - 1))):
                for place, size in zip([*outer, *planes[-1], end], shape, strict=True):
                    cgutils.do_boundscheck(context, builder, place, size)
        pointers = []
        for plane in planes:
            offset, *inner = *outer, *plane, last
            for place, size in zip(inner, shape[1:], strict=True):
                offset = builder.add(builder.mul(offset, size), place)
            vector = _vector(context.get_data_type(kind.dtype))
            pointers.append(builder.bitcast(builder.gep(data, [offset]), vector.as_pointer()))
        return pointers

    def _keep_loops_as_written(self) -> None:
        """Loops over lanes are short. Unrolled and pasted into each caller, they run slower and compile far slower."""
        attributes = self.builder.function.attributes
        if "alwaysinline" not in attributes:
            attributes.add("optsize")
            attributes.add("noinline")

    def read(self) -> list[Any]:
        element = self.kinds[0].dtype
        vectors = [self.builder.load(pointer, align=element.bitwidth // 8) for pointer in self.pointers()]
        return vectors if element == types.float32 else [self.builder.sitofp(one, self.vector) for one in vectors]

    def write(self) -> list[Any]:
        for vector, pointer in zip(self.value(2), self.pointers(), strict=True):
            self.builder.store(vector, pointer, align=4)
        return [self.context.get_dummy_value()]

    def sum(self, a: list[Any], b: list[Any], instruction: str) -> list[Any]:
        parts = zip_longest(a, b, fillvalue=self.vector(None))
        return [getattr(self.builder, instruction)(x, y, flags=_FUSED) for x, y in parts]

    def product(self, a: list[Any], b: list[Any]) -> list[Any]:
        parts = [self.builder.fmul(x, y, flags=_FUSED) for x in a for y in b]
        if len(parts) < 4:
            return parts
        return self.sum(parts[:1], parts[3:], "fsub") + self.sum(parts[1:2], parts[2:3], "fadd")

    def quotient(self) -> list[Any]:
        return [self.builder.fdiv(part, *self.value(1)) for part in self.value(0)]

    def conjugate(self) -> list[Any]:
        real, imaginary = self.value(0)
        return [real, self.builder.fneg(imaginary)]

    def power(self) -> list[Any]:
        real, imaginary = (self.product([part], [part]) for part in self.value(0))
        return self.sum(real, imaginary, "fadd")

    def choose(self, comparison: str) -> list[Any]:
        (a,), (b,) = self.value(0), self.value(1)
        return [self.builder.select(self.builder.fcmp_ordered(comparison, a, b), a, b)]

    def root(self) -> list[Any]:
        return self._call("sqrt", self.vector, self.value(0))

    def across(self) -> list[Any]:
        return self._call("vector.reduce.fadd", ir.FloatType(), [ir.FloatType()(-0.0), *self.value(0)], "reassoc")

    def _call(self, name: str, result: Any, arguments: list[Any], *flags: str) -> list[Any]:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return [self.builder.call(function, arguments, fastmath=flags)]


def _teach(function: Any, takes: list[Any], result: Callable[..., Any], write: Callable[[_Code], list[Any]]) -> None:
    """Tell numba what a function takes, the type of its result, and the instructions that stand in place of a call."""

    @wraps(function)  # numba reads the signature
    def result_if_taken(*kinds: Any) -> Any:
        return result(*kinds) if any(all(map(isinstance, kinds, classes)) for classes in takes) else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = write(_Code(context, builder, signature, arguments))
        return cgutils.pack_struct(builder, parts) if isinstance(signature.return_type, _ComplexType) else parts[0]

    type_callable(function)(lambda _: result_if_taken)
    for classes in takes:
        lower_builtin(function, *classes)(generate)


def _element(array: Any, index: Any) -> Any:
    assert (array.dtype, array.layout) in ((types.float32, "C"), (types.int16, "C")), "lanes cannot use this array"
    return {0: _RealType, 1: _ComplexType}[array.ndim - len(index)]()


def _stored(array: Any, index: Any, value: Any) -> Any:
    assert isinstance(value, _NUMBERS) or value == _element(array, index), "this array has other lanes"
    return types.none


def _combined(*kinds: Any) -> Any:
    is_complex = any(isinstance(kind, _ComplexType) for kind in kinds)
    return (_ComplexType if is_complex else _RealType)()


_PLACE = (types.Array, types.BaseTuple)
_teach(load, [_PLACE], _element, _Code.read)
_teach(store, [(*_PLACE, value) for value in (*_KINDS, *_NUMBERS)], _stored, _Code.write)

_ONE_NUMBER = list(product(_NUMBERS))
_TWO_REALS = list(product((_RealType, *_NUMBERS), repeat=2))
_teach(splat, _ONE_NUMBER, lambda _: _RealType(), lambda code: code.value(0))
_teach(pair, _TWO_REALS, lambda *_: _ComplexType(), lambda code: code.value(0) + code.value(1))
_teach(conjugate, [(_ComplexType,)], _combined, _Code.conjugate)
_teach(power, [(_ComplexType,)], lambda _: _RealType(), _Code.power)
_teach(across, [(_RealType,)], lambda _: types.float32, _Code.across)
_teach(root, [(_RealType,)], _combined, _Code.root)

_OPERANDS = [*product(_KINDS, _KINDS), *product(_KINDS, _NUMBERS), *product(_NUMBERS, _KINDS)]
for _add in (operator.add, operator.iadd):
    _teach(_add, _OPERANDS, _combined, lambda code: code.sum(code.value(0), code.value(1), "fadd"))
for _subtract in (operator.sub, operator.isub):
    _teach(_subtract, _OPERANDS, _combined, lambda code: code.sum(code.value(0), code.value(1), "fsub"))
for _multiply in (operator.mul, operator.imul):
    _teach(_multiply, _OPERANDS, _combined, lambda code: code.product(code.value(0), code.value(1)))
_teach(operator.truediv, _OPERANDS, _combined, _Code.quotient)
_teach(maximum, _OPERANDS, _combined, lambda code: code.choose(">"))
_teach(minimum, _OPERANDS, _combined, lambda code: code.choose("<"))


def _for_numbers(function: Callable[..., Any], plain: Callable[..., Any]) -> None:
    overload(function, strict=False)(lambda *kinds: plain if all(isinstance(k, _NUMBERS) for k in kinds) else None)


_for_numbers(root, lambda value: np.sqrt(value))
_for_numbers(maximum, lambda a, b: max(a, b))
_for_numbers(minimum, lambda a, b: min(a, b))
