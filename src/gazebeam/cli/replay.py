from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from gazebeam.cli.common import MethodFiles, progress_bar
from gazebeam.startup import quick_imports


def replay(
    folder: Annotated[Path, Argument(metavar="DIR", help="What `gazebeam live --record` wrote.")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="OUT", help="Write the output again.")] = None,
    method_file: MethodFiles = None,
) -> None:
    """Run a recorded live session again. The exit status is 1 if the result is not what was heard."""
    with quick_imports():
        from gazebeam.live.replay import TOLERANCE_DB, replay
        from gazebeam.version import __version__

    with progress_bar("Replaying") as show:
        found = replay(folder, output, method_file or (), show)
    difference = f"the largest difference is {found.difference_db:.1f} dB against its peak, at {found.at_s:.3f} s"
    if not found.matches:
        print(f"The output differs from the recorded one: {difference}. Rounding stays below {TOLERANCE_DB:g} dB.")
    elif found.difference_db > -float("inf"):
        print(f"The output matches the recorded one up to rounding: {difference}.")
    else:
        print("The output matches the recorded one exactly.")
    if not found.same_release:
        print(
            f"The recording is from another release, gazebeam {found.release}, and this is {__version__}. "
            "Processing can change between releases, so only that one is sure to repeat it."
        )
    elif not found.matches:
        raise Exit(1)
