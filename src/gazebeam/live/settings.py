"""What a live session is told."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from gazebeam.gaze.layout import Layout
from gazebeam.hearing.settings import HearingSettings
from gazebeam.recordings.settings import Files, GazeSource, Head
from gazebeam.settings import Source, Target

BYPASS = "bypass"
NO_DEVICE = "none"
Channels = tuple[Annotated[int, Field(ge=1, le=1024)], ...]


class ChainSettings(Head, HearingSettings):
    """All that the output depends on, besides the input, the gaze and the switches."""

    rate: int = Field(16_000, ge=16_000, le=96_000)
    block: int = Field(32, ge=8, le=8192)
    methods: tuple[str, ...] = Field(("attend",), min_length=1, max_length=9)  # NAME or NAME:KEY=VALUE,KEY=VALUE
    noise: Files = ()


class LiveSettings(ChainSettings, GazeSource):
    device: str | None = None
    output_device: str | None = None
    inputs: Channels | None = None
    outputs: Channels | None = None
    play: Source | None = None
    gaze_lsl: Layout | None = None
    gaze_osc: Layout | None = None
    osc_port: int | None = Field(None, ge=1, le=65_535)
    osc_host: str = "127.0.0.1"
    record: Target | None = None
    duration_s: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        rules = {
            "give one source of gaze": sum(map(bool, (self.gaze, self.gaze_lsl, self.gaze_osc))) > 1,
            "gaze_lsl needs stream=NAME and the channels of gaze": self.gaze_lsl
            and not (self.gaze_lsl.stream and self.gaze_lsl.gaze_columns),
            "gaze_osc needs osc_port": self.gaze_osc and not self.osc_port,
            "without a device, give a recording to play": self.device == NO_DEVICE and not self.play,
            "a channel is listed twice": any(
                len(set(one)) < len(one) for one in (self.inputs or (), self.outputs or ())
            ),
        }
        for rule in (rule for rule, broken in rules.items() if broken):
            raise ValueError(rule)
        return self
