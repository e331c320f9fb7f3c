"""Opening what a recording's settings name."""

import logging
from pathlib import Path
from typing import NamedTuple

from gazebeam.arrays.array import Array
from gazebeam.arrays.matching import match_array, split_names, without_skipped
from gazebeam.arrays.sofa import read_array
from gazebeam.arrays.sphere import RADIUS_M, SPACING_M, built_in_array
from gazebeam.checks.doubts import Doubt
from gazebeam.checks.gate import find_doubts
from gazebeam.engine import MAX_NOISE_S, require_rate
from gazebeam.errors import InputError
from gazebeam.gaze.assembly import ToAudio
from gazebeam.gaze.formats.base import GazeFile
from gazebeam.gaze.reading import read_gaze_file, shared_clock, with_head_pose
from gazebeam.recordings.channels import Channels, open_channels
from gazebeam.recordings.settings import GazeSource, Head, Job, Recording
from gazebeam.recordings.sync import MAX_DRIFT, Alignment, align_by_sound
from gazebeam.types import Real


class Inputs(NamedTuple):
    audio: Channels  # without the skipped ones
    array: Array
    gaze: GazeFile | None  # on the audio's clock, and without its bias
    noise: Real | None
    alignment: Alignment  # that was applied to the gaze's times


def open_head(head: Head, channels: int | None) -> tuple[Array, list[int]]:
    """The array, and the channel that each of its microphones is. By default there is a channel for each name."""
    measured = read_array(head.array) if head.array else None
    channels = channels or len(head.mics or match_array(measured, None).mics)
    names, kept = without_skipped(head.mics, channels)
    array = match_array(measured, names, len(kept))
    if (head.head_radius_m, head.mic_spacing_m) == (None, None):
        return array, kept
    radius_m = RADIUS_M if head.head_radius_m is None else head.head_radius_m
    spacing_m = SPACING_M if head.mic_spacing_m is None else head.mic_spacing_m
    return built_in_array(array.mics, radius_m=radius_m, spacing_m=spacing_m), kept


def open_recording(recording: Recording) -> Inputs:
    whole = open_channels([recording.audio, *recording.add_channels], recording.audio_stream)
    require_rate(whole.rate)
    array, kept = open_head(recording, whole.count)
    audio = whole.only(kept)
    noise = open_noise(recording.noise, whole.rate, whole.count)[:, kept] if recording.noise else None
    if not recording.gaze:
        return Inputs(audio, array, None, noise, Alignment(0))
    tracked, alignment = _read_gaze(recording.gaze, recording, audio, recording.audio)
    return Inputs(audio, array, tracked, noise, alignment)


def recording_doubts(recording: Recording, inputs: Inputs, *, uses_gaze: bool = True) -> list[Doubt]:
    """What the gaze's reader repaired or doubted, and unless the recording's checks are off, the gate's doubts."""
    tracked = inputs.gaze
    doubts = [Doubt("gaze file", note) for note in tracked.notes] if tracked else []
    if not recording.checks:
        return doubts
    gaze = tracked.gaze if tracked and uses_gaze else None
    named = split_names(recording.mics or inputs.array.mics)
    return doubts + find_doubts(inputs.audio, inputs.audio.rate, inputs.array, gaze, named=named, noise=inputs.noise)


def open_parts(job: Job, audio: Channels) -> list[Channels]:
    """The parts for shadow filtering, without the channels that the audio skips."""
    parts = []
    for file in job.shadow:
        part = open_channels([file])
        channels = len(job.mics) if job.mics else audio.count
        if (part.rate, part.count, part.samples) != (audio.rate, channels, audio.samples):
            raise InputError(
                f"{file} has {part.count} channel(s) of {part.samples:,} samples at {part.rate} Hz, but the audio has "
                f"{channels} of {audio.samples:,} at {audio.rate} Hz. A part for --shadow is one sound alone, at every "
                "microphone, and aligned with the audio."
            )
        parts.append(part.only(without_skipped(job.mics, channels)[1]))
    return parts


def open_noise(files: tuple[Path, ...], rate: int, channels: int) -> Real:
    noise = open_channels(files)
    if (noise.rate, noise.count) != (rate, channels):
        raise InputError(
            f"The noise has {noise.count} channel(s) at {noise.rate} Hz, but the audio has {channels} at {rate} Hz. "
            "Record the noise with the same microphones and rate."
        )
    return noise.start(MAX_NOISE_S)


def open_gaze(source: GazeSource, audio: Channels | None = None) -> GazeFile | None:
    """On the audio's clock and without its bias, for a caller that has no recording. The reader's notes are logged."""
    if not source.gaze:
        return None
    file, _ = _read_gaze(source.gaze, source, audio)
    for note in file.notes:
        logging.getLogger("gazebeam").warning(note)
    return file


def _read_gaze(
    path: Path, source: GazeSource, audio: Channels | None, audio_file: Path | None = None
) -> tuple[GazeFile, Alignment]:
    def clock_of(path: Path) -> ToAudio | None:
        if audio and audio.from_lsl_s and audio_file and path.samefile(audio_file):
            return audio.from_lsl_s
        return shared_clock(source.shared_clock)

    file = read_gaze_file(path, source.gaze_layout, clock_of(path))
    alignment = _alignment(file, source, audio)
    gaze = file.gaze.corrected(
        offset_s=alignment.offset_s, drift=alignment.drift, bias_deg=source.gaze_bias_deg, fixation_s=source.fixation
    )
    file = file._replace(gaze=gaze, in_step=True)
    if pose := source.head_pose:
        file = with_head_pose(file, pose, source.head_layout, offset_s=source.head_offset, to_audio_s=clock_of(pose))
    return file, alignment


def _alignment(file: GazeFile, source: GazeSource, audio: Channels | None) -> Alignment:
    if source.gaze_offset is not None:
        if not source.gaze_point:
            return Alignment(source.gaze_offset)
        gaze_s, audio_s = source.gaze_point
        if not gaze_s or abs(drift := (audio_s - source.gaze_offset) / gaze_s - 1) > 5 * MAX_DRIFT:
            raise InputError(
                "By --gaze-offset and --gaze-point, the clocks differ by over 1 %. Give it as GAZE_S:AUDIO_S."
            )
        return Alignment(source.gaze_offset, drift)
    if file.in_step and not source.gaze_sound:
        return Alignment(0)
    sound = source.gaze_sound or file.video
    if not sound or not audio:
        raise InputError(
            f"{file.files[0]} ({file.format}) has its own clock. Give --gaze-offset, the audio time of "
            f"{file.time_zero} (0 is a valid answer); or --gaze-sound with the tracker's video or sound; or, if the "
            "recorder shares that clock, --shared-clock."
        )
    start_s = file.video_start_s if source.gaze_sound_start is None else source.gaze_sound_start
    if start_s is None:
        raise InputError(
            f"{file.files[0]} does not say when {sound.name} starts. Give that time on the gaze's clock with "
            "--gaze-sound-start, or keep a Pupil export's world_timestamps.csv beside it."
        )
    offset_s, drift = align_by_sound(audio, sound)
    found = Alignment(offset_s - (1 + drift) * start_s, drift)
    logging.getLogger("gazebeam").info(
        f"By {sound.name}, the gaze offset is {found.offset_s:.3f} s and the drift {1e6 * drift:.0f} ppm."
    )
    return found
