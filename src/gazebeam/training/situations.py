"""Random listening situations for training attend: heads, rooms, talkers, noise, gaze habits and faults."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gazebeam.arrays.array import DEFAULT_MICS, Array
from gazebeam.arrays.sphere import built_in_array
from gazebeam.dsp.angles import wrap_deg
from gazebeam.errors import InputError
from gazebeam.gaze.track import Gaze
from gazebeam.scenes.conversation import track_deg
from gazebeam.scenes.render import Scene, simulate
from gazebeam.scenes.speech import Speech
from gazebeam.training.heads import random_head
from gazebeam.training.mixtures import random_room
from gazebeam.types import Real

DURATION_S = 14.4
_LAYOUTS = {
    DEFAULT_MICS: 0.76,
    (*DEFAULT_MICS, "left-canal", "right-canal"): 0.06,
    (*DEFAULT_MICS, "left-middle", "right-middle"): 0.03,
    DEFAULT_MICS[:2]: 0.04,
    DEFAULT_MICS[2:]: 0.03,
    DEFAULT_MICS[::2]: 0.06,
    DEFAULT_MICS[:3]: 0.02,
}
_MISS_DEG = 13.0
_COLOUR_HZ = (0, 120, 300, 700, 1500, 3000, 5000, 8000, 24_000)


class Situation(NamedTuple):
    scene: Scene
    audio: Real  # the scene's mixture, after any fault or change of noise
    array: Array  # as the method is told it
    gaze: Gaze | None


def random_situation(seed: int, speech: Speech, noises: Sequence[Path]) -> Situation:
    rng = np.random.default_rng([seed, 1])
    mics = list(_LAYOUTS)[rng.choice(len(_LAYOUTS), p=list(_LAYOUTS.values()))]
    head, has_gaze = _coloured(random_head(rng, mics), rng), rng.random() < 0.8
    keys = _conversation(rng, has_gaze) | {"seed": seed, "duration_s": DURATION_S}
    keys |= _noise(rng, noises, keys)
    try:
        scene = simulate(keys, array=head, speech=speech)
    except InputError:  # every turn fell on silence
        return random_situation(seed + 10**9, speech, noises)
    gaze = _faulty(_past_rivals(scene, rng), rng) if has_gaze else None
    if gaze and keys["rivals"] and not (keys["room"] or keys["own_voice"]) and rng.random() < 0.5:
        scene, gaze = _with_newcomer(scene, gaze, rng)
    audio, noise = scene.mixture.copy(), scene.unwanted["noise"]
    if (kind := rng.random()) < 0.3:  # the noise was another at first, or at another level
        earlier, change = noise, int(rng.uniform(0.15, 0.6) * len(audio))
        if kind < 0.2:
            other = simulate(keys | _noise(rng, noises, keys) | {"rivals": []}, array=head, speech=speech)
            earlier = other.unwanted["noise"] * scene.voices.std() / other.voices.std()
        audio[:change] += (earlier * 10 ** (rng.choice([0, rng.uniform(-25, 12)]) / 20) - noise)[:change]
    spare = [m for m in range(len(mics)) if m not in head.references]
    if len(mics) > 2 and rng.random() < 0.03:
        audio[:, rng.choice(spare)] *= 1e-4
    return Situation(scene, audio, _assumed(head, rng), gaze)


def _conversation(rng: np.random.Generator, has_gaze: bool) -> dict[str, Any]:
    turning, in_room = rng.random() < 0.3, rng.random() < 0.35
    reach_deg = rng.choice([35, 55, 55, 75, 180] if turning and has_gaze else [20, 35, 50, 50, 65])
    step_deg = rng.choice([7.5, 0.25])
    talkers = _apart(rng, rng.choice([1, 2, 2, 2, 2, 3, 3, 4]), reach_deg, [], 15 * (rng.random() < 0.9), step_deg)
    # Without gaze, only being off to the side makes someone a rival.
    avoid = talkers if has_gaze else np.arange(-(widest := max(np.abs(talkers))), widest + 1, 5)
    rivals = _apart(
        rng,
        rng.choice([0, 0, 0, 0, 0, 1, 1, 2, 2, 2, 2, 3]),
        rng.choice([55, 80, 100, 180]) if has_gaze else 130,
        avoid,
        22,
        step_deg,
    )

    def person(azimuth_deg: float, level_db: float, far_m: float) -> dict[str, Any]:
        path = [[DURATION_S, azimuth_deg + rng.normal(0, 20)]] if rng.random() < 0.05 and not in_room else []
        sound = {"distance_m": rng.uniform(0.7, far_m), "directivity": rng.uniform(0.3, 0.6), "level_db": level_db}
        return {"azimuth_deg": azimuth_deg, "path": path} | sound

    glance_share = rng.uniform(0, 0.25)
    return {
        "lead_in_s": rng.choice([0, 0, 1, rng.uniform(0, 3)]),
        "talkers": [person(azimuth, rng.normal(0, 2), 1.7) for azimuth in talkers],
        "rivals": [person(azimuth, rng.uniform(-7, 2), 3) for azimuth in rivals],
        "own_voice": {"level_db": rng.uniform(5, 15)} if rng.random() < 0.15 else None,
        "conversation": {
            "turn_s": [shortest := rng.uniform(0.5, 2), shortest + rng.uniform(1, 5)],
            "gap_s": rng.uniform(-0.2, 0.5) if rng.random() < 0.75 else rng.uniform(-1, 0),
            "gap_deviation_s": rng.uniform(0.1, 0.6),
        },
        "room": random_room(rng).model_dump() if in_room else None,
        "mic_noise_db": rng.uniform(-60, -30),
        "listener": {
            "number": int(rng.integers(1, 10**6)),
            "lag_s": rng.uniform(0.1, 0.7),
            "lag_deviation_s": rng.uniform(0.2, 0.6),
            "glance_share": glance_share,
            "away_share": min(rng.exponential(0.12), 0.6),
            "dwell_s": rng.uniform(0.5, 1.3),
            "head_turns": bool(turning),
            "head_share": rng.uniform(0.3, 0.9),
            "tracker_offset_deg": float(np.clip(rng.normal(0, rng.choice([1.5, 1.5, 6])), -10, 10)),
            "tracker_error_deg": rng.uniform(0.7, 2.2),
            "tracker_latency_s": rng.uniform(0, 0.08),
        },
    }


def _apart(
    rng: np.random.Generator, count: int, reach_deg: float, others: Any, apart_deg: float, step_deg: float
) -> list[float]:
    """Up to so many azimuths, apart from each other and from some others."""
    found: list[float] = []
    for azimuth_deg in step_deg * np.rint(rng.uniform(-reach_deg, reach_deg, 40) / step_deg):
        if len(found) < count and (np.abs(wrap_deg(np.array([*others, *found]) - azimuth_deg)) >= apart_deg).all():
            found.append(float(azimuth_deg))
    return found


def _noise(rng: np.random.Generator, files: Sequence[Path], scene: dict[str, Any]) -> dict[str, Any]:
    sources = int(rng.choice([3, 6, 8] if scene["room"] else [2, 6, 12, 12, 16, 24]))
    centre_deg, width_deg = (
        (0, 360) if rng.random() < 0.65 else (rng.choice([0, 0, rng.uniform(-180, 180)]), rng.uniform(60, 180))
    )
    azimuths_deg = centre_deg + width_deg * ((np.arange(sources) + rng.random(sources)) / sources - 0.5)
    noise: dict[str, Any] = {"azimuths_deg": (np.rint(azimuths_deg / 7.5) * 7.5).tolist()}
    kind = rng.random()
    if kind < 0.18 and files:
        noise |= {"kind": "recorded", "file": files[int(rng.integers(len(files)))]}
    elif kind < 0.26:
        noise |= {"kind": "speech-shaped"}
    else:
        noise |= {"voices": int(np.clip(rng.choice([24, 60, 100, 100]) // sources, 3, 16))}
    snr_db = (
        rng.uniform(-10, rng.choice([30, 55])) if rng.random() < 0.3 else rng.normal(3 if scene["rivals"] else 0, 3.5)
    )
    return {"noise": noise, "snr_db": snr_db + 3 * bool(scene["room"])}


def _coloured(head: Array, rng: np.random.Generator) -> Array:
    """With the uneven response that microphones and measuring loudspeakers have."""
    size = 2 * head.responses.shape[-1]
    gain_db = np.interp(np.fft.rfftfreq(size, 1 / head.rate), _COLOUR_HZ, rng.normal(0, 3, len(_COLOUR_HZ)))
    spectra = np.fft.rfft(head.responses, size) * 10 ** (gain_db / 20)
    return replace(head, responses=np.fft.irfft(spectra)[..., : size // 2])


def _assumed(head: Array, rng: np.random.Generator) -> Array:
    """The right head, the same with wrong gains, someone else's, or the built-in one."""
    kind = rng.random()
    if kind < 0.5:
        return head
    if kind < 0.6:
        return replace(head, responses=head.responses * 10 ** (rng.uniform(-2, 2, (len(head.mics), 1)) / 20))
    return random_head(rng, head.mics) if kind < 0.66 else built_in_array(head.mics)


