"""Handing a named tuple to a kernel as one address.

By itself, numba checks the type of every array in a tuple at each call from Python, and copies the whole tuple into
each subkernel. For a large state, that takes most of the time of a short call and a third of the time of compiling. A
handle is instead the address of a table, which says where each part lies. A kernel reads it as it would the tuple.
"""

from functools import cache
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

State = TypeVar("State", bound=tuple[Any, ...])
_WORD = ir.IntType(64)  # an entry of the table


def by_reference(state: State) -> State:
    """What to give a kernel in place of a named tuple of C-contiguous arrays, `Fields`, numbers and more tuples.

    The arrays and fields stay Python's, so both sides see each other's changes. A kernel must not return any of them.
    """
    return state if numba.config.DISABLE_JIT else cast(State, _Handle(state))  # type: ignore[attr-defined]


class _Handle:
    def __init__(self, state: tuple[Any, ...]) -> None:
        self._state = state  # which keeps the arrays alive
        words: list[Any] = []
        self._numba_type_ = _describe(state, words, whole=True)
        self._table = np.array(words, np.int64)
        self.address = self._table.ctypes.data

    def __reduce__(self) -> Any:
        """A copy has other addresses."""
        return _Handle, (self._state,)


class _HandleType(types.NamedTuple):
    def __init__(self, kinds: tuple[Any, ...], cls: type) -> None:
        super().__init__(kinds, cls)  # type: ignore[no-untyped-call]
        # The name is part of each compiled function's, so it is kept short.
        self.name = f"{cls.__name__}_{crc32(f'{cls.__module__}{self.fields}{self.name}'.encode()):08x}"

    @property
    def key(self) -> str:
        return str(self.name)

    def __unliteral__(self) -> "_HandleType":
        return self


def _describe(value: Any, words: list[Any], whole: bool = False) -> Any:
    """Append a value's entries to the table, and return its type."""
    if isinstance(value, tuple):
        return _tuple_type(type(value), tuple([_describe(part, words) for part in value]), whole)
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous, "a kernel's state holds contiguous arrays"
        words += [value.ctypes.data, *value.shape]
        return _array_type(value.dtype, value.ndim)
    if isinstance(value, np.void):
        words.append(np.frombuffer(value.data, np.uint8).ctypes.data)
        return _element_type(value.dtype)
    number = np.asarray(value)
    words.append(int.from_bytes(number.tobytes(), "little", signed=True))
    return _element_type(number.dtype)


_element_type = cache(numba.from_dtype)


@cache
def _array_type(dtype: Any, dimensions: int) -> Any:
    return types.Array(_element_type(dtype), dimensions, "C")


@cache
def _tuple_type(cls: type, kinds: tuple[Any, ...], whole: bool) -> Any:
    can_be_indexed = len(set(kinds)) == 1  # such a tuple stays what it is, so that a loop can run over it
    if hasattr(cls, "_fields") and (whole or not can_be_indexed):
        return _HandleType(kinds, cls)
    return types.BaseTuple.from_types(kinds, cls)


def _words(kind: Any) -> int:
    """How many entries a value has in the table."""
    if isinstance(kind, types.BaseTuple):
        return sum(_words(part) for part in cast(Any, kind).types)
    return 1 + kind.ndim if isinstance(kind, types.Array) else 1


def _read(context: Any, builder: Any, kind: Any, entry: Any) -> Any:
    """The instructions that make a value from its entries."""

    def load(number: int, element: Any) -> Any:
        loaded = builder.load(builder.bitcast(cgutils.gep(builder, entry, number), element.as_pointer()))
        loaded.set_metadata("invariant.load", builder.module.add_metadata([]))  # so that a loop reads it only once
        return loaded

    if isinstance(kind, _HandleType):
        return entry
    if isinstance(kind, types.BaseTuple):
        parts = [_part(context, builder, kind, entry, index) for index in range(len(kind))]
        return context.make_tuple(builder, kind, parts)
    if kind == types.bool_:
        return builder.trunc(load(0, _WORD), ir.IntType(1))
    if not isinstance(kind, types.Array):
        return load(0, context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    shape = [load(1 + axis, _WORD) for axis in range(kind.ndim)]
    strides = [_WORD(kind.dtype.bitwidth // 8)]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    data = load(0, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _part(context: Any, builder: Any, kind: Any, entry: Any, index: int) -> Any:
    start = sum(map(_words, kind.types[:index]))
    return _read(context, builder, kind.types[index], cgutils.gep(builder, entry, start))


def _model(manager: Any, kind: _HandleType) -> Any:
    return extending.models.PrimitiveModel(manager, kind, _WORD.as_pointer())


def _unbox(kind: _HandleType, handle: Any, call: Any) -> Any:
    address = call.pyapi.object_getattr_string(handle, "address")
    table = call.builder.bitcast(call.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    call.pyapi.decref(address)
    return extending.NativeValue(table)


def _by_name(context: Any, builder: Any, kind: _HandleType, table: Any, name: str) -> Any:
    return _part(context, builder, kind, table, kind.fields.index(name))


def _by_place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Unpacking comes here too."""
    table, index = arguments
    return _part(context, builder, signature.args[0], table, index)


extending.register_model(_HandleType)(_model)
extending.unbox(_HandleType)(_unbox)
extending.lower_getattr_generic(_HandleType)(_by_name)
extending.lower_builtin("static_getitem", _HandleType, types.IntegerLiteral)(_by_place)
