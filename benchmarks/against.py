"""This checkout beside another, such as a release. Usage: against.py OTHER_CHECKOUT [--cpu]

Both run in turns on the same files, so that a change in the machine's speed affects them alike. The times are on the
clock. With --cpu they are the processor's, which is steadier on a busy machine. It takes about two minutes.
"""

from common import best_time_s  # isort: skip

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile

import gazebeam

FIRST_RUN, COMMAND = "the first run", "the command, on a 10 s file"
IN_PYTHON = {  # the method, the rate, the seconds of sound, and the samples in a block
    "attend, 16 kHz": ("attend", 16_000, 60, None),
    "attend, 48 kHz": ("attend", 48_000, 10, None),
    "attend, blocks of 16 samples": ("attend", 16_000, 10, 16),
    "wiener-dir, blocks of 16 samples": ("wiener-dir", 16_000, 10, 16),
}
TURNS = 7


def write_inputs(folder: Path) -> None:
    from gazebeam.gaze.formats.plain import write_gaze

    for rate, duration_s in {case[1:3] for case in IN_PYTHON.values()}:
        talkers = [{"azimuth_deg": 12}, {"azimuth_deg": -41}]
        scene = gazebeam.simulate({"seed": 82, "rate": rate, "duration_s": duration_s, "talkers": talkers})
        soundfile.write(folder / f"{rate}-{duration_s}.wav", scene.mixture, rate, "PCM_16")
        write_gaze(folder / f"{rate}-{duration_s}.csv", scene.gaze)


def work_for(folder: Path, method: str, rate: int, duration_s: int, block: int | None) -> Callable[[], object]:
    audio, _ = soundfile.read(folder / f"{rate}-{duration_s}.wav", dtype="float32")
    gaze = gazebeam.read_gaze(folder / f"{rate}-{duration_s}.csv")

    def in_blocks() -> None:
        enhancer = gazebeam.Enhancer(rate, method=method)
        for start in range(0, len(audio), block):
            enhancer.process(audio[start : start + block], 12.0)

    return in_blocks if block else partial(gazebeam.enhance, audio, rate, gaze=gaze, method=method)


def serve(folder: Path, cpu: bool) -> None:
    """In a process that has imported one of the checkouts: time each case that is named on standard input."""
    work = {name: work_for(folder, *case) for name, case in IN_PYTHON.items()}
    for line in sys.stdin:
        print(best_time_s(work[line.strip()], 1, time.process_time if cpu else time.perf_counter), flush=True)


class Installed:
    """A copy of a checkout as pip leaves it: with Python's bytecode, and without compiled kernels."""

    def __init__(self, checkout: Path, home: Path, inputs: Path, cpu: bool, stack: ExitStack) -> None:
        shutil.copytree(checkout / "src/gazebeam", home / "gazebeam", ignore=shutil.ignore_patterns("__pycache__"))
        compileall.compile_dir(home, quiet=1)
        self._how = {"cwd": inputs, "env": os.environ | {"PYTHONPATH": str(home), "NUMBA_CACHE_DIR": str(home)}}
        self._clock = (lambda: os.times().children_user + os.times().children_system) if cpu else time.perf_counter
        command = [sys.executable, Path(__file__).resolve(), inputs, "--serve", *["--cpu"] * cpu]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self._server = stack.enter_context(subprocess.Popen(command, **pipes, **self._how))

    def time_s(self, case: str) -> float:
        if case in IN_PYTHON:
            print(case, file=self._server.stdin)
            return float(self._server.stdout.readline())
        command = [
            sys.executable,
            "-m",
            "gazebeam",
            "enhance",
            "16000-10.wav",
            "--gaze",
            "16000-10.csv",
            "-o",
            "out.wav",
        ]
        return best_time_s(
            partial(subprocess.run, command, check=True, capture_output=True, **self._how), 1, self._clock
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the folder that holds the other src/")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.other, options.cpu)
        return
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        write_inputs(scratch)
        checkouts = {"other": options.other, "this": Path(__file__).resolve().parents[1]}
        both = [Installed(path, scratch / name, scratch, options.cpu, stack) for name, path in checkouts.items()]
        print("| | The other | This one | Times as fast |\n|---|---|---|---|")
        for case in (FIRST_RUN, COMMAND, *IN_PYTHON):
            turns = [[one.time_s(case) for one in both] for _ in range(1 if case == FIRST_RUN else TURNS)]
            other_s, this_s = map(min, zip(*turns, strict=True))
            print(f"| {case} | {other_s:.3g} s | {this_s:.3g} s | {other_s / this_s:.2f} |", flush=True)


if __name__ == "__main__":
    main()
