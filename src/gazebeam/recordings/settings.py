"""What describes a recording. The keys are the options of `enhance`, a manifest's columns, and a study's keys."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from gazebeam.gaze.layout import Layout
from gazebeam.hearing.settings import HearingSettings
from gazebeam.settings import Settings, Source, Target, assignments


def _decimal(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", value):
        raise ValueError(f"'{value}' is ambiguous. Write it with a decimal point, and no thousands separator")
    return value.replace(",", ".").replace("−", "-") if isinstance(value, str) else value


def _pair(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.count(":") != 1:
        raise ValueError(f"give two times in seconds as START:END, such as 0:4, not '{value}'")
    return [_decimal(part.strip()) for part in value.split(":")]


def split_files(cell: str) -> list[str]:
    """The files in a manifest's cell."""
    return [part.strip() for part in cell.split("|")]


def _files(value: Any) -> Any:
    return split_files(value) if isinstance(value, str) else value


def _names(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Number = Annotated[float, BeforeValidator(_decimal)]
Pair = Annotated[tuple[float, float], BeforeValidator(_pair)]
Files = Annotated[tuple[Source, ...], BeforeValidator(_files)]


class GazeSource(Settings):
    gaze: Source | None = None
    gaze_layout: Layout | None = None
    gaze_offset: Number | None = None
    gaze_point: Pair | None = None  # a later gaze time, and the audio time of the same moment
    gaze_sound: Source | None = None
    gaze_sound_start: Number | None = None  # on the gaze's clock
    gaze_bias_deg: Number = 0
    fixation: Pair | None = None  # on the audio's clock
    shared_clock: Number | None = None  # what a clock of both tracker and recorder read at the audio's first sample
    head_pose: Source | None = None
    head_layout: Layout | None = None
    head_offset: Number | None = None

    @model_validator(mode="after")
    def _one_way_to_align(self) -> Self:
        given = [key for key in GazeSource.model_fields if getattr(self, key)]
        if given and not self.gaze:
            raise ValueError(f"{given[0]} belongs to a gaze file, but none is given")
        if self.gaze_sound and self.gaze_offset is not None:
            raise ValueError("gaze_sound finds the offset that gaze_offset states. Give one of them")
        if self.gaze_point and self.gaze_offset is None:
            raise ValueError("gaze_point is a second known point, so it needs gaze_offset as the first")
        if self.shared_clock is not None and (self.gaze_sound or self.gaze_offset is not None):
            raise ValueError("shared_clock says when the audio starts, as do gaze_offset and gaze_sound. Give one")
        if (self.head_layout or self.head_offset is not None) and not self.head_pose:
            raise ValueError("head_layout and head_offset belong to a file of head pose. Give it as head_pose")
        return self


class Head(Settings):
    array: Source | None = None
    mics: Annotated[tuple[str, ...], BeforeValidator(_names)] | None = None
    head_radius_m: Number | None = None
    mic_spacing_m: Number | None = None

    @model_validator(mode="after")
    def _one_head(self) -> Self:
        if self.array and (self.head_radius_m, self.mic_spacing_m) != (None, None):
            raise ValueError("head_radius_m and mic_spacing_m shape the built-in head, so they cannot go with an array")
        return self


class Recording(GazeSource, Head):
    audio: Source
    add_channels: Files = ()  # whose channels follow those of `audio`
    audio_stream: str | None = None  # if `audio` is an XDF file
    noise: Files = ()  # as many files as the audio has
    checks: bool = True


class Job(Recording, HearingSettings):
    """A recording, how to enhance it, and where the results go."""

    output: Target
    method: str | None = None
    settings: Annotated[dict[str, Any], BeforeValidator(assignments)] = Field(default_factory=dict)
    trace: Target | None = None
    report: Target | None = None
    shadow: Files = ()  # parts of the audio, such as its speech and its noise, to pass through the same filters
    shadow_output: tuple[Target, ...] = ()

    @model_validator(mode="after")
    def _an_output_for_each_part(self) -> Self:
        if len(self.shadow) != len(self.shadow_output):
            raise ValueError("give one --shadow-output for each part named with --shadow, in the same order")
        return self

    @property
    def has_hearing_stage(self) -> bool:
        return bool(self.audiogram or {"limit_dbfs", "ceiling_db_spl"} & self.model_fields_set)

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.output, self.trace, self.report, *self.shadow_output) if path]

    @property
    def inputs(self) -> list[Path]:
        sounds = (self.audio, *self.add_channels, *self.noise, *self.shadow)
        named = (*sounds, self.gaze, self.gaze_sound, self.head_pose, self.array, self.audiogram)
        return [path for path in named if path] + [Path(v) for v in self.settings.values() if isinstance(v, str | Path)]

    def moved(self, old_folder: Path, new_folder: Path) -> Self:
        """With its outputs in another folder."""

        def move(path: Path | None) -> Path | None:
            return path and new_folder / path.relative_to(old_folder)

        paths = {key: move(getattr(self, key)) for key in ("output", "trace", "report")}
        return self.model_copy(update=paths | {"shadow_output": tuple(map(move, self.shadow_output))})
