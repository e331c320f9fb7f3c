"""The whole command: start-up, the first run, and time and memory on long files (needs 3.5 GB of scratch space)."""

from common import best_time_s  # isort: skip

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import gazebeam
from gazebeam.gaze.formats.plain import write_gaze

COMMAND = str(Path(sys.executable).with_name("gazebeam"))
SIX = "left-front,left-rear,right-front,right-rear,left-canal,right-canal"
# A child's peak memory starts from its parent's, so a small process in between does the measuring.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10))"
)


def run(*arguments: str, **environment: str) -> None:
    subprocess.run([COMMAND, *arguments], check=True, capture_output=True, env=os.environ | environment)


def write_recording(folder: Path, scene: gazebeam.Scene, repeats: int) -> list[str]:
    """The scene so many times over, and the arguments that enhance it."""
    mixture, gaze = scene.mixture, scene.gaze
    with soundfile.SoundFile(folder / "in.wav", "w", scene.settings.rate, mixture.shape[1], "PCM_16") as file:
        for _ in range(repeats):
            file.write(mixture)
    time_s = (scene.settings.duration_s * np.arange(repeats)[:, None] + gaze.time_s).ravel()
    write_gaze(folder / "gaze.csv", gazebeam.Gaze(time_s, np.tile(gaze.azimuth_deg, repeats)))
    files = [str(folder / "in.wav"), "-o", str(folder / "out.wav"), "--gaze", str(folder / "gaze.csv")]
    return ["enhance", *files, "--mics", ",".join(scene.array.mics)]


def main() -> None:
    print(f"{'--help':44}{best_time_s(lambda: run('--help'), 5):7.2f} s")
    with TemporaryDirectory() as scratch:
        short = write_recording(Path(scratch), gazebeam.simulate({"duration_s": 10}), 1)
        first_s = best_time_s(lambda: run(*short, NUMBA_CACHE_DIR=scratch), 1)
        print(f"{'10 s, 4 channels, 16 kHz, first run':44}{first_s:7.2f} s")
        print(f"{'10 s, 4 channels, 16 kHz':44}{best_time_s(lambda: run(*short)):7.2f} s")
        wide = {"duration_s": 10, "rate": 48_000, "mics": SIX.split(","), "listener": {"tracker_rate": 200}}
        scene = gazebeam.simulate(wide)
        for minutes in (6, 60):
            arguments = write_recording(Path(scratch), scene, 6 * minutes)
            start = time.perf_counter()
            peak_mb = float(subprocess.check_output([sys.executable, "-c", MEASURE, COMMAND, *arguments]))
            label = f"{minutes} min, 6 channels, 48 kHz, 200 Hz gaze"
            print(f"{label:44}{time.perf_counter() - start:7.2f} s{peak_mb:7.0f} MB")


if __name__ == "__main__":
    main()
