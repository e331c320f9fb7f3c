from pathlib import Path
from typing import Annotated

from typer import Argument

from gazebeam.cli.common import Folder


def simulate(scene: Annotated[Path, Argument(metavar="SCENE.toml")], output: Folder) -> None:
    """Render a scene: the mixture, each component, gaze, turns and the resolved settings."""
    from gazebeam.scenes import render
    from gazebeam.scenes.files import write_scene

    write_scene(output, render.simulate(scene))
