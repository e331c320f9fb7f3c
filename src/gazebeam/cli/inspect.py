import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from gazebeam.cli import common
from gazebeam.startup import quick_imports


def inspect(
    file: Annotated[Path, Argument(help="Audio, gaze (a file or a tracker's folder), an array or an audiogram.")],
    add_channels: common.AddChannels = None,
    audio_stream: common.AudioStream = None,
    array: common.ArrayFile = None,
    mics: common.Mics = None,
    noise: common.NoiseFiles = None,
    gaze: common.GazeFile = None,
    gaze_layout: common.GazeLayout = None,
    gaze_offset: common.GazeOffset = None,
    gaze_point: common.GazePoint = None,
    gaze_sound: common.GazeSound = None,
    gaze_sound_start: common.GazeSoundStart = None,
    shared_clock: common.SharedClock = None,
    gaze_bias_deg: common.GazeBias = None,
    fixation: common.Fixation = None,
    head_pose: common.HeadPose = None,
    head_layout: common.HeadLayout = None,
    head_offset: common.HeadOffset = None,
    audiogram_listener: common.AudiogramListener = None,
    as_json: common.AsJson = False,
) -> None:
    """Say what gazebeam makes of a file. With enhance's options, audio is checked together with its array and gaze."""
    options = common.given(locals())
    with quick_imports():
        from gazebeam.recordings.inspection import inspect_file

    del options["file"], options["as_json"]
    facts = inspect_file(file, options)
    if as_json:
        print(json.dumps(facts))
        return
    for name, value in facts.items():
        for index, line in enumerate(_lines(name, value)):
            print(f"{'' if index else name:22}{line}")


def _lines(name: str, value: object) -> list[object]:
    if not isinstance(value, list):
        return [value]
    if name in ("problems", "streams"):
        return value or ["none"]
    return [", ".join(map(str, value))]
