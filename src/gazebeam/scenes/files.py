"""A scene as a folder of files."""

from collections.abc import Sequence
from pathlib import Path

from gazebeam.files.audio import audio_writer
from gazebeam.files.output import claiming, paths_in
from gazebeam.files.table_output import write_table
from gazebeam.files.toml import write_toml
from gazebeam.gaze.formats.plain import write_gaze
from gazebeam.gaze.turns import write_turns
from gazebeam.scenes.attention import Switch
from gazebeam.scenes.components import component_names
from gazebeam.scenes.levels import total
from gazebeam.scenes.render import Rendering, render
from gazebeam.scenes.scratch import Stored, blocks, scratch_for
from gazebeam.scenes.settings import SceneSettings, read_scene
from gazebeam.scenes.speech import Speech
from gazebeam.version import __version__


def simulate_into(folder: Path, scene: SceneSettings | Path, speech: Speech | None = None) -> None:
    """Render a scene or its file. However long it is, only a few of its signals are in memory at once.

    `speech` replaces the scene's own, as in `simulate`.
    """
    settings = read_scene(scene) if isinstance(scene, Path) else scene
    inputs = paths_in([scene, settings.model_dump()])
    with (
        claiming(folder, "simulate", _file_names(settings), inputs) as claim,
        scratch_for(settings.samples, claim.draft) as scratch,
    ):
        _write(claim.draft, render(settings, scratch, speech=speech))


def _file_names(settings: SceneSettings) -> list[str]:
    names = component_names(settings)
    sounds = ["mixture", "target", "voices", *names.wanted, *names.unwanted]
    others = ["gaze.csv", "true-gaze.csv", "turns.csv", "resolved.toml"]
    if settings.has_unattended_talkers:
        sounds += [f"direct-{talker}" for talker in names.talkers]
        others.append("switches.csv")
    return [f"{name}.wav" for name in sounds] + others


def _write(folder: Path, made: Rendering) -> None:
    settings = made.settings

    def write_sum(name: str, sounds: Sequence[Stored], channels: Sequence[int] = ()) -> None:
        channels = channels or range(len(sounds[0]))
        with audio_writer(folder / f"{name}.wav", settings.rate, len(channels), settings.samples) as write:
            for block in blocks(settings.samples):
                write(total(sound[:, block] for sound in sounds).take(channels, axis=0).T)

    names = component_names(settings)
    write_sum("mixture", [made.components[name] for name in names.wanted + names.unwanted])
    write_sum("target", [made.components[name] for name in names.wanted], made.array.references)
    write_sum("voices", [made.voices])
    for name, sound in made.components.items():
        write_sum(name, [sound])
    if settings.has_unattended_talkers:
        for name, sound in made.direct.items():
            write_sum(f"direct-{name}", [sound])
        write_table(folder / "switches.csv", Switch._fields, made.switches)
    write_gaze(folder / "gaze.csv", made.gaze)
    write_gaze(folder / "true-gaze.csv", made.true_gaze)
    write_turns(folder / "turns.csv", made.turns)
    resolved = settings.model_dump(mode="json", exclude_none=True) | {"mics": list(made.array.mics)}
    write_toml(folder / "resolved.toml", resolved, f"Every setting of this scene, simulated by gazebeam {__version__}.")
