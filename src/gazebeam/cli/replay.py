from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gazebeam.cli.common import progress_bar


def replay(
    folder: Annotated[Path, Argument(metavar="DIR", help="What `gazebeam live --record` wrote.")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="OUT", help="Write the output again.")] = None,
) -> None:
    """Run a recorded live session again, and compare the result with what was heard."""
    from gazebeam.live import record

    with progress_bar("Replaying") as show:
        largest = record.replay(folder, output, show)
    print(
        f"The output differs from the recorded one by up to {largest:.3g}."
        if largest
        else "The output is identical to the recorded one."
    )
