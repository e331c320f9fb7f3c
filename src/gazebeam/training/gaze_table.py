"""Fitting the look-up table of thesis §7.4 from trials in which it is known who talks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import model_validator

from gazebeam.checks.doubts import Caller, stop_or_warn
from gazebeam.checks.gate import gaze_doubts
from gazebeam.dsp.activity import voice_states
from gazebeam.dsp.angles import nearest, wrap_deg
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.errors import InputError, suggest
from gazebeam.files.audio import read_audio
from gazebeam.files.manifests import read_manifest
from gazebeam.files.output import refuse_overwriting
from gazebeam.gaze.hold import AngleStream
from gazebeam.gaze.table import GRID_DEG, STEP_DEG, GazeTable, gaussian_row
from gazebeam.gaze.track import Gaze
from gazebeam.gaze.turns import WEARER, Turn, read_turns
from gazebeam.recordings.inputs import open_gaze
from gazebeam.recordings.settings import GazeSource
from gazebeam.settings import Source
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


class Trial(GazeSource):
    """A row of the manifest."""

    gaze: Source
    turns: Source | None = None
    voices: Source | None = None
    azimuths_deg: str = ""
    listener: str = ""

    @model_validator(mode="after")
    def _labelled_once(self) -> Self:
        if bool(self.turns) == bool(self.voices):
            raise ValueError("a trial needs either turns or voices")
        return self


def train_gaze_table(manifest: Path, output: Path, listener: str | None = None) -> dict[str, object]:
    """Fit a table on a manifest's trials, all of them or one listener's. Returns the note that the file keeps."""
    trials = [
        Trial.parse(cells, place, manifest.parent)
        for place, cells in read_manifest(manifest, "gaze", Trial.model_fields)
    ]
    named = (file for one in trials for file in (one.gaze, one.head_pose, one.turns, one.voices))
    refuse_overwriting([output], [manifest, *named])
    if not (chosen := [trial for trial in trials if listener in (None, trial.listener)]):
        names = dict.fromkeys(trial.listener for trial in trials)
        raise InputError(f"{manifest} has no listener '{listener}'. {suggest(str(listener), names)}")
    looks = np.concatenate([_trial_looks(trial) for trial in chosen])
    made = {"listener": listener or "pooled", "trials": len(chosen), "single_talk_s": round(len(looks) * _STEP_S, 1)}
    fit_gaze_table(looks).write(output, made)
    return made


def _trial_looks(trial: Trial) -> Real:
    file = open_gaze(trial)
    assert file
    gaze = file.gaze
    doubts = [doubt._replace(message=f"{trial.gaze}: {doubt.message}") for doubt in gaze_doubts(gaze)]
    stop_or_warn(doubts, Caller.MANIFEST)
    if trial.turns:
        turns = read_turns(trial.turns)
        if any(np.isnan(turn.azimuth_deg) and turn.talker != WEARER for turn in turns):
            raise InputError(f"{trial.turns} must give each turn's azimuth_deg, to fit a gaze table.")
        gaze.require_overlap(max(turn.end_s for turn in turns))
        return looks_from_turns(gaze, turns)
    assert trial.voices
    voices, rate = read_audio(trial.voices)
    gaze.require_overlap(len(voices) / rate)
    try:
        azimuth_deg = np.array(trial.azimuths_deg.split(), float).reshape(voices.shape[1])
    except ValueError:
        problem = f"azimuths_deg must have a number for each of the {voices.shape[1]} channels of {trial.voices}"
        raise InputError(f"{problem}, with spaces between them, such as 15 -15.") from None
    return looks_from_voices(gaze, voices, rate, azimuth_deg)
