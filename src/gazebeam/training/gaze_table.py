"""Fitting the look-up table of thesis §7.4 from trials in which it is known who talks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gazebeam.dsp.activity import voice_states
from gazebeam.dsp.angles import nearest, wrap_deg
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.errors import InputError, suggest
from gazebeam.files.audio import read_audio
from gazebeam.files.output import refuse_overwriting
from gazebeam.files.tables import Table, read_table
from gazebeam.gaze.hold import AngleStream
from gazebeam.gaze.plain import read_gaze
from gazebeam.gaze.table import GRID_DEG, STEP_DEG, GazeTable, gaussian_row
from gazebeam.gaze.track import Gaze, parse_span
from gazebeam.gaze.turns import WEARER, Turn, read_turns
from gazebeam.types import Real

_STEP_S = 0.008
_SECTOR_DEG = 45.0  # or as far as the outermost talker
_LEAST_S = 1.0  # of single talk from a direction, to count as measured


def looks_from_voices(gaze: Gaze, voices: Real, rate: int, azimuth_deg: Real) -> Real:
    """(steps, 2) of the lone talker's direction and the gaze, with Algorithm 6 run on clean (samples, talkers)."""
    bank = Filterbank.root_hann(rate, 2 * _STEP_S)
    states = voice_states(voices, bank)
    return _looks(
        gaze, bank.centres_s(0, len(states)), np.where(states >= 0, azimuth_deg[np.maximum(states, 0)], np.nan)
    )


def looks_from_turns(gaze: Gaze, turns: Sequence[Turn]) -> Real:
    """The same from labelled turns."""
    time_s = np.arange(max(gaze.time_s[0], 0), min(gaze.time_s[-1], max(turn.end_s for turn in turns)), _STEP_S)
    count, talker_deg = np.zeros(len(time_s)), np.full(len(time_s), np.nan)
    for turn in turns:
        span = slice(*np.searchsorted(time_s, [turn.start_s, turn.end_s]))
        count[span] += 1
        talker_deg[span] = turn.azimuth_deg
    return _looks(gaze, time_s, np.where(count == 1, talker_deg, np.nan))


def _looks(gaze: Gaze, time_s: Real, talker_deg: Real) -> Real:
    gaze_deg, yaw_deg = gaze.at(time_s)
    if yaw_deg is not None:
        talker_deg = talker_deg - AngleStream("yaw", _STEP_S).hold(yaw_deg)
    looks = wrap_deg(np.column_stack([talker_deg, AngleStream("gaze", _STEP_S).hold(gaze_deg)]))
    return looks[np.isfinite(looks).all(axis=1)]


def fit_gaze_table(looks: Real) -> GazeTable:
    """Histograms where talkers were, and the other rows made from those as in §7.4.2."""
    talker, gaze = nearest(GRID_DEG, looks.T)
    counts = np.zeros((len(GRID_DEG),) * 2)
    np.add.at(counts, (talker, gaze), 1)
    measured = np.flatnonzero(counts.sum(axis=1) * _STEP_S >= _LEAST_S)
    if not len(measured):
        raise InputError(f"No direction has {_LEAST_S:g} s of a single talker with valid gaze. Check the gaze's times.")
    counts[measured] /= counts[measured].sum(axis=1, keepdims=True)
    sector = np.abs(GRID_DEG) <= max(_SECTOR_DEG, np.abs(GRID_DEG[measured]).max())
    rows = np.tile(sector / sector.sum(), (len(GRID_DEG), 1))
    for row in np.flatnonzero(sector):
        below, above = measured[measured <= row][-1:], measured[measured >= row][:1]
        neighbours = np.unique([*below, *above])
        if len(neighbours) == 2 and GRID_DEG[row] == 0:
            deviation_deg = np.mean([looks[talker == near, 1].std(ddof=1) for near in neighbours])
            rows[row] = gaussian_row(0, max(deviation_deg, STEP_DEG / 10)) * sector
        else:
            weights = 1 / np.maximum(np.abs(neighbours - row), 1)
            rows[row] = weights @ np.array([np.roll(counts[near], row - near) for near in neighbours])
    return GazeTable(rows / rows.sum(axis=1, keepdims=True))


def train_gaze_table(manifest: Path, output: Path, listener: str | None = None) -> dict[str, object]:
    """Fit a table on a manifest's trials, all of them or one listener's. Returns the note that the file keeps."""
    trials = read_table(manifest, ("gaze",), ("turns", "voices", "azimuths_deg", "listener", "gaze_offset", "fixation"))
    rows = list(range(len(trials.lines)))
    refuse_overwriting(
        [output], [manifest, *(trials.file(key, r) for key in ("gaze", "turns", "voices") for r in rows)]
    )
    if listener is not None:
        names = [trials.text("listener", row) for row in rows]
        if not (rows := [row for row in rows if names[row] == listener]):
            raise InputError(f"{manifest} has no listener '{listener}'. {suggest(listener, dict.fromkeys(names))}")
    looks = np.concatenate([_trial(trials, row) for row in rows])
    made = {"listener": listener or "pooled", "trials": len(rows), "single_talk_s": round(len(looks) * _STEP_S, 1)}
    fit_gaze_table(looks).write(output, made)
    return made


def _trial(trials: Table, row: int) -> Real:
    gaze_file, turns_file, voices_file = (trials.file(key, row) for key in ("gaze", "turns", "voices"))
    if not gaze_file or bool(turns_file) == bool(voices_file):
        raise trials.error(row, "a trial needs a gaze file, and either turns or voices.")
    fixation = trials.text("fixation", row)
    offset_s = trials.number("gaze_offset", row) if trials.text("gaze_offset", row) else 0
    gaze = read_gaze(gaze_file).corrected(offset_s=offset_s, fixation_s=parse_span(fixation) if fixation else None)
    if turns_file:
        turns = read_turns(turns_file)
        if any(np.isnan(turn.azimuth_deg) and turn.talker != WEARER for turn in turns):
            raise InputError(f"{turns_file} must give each turn's azimuth_deg, to fit a gaze table.")
        gaze.require_overlap(max(turn.end_s for turn in turns))
        return looks_from_turns(gaze, turns)
    assert voices_file
    voices, rate = read_audio(voices_file)
    gaze.require_overlap(len(voices) / rate)
    try:
        azimuth_deg = np.array(trials.text("azimuths_deg", row).lstrip("'").split(), float).reshape(voices.shape[1])
    except ValueError:
        problem = f"azimuths_deg must have {voices.shape[1]} numbers, one for each channel of voices"
        raise trials.error(row, f"{problem}, with spaces between them, such as 15 -15.") from None
    return looks_from_voices(gaze, voices, rate, azimuth_deg)
