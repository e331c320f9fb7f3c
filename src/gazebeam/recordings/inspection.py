"""What gazebeam makes of a file."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import soundfile

from gazebeam.arrays.array import DEFAULT_MICS
from gazebeam.arrays.sofa import read_array
from gazebeam.arrays.sphere import built_in_array
from gazebeam.checks.pairing import PAIRING_S, fitting_mics, measure_pairing, two_aids
from gazebeam.engine import MAX_RATE, MIN_RATE
from gazebeam.errors import InputError
from gazebeam.files.packed import start_of
from gazebeam.files.xdf import is_xdf, list_streams
from gazebeam.gaze.layout import Layout
from gazebeam.gaze.reading import read_gaze_file
from gazebeam.gaze.track import HOLD_S
from gazebeam.recordings.channels import open_channels

_AUDIO_STARTS = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"FORM", b"riff", b"caff")
_DEAD_DB, _CLIPPED_SHARE = -30, 1e-4
_MUCH_LOST, _LITTLE_MOVEMENT_DEG, _WIDE_GAP_DEG = 0.5, 1.6, 20


def inspect_file(path: Path, layout: Layout | None = None) -> dict[str, Any]:
    """Facts that JSON can hold. "problems" lists what is doubtful; a file that is unusable raises InputError."""
    if path.is_file():
        if h5py.is_hdf5(path) or path.suffix.lower() == ".sofa":
            return _array(path)
        if _is_audio(path):
            return _audio(path)
        if start_of(path).startswith(b"MATLAB"):
            raise InputError(f"{path} is a MAT file. Convert OlHeaD's with: gazebeam array import FILE... -o head.sofa")
        if is_xdf(path) and not layout:
            keys = ("name", "type", "channel_count", "nominal_srate")
            streams = [{key: stream[key] for key in keys} for stream in list_streams(path)]
            advice = "Name the gaze stream, its channels, unit and sign with --gaze-layout; start with stream=NAME."
            return {"kind": "streams", "format": "XDF", "streams": streams, "problems": [advice]}
    return _gaze(path, layout)


def _is_audio(path: Path) -> bool:
    try:
        return bool(soundfile.info(path))
    except (soundfile.LibsndfileError, TypeError):
        return start_of(path).startswith(_AUDIO_STARTS)


def _audio(path: Path) -> dict[str, Any]:
    audio, info = open_channels([path]), soundfile.info(path)
    energy, clipped, peak = np.zeros(audio.count), np.zeros(audio.count), 0.0
    for block in audio.blocks():
        magnitude = np.abs(block)
        energy += np.einsum("nc,nc->c", block, block)
        clipped += ((magnitude[1:] >= 0.999) & (block[1:] == block[:-1])).sum(axis=0)
        peak = max(peak, float(magnitude.max()))
    level_db = 10 * np.log10(energy / audio.samples + 1e-30)
    problems = [f"Channel {n + 1} is silent." for n in np.flatnonzero(level_db < max(level_db.max() + _DEAD_DB, -200))]
    problems += [f"Channel {n + 1} clips." for n in np.flatnonzero(clipped > _CLIPPED_SHARE * audio.samples)]
    if not MIN_RATE <= audio.rate <= MAX_RATE:
        problems.append("The rate must be 16 to 96 kHz. Resample it.")
    facts = {"kind": "audio", "format": f"{info.format} {info.subtype}", "rate_hz": audio.rate, "channels": audio.count}
    facts |= {"duration_s": audio.samples / audio.rate, "level_dbfs": level_db.round(1).tolist()}
    facts |= {"peak_dbfs": round(20 * np.log10(peak + 1e-15), 1), "pairing": "unclear"}
    if audio.count > 1 and audio.rate >= MIN_RATE and (pairing := measure_pairing(audio.start(PAIRING_S), audio.rate)):
        facts["coherence_with_first"] = pairing.middle[0].round(2).tolist()
        if aid := two_aids(pairing.middle):
            groups = ([n + 1 for n in range(audio.count) if (n in aid) == own] for own in (True, False))
            facts["pairing"] = "channels {} on one ear, {} on the other".format(*groups)
        if audio.count == 2:
            guesses = {"both ears": DEFAULT_MICS[:2], "one ear's pair": DEFAULT_MICS[::2]}  # each refutes the other
            refuted = (name for name, mics in guesses.items() if fitting_mics(pairing, built_in_array(mics)))
            facts["pairing"] = next(refuted, "unclear")
        if audio.count == len(DEFAULT_MICS) and (fitting := fitting_mics(pairing, built_in_array())):
            problems.append(f"The channels are not in the default order. What fits is --mics {','.join(fitting)}")
    if audio.count != len(DEFAULT_MICS):
        problems.append("Only four channels have a default order. Name these with --mics, or give --array.")
    return facts | {"problems": problems}


def _gaze(path: Path, layout: Layout | None) -> dict[str, Any]:
    file = read_gaze_file(path, layout)
    gaze = file.gaze
    valid_deg, steps_s = gaze.azimuth_deg[np.isfinite(gaze.azimuth_deg)], np.diff(gaze.time_s)
    lost = 1 - len(valid_deg) / len(gaze.time_s)
    gaps = np.flatnonzero(steps_s > max(HOLD_S, 2 * gaze.period_s))
    problems = [
        f"No samples from {gaze.time_s[n]:.2f} to {gaze.time_s[n + 1]:.2f} s: a gap, or a jump of the clock."
        for n in gaps[:5]
    ]
    doubts = {
        f"{lost:.0%} of the samples are lost.": lost > _MUCH_LOST,
        "No angle exceeds 1.6°. Are they in radians?": len(valid_deg) > 1
        and np.abs(valid_deg).max() < _LITTLE_MOVEMENT_DEG,
        "The samples are over a second apart. Are the times in milliseconds?": len(steps_s) > 10
        and gaze.period_s > HOLD_S,
    }
    return {
        "kind": "gaze",
        "format": file.format,
        "samples": len(gaze.time_s),
        "span_s": gaze.time_s[[0, -1]].round(3).tolist(),
        "rate_hz": round(1 / gaze.period_s, 1),
        "lost_share": round(lost, 3),
        "azimuth_deg_5_50_95": np.percentile(valid_deg, [5, 50, 95]).round(1).tolist() if len(valid_deg) else None,
        "head_yaw": gaze.head_yaw_deg is not None,
        "clock": "the audio's" if file.in_step else "its own: give --gaze-offset or --gaze-sound",
        "problems": problems + [doubt for doubt, applies in doubts.items() if applies],
    }


def _array(path: Path) -> dict[str, Any]:
    array = read_array(path)
    gaps_deg = np.diff(array.azimuth_deg, append=array.azimuth_deg[0] + 360)
    start_deg, gap_deg = array.azimuth_deg[gaps_deg.argmax()], gaps_deg.max()
    sparse = f"The widest gap between directions is {gap_deg:g}°, from {start_deg:g}°. Beams there use the nearest one."
    return {
        "kind": "array",
        "format": "SOFA",
        "mics": list(array.mics),
        "rate_hz": array.rate,
        "taps": array.responses.shape[-1],
        "level_directions": len(array.azimuth_deg),
        "step_deg": float(np.median(gaps_deg)),
        "modelled": array.generic,
        "problems": [sparse] if gap_deg > _WIDE_GAP_DEG else [],
    }
