"""Sweeps: the same table of settings with each combination of several values."""

import json
from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import product
from math import prod
from typing import Any

from gazebeam.errors import InputError

_MAX_VARIANTS = 10_000


def variants(base: Mapping[str, Any], sweep: Any, source: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each combination of a sweep's values, and `base` with those put in at their dotted keys."""
    if not isinstance(sweep, Mapping):
        raise InputError(f"{source}: sweep must be a table of lists, such as sweep = {{ snr_db = [-5, 0, 5] }}.")
    axes = dict(_dotted(sweep))
    for key, values in axes.items():
        if not isinstance(values, list) or not values or any(values.count(value) > 1 for value in values):
            raise InputError(f"{source}: sweep.{key} must be a list of different values.")
    if prod(map(len, axes.values())) > _MAX_VARIANTS:
        raise InputError(f"{source}: the sweep has more than {_MAX_VARIANTS:,} combinations. Split the study.")
    for values in product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        yield chosen, overridden(base, chosen, source)


def overridden(base: Mapping[str, Any], changes: Mapping[str, Any], source: str) -> dict[str, Any]:
    """A copy with other values at some keys, such as `noise.kind` or `talkers.1.azimuth_deg`."""
    result = deepcopy(dict(base))
    for key, value in _dotted(changes):
        place: Any = result
        try:
            *parents, last = (int(part) - 1 if part.isdigit() else part for part in key.split("."))
            for part in parents:
                place = place[part] if isinstance(part, int) else place.setdefault(part, {})
            if -1 in (*parents, last):
                raise IndexError
            place[last] = value
        except (AttributeError, LookupError, TypeError):
            raise InputError(
                f"{source}: {key} names nothing there. Lists must be written out, and count from 1."
            ) from None
    return result


def as_text(value: Any) -> str:
    """A swept value, as labels show it."""
    return value if isinstance(value, str) else json.dumps(value, default=str)


def as_column(value: Any) -> float | str:
    """A swept value, as tables and plots take it: a number stays one."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number else as_text(value)


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
