"""What a study file says."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import product
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gazebeam.errors import InputError, suggest
from gazebeam.metrics.catalogue import DEFAULT_METRICS, METRICS
from gazebeam.recordings.settings import Recording
from gazebeam.settings import Settings, Source

DIRECTION_ERROR = "direction_error_deg"
MAX_SCORES = 2_000_000
_MAX_VARIANTS = 10_000


class ArrayEntry(Settings):
    name: str | None = None
    file: Source | None = None  # by default the scene's own array, or the built-in head
    mics: tuple[str, ...] | None = None
    assume_built_in: bool = False  # the methods are not given the array that the scene is heard with


class MethodEntry(Settings):
    name: str
    label: str | None = None
    file: Source | None = None  # a Python file, in which `name` is a function
    uses_gaze: bool = True  # whether that function does
    settings: dict[str, Any] = Field(default_factory=dict)
    sweep: dict[str, Any] = Field(default_factory=dict)


class Scored(Recording):
    reference: Source
    name: str | None = None
    group: str = "recordings"


def _named(entry: Any) -> Any:
    return {"name": entry} if isinstance(entry, str) else entry


def _counted(values: Any) -> Any:
    if isinstance(values, int) and not isinstance(values, bool):
        if not 1 <= values <= MAX_SCORES:
            raise ValueError(f"should be a count from 1 to {MAX_SCORES:,}, or a list")
        return range(1, values + 1)
    if isinstance(values, list) and any(values.count(value) > 1 for value in values):
        raise ValueError("has a number twice")
    return values


Numbers = Annotated[tuple[Annotated[int, Field(ge=0)], ...], BeforeValidator(_counted), Field(min_length=1)]


class StudySettings(Settings):
    title: str = "Study"
    note: str = ""
    seeds: Numbers = (1, 2, 3, 4, 5)  # a list, or how many
    listeners: Numbers | None = None  # likewise; by default each scene's own
    metrics: tuple[str, ...] = Field(DEFAULT_METRICS, min_length=1)
    ears: Literal["both", "left", "right"] = "both"
    skip_s: float | None = Field(None, ge=0)  # not scored; by default a scene's lead-in, and 0 for a recording
    compare: tuple[tuple[str, str], ...] = ()  # pairs of methods, besides each against the unprocessed audio
    examples: int = Field(3, ge=0, le=50)
    scenes: tuple[dict[str, Any], ...] = ()  # a scene's keys, and name, file and sweep
    recordings: tuple[Scored, ...] = ()
    arrays: tuple[ArrayEntry, ...] = Field((ArrayEntry(),), min_length=1)
    methods: tuple[Annotated[MethodEntry, BeforeValidator(_named)], ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.scenes and not self.recordings:
            raise ValueError("a study needs [[scenes]] or [[recordings]]")
        for metric in self.metrics:
            if metric not in (*METRICS, DIRECTION_ERROR):
                raise ValueError(f"metrics: there is no '{metric}'. {suggest(metric, [*METRICS, DIRECTION_ERROR])}")
        return self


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


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
