from pathlib import Path
from typing import Annotated

from typer import Argument

from gazebeam.cli.common import Folder
from gazebeam.startup import quick_imports


def simulate(scene: Annotated[Path, Argument(metavar="SCENE.toml")], output: Folder) -> None:
    """Render a scene: the mixture, each component, gaze, turns and the resolved settings."""
    with quick_imports():
        from gazebeam.scenes.files import simulate_into

    simulate_into(output, scene)
