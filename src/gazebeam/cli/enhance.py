from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gazebeam.cli import common


def enhance(
    audio: Annotated[Path, Argument(metavar="IN", help="Recording with a channel for each microphone.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="Enhanced audio (.wav or .flac).")],
    add_channels: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A file with the next channels; repeat it.")
    ] = None,
    audio_stream: Annotated[
        str | None, Option(metavar="NAME", help="The audio's stream, if IN is an XDF file.")
    ] = None,
    gaze: Annotated[Path | None, Option(metavar="FILE", help="A gaze table, or a tracker's file or folder.")] = None,
    gaze_layout: common.GazeLayout = None,
    gaze_offset: common.GazeOffset = None,
    gaze_point: Annotated[
        str | None, Option(metavar="GAZE_S:AUDIO_S", help="A later moment on both clocks, to correct drift.")
    ] = None,
    gaze_sound: Annotated[
        Path | None, Option(metavar="FILE", help="The tracker's video or sound, to find offset and drift.")
    ] = None,
    gaze_sound_start: Annotated[
        float | None, Option(metavar="SECONDS", help="Gaze time at which that sound starts.")
    ] = None,
    gaze_bias_deg: common.GazeBias = None,
    fixation: Annotated[
        str | None, Option(metavar="START:END", help="Audio seconds of looking straight ahead, to measure the bias.")
    ] = None,
    array: common.ArrayFile = None,
    mics: common.Mics = None,
    head_radius_m: common.HeadRadius = None,
    mic_spacing_m: common.MicSpacing = None,
    method: common.MethodName = None,
    settings: common.MethodSettings = None,
    noise: common.NoiseFiles = None,
    audiogram: common.Audiogram = None,
    compression_ratio: common.Ratio = None,
    full_scale_db_spl: common.FullScale = None,
    headroom_db: common.Headroom = None,
    limit_dbfs: common.Limit = None,
    trace: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the beam's direction over time.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page to look at and listen to.")] = None,
    checks: Annotated[bool, Option(help="Check the channel order, and whether gaze mirrors the talkers.")] = True,
) -> None:
    """Enhance a recording."""
    options = common.given(locals())
    from gazebeam.recordings.enhance import enhance_file
    from gazebeam.recordings.settings import Job

    with common.progress_bar("Enhancing") as show:
        enhance_file(Job.parse(options, "enhance"), show)
