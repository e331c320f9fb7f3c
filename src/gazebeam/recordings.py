"""Enhancing a recording from file to file, in constant memory."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gazebeam.arrays.matching import match_array
from gazebeam.arrays.sofa import read_array
from gazebeam.arrays.sphere import RADIUS_M, SPACING_M, built_in_array
from gazebeam.engine import MAX_NOISE_S, Enhancer, Steps, require_gaze
from gazebeam.errors import InputError
from gazebeam.files.audio import AudioReader, audio_writer, read_audio
from gazebeam.files.output import refuse_overwriting
from gazebeam.files.tables import table_writer
from gazebeam.gaze.plain import read_gaze
from gazebeam.gaze.track import Gaze
from gazebeam.types import Real


@dataclass(frozen=True)
class Job:
    """A recording, what goes with it, and how to enhance it."""

    audio: Path
    output: Path
    gaze: Path | None = None
    gaze_offset_s: float = 0.0
    gaze_bias_deg: float = 0.0
    fixation_s: tuple[float, float] | None = None  # on the audio's clock
    array: Path | None = None
    mics: str | None = None
    head_radius_m: float | None = None
    mic_spacing_m: float | None = None
    method: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    noise: Path | None = None
    trace: Path | None = None


def enhance_file(job: Job, on_progress: Callable[[float], None] = lambda share: None) -> None:
    models = [Path(value) for value in job.settings.values() if isinstance(value, str | Path) and Path(value).is_file()]
    refuse_overwriting([job.output, job.trace], [job.audio, job.gaze, job.array, job.noise, *models])
    reader = AudioReader(job.audio)
    duration_s = reader.samples / reader.rate
    array = match_array(read_array(job.array) if job.array else None, job.mics, reader.channels)
    if job.head_radius_m is not None or job.mic_spacing_m is not None:
        if job.array:
            raise InputError("--head-radius-m and --mic-spacing-m shape the built-in head. Leave them or --array out.")
        radius_m = RADIUS_M if job.head_radius_m is None else job.head_radius_m
        spacing_m = SPACING_M if job.mic_spacing_m is None else job.mic_spacing_m
        array = built_in_array(array.mics, radius_m=radius_m, spacing_m=spacing_m)
    gaze = _gaze(job)
    require_gaze(job.method, gaze, duration_s)
    noise = read_noise(job.noise, reader) if job.noise else None
    enhancer = Enhancer(reader.rate, array=array, method=job.method, settings=job.settings, noise=noise)
    with ExitStack() as outputs:
        if job.trace:
            enhancer.on_steps = outputs.enter_context(_trace_writer(job.trace, enhancer.directions_deg, duration_s))
        write = outputs.enter_context(audio_writer(job.output, reader.rate, enhancer.channels, reader.samples))
        done = 0
        for block in enhancer.stream(reader.blocks(), gaze):
            write(block)
            done += len(block)
            on_progress(done / reader.samples)


def _gaze(job: Job) -> Gaze | None:
    if not job.gaze:
        if job.gaze_offset_s or job.gaze_bias_deg or job.fixation_s:
            raise InputError("--gaze-offset, --gaze-bias-deg and --fixation correct a gaze file. Give --gaze FILE.")
        return None
    corrections = {"offset_s": job.gaze_offset_s, "bias_deg": job.gaze_bias_deg}
    return read_gaze(job.gaze).corrected(**corrections, fixation_s=job.fixation_s)


def read_noise(path: Path, audio: AudioReader) -> Real:
    noise, rate = read_audio(path, MAX_NOISE_S)
    if (rate, noise.shape[1]) != (audio.rate, audio.channels):
        raise InputError(
            f"{path} has {noise.shape[1]} channel(s) at {rate} Hz, but {audio.path} has {audio.channels} at "
            f"{audio.rate} Hz. Record the noise with the same microphones and rate."
        )
    return noise


@contextmanager
def _trace_writer(path: Path, directions_deg: Real, duration_s: float) -> Iterator[Callable[[Steps], None]]:
    def write_steps(steps: Steps) -> None:
        rows = np.column_stack([steps.time_s, steps.azimuth_deg, steps.gaze_deg, steps.posterior]).round(5)
        write(rows[(steps.time_s >= 0) & (steps.time_s < duration_s)].tolist())

    header = ["time_s", "azimuth_deg", "gaze_deg", *(f"p_{azimuth:g}" for azimuth in directions_deg)]
    with table_writer(path, header) as write:
        yield write_steps
