"""What gazebeam makes of a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from gazebeam.arrays.array import DEFAULT_MICS, SIDES
from gazebeam.arrays.matching import without_skipped
from gazebeam.arrays.sofa import read_array
from gazebeam.checks.arguments import checked_audio
from gazebeam.checks.array import array_doubts
from gazebeam.checks.gate import gaze_doubts
from gazebeam.checks.unnamed import describe_unnamed
from gazebeam.engine import MAX_RATE, MIN_RATE, require_gaze
from gazebeam.errors import InputError
from gazebeam.files.audio import BLOCK_SAMPLES
from gazebeam.files.packed import start_of
from gazebeam.files.xdf import is_xdf, list_streams
from gazebeam.gaze.reading import read_gaze_file, shared_clock
from gazebeam.hearing.audiogram import looks_like_audiogram, read_audiogram
from gazebeam.hearing.prescription import FREQUENCIES_HZ, nal_rp_db
from gazebeam.lazy import h5py
from gazebeam.recordings.channels import Channels, open_channels
from gazebeam.recordings.inputs import open_gaze, open_recording, recording_doubts
from gazebeam.recordings.notices import collecting_warnings
from gazebeam.recordings.settings import GazeSource, Recording

_AUDIO_STARTS = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"FORM", b"riff", b"caff")
_NEEDING_AUDIO = {"gaze", "gaze_sound", "gaze_sound_start"}
_STREAM_FACTS = ("name", "type", "channel_count", "nominal_srate", "stream_id", "source_id", "hostname")


def inspect_file(path: Path, options: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Facts that JSON can hold. "problems" lists what is doubtful; a file that is unusable raises InputError.

    `options` are a recording's keys: all of them go with audio, and those of gaze with a gaze file.
    """
    with collecting_warnings(quiet=True) as warnings:
        facts = _facts(path, options or {})
    return facts | {"problems": list(dict.fromkeys([*warnings, *facts["problems"]]))}


def _facts(path: Path, options: Mapping[str, Any]) -> dict[str, Any]:
    if path.is_file():
        if h5py.is_hdf5(path) or path.suffix.lower() == ".sofa":
            _refuse_unused(path, "an array", set(options))
            return _array(path)
        if "audio_stream" in options or _is_audio(path):
            return _audio(Recording.parse({**options, "audio": path}, "inspect"))
        if start_of(path).startswith(b"MATLAB"):
            raise InputError(f"{path} is a MAT file. Convert OlHeaD's with: gazebeam array import FILE... -o head.sofa")
        if is_xdf(path) and not options:
            streams = [{key: stream[key] for key in _STREAM_FACTS} for stream in list_streams(path)]
            advice = "Name the gaze stream, its channels, unit and sign with --gaze-layout; start with stream=NAME."
            return {"kind": "streams", "format": "XDF", "streams": streams, "problems": [advice]}
        if "audiogram_listener" in options:
            _refuse_unused(path, "an audiogram", set(options) - {"audiogram_listener"})
            return _audiogram(path, options["audiogram_listener"])
    _refuse_unused(path, "gaze", set(options) - (set(GazeSource.model_fields) - _NEEDING_AUDIO))
    try:
        return _gaze(path, GazeSource.parse({**options, "gaze": path}, "inspect"))
    except InputError:
        if options or not path.is_file() or not looks_like_audiogram(path):
            raise
    return _audiogram(path, None)


def _refuse_unused(path: Path, kind: str, keys: set[str]) -> None:
    if keys:
        option = "--" + min(keys).replace("_", "-")
        raise InputError(f"{path} is read as {kind}, to which {option} does not apply. Inspect the audio with it.")


def _is_audio(path: Path) -> bool:
    try:
        return bool(soundfile.info(path))
    except (soundfile.LibsndfileError, TypeError):
        return start_of(path).startswith(_AUDIO_STARTS)


