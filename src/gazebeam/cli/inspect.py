import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from gazebeam.cli.common import AsJson, GazeLayout


def inspect(
    file: Annotated[Path, Argument(help="Audio, gaze (a file or a tracker's folder) or an array.")],
    gaze_layout: GazeLayout = None,
    as_json: AsJson = False,
) -> None:
    """Say what gazebeam makes of a file."""
    from gazebeam.gaze.layout import Layout
    from gazebeam.recordings.inspection import inspect_file

    facts = inspect_file(file, Layout.parse(gaze_layout, "--gaze-layout") if gaze_layout else None)
    if as_json:
        print(json.dumps(facts))
        return
    for name, value in facts.items():
        lines = (
            value
            if name in ("problems", "streams")
            else [", ".join(map(str, value)) if isinstance(value, list) else value]
        )
        for index, line in enumerate(lines or ["none"]):
            print(f"{'' if index else name:22}{line}")