def _past_rivals(scene: Scene, rng: np.random.Generator) -> Gaze:
    """In most scenes, looks at nobody miss the rivals: a look that rests on someone makes them count."""
    gaze = scene.gaze
    azimuth_deg = gaze.azimuth_deg.copy()
    for rival in scene.settings.rivals if rng.random() < 0.7 else ():
        off_deg = wrap_deg(azimuth_deg + (0 if gaze.head_yaw_deg is None else gaze.head_yaw_deg) - rival.azimuth_deg)
        azimuth_deg += np.where(np.abs(off_deg) < _MISS_DEG, np.copysign(_MISS_DEG, off_deg) - off_deg, 0)
    return replace(gaze, azimuth_deg=azimuth_deg)


def _with_newcomer(scene: Scene, gaze: Gaze, rng: np.random.Generator) -> tuple[Scene, Gaze]:
    """The wearer turns to a rival, who is wanted from then on. The others mostly fall silent."""
    rival, turn_s = scene.settings.rivals[0], rng.uniform(1.5, DURATION_S - 2)
    time_s, true_yaw_deg = np.arange(scene.settings.samples) / scene.settings.rate, scene.gaze.head_yaw_deg

    def from_then(start_s: float) -> Real:
        return np.asarray(np.clip((time_s[:, None] - start_s) / 0.05, 0, 1), np.float32)

    where_deg = track_deg(rival, gaze.time_s) - (0 if true_yaw_deg is None else true_yaw_deg)
    errors_deg = scene.settings.listener.tracker_offset_deg + rng.normal(rng.normal(0, 2), 1, len(where_deg))
    turned = replace(
        gaze, azimuth_deg=np.where(gaze.time_s < turn_s, gaze.azimuth_deg, wrap_deg(where_deg + errors_deg))
    )
    others = 1 - from_then(turn_s + (rng.uniform(-0.5, 1.5) if rng.random() < 0.6 else rng.uniform(1.5, 5)))
    voice, heard = scene.unwanted["rival-1"], from_then(turn_s + 0.15)
    wanted = {name: sound * others for name, sound in scene.wanted.items()} | {"newcomer": voice * heard}
    talker_deg = np.column_stack([scene.talker_deg, np.interp(time_s, gaze.time_s, where_deg)])
    return replace(
        scene, wanted=wanted, unwanted=scene.unwanted | {"rival-1": voice * (1 - heard)}, talker_deg=talker_deg
    ), turned


def _faulty(gaze: Gaze, rng: np.random.Generator) -> Gaze:
    """With a wrong scale, a long loss now and then, and drifting or missing head yaw."""
    azimuth_deg = gaze.azimuth_deg * rng.uniform(0.85, 1.1)
    if rng.random() < 0.15:
        start_s = rng.uniform(0, DURATION_S)
        azimuth_deg[(gaze.time_s > start_s) & (gaze.time_s < start_s + rng.uniform(1, 6))] = np.nan
    if gaze.head_yaw_deg is None or rng.random() < 0.2:
        return Gaze(gaze.time_s, azimuth_deg)
    return Gaze(gaze.time_s, azimuth_deg, gaze.head_yaw_deg + rng.normal(0, 0.1) * gaze.time_s + rng.uniform(-180, 180))
