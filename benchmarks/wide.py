"""Every method across microphones, rates, lengths and blocks, ranked by its time over that of its FFTs alone."""

from common import best_time_s  # isort: skip

import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import gazebeam
from gazebeam.arrays.array import MIC_NAMES
from gazebeam.methods.catalogue import METHODS
from gazebeam.metrics.catalogue import METRICS
from gazebeam.recordings.enhance import enhance_file
from gazebeam.recordings.settings import Job
from gazebeam.scenes.files import simulate_into

FOUR = ("left-front", "left-rear", "right-front", "right-rear")
LAYOUTS = {2: FOUR[:2], 4: FOUR, 6: (*FOUR, "left-canal", "right-canal"), 8: MIC_NAMES}
USUAL = {"mics": 4, "rate": 16_000, "seconds": 10, "block": None, "silence": False}
CHANGES = (
    {},
    *({"mics": mics} for mics in (2, 6, 8)),
    *({"rate": rate} for rate in (22_050, 44_100, 48_000)),
    *({"seconds": seconds} for seconds in (1, 60)),
    *({"block": block, "seconds": 3} for block in (16, 128, 1024)),
    {"silence": True},
)


@cache
def scene_for(mics: int, rate: int, seconds: int) -> gazebeam.Scene:
    keys = {"seed": 80, "rate": rate, "duration_s": seconds, "mics": LAYOUTS[mics], "lead_in_s": min(1, seconds / 2)}
    return gazebeam.simulate(keys | {"talkers": [{"azimuth_deg": 12}, {"azimuth_deg": -41}], "noise": {"voices": 2}})


def engine_case(
    method: str, mics: int, rate: int, seconds: int, block: int | None, silence: bool
) -> tuple[float, float]:
    """× real time, and the time over that of the FFTs."""
    scene = scene_for(mics, rate, seconds)
    audio = scene.mixture * (np.arange(seconds * rate) < (2 if silence else seconds) * rate)[:, None]
    options = {"array": scene.array, "method": method, "truth": scene.truth if METHODS[method].needs_truth else None}

    def in_blocks() -> None:
        enhancer = gazebeam.Enhancer(rate, **options)
        for start in range(0, len(audio), block):
            enhancer.process(audio[start : start + block], 12.0)

    time_s = best_time_s(in_blocks if block else partial(gazebeam.enhance, audio, rate, gaze=scene.gaze, **options), 2)
    bank, ears = gazebeam.Enhancer(rate, **options)._bank, len(scene.array.references)
    frames = np.zeros((64, mics, bank.size), np.float32)
    spectra = np.zeros((64, ears * (mics if bank.filter_delay else 1), bank.size // 2 + 1), np.complex64)
    ffts_s = best_time_s(lambda: (np.fft.rfft(frames, norm="ortho"), np.fft.irfft(spectra, norm="ortho")), 5)
    return seconds / time_s, time_s / (ffts_s / 64 * seconds / bank.hop_s)


def timed(label: str, work: Callable[[], object]) -> None:
    time_s = best_time_s(work, 2)
    tracemalloc.start()
    work()
    print(f"{label:44}{time_s:7.3f} s{tracemalloc.get_traced_memory()[1] / 2**20:6.0f} MB", flush=True)
    tracemalloc.stop()


def main() -> None:
    labels = [" ".join(f"{key}={value}" for key, value in list(change.items())[:1]) or "usual" for change in CHANGES]
    print(f"× real time, set-up included. Usual: {USUAL}\n{'':17}", *(f"{label:>12}" for label in labels))
    ratios = []
    for method in METHODS:
        cells = []
        for label, change in zip(labels, CHANGES, strict=True):
            try:
                speed, ratio = engine_case(method, **USUAL | change)
            except gazebeam.InputError:  # it needs other microphones
                speed, ratio = np.nan, 0
            cells.append(f"{speed:12.0f}")
            ratios.append((ratio, method, label))
        print(f"{method:17}", *cells, flush=True)
    print("\nFurthest from their FFTs alone:")
    for ratio, method, label in sorted(ratios, reverse=True)[:12]:
        print(f"{ratio:6.0f}×  {method}, {label}")

    print("\n20 s at 16 kHz, with the peak of the memory that arrays take:")
    scenes = {"babble": {}, "speech-shaped noise": {"noise": {"kind": "speech-shaped"}}, "a room": {"room": {}}}
    scenes |= {
        "a turning head": {"listener": {"head_turns": True}},
        "a turning head in a room": {"room": {}, "listener": {"head_turns": True}},
    }
    for name, keys in scenes.items():
        timed(f"simulate 48 sources, {name}", partial(gazebeam.simulate, keys | {"seed": 81}))
    scene = scene_for(4, 16_000, 20)
    for metric in METRICS.keys() - {"haspi", "mbstoi"}:
        timed(f"score {metric}", partial(gazebeam.score, scene.target, scene.mixture[:, ::2], 16_000, metric))
    with TemporaryDirectory() as scratch:
        simulate_into(folder := Path(scratch), scene.settings)
        for extra in ({}, {"trace": "trace.csv"}, {"report": "report.html"}):
            job = Job.parse({"audio": "mixture.wav", "gaze": "gaze.csv", "output": "out.wav"} | extra, "", folder)
            timed(f"a file to a file {', '.join(extra)}", partial(enhance_file, job))


if __name__ == "__main__":
    main()
