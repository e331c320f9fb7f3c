"""What a scene file says. Azimuths are relative to the room, in which the head faces 0° unless it turns."""

from collections.abc import Mapping
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from gazebeam.files.toml import read_toml
from gazebeam.settings import Settings, Source

Azimuth = Annotated[float, Field(ge=-360, le=360)]
Decibels = Annotated[float, Field(ge=-120, le=120)]
Distance = Annotated[float, Field(ge=0.3, le=50)]
Share = Annotated[float, Field(ge=0, le=1)]
Length = Annotated[float, Field(ge=2, le=100)]

MAX_SAMPLES = 600 * 16_000  # ten minutes at 16 kHz
ALARMS = ("beeps", "siren", "horn")
RUN_IN_PAUSE_S = 0.3  # between a run-in and the first file, as between two sentences
_SHORTEST_S = 0.05  # of a sound or a rest of the eyes


class Place(Settings):
    azimuth_deg: Azimuth = 0
    path: tuple[tuple[float, Azimuth], ...] = ()  # (time_s, azimuth_deg) to pass through after starting
    elevation_deg: float = Field(0, ge=-90, le=90)
    distance_m: Distance = 1.5
    directivity: Share = 0.5  # towards the listener: 0 is omnidirectional, 0.5 a cardioid
    at_table: bool = True  # if the scene has one

    @model_validator(mode="after")
    def _times_ascend(self) -> Self:
        if any(later <= earlier for earlier, later in pairwise([0, *(time_s for time_s, _ in self.path)])):
            raise ValueError("the times in path must be positive and ascending")
        return self


class Stretch(Settings):
    start_s: float = Field(0, ge=0)
    end_s: float | None = None  # by default the scene's end

    def span_s(self, duration_s: float) -> tuple[float, float]:
        return self.start_s, min(self.end_s or duration_s, duration_s)

    @model_validator(mode="after")
    def _ends_after_start(self) -> Self:
        if self.end_s is not None and self.end_s < self.start_s + _SHORTEST_S:
            raise ValueError(f"end_s must be at least {_SHORTEST_S:g} s after start_s")
        return self


class Rival(Place):
    level_db: Decibels = 0


class Stimulus(Settings):
    file: Source
    start_s: float


class Talker(Rival):
    conversation: int = Field(1, ge=1)
    says: tuple[Stimulus, ...] = ()  # in place of turns with a voice from the speech folder
    run_in_s: float = Field(0, ge=0)  # of such a voice before the first file

    @model_validator(mode="after")
    def _run_in_goes_with_files(self) -> Self:
        if self.run_in_s and not self.says:
            raise ValueError("run_in_s goes with says, which lists the files that it leads up to")
        return self


class OwnVoice(Settings):
    level_db: Decibels = 10  # over a talker's
    conversation: int = Field(1, ge=1)


class Attention(Settings):
    schedule: tuple[tuple[float, int], ...] = ()  # (time_s, conversation), from time 0 on
    stay_s: tuple[Annotated[float, Field(ge=0.2)], float] | None = None  # random stays, in place of a schedule
    cue_s: float = Field(0.1, ge=0, le=5)  # from a move of the eyes until the target follows
    target: Literal["conversation", "look"] = "conversation"
    look_within_deg: float = Field(10, gt=0, le=180)

    @model_validator(mode="after")
    def _one_plan(self) -> Self:
        times_s = [time_s for time_s, _ in self.schedule]
        if self.schedule and self.stay_s:
            raise ValueError("give either schedule or stay_s")
        if times_s and (times_s[0] != 0 or any(later <= earlier for earlier, later in pairwise(times_s))):
            raise ValueError("the times in schedule must start at 0 and ascend, such as [[0, 1], [4, 2]]")
        if self.stay_s and self.stay_s[1] < self.stay_s[0]:
            raise ValueError("stay_s must be [shortest, longest]")
        return self


class Sound(Place, Stretch):
    """An alarm, music or a sound file."""

    kind: Literal["beeps", "siren", "horn", "song", "notes", "file"]
    file: Source | None = None
    level_db: Decibels = 0  # re the talkers' level
    directivity: Share = 0
    at_table: bool = False
    wanted: bool = False  # but true for an alarm
    looked_at: bool = False

    @model_validator(mode="before")
    @classmethod
    def _alarms_are_wanted(cls, values: Any) -> Any:
        return {"wanted": values.get("kind") in ALARMS, **values} if isinstance(values, Mapping) else values

    @model_validator(mode="after")
    def _file_goes_with_kind(self) -> Self:
        if (self.kind == "file") != (self.file is not None):
            raise ValueError('file goes with kind = "file", which needs one')
        return self


class Wind(Stretch):
    left_db: Decibels = 10  # re the talkers' level
    right_db: Decibels = 10
    gust_db: float = Field(6, ge=0, le=20)
    corner_hz: float = Field(200, ge=20, le=2000)
    wanted: bool = False


class Table(Settings):
    below_ears_m: float = Field(0.4, ge=0.1, le=1)
    reflection: Share = 0.95  # of the pressure


