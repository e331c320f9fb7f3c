from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gazebeam.cli.common import ArrayFile, progress_bar
from gazebeam.errors import InputError


def enhance(
    audio: Annotated[Path, Argument(metavar="IN", help="Recording with a channel for each microphone.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="Enhanced audio (.wav or .flac).")],
    gaze: Annotated[Path | None, Option(metavar="FILE", help="Table of time_s and azimuth_deg.")] = None,
    gaze_offset: Annotated[float, Option(metavar="SECONDS", help="Audio time at which the gaze clock read 0.")] = 0,
    gaze_bias_deg: Annotated[float, Option(metavar="DEG", help="Subtracted from the gaze angles.")] = 0,
    fixation: Annotated[
        str | None, Option(metavar="START:END", help="Audio seconds of looking straight ahead, to measure the bias.")
    ] = None,
    array: ArrayFile = None,
    mics: Annotated[
        str | None,
        Option(
            metavar="NAME,...",
            help="Each channel's microphone: left- or right-, then front, middle, rear or canal. "
            "[default: left-front,left-rear,right-front,right-rear]",
        ),
    ] = None,
    head_radius_m: Annotated[float | None, Option(metavar="M", help="Of the built-in head. [default: 0.0875]")] = None,
    mic_spacing_m: Annotated[float | None, Option(metavar="M", help="Of the built-in aids. [default: 0.014]")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="See `gazebeam methods`.")] = None,
    setting: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting; see `gazebeam methods NAME`.")
    ] = None,
    noise: Annotated[
        Path | None, Option(metavar="FILE", help="Recording of the noise alone. [default: the first second]")
    ] = None,
    trace: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the beam's direction over time.")] = None,
) -> None:
    """Enhance a recording."""
    from gazebeam.gaze.track import parse_span
    from gazebeam.recordings import Job, enhance_file

    job = Job(
        audio,
        output,
        gaze=gaze,
        gaze_offset_s=gaze_offset,
        gaze_bias_deg=gaze_bias_deg,
        fixation_s=parse_span(fixation) if fixation else None,
        array=array,
        mics=mics,
        head_radius_m=head_radius_m,
        mic_spacing_m=mic_spacing_m,
        method=method,
        settings=dict(map(_pair, setting or [])),
        noise=noise,
        trace=trace,
    )
    with progress_bar("Enhancing") as show:
        enhance_file(job, show)


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, such as wiener=true, not '{text}'.")
    return key.strip().replace("-", "_"), value.strip()
