from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gazebeam.cli import common
from gazebeam.startup import quick_imports


def enhance(
    audio: Annotated[Path, Argument(metavar="IN", help="Recording with a channel for each microphone.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="Enhanced audio (.wav or .flac).")],
    add_channels: common.AddChannels = None,
    audio_stream: common.AudioStream = None,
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
    array: common.ArrayFile = None,
    mics: common.Mics = None,
    head_radius_m: common.HeadRadius = None,
    mic_spacing_m: common.MicSpacing = None,
    method: common.MethodName = None,
    method_file: common.MethodFiles = None,
    settings: common.MethodSettings = None,
    noise: common.NoiseFiles = None,
    audiogram: common.Audiogram = None,
    audiogram_listener: common.AudiogramListener = None,
    compression_ratio: common.Ratio = None,
    full_scale_db_spl: common.FullScale = None,
    headroom_db: common.Headroom = None,
    limit_dbfs: common.Limit = None,
    ceiling_db_spl: common.Ceiling = None,
    shadow: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A part of IN, such as its speech, to pass through the same filters; repeat it."),
    ] = None,
    shadow_output: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Where that part goes; one for each --shadow.")
    ] = None,
    trace: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the beam's direction over time.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page to look at and listen to.")] = None,
    checks: common.Checks = True,
) -> None:
    """Enhance a recording."""
    options = common.given(locals())
    method_files = options.pop("method_file", ())
    with quick_imports():
        from gazebeam.recordings.enhance import enhance_file
        from gazebeam.recordings.settings import Job

    with common.progress_bar("Enhancing") as show:
        enhance_file(Job.parse(options, "enhance"), show, method_files=method_files)