def _audio(recording: Recording) -> dict[str, Any]:
    audio = open_channels([recording.audio, *recording.add_channels], recording.audio_stream)
    info = None if recording.audio_stream else soundfile.info(recording.audio)
    facts = {
        "kind": "audio",
        "format": f"{info.format} {info.subtype}" if info else "XDF",
        "rate_hz": audio.rate,
        "channels": audio.count,
        "duration_s": audio.duration_s,
        **_levels(audio),
        "pairing": "unclear",
    }
    if not MIN_RATE <= audio.rate <= MAX_RATE:
        return facts | {"problems": ["The rate must be 16 to 96 kHz. Resample it."]}
    unnamed = describe_unnamed(audio, audio.rate, audio.count, without_skipped(recording.mics, audio.count)[1])
    if unnamed.closeness is not None:
        facts["coherence_with_first"] = unnamed.closeness[0].round(2).tolist()
        facts["pairing"] = unnamed.pairing
    if audio.count != len(DEFAULT_MICS) and not (recording.mics or recording.array):
        advice = "Only four channels have a default order. Name these with --mics, or give --array."
        return facts | {"problems": [*(doubt.message for doubt in unnamed.doubts), advice]}
    inputs = open_recording(recording)
    require_gaze(None, inputs.gaze and inputs.gaze.gaze, audio.duration_s)
    return facts | {"problems": [doubt.message for doubt in recording_doubts(recording, inputs)]}


def _levels(audio: Channels) -> dict[str, Any]:
    energy = np.zeros(audio.count)
    peak = 0.0
    for index, block in enumerate(audio.blocks()):
        block = checked_audio(block, audio.rate, start=index * BLOCK_SAMPLES)
        energy += np.einsum("nc,nc->c", block, block)
        peak = max(peak, float(np.abs(block).max()))
    level_db = 10 * np.log10(energy / audio.samples + 1e-30)
    return {"level_dbfs": level_db.round(1).tolist(), "peak_dbfs": round(20 * np.log10(peak + 1e-15), 1)}


def _gaze(path: Path, source: GazeSource) -> dict[str, Any]:
    corrected = source.gaze_offset is not None or source.head_pose or source.gaze_bias_deg or source.fixation
    placed = open_gaze(source) if corrected else None
    file = placed or read_gaze_file(path, source.gaze_layout, shared_clock(source.shared_clock))
    gaze = file.gaze
    valid_deg = gaze.azimuth_deg[np.isfinite(gaze.azimuth_deg)]
    return {
        "kind": "gaze",
        "format": file.format,
        "samples": len(gaze.time_s),
        "span_s": gaze.time_s[[0, -1]].round(3).tolist(),
        "rate_hz": round(1 / gaze.period_s, 1),
        "lost_share": round(1 - len(valid_deg) / len(gaze.time_s), 3),
        "azimuth_deg_5_50_95": np.percentile(valid_deg, [5, 50, 95]).round(1).tolist() if len(valid_deg) else None,
        "head_yaw": gaze.head_yaw_deg is not None,
        "clock": "the audio's" if file.in_step else "its own: give --gaze-offset, --gaze-sound or --shared-clock",
        "time_zero": file.time_zero,
        "problems": [*file.notes, *(doubt.message for doubt in gaze_doubts(gaze))],
    }


def _array(path: Path) -> dict[str, Any]:
    array = read_array(path)
    return {
        "kind": "array",
        "format": "SOFA",
        "mics": list(array.mics),
        "rate_hz": array.rate,
        "taps": array.responses.shape[-1],
        "level_directions": len(array.azimuth_deg),
        "step_deg": float(np.median(array.gaps_deg)),
        "modelled": array.generic,
        "problems": [doubt.message for doubt in array_doubts(array)],
    }


def _audiogram(path: Path, listener: str | None) -> dict[str, Any]:
    """The thresholds as the prescription reads them, and its gains. One ear is enough for a one-sided array."""
    facts: dict[str, Any] = {"kind": "audiogram", "frequency_hz": FREQUENCIES_HZ.astype(int).tolist()}
    problems = []
    for ear in SIDES:
        try:
            audiogram = read_audiogram(path, ear, listener)
        except InputError as error:
            problems.append(str(error))
            continue
        facts[f"{ear}_db_hl"] = audiogram.at(FREQUENCIES_HZ).round(1).tolist()
        facts[f"{ear}_gain_db"] = nal_rp_db(audiogram).round(1).tolist()
    if len(problems) == len(SIDES):
        raise InputError(problems[0])
    return facts | {"problems": problems}
