"""What a study file says."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gazebeam.errors import suggest
from gazebeam.hearing.settings import HearingSettings
from gazebeam.metrics.catalogue import DEFAULT_METRICS, METRICS
from gazebeam.recordings.settings import Recording
from gazebeam.settings import Settings, Source
from gazebeam.studies.scene_metrics import SCENE_METRICS

MAX_SCORES = 2_000_000


class ArrayEntry(Settings):
    name: str | None = None
    file: Source | None = None  # by default the scene's own array, or the built-in head
    mics: tuple[str, ...] | None = None
    assume_built_in: bool = False  # the methods are not given the array that the scene is heard with

    def label(self, mics: int) -> str:
        parts = [self.file and self.file.stem, f"{mics} mics", self.assume_built_in and "built-in head assumed"]
        return self.name or ", ".join(part for part in parts if part)


class MethodEntry(Settings):
    name: str
    label: str | None = None
    file: Source | None = None  # a Python file, in which `name` is a class or a function
    uses_gaze: bool = True  # if not, the method is given none
    settings: dict[str, Any] = Field(default_factory=dict)
    sweep: dict[str, Any] = Field(default_factory=dict)


class Scored(Recording):
    reference: Source
    name: str | None = None
    group: str = "recordings"


class Aid(HearingSettings):
    """One listener's hearing loss, and the hearing stage that is fitted to it."""

    audiogram: Source
    name: str | None = None

    @property
    def label(self) -> str:
        return self.name or self.audiogram_listener or self.audiogram.stem


def _audiogram(entry: Any) -> Any:
    return {"audiogram": entry} if isinstance(entry, str) else entry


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
    audiograms: tuple[Annotated[Aid, BeforeValidator(_audiogram)], ...] = ()
    methods: tuple[Annotated[MethodEntry, BeforeValidator(_named)], ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.scenes and not self.recordings:
            raise ValueError("a study needs [[scenes]] or [[recordings]]")
        for metric in self.metrics:
            if metric not in (*METRICS, *SCENE_METRICS):
                raise ValueError(f"metrics: there is no '{metric}'. {suggest(metric, [*METRICS, *SCENE_METRICS])}")
        if len({aid.label for aid in self.audiograms}) < len(self.audiograms):
            raise ValueError("audiograms: two have the same name. Give each a name of its own")
        return self
