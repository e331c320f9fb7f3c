from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from gazebeam.cli.common import Mics
from gazebeam.errors import InputError

app = Typer(help="Import, build or plot a microphone array.", no_args_is_help=True)

SofaFile = Annotated[Path, Option("--output", "-o", metavar="FILE.sofa", help="The array to write.")]


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"


@app.command("import")
def import_(
    sources: Annotated[list[Path], Argument(help="OlHeaD's MAT files, a folder of WAV responses, or a SOFA file.")],
    output: SofaFile,
    positive: Annotated[Side | None, Option(help="The side to which the source's azimuths count.")] = None,
    ahead_deg: Annotated[
        float, Option(min=-360, max=360, metavar="DEG", help="The source's azimuth that is straight ahead of the head.")
    ] = 0,
    swap_sides: Annotated[
        bool, Option("--swap-sides", help="The microphones that the source calls left were on the right.")
    ] = False,
    mics: Mics = None,
) -> None:
    """Convert measured responses."""
    from gazebeam.arrays.importers import import_array
    from gazebeam.arrays.sofa import write_sofa
    from gazebeam.files.output import refuse_overwriting

    refuse_overwriting(
        [output], [*sources, *(file for source in sources if source.is_dir() for file in source.glob("*.wav"))]
    )
    array = import_array(sources, positive, mics, swap_sides=swap_sides, ahead_deg=ahead_deg)
    write_sofa(output, array)
    print(f"Wrote {len(array.azimuth_deg)} directions of {', '.join(array.mics)}.")


@app.command()
def build(
    coordinates: Annotated[Path, Argument(metavar="MICS.csv", help="name, x_m (ahead), y_m (left) and z_m (up).")],
    output: SofaFile,
    head_radius_m: Annotated[float, Option(metavar="M")] = 0.0875,
) -> None:
    """Model an array, such as glasses, from its microphones' places round the head's centre."""
    from gazebeam.arrays.geometry import build_array
    from gazebeam.arrays.sofa import write_sofa
    from gazebeam.files.output import refuse_overwriting

    refuse_overwriting([output], [coordinates])
    write_sofa(output, build_array(coordinates, head_radius_m))


@app.command()
def plot(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.png", help="The picture: PNG, PDF or SVG.")],
    array: Annotated[Path | None, Argument(help="SOFA file. [default: the built-in head]")] = None,
    mics: Mics = None,
    azimuth_deg: Annotated[float, Option(min=-180, max=180, metavar="DEG", help="Where the beam points.")] = 0,
) -> None:
    """Draw an array's beam patterns and directivity."""
    from gazebeam.arrays.matching import match_array
    from gazebeam.arrays.sofa import read_array
    from gazebeam.files.output import refuse_overwriting, replacing
    from gazebeam.report.figures import rendered
    from gazebeam.report.patterns import pattern_figure

    kind = output.suffix.lower().removeprefix(".")
    if kind not in ("png", "pdf", "svg"):
        raise InputError(f"Cannot draw {output}. End its name in .png, .pdf or .svg.")
    refuse_overwriting([output], [array])
    with replacing(output) as draft:
        figure = pattern_figure(match_array(read_array(array) if array else None, mics), azimuth_deg)
        draft.write_bytes(rendered(figure, kind))
