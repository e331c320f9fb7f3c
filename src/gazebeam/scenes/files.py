"""A scene as a folder of files."""

from pathlib import Path

from gazebeam.files.audio import write_audio
from gazebeam.files.output import filling
from gazebeam.files.toml import write_toml
from gazebeam.gaze.formats.plain import write_gaze
from gazebeam.gaze.turns import write_turns
from gazebeam.scenes.render import Scene


def write_scene(folder: Path, scene: Scene) -> None:
    sounds = {
        "mixture": scene.mixture,
        "target": scene.target,
        "voices": scene.voices,
        **scene.wanted,
        **scene.unwanted,
    }
    resolved = scene.settings.model_dump(mode="json", exclude_none=True) | {"mics": list(scene.array.mics)}
    with filling(folder) as draft:
        for name, sound in sounds.items():
            write_audio(draft / f"{name}.wav", sound, scene.settings.rate)
        write_gaze(draft / "gaze.csv", scene.gaze)
        write_turns(draft / "turns.csv", scene.turns)
        write_toml(draft / "resolved.toml", resolved, "Every setting of this simulated scene.")
