"""A simulated listener: where they look, how their head follows, and what an eye tracker reports of it."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gazebeam.checks.gate import gaze_doubts
from gazebeam.dsp.angles import wrap_deg
from gazebeam.gaze.reading import read_plain_gaze
from gazebeam.gaze.track import Gaze
from gazebeam.gaze.turns import WEARER, Turn
from gazebeam.scenes.attention import Schedule, make_schedule
from gazebeam.scenes.conversation import track_deg
from gazebeam.scenes.settings import Listener, SceneSettings
from gazebeam.types import Integer, Real

_RATE = 200  # of the simulation; the tracker samples it
_DWELL_SPREAD = 0.6  # deviation of a dwell's logarithm
_HABIT_SPREAD = 0.3  # likewise of how much one person glances about
_AWAY_DEG = 20.0  # looks at nobody scatter this far round the talkers
_MISS_DEG = 12.0  # and stay this far from the people of other conversations
_FIXATION_S = 0.3
_NECK_S = 0.15  # the head follows as a critically damped system with this time constant
_EYE_RANGE_DEG = 45.0  # the head makes whatever the eyes cannot
_BLINK_S = (0.08, 0.22)  # at 26 a minute, 6.5 % of the time


def listen(scene: SceneSettings, turns: Sequence[Turn], rng: np.random.Generator) -> tuple[Gaze, Gaze]:
    """What the tracker reports, and the true gaze and head yaw."""
    listener = scene.listener
    if listener.gaze:
        return _recorded(listener.gaze, scene.duration_s)
    habits = np.random.default_rng(listener.number)
    time_s = np.arange(-round(listener.fixation_s * _RATE), round(scene.duration_s * _RATE) + 1) / _RATE
    schedule = make_schedule(scene)
    floor = _floor(scene, [turn for turn in turns if turn.talker != WEARER], schedule, time_s, habits, rng)
    aim_deg = _aim(scene, floor, schedule, time_s, habits, rng)
    _rest(aim_deg, scene, time_s, rng)
    aim_deg[time_s < 0] = 0
    yaw_deg = _head(aim_deg, listener.head_share) if listener.head_turns else np.zeros(len(time_s))
    true = Gaze(time_s, wrap_deg(aim_deg - yaw_deg), yaw_deg if listener.head_turns else None)
    return true if listener.perfect else _track(true, listener, rng), true


def _recorded(path: Path, duration_s: float) -> tuple[Gaze, Gaze]:
    gaze = read_plain_gaze(path)
    gaze.require_overlap(duration_s)
    for doubt in gaze_doubts(gaze):
        finding = doubt.message.partition(". ")[0]  # its remedy is for a recording
        logging.getLogger("gazebeam").warning(f"{path}: {finding}. A scene takes it as it is, in seconds and degrees.")
    if gaze.head_yaw_deg is None:
        return gaze, gaze
    known = np.isfinite(gaze.head_yaw_deg)
    yaw_deg = np.interp(gaze.time_s, gaze.time_s[known], np.unwrap(gaze.head_yaw_deg[known], period=360))
    return gaze, Gaze(gaze.time_s, gaze.azimuth_deg, yaw_deg)


def _floor(
    scene: SceneSettings,
    turns: Sequence[Turn],
    schedule: Schedule,
    time_s: Real,
    habits: np.random.Generator,
    rng: np.random.Generator,
) -> Integer:
    """At each time, who last took the floor in the attended conversation, once the eyes have followed."""
    listener = scene.listener
    talkers = np.array([int(turn.talker) - 1 for turn in turns])
    starts_s = np.array([turn.start_s for turn in turns])
    moves_s = starts_s.astype(float)
    if not listener.perfect:
        own_lag_s = listener.lag_s + habits.normal(0, 0.3 * listener.lag_deviation_s)
        moves_s += rng.normal(own_lag_s, listener.lag_deviation_s, len(turns))
    for switch in schedule.switches:  # the eyes go straight to whoever is speaking there
        begun = np.isin(talkers, scene.members(switch.new)) & (starts_s <= switch.time_s)
        moves_s[begun] = np.minimum(moves_s[begun], switch.time_s)
    attended = schedule.at(time_s)
    floor = np.zeros(len(time_s), int)
    for conversation in scene.conversations:
        members = scene.members(conversation)
        own = np.isin(talkers, members)
        latest = np.searchsorted(np.maximum.accumulate(moves_s[own])[1:], time_s, "right")
        floor = np.where(attended == conversation, talkers[own][latest] if own.any() else members[0], floor)
    return floor


def _aim(
    scene: SceneSettings,
    floor: Integer,
    schedule: Schedule,
    time_s: Real,
    habits: np.random.Generator,
    rng: np.random.Generator,
) -> Real:
    """Where in the room the listener looks: at whoever has the floor, but for glances."""
    listener = scene.listener
    places_deg = np.array([track_deg(talker, time_s) for talker in scene.talkers])
    aim_deg: Real = places_deg[floor, np.arange(len(time_s))]
    glance_share = listener.glance_share * (len(scene.talkers) > len(scene.conversations))
    outside_share = listener.outside_share * (len(scene.conversations) > 1)
    elsewhere = glance_share + listener.away_share + outside_share
    if listener.perfect or not elsewhere:
        return aim_deg
    # How often each kind of look begins, in a second: at a partner, at nobody, and at another conversation.
    mean_dwell_s = listener.dwell_s * np.exp(_DWELL_SPREAD**2 / 2)
    rates = [glance_share / mean_dwell_s, listener.away_share / mean_dwell_s, outside_share / listener.outside_dwell_s]
    between_s = (1 - elsewhere) / sum(rates) * habits.lognormal(0, _HABIT_SPREAD)
    switches_s = np.array([-np.inf, *(switch.time_s for switch in schedule.switches), np.inf])
    now_s = 0.0
    while (start_s := now_s + rng.exponential(between_s)) < time_s[-1]:
        dwell_s = listener.dwell_s * rng.lognormal(0, _DWELL_SPREAD)
        kind = ("partner", "nobody", "outside")[np.searchsorted(np.cumsum(rates)[:-1], rng.random() * sum(rates))]
        if kind == "outside":
            dwell_s = listener.outside_dwell_s * rng.uniform(0.5, 1.5)
        now_s = start_s + dwell_s
        # A switch ends a glance, and the eyes then stay for a dwell, so that every switch can be seen.
        stay = np.searchsorted(switches_s, start_s)
        if start_s < switches_s[stay - 1] + listener.dwell_s:
            continue
        first, last = np.searchsorted(time_s, [start_s, min(now_s, switches_s[stay])])
        members = scene.members(scene.talkers[floor[first]].conversation)
        outsiders = [index for index in range(len(scene.talkers)) if index not in members]
        if kind == "nobody":
            aim_deg[first:last] = _nobody_deg(places_deg[members, first], places_deg[outsiders, first], rng)
        elif kind == "outside":
            aim_deg[first:last] = places_deg[rng.choice(outsiders), first:last]
        elif len(members) > 1:
            partner = members[(members.index(floor[first]) + rng.integers(1, len(members))) % len(members)]
            aim_deg[first:last] = places_deg[partner, first:last]
    return aim_deg


def _nobody_deg(members_deg: Real, outsiders_deg: Real, rng: np.random.Generator) -> float:
    """Somewhere near the attended conversation. If that is on an outsider, the nearest place that is on none."""
    azimuth_deg = members_deg[rng.integers(len(members_deg))] + rng.normal(0, _AWAY_DEG)
    places_deg = azimuth_deg + np.array(sorted(range(-180, 180), key=abs))
    clear = (np.abs(wrap_deg(places_deg[:, None] - outsiders_deg)) >= _MISS_DEG).all(axis=1)
    return float(places_deg[clear.argmax()])


def _rest(aim_deg: Real, scene: SceneSettings, time_s: Real, rng: np.random.Generator) -> None:
    """Put the eyes on the places where they rest, and on the sounds that are looked at."""
    listener = scene.listener
    for rest in listener.rests:
        during = (time_s >= rest.start_s) & (time_s < (rest.end_s or np.inf))
        fixation = ((time_s[during] - rest.start_s) // _FIXATION_S).astype(int)
        aim_deg[during] = rest.azimuth_deg + rng.normal(0, rest.wander_deg, fixation.max(initial=0) + 1)[fixation]
    for sound in scene.sounds:
        if sound.looked_at:
            lag_s = 0 if listener.perfect or not sound.start_s else max(listener.lag_s, 0)
            during = (time_s >= sound.start_s + lag_s) & (time_s < (sound.end_s or np.inf))
            aim_deg[during] = track_deg(sound, time_s[during])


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
        listener.tracker_gain * true.azimuth_deg[seen]
        + listener.tracker_offset_deg
        + rng.normal(0, listener.tracker_error_deg)  # this calibration
        + rng.normal(0, listener.tracker_error_deg, fixation[-1] + 1)[fixation]  # each spot on the face
        + rng.normal(0, listener.tracker_noise_deg, len(time_s))
    )
    blinks = rng.poisson(listener.blinks_per_min / 60 * np.ptp(true.time_s))
    for start_s in rng.uniform(true.time_s[0], true.time_s[-1], blinks):
        azimuth_deg[slice(*np.searchsorted(time_s, [start_s, start_s + rng.uniform(*_BLINK_S)]))] = np.nan
    return Gaze(time_s, wrap_deg(azimuth_deg), None if true.head_yaw_deg is None else true.head_yaw_deg[seen])