class Worn(Settings):
    """Standard deviations of each microphone's errors."""

    gain_error_db: float = Field(1, ge=0, le=10)
    position_error_mm: float = Field(1, ge=0, le=20)  # along each axis


class Rest(Stretch):
    """The eyes rest on nobody."""

    azimuth_deg: Azimuth = 0
    wander_deg: float = Field(2, ge=0, le=45)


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
    elevations: bool = False  # whether reflections come from above and below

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
    """docs/scenes.md gives the source of each figure."""

    number: int = Field(1, ge=1)  # each number is a person with habits of their own
    lag_s: float = Field(0.3, ge=-2, le=5)
    lag_deviation_s: float = Field(0.35, ge=0, le=5)
    glance_share: Share = 0.08
    away_share: Share = 0.08
    dwell_s: float = Field(0.96, ge=0.1, le=30)
    outside_share: Share = 0  # of the time, on people of other conversations
    outside_dwell_s: float = Field(0.4, ge=0.1, le=30)
    rests: tuple[Rest, ...] = ()
    head_turns: bool = False
    head_share: Share = 0.69
    blinks_per_min: float = Field(26, ge=0, le=120)
    tracker_rate: float = Field(50, ge=1, le=2000)
    tracker_offset_deg: float = Field(0, ge=-45, le=45)
    tracker_gain: float = Field(1, ge=0.2, le=5)
    tracker_error_deg: float = Field(1.4, ge=0, le=45)
    tracker_noise_deg: float = Field(0.4, ge=0, le=45)
    tracker_latency_s: float = Field(0.02, ge=0, le=2)
    fixation_s: float = Field(0, ge=0, le=60)  # of looking straight ahead, before time 0
    perfect: bool = False  # always on the talker, and tracked without error
    gaze: Source | None = None  # a recorded gaze table, in place of the above

    @model_validator(mode="after")
    def _time_for_the_talker(self) -> Self:
        if self.glance_share + self.away_share + self.outside_share > 0.9:
            raise ValueError("glance_share, away_share and outside_share may add up to 0.9 at most")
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
    rivals: tuple[Rival, ...] = Field((), max_length=16)
    own_voice: OwnVoice | None = None
    conversation: Conversation = Conversation()
    attention: Attention = Attention()
    noise: Noise = Noise()
    sounds: tuple[Sound, ...] = Field((), max_length=16)
    wind: Wind | None = None
    room: Room | None = None
    table: Table | None = None
    worn: Worn | None = None
    listener: Listener = Listener()

    @property
    def samples(self) -> int:
        return round(self.duration_s * self.rate)

    @property
    def conversations(self) -> list[int]:
        """Their numbers, in ascending order."""
        return sorted({talker.conversation for talker in self.talkers})

    def members(self, conversation: int) -> list[int]:
        """The indices of a conversation's talkers."""
        return [index for index, talker in enumerate(self.talkers) if talker.conversation == conversation]

    @property
    def has_unattended_talkers(self) -> bool:
        """Whether a talker can speak without being wanted."""
        return len(self.conversations) > 1 or self.attention.target == "look"

    @property
    def listener_changes_sound(self) -> bool:
        """Whether another listener would get other signals or another target, and not only other gaze."""
        return self.listener.head_turns or self.listener.gaze is not None or self.attention.target == "look"

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.samples > MAX_SAMPLES:
            raise ValueError(f"duration_s may be at most {MAX_SAMPLES / self.rate:g} at this rate")
        if self.lead_in_s > self.duration_s - 0.25:
            raise ValueError("lead_in_s leaves no time for speech within duration_s")
        for key, stretches in {"sounds": self.sounds, "wind": [self.wind], "rests": self.listener.rests}.items():
            if any(stretch and stretch.start_s > self.duration_s - _SHORTEST_S for stretch in stretches):
                raise ValueError(f"a start_s in {key} lies at or after the scene's end. Raise duration_s")
        return self

    @model_validator(mode="after")
    def _stimuli_follow_lead_in(self) -> Self:
        for number, talker in enumerate(self.talkers, 1):
            earliest_s = round(self.lead_in_s + (talker.run_in_s and talker.run_in_s + RUN_IN_PAUSE_S), 6)
            if any(stimulus.start_s < earliest_s for stimulus in talker.says):
                raise ValueError(
                    f"the files of talker {number} can start at {earliest_s:g} s at the earliest. "
                    "Raise their start_s, or lower lead_in_s or run_in_s"
                )
        return self

    @model_validator(mode="after")
    def _conversations_exist(self) -> Self:
        named = [("attention.schedule", number) for _, number in self.attention.schedule]
        named += [("own_voice", self.own_voice.conversation)] if self.own_voice else []
        for key, number in named:
            if number not in self.conversations:
                raise ValueError(f"{key} names conversation {number}, but no talker has conversation = {number}")
        return self


def read_scene(path: str | PathLike[str]) -> SceneSettings:
    return SceneSettings.parse(read_toml(Path(path)), str(path), Path(path).parent)
