"""A simulated listener: where they look, how their head follows, and what an eye tracker reports of it."""

from collections.abc import Sequence

import numpy as np

from gazebeam.dsp.angles import wrap_deg
from gazebeam.gaze.formats.plain import read_plain
from gazebeam.gaze.layout import Layout
from gazebeam.gaze.track import Gaze
from gazebeam.gaze.turns import WEARER, Turn
from gazebeam.scenes.conversation import track_deg
from gazebeam.scenes.settings import Listener, SceneSettings
from gazebeam.types import Integer, Real

_RATE = 200  # of the simulation; the tracker samples it
_DWELL_SPREAD = 0.6  # deviation of a dwell's logarithm
_HABIT_SPREAD = 0.3  # likewise of how much one person glances about
_AWAY_DEG = 20.0  # looks at nobody scatter this far round the talkers
_FIXATION_S = 0.3
_NECK_S = 0.15  # the head follows as a critically damped system with this time constant
_EYE_RANGE_DEG = 45.0  # the head makes whatever the eyes cannot
_BLINK_S = (0.08, 0.22)  # at 26 a minute, 6.5 % of the time


def listen(scene: SceneSettings, turns: Sequence[Turn], rng: np.random.Generator) -> tuple[Gaze, Gaze]:
    """What the tracker reports, and the true gaze and head yaw."""
    listener = scene.listener
    if listener.gaze:
        return _recorded(read_plain(listener.gaze, Layout()).gaze, scene.duration_s)
    habits = np.random.default_rng(listener.number)
    time_s = np.arange(-round(listener.fixation_s * _RATE), round(scene.duration_s * _RATE) + 1) / _RATE
    aim_deg = _aim(scene, [turn for turn in turns if turn.talker != WEARER], time_s, habits, rng)
    aim_deg[time_s < 0] = 0
    yaw_deg = _head(aim_deg, listener.head_share) if listener.head_turns else np.zeros(len(time_s))
    true = Gaze(time_s, wrap_deg(aim_deg - yaw_deg), yaw_deg if listener.head_turns else None)
    return true if listener.perfect else _track(true, listener, rng), true


def _recorded(gaze: Gaze, duration_s: float) -> tuple[Gaze, Gaze]:
    gaze.require_overlap(duration_s)
    if gaze.head_yaw_deg is None:
        return gaze, gaze
    known = np.isfinite(gaze.head_yaw_deg)
    yaw_deg = np.interp(gaze.time_s, gaze.time_s[known], np.unwrap(gaze.head_yaw_deg[known], period=360))
    return gaze, Gaze(gaze.time_s, gaze.azimuth_deg, yaw_deg)


def _aim(
    scene: SceneSettings, turns: Sequence[Turn], time_s: Real, habits: np.random.Generator, rng: np.random.Generator
) -> Real:
    """Where in the room the listener looks: at whoever took the floor last, but for glances."""
    listener, count = scene.listener, len(scene.talkers)
    places_deg = np.array([track_deg(talker, time_s) for talker in scene.talkers])
    moves_s = np.array([turn.start_s for turn in turns])
    if not listener.perfect:
        own_lag_s = listener.lag_s + habits.normal(0, 0.3 * listener.lag_deviation_s)
        moves_s = np.maximum.accumulate(moves_s + rng.normal(own_lag_s, listener.lag_deviation_s, len(turns)))
    floor: Integer = np.array([int(turn.talker) - 1 for turn in turns])[np.searchsorted(moves_s[1:], time_s, "right")]
    aim_deg: Real = places_deg[floor, np.arange(len(time_s))]
    glance_share = listener.glance_share * (count > 1)
    elsewhere = glance_share + listener.away_share
    if listener.perfect or not elsewhere:
        return aim_deg
    mean_dwell_s = listener.dwell_s * np.exp(_DWELL_SPREAD**2 / 2)
    between_s = mean_dwell_s * (1 - elsewhere) / elsewhere * habits.lognormal(0, _HABIT_SPREAD)
    now_s = 0.0
    while (now_s := now_s + rng.exponential(between_s)) < time_s[-1]:
        first = np.searchsorted(time_s, now_s)
        now_s += listener.dwell_s * rng.lognormal(0, _DWELL_SPREAD)
        span = slice(first, np.searchsorted(time_s, now_s))
        if rng.random() < glance_share / elsewhere:
            aim_deg[span] = places_deg[(floor[first] + rng.integers(1, count)) % count, span]
        else:
            aim_deg[span] = places_deg[rng.integers(count), first] + rng.normal(0, _AWAY_DEG)
    return aim_deg


def _head(aim_deg: Real, share: float) -> Real:
    aim_deg = np.unwrap(wrap_deg(aim_deg), period=360)
    wanted_deg = np.clip(share * aim_deg, aim_deg - _EYE_RANGE_DEG, aim_deg + _EYE_RANGE_DEG)
    elapsed = np.arange(round(10 * _NECK_S * _RATE)) / (_NECK_S * _RATE)
    response = elapsed * np.exp(-elapsed)
    return np.convolve(np.pad(wanted_deg, (len(response) - 1, 0), "edge"), response / response.sum(), "valid")


def _track(true: Gaze, listener: Listener, rng: np.random.Generator) -> Gaze:
    time_s = np.arange(true.time_s[0], true.time_s[-1], 1 / listener.tracker_rate).round(6)
    seen = np.maximum(np.searchsorted(true.time_s, time_s - listener.tracker_latency_s + 1e-9) - 1, 0)
    fixation = ((time_s - time_s[0]) // _FIXATION_S).astype(int)
    azimuth_deg = (
        true.azimuth_deg[seen]
        + listener.tracker_offset_deg
        + rng.normal(0, listener.tracker_error_deg)  # this calibration
        + rng.normal(0, listener.tracker_error_deg, fixation[-1] + 1)[fixation]  # each spot on the face
        + rng.normal(0, listener.tracker_noise_deg, len(time_s))
    )
    blinks = rng.poisson(listener.blinks_per_min / 60 * np.ptp(true.time_s))
    for start_s in rng.uniform(true.time_s[0], true.time_s[-1], blinks):
        azimuth_deg[slice(*np.searchsorted(time_s, [start_s, start_s + rng.uniform(*_BLINK_S)]))] = np.nan
    return Gaze(time_s, wrap_deg(azimuth_deg), None if true.head_yaw_deg is None else true.head_yaw_deg[seen])
