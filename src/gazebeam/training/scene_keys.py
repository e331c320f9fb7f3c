"""Random scenes for training attend, as the simulator's keys: people, attention, gaze habits, places and noise."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gazebeam.dsp.angles import wrap_deg
from gazebeam.scenes.settings import ALARMS
from gazebeam.training.mixtures import random_room

DURATION_S = 14.4
# How often each kind of company is drawn.
COMPANY = {
    "one conversation": 0.36,
    "beside rivals": 0.19,  # who talk throughout, and are never looked at
    "all at once": 0.16,  # the wearer turns from one to another
    "several conversations": 0.10,  # likewise
    "eyes on nobody": 0.10,
    "no gaze": 0.09,
}
_EARLY_S = 0.02  # reflections this soon after the direct sound help a listener, so they are wanted

Keys = dict[str, Any]
Choice = TypeVar("Choice")


def draw(rng: np.random.Generator, chances: dict[Choice, float]) -> Choice:
    return list(chances)[rng.choice(len(chances), p=list(chances.values()))]


def random_keys(rng: np.random.Generator, company: str, noises: Sequence[Path]) -> Keys:
    keys: Keys = {"duration_s": DURATION_S, "lead_in_s": rng.choice([0, 0, 1, rng.uniform(0, 3)])}
    keys |= _place(rng)
    keys["listener"] = _listener(rng, company)
    keys |= _people(rng, company, keys["listener"]["head_turns"], free_field=not keys["room"])
    keys |= random_noise(rng, noises, keys)
    keys["sounds"] = _sounds(rng, noises)
    if rng.random() < 0.05:  # outdoors, where it is often quiet otherwise
        keys |= {"wind": _wind(rng), "snr_db": rng.choice([keys["snr_db"], rng.uniform(20, 60)])}
    return keys


def _place(rng: np.random.Generator) -> Keys:
    in_room = rng.random() < 0.5
    room = random_room(rng).model_dump() | {"direct_s": _EARLY_S, "elevations": True}
    table = {"below_ears_m": rng.uniform(0.22, 0.45), "reflection": rng.uniform(0.6, 1)}
    worn = {"gain_error_db": rng.uniform(0.3, 1.2), "position_error_mm": rng.uniform(0.5, 4)}
    return {
        "room": room if in_room else None,
        "table": table if in_room and rng.random() < 0.7 else None,
        "worn": worn if rng.random() < (0.7 if in_room else 0.12) else None,
        "mic_noise_db": rng.uniform(-70, -33),
    }


def _listener(rng: np.random.Generator, company: str) -> Keys:
    steady = company == "all at once" or rng.random() < 0.15  # someone who must choose a voice keeps their eyes on it
    rests = []
    if company == "eyes on nobody":
        start_s = rng.choice([0, 0, rng.uniform(0, 8)])
        rests = [{"azimuth_deg": rng.normal(0, 12), "start_s": start_s, "wander_deg": rng.uniform(0, 4)}]
    return {
        "number": int(rng.integers(1, 10**6)),
        "lag_s": rng.uniform(0.1, 0.8),
        "lag_deviation_s": rng.uniform(0.2, 0.6),
        "glance_share": rng.uniform(0, 0.25),
        "away_share": min(rng.exponential(0.04 if steady else 0.13), 0.6),
        "outside_share": rng.choice([0, 0, rng.uniform(0, 0.03)]),
        "outside_dwell_s": 0.25,
        "dwell_s": rng.uniform(0.5, 1.3),
        "rests": rests,
        "head_turns": bool(rng.random() < 0.25),
        "head_share": rng.uniform(0.3, 0.9),
        "tracker_offset_deg": float(np.clip(rng.normal(0, rng.choice([1.5, 1.5, 1.5, 5])), -10, 10)),
        "tracker_gain": rng.uniform(0.85, 1.1),
        "tracker_error_deg": rng.uniform(0.7, 2.2),
        "tracker_latency_s": rng.uniform(0, 0.06),
    }


def _people(rng: np.random.Generator, company: str, head_turns: bool, free_field: bool) -> Keys:
    gaze_tells = company not in ("no gaze", "eyes on nobody")
    sizes = _conversation_sizes(rng, company)
    reach_deg = rng.choice([40, 55, 55, 75, 75, 180] if head_turns and gaze_tells else [25, 40, 50, 50, 65])
    reach_deg = max(reach_deg, 14 * sum(sizes) + 10 * (len(sizes) > 1))
    step_deg = rng.choice([7.5, 0.25], p=[0.6, 0.4] if free_field else [0.1, 0.9])
    apart_deg = rng.choice([15, 22, 22, 28]) if len(sizes) > 1 else 15 * (rng.random() < 0.9)
    seats_deg = _apart(rng, sum(sizes), reach_deg, [], apart_deg, step_deg)
    conversations = np.repeat(np.arange(len(sizes)) + 1, sizes)

    # Where gaze tells nothing, only being off to the side makes someone a rival.
    widest_deg = max(np.abs(seats_deg))
    avoid_deg = seats_deg if gaze_tells else np.arange(-widest_deg, widest_deg + 1, 5).tolist()
    counts = {"one conversation": [0], "beside rivals": [1, 2, 2, 2, 3], "no gaze": [0, 1, 2]}.get(
        company, [0, 0, 0, 0, 1]
    )
    rivals_deg = _apart(
        rng, rng.choice(counts), rng.choice([55, 80, 80, 180]) if gaze_tells else 130, avoid_deg, 22, step_deg
    )
    raised = rng.random() < (0.08 if free_field else 0.25)

    def person(azimuth_deg: float, level_db: float, farthest_m: float) -> Keys:
        walks = free_field and rng.random() < 0.04
        return {
            "azimuth_deg": azimuth_deg,
            "path": [[DURATION_S, azimuth_deg + rng.normal(0, 20)]] if walks else [],
            "elevation_deg": rng.uniform(-20, 30) * raised,
            "distance_m": rng.uniform(0.7, farthest_m),
            "directivity": rng.uniform(0.15, 0.55),
            "level_db": level_db,
        }

    talkers = [
        person(seat_deg, rng.normal(0, 2), 1.7) | {"conversation": int(number)}
        for seat_deg, number in zip(seats_deg, conversations, strict=False)
    ]
    shortest_turn_s = rng.uniform(0.5, 2.5)
    shortest_stay_s = rng.uniform(1.5, 5) if company == "all at once" else rng.uniform(3, 7)
    return {
        "talkers": talkers,
        "rivals": [person(rival_deg, rng.uniform(-6, 2), 2.5) for rival_deg in rivals_deg],
        "own_voice": {"level_db": rng.uniform(5, 15)} if rng.random() < 0.12 else None,
        "attention": {"stay_s": [shortest_stay_s, 1.6 * shortest_stay_s]},
        "conversation": {
            "turn_s": [shortest_turn_s, shortest_turn_s + rng.uniform(1, 5)],
            "gap_s": rng.uniform(-0.2, 0.5) if rng.random() < 0.75 else rng.uniform(-1, 0),
            "gap_deviation_s": rng.uniform(0.1, 0.6),
        },
    }


def _conversation_sizes(rng: np.random.Generator, company: str) -> tuple[int, ...]:
    if company == "all at once":
        return draw(rng, {(1, 1): 0.42, (1, 1, 1): 0.53, (1, 1, 1, 1): 0.05})
    if company == "several conversations":
        return draw(rng, {(2, 2): 0.55, (2, 1): 0.3, (2, 1, 1): 0.1, (3, 2): 0.05})
    return draw(rng, {(1,): 0.14, (2,): 0.55, (3,): 0.23, (4,): 0.08})


def _apart(
    rng: np.random.Generator, count: int, reach_deg: float, others: Sequence[float], apart_deg: float, step_deg: float
) -> list[float]:
    """Up to so many azimuths, apart from each other and from some others."""
    found: list[float] = []
    for azimuth_deg in step_deg * np.rint(rng.uniform(-reach_deg, reach_deg, 40) / step_deg):
        if len(found) < count and (np.abs(wrap_deg(np.array([*others, *found]) - azimuth_deg)) >= apart_deg).all():
            found.append(float(azimuth_deg))
    return found


def random_noise(rng: np.random.Generator, files: Sequence[Path], scene: Keys) -> Keys:
    sources = int(rng.choice([3, 6, 8, 10] if scene["room"] else [2, 6, 12, 12, 16, 24]))
    centre_deg, width_deg = 0.0, 360.0
    if rng.random() < (0.1 if scene["room"] else 0.45):
        centre_deg = rng.choice([0, 0, rng.uniform(-180, 180)])
        width_deg = rng.uniform(60, 180)
    azimuths_deg = centre_deg + width_deg * ((np.arange(sources) + rng.random(sources)) / sources - 0.5)
    noise: Keys = {"azimuths_deg": (np.rint(azimuths_deg / 7.5) * 7.5).tolist(), "distance_m": rng.uniform(2, 4)}
    kind = draw(rng, {"recorded": 0.18, "speech-shaped": 0.05, "babble": 0.77})
    if kind == "recorded" and files:
        noise |= {"kind": kind, "file": files[int(rng.integers(len(files)))]}
    elif kind == "speech-shaped":
        noise |= {"kind": kind}
    else:
        noise |= {"voices": int(np.clip(rng.choice([24, 60, 100, 100]) // sources, 3, 16))}
    at_once = len({talker["conversation"] for talker in scene["talkers"]}) > 1
    usual_db = rng.normal(8, 4) if at_once else rng.normal(3 if scene["rivals"] else 0, 3.5)
    snr_db = rng.choice([usual_db, rng.uniform(-10, 20), rng.uniform(20, 60)], p=[0.7, 0.14, 0.16])
    return {"noise": noise, "snr_db": snr_db + 1.5 * bool(scene["room"])}


def _sounds(rng: np.random.Generator, files: Sequence[Path]) -> list[Keys]:
    """Now and then an alarm, or some other sound that nobody looks at."""
    kind = draw(rng, {"none": 0.83, "alarm": 0.12, "music": 0.02, "file": 0.03})
    if kind == "none" or (kind == "file" and not files):
        return []
    start_s = rng.choice([0, rng.uniform(0, 8), rng.uniform(0, 8)])
    sound = {
        "start_s": start_s,
        "end_s": start_s + rng.uniform(3, 20),
        "distance_m": rng.uniform(1.5, 4),
        "wanted": False,
    }
    if kind == "alarm":  # the examples keep it apart, and teach the mixer to recognise it
        level_db = rng.uniform(rng.choice([-3, 10]), 28)
        return [sound | {"kind": rng.choice(ALARMS), "azimuth_deg": rng.uniform(-180, 180), "level_db": level_db}]
    sound |= {"azimuth_deg": rng.choice([-1, 1]) * rng.uniform(70, 180), "level_db": rng.uniform(-8, 5)}
    if kind == "music":
        return [sound | {"kind": rng.choice(["song", "notes"])}]
    return [sound | {"kind": "file", "file": files[int(rng.integers(len(files)))]}]


def _wind(rng: np.random.Generator) -> Keys:
    windward_db = rng.uniform(-5, 30)
    left_db, right_db = rng.permutation([windward_db, windward_db - rng.choice([0, rng.uniform(0, 40)])])
    return {"left_db": left_db, "right_db": right_db, "corner_hz": rng.uniform(80, 400)}
