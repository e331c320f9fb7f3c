"""Scenes that are kept in a folder, so that two releases of gazebeam can be measured on the same sound.

A benchmark renders the scenes that its folder lacks. Run it first with this release, and then with the same folder and
another release on PYTHONPATH: reading and enhancing use only what every release has.
"""

import argparse
import hashlib
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

import gazebeam

STUDIES = Path(__file__).parent / "studies"
RATE = 16_000
MICS = ["left-front", "left-rear", "right-front", "right-rear"]
FRONT = [0, 2]
BASE = tomllib.loads((STUDIES / "measured-head.toml").read_text())
BASE |= {key: (STUDIES / BASE[key]).resolve() for key in ("speech", "array")} | {"mics": MICS}


def parser(description: str, methods: list[str]) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("folder", type=Path, help="where the rendered scenes are kept")
    options.add_argument("--methods", nargs="+", default=methods, help="such as noisy, attend or attend:follow=look")
    options.add_argument("--measured", action="store_true", help="give the methods the head that the scenes have")
    options.add_argument("--quick", action="store_true", help="only one short scene, to see that it runs")
    return options


def study_scene(name: str) -> dict:
    """The keys of a scene in gaze-worth.toml."""
    scenes = tomllib.loads((STUDIES / "gaze-worth.toml").read_text())["scenes"]
    [keys] = [scene for scene in scenes if scene["name"] == name]
    return {key: value for key, value in keys.items() if key not in ("name", "file")}


@dataclass
class StoredScene:
    folder: Path
    measured: bool

    def sound(self, name: str) -> np.ndarray:
        return soundfile.read(self.folder / f"{name}.wav", dtype="float32")[0]

    def keywords(self, method: str) -> dict:
        """For gazebeam.enhance, from a method's name and perhaps a setting, such as attend:follow=look."""
        name, *settings = method.split(":")
        gaze = np.genfromtxt(self.folder / "gaze.csv", delimiter=",", names=True)
        return {
            "method": name,
            "settings": dict(setting.split("=") for setting in settings),
            "gaze": gazebeam.Gaze(**{column: gaze[column] for column in gaze.dtype.names}),
            "array": gazebeam.read_array(BASE["array"]).select(MICS) if self.measured else None,
            "checks": False,
        }

    def enhanced(self, method: str) -> np.ndarray:
        mixture = self.sound("mixture")
        return mixture[:, FRONT] if method == "noisy" else gazebeam.enhance(mixture, RATE, **self.keywords(method))


def stored(options: argparse.Namespace, keys: dict, without_voices: tuple[str, ...] = ()) -> StoredScene:
    """The scene with these keys on top of measured-head.toml. `without_voices` names speech files to leave out."""
    folder = options.folder / hashlib.sha256(repr([BASE | keys, without_voices]).encode()).hexdigest()[:12]
    if not folder.exists():
        from gazebeam.scenes.files import simulate_into
        from gazebeam.scenes.settings import SceneSettings
        from gazebeam.scenes.speech import Speech

        voices = [voice for voice in Speech.find(BASE["speech"]).voices if voice.files[0].stem not in without_voices]
        simulate_into(folder, SceneSettings.parse(BASE | keys, "The scene"), Speech(tuple(voices)))
    return StoredScene(folder, options.measured)


def kept_db(part: np.ndarray, output: np.ndarray) -> float:
    """The gain with which a clean part of the input is found in the output, by least squares."""
    return float(20 * np.log10(abs(np.vdot(part, output)) / np.vdot(part, part)))
