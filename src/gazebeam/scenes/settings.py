"""What a scene file says. Azimuths are relative to the room, in which the head faces 0° unless it turns."""

from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from gazebeam.files.toml import read_toml
from gazebeam.settings import Settings, Source

Azimuth = Annotated[float, Field(ge=-360, le=360)]
Decibels = Annotated[float, Field(ge=-120, le=120)]
Distance = Annotated[float, Field(ge=0.3, le=50)]
Share = Annotated[float, Field(ge=0, le=1)]
Length = Annotated[float, Field(ge=2, le=100)]

MAX_SAMPLES = 600 * 16_000  # a scene is rendered in memory


class Talker(Settings):
    azimuth_deg: Azimuth = 0
    path: tuple[tuple[float, Azimuth], ...] = ()  # (time_s, azimuth_deg) to pass through after starting
    distance_m: Distance = 1.5
    level_db: Decibels = 0
    directivity: Share = 0.5  # towards the listener: 0 is omnidirectional, 0.5 a cardioid

    @model_validator(mode="after")
    def _times_ascend(self) -> Self:
        if any(later <= earlier for earlier, later in pairwise([0, *(time_s for time_s, _ in self.path)])):
            raise ValueError("the times in path must be positive and ascending")
        return self


class OwnVoice(Settings):
    level_db: Decibels = 10  # over a talker's


class Conversation(Settings):
    turn_s: tuple[Annotated[float, Field(ge=0.2)], float] = (1.5, 4.5)
    gap_s: float = Field(0.2, ge=-1, le=60)
    gap_deviation_s: float = Field(0.3, ge=0, le=10)  # a negative gap is an overlap
    turns: Source | None = None  # a table of talker, start_s and end_s, in place of the above

    @model_validator(mode="after")
    def _range_ascends(self) -> Self:
        if self.turn_s[1] < self.turn_s[0]:
            raise ValueError("turn_s must be [shortest, longest]")
        return self


class Noise(Settings):
    kind: Literal["babble", "speech-shaped", "recorded", "recorded-at-mics", "none"] = "babble"
    sector_deg: tuple[Azimuth, Azimuth] = (-180, 180)  # a source every 7.5°, from right to left
    azimuths_deg: tuple[Azimuth, ...] = Field((), max_length=96)  # in place of the sector
    voices: int = Field(8, ge=1, le=64)  # at each source of babble
    distance_m: Distance = 3
    file: Source | None = None

    @model_validator(mode="after")
    def _file_goes_with_kind(self) -> Self:
        if self.kind.startswith("recorded") != (self.file is not None):
            raise ValueError('file goes with kind = "recorded" or "recorded-at-mics", and they need one')
        if not 0 <= self.sector_deg[1] - self.sector_deg[0] <= 360:
            raise ValueError("sector_deg must ascend by at most 360, such as [-45, 45] or [135, 225]")
        return self


class Room(Settings):
    size_m: tuple[Length, Length, Length] = (8, 7, 3)  # ahead, to the left, up
    t60_s: float = Field(0.5, ge=0.1, le=5)
    listener_m: tuple[float, float, float] | None = None  # from the rear right corner of the floor
    direct_s: float = Field(0, ge=0, le=0.05)  # reflections up to this late count as the talker's direct sound

    @property
    def head_m(self) -> tuple[float, float, float]:
        """By default seated, a little off centre so that no two reflections coincide."""
        return self.listener_m or (0.47 * self.size_m[0], 0.52 * self.size_m[1], 1.2)

    @model_validator(mode="after")
    def _listener_inside(self) -> Self:
        if not all(0.5 <= place <= size - 0.5 for place, size in zip(self.head_m, self.size_m, strict=True)):
            raise ValueError("listener_m must lie inside size_m, 0.5 m or more from every surface")
        return self


class Listener(Settings):
    """docs/studies.md gives the source of each figure."""

    number: int = Field(1, ge=1)  # each number is a person with habits of their own
    lag_s: float = Field(0.3, ge=-2, le=5)
    lag_deviation_s: float = Field(0.35, ge=0, le=5)
    glance_share: Share = 0.08
    away_share: Share = 0.08
    dwell_s: float = Field(0.96, ge=0.1, le=30)
    head_turns: bool = False
    head_share: Share = 0.69
    blinks_per_min: float = Field(26, ge=0, le=120)
    tracker_rate: float = Field(50, ge=1, le=2000)
    tracker_offset_deg: float = Field(0, ge=-45, le=45)
    tracker_error_deg: float = Field(1.4, ge=0, le=45)
    tracker_noise_deg: float = Field(0.4, ge=0, le=45)
    tracker_latency_s: float = Field(0.02, ge=0, le=2)
    fixation_s: float = Field(0, ge=0, le=60)  # of looking straight ahead, before time 0
    perfect: bool = False  # always on the talker, and tracked without error
    gaze: Source | None = None  # a recorded gaze table, in place of the above

    @model_validator(mode="after")
    def _time_for_the_talker(self) -> Self:
        if self.glance_share + self.away_share > 0.9:
            raise ValueError("glance_share and away_share may add up to 0.9 at most")
        return self


class SceneSettings(Settings):
    seed: int = Field(0, ge=0)
    rate: int = Field(16_000, ge=16_000, le=96_000)
    duration_s: float = Field(20, ge=0.5)
    lead_in_s: float = Field(1, ge=0)  # before the first turn
    snr_db: Decibels = 0
    snr_at: Literal["sources", "microphones"] = "sources"
    mic_noise_db: float = Field(-45, ge=-200, le=20)  # re the talkers' level
    level_dbfs: float = Field(-30, ge=-120, le=0)  # of the mixture
    speech: Source | None = None
    array: Source | None = None
    mics: tuple[str, ...] | None = None
    talkers: tuple[Talker, ...] = Field((Talker(azimuth_deg=30), Talker(azimuth_deg=-30)), min_length=1, max_length=16)
    rivals: tuple[Talker, ...] = Field((), max_length=16)
    own_voice: OwnVoice | None = None
    conversation: Conversation = Conversation()
    noise: Noise = Noise()
    room: Room | None = None
    listener: Listener = Listener()

    @property
    def samples(self) -> int:
        return round(self.duration_s * self.rate)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.samples > MAX_SAMPLES:
            raise ValueError(f"duration_s may be at most {MAX_SAMPLES / self.rate:g} at this rate")
        if self.lead_in_s > self.duration_s - 0.25:
            raise ValueError("lead_in_s leaves no time for speech within duration_s")
        return self


def read_scene(path: str | PathLike[str]) -> SceneSettings:
    return SceneSettings.parse(read_toml(Path(path)), str(path), Path(path).parent)
