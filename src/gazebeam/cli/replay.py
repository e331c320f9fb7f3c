from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gazebeam.cli.common import progress_bar

_ROUNDING = 1e-4  # another processor or compiler may add in another order


def replay(
    folder: Annotated[Path, Argument(metavar="DIR", help="What `gazebeam live --record` wrote.")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="OUT", help="Write the output again.")] = None,
) -> None:
    """Run a recorded live session again, and compare the result with what was heard."""
    from gazebeam.live import record

    with progress_bar("Replaying") as show:
        largest = record.replay(folder, output, show)
    verdict = "matches" if largest < _ROUNDING else "differs from"
    print(f"The output {verdict} the recorded one: the largest difference is {largest:.3g}.")
