"""Random listening situations for training attend: a scene on a random head, with faults, and the truth about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import DEFAULT_MICS, Array
from gazebeam.arrays.sphere import built_in_array
from gazebeam.dsp.activity import active_power
from gazebeam.dsp.angles import wrap_deg
from gazebeam.errors import InputError
from gazebeam.gaze.track import Gaze
from gazebeam.methods.attend.grid import STEP_DEG
from gazebeam.scenes.render import simulate
from gazebeam.scenes.scene import Scene
from gazebeam.scenes.settings import SceneSettings
from gazebeam.scenes.speech import Speech, Voice, recorded
from gazebeam.scenes.synthesis import SYNTHESISERS
from gazebeam.training.heads import random_head
from gazebeam.training.scene_keys import COMPANY, DURATION_S, Keys, draw, random_keys, random_noise
from gazebeam.types import Real

_LAYOUTS = {
    DEFAULT_MICS: 0.78,
    (*DEFAULT_MICS, "left-canal", "right-canal"): 0.06,
    (*DEFAULT_MICS, "left-middle", "right-middle"): 0.02,
    DEFAULT_MICS[:2]: 0.04,
    DEFAULT_MICS[2:]: 0.02,
    DEFAULT_MICS[::2]: 0.06,
    DEFAULT_MICS[:3]: 0.02,
}
_LOOK_SHARE = {"all at once": 0.33, "no gaze": 0.0}  # of the scenes that have follow=look, by company
_USUAL_LOOK_SHARE = 0.11
_PERFORMER_SHARE = 0.15  # of the conversations whose first talker sings, plays or makes some other sound
_OVERLAPPING = {"turn_s": [3, 5], "gap_s": -1, "gap_deviation_s": 0.6}  # turns that overlap by up to about 2 s
_OVERLAPPING_SHARE = 0.3
_MISS_DEG = 13.0
_COLOUR_HZ = (0, 120, 300, 700, 1500, 3000, 5000, 8000, 24_000)


class Situation(NamedTuple):
    scene: Scene
    audio: Real  # the scene's mixture, after any fault or change of noise
    array: Array  # as the method is told it
    gaze: Gaze | None
    follow_look: bool
    exact: float  # how far that array's transfer functions are those of the scene's talkers, from 0 to 1


def random_situation(seed: int, speech: Speech, noises: Sequence[Path]) -> Situation:
    rng = np.random.default_rng([seed, 1])
    head = _coloured(random_head(rng, draw(rng, _LAYOUTS)), rng)
    company = draw(rng, COMPANY)
    keys: Keys = random_keys(rng, company, noises) | {"seed": seed}
    if company in ("one conversation", "beside rivals") and rng.random() < _OVERLAPPING_SHARE:
        keys["conversation"] = _OVERLAPPING
        keys["listener"]["lag_s"] = rng.uniform(0.2, 1.8)
    cast = speech
    if company in ("one conversation", "beside rivals") and rng.random() < _PERFORMER_SHARE:
        cast = _WithPerformer(speech.voices, _random_performer(rng, noises))
        keys["talkers"] = keys["talkers"][: rng.choice([1, 1, 1, 2])]
    try:
        scene = simulate(keys, array=head, speech=cast)
    except InputError:  # every turn fell on silence
        return random_situation(seed + 10**9, speech, noises)
    audio = scene.mixture.copy()
    if rng.random() < 0.2:
        _change_noise(audio, scene, keys, rng, speech, noises)
    spare = [m for m in range(len(head.mics)) if m not in head.references]
    if len(head.mics) > 2 and rng.random() < 0.02:
        audio[:, rng.choice(spare)] *= 1e-4
    follow_look = bool(rng.random() < _LOOK_SHARE.get(company, _USUAL_LOOK_SHARE))
    gaze = None if company == "no gaze" else _faulty(scene.gaze if follow_look else _past_rivals(scene), rng)
    array = _assumed(head, rng)
    return Situation(scene, audio, array, gaze, follow_look, _exactness(scene.settings) * (array is head))


@dataclass(frozen=True)
class _Performer(Voice):
    """In place of a voice: a sound file, or else a synthesised melody."""

    melody: str = "song"
    seed: int = 0

    def samples(self, rate: int) -> Real:
        if self.files:
            sound = recorded(self.files[0], rate)[:, 0]
            return np.asarray(sound / active_power(sound, rate) ** 0.5)
        return SYNTHESISERS[self.melody](round(DURATION_S * rate), rate, np.random.default_rng(self.seed))


@dataclass(frozen=True)
class _WithPerformer(Speech):
    performer: Voice

    def cast(self, rng: np.random.Generator) -> list[Voice]:
        return [self.performer, *super().cast(rng)]


def _random_performer(rng: np.random.Generator, files: Sequence[Path]) -> Voice:
    if files and rng.random() < 0.3:
        return _Performer((files[int(rng.integers(len(files)))],))
    return _Performer((), melody=rng.choice(["song", "notes"]), seed=int(rng.integers(2**31)))


def _change_noise(
    audio: Real, scene: Scene, keys: Keys, rng: np.random.Generator, speech: Speech, noises: Sequence[Path]
) -> None:
    """In place. The noise was another at first, or at another level."""
    earlier = noise = scene.unwanted["noise"]
    if rng.random() < 0.4:
        other_keys: Keys = keys | random_noise(rng, noises, keys) | {"rivals": [], "sounds": [], "wind": None}
        other = simulate(other_keys, array=scene.array, speech=speech)
        earlier = other.unwanted["noise"] * scene.voices.std() / other.voices.std()
    change = int(rng.uniform(0.15, 0.6) * len(audio))
    audio[:change] += earlier[:change] * 10 ** (rng.uniform(-25, 12) / 20) - noise[:change]


def _coloured(head: Array, rng: np.random.Generator) -> Array:
    """With the uneven response that microphones and measuring loudspeakers have."""
    size = 2 * head.responses.shape[-1]
    gain_db = np.interp(np.fft.rfftfreq(size, 1 / head.rate), _COLOUR_HZ, rng.normal(0, 3, len(_COLOUR_HZ)))
    spectra = np.fft.rfft(head.responses, size) * 10 ** (gain_db / 20)
    return replace(head, responses=np.fft.irfft(spectra)[..., : size // 2])


def _assumed(head: Array, rng: np.random.Generator) -> Array:
    """The right head, the same with wrong gains, someone else's, or the built-in one."""
    kind = draw(rng, {"right": 0.53, "wrong gains": 0.03, "another": 0.04, "built-in": 0.4})
    if kind == "wrong gains":
        return replace(head, responses=head.responses * 10 ** (rng.uniform(-2, 2, (len(head.mics), 1)) / 20))
    if kind == "another":
        return random_head(rng, head.mics)
    return head if kind == "right" else built_in_array(head.mics)


def _exactness(scene: SceneSettings) -> float:
    """Of the scene's own array. It is the share of trust that served best in each kind of scene."""
    if scene.table or scene.worn or any(talker.elevation_deg for talker in scene.talkers):
        return 0.0
    on_grid = not scene.listener.head_turns and all(t.azimuth_deg % STEP_DEG == 0 and not t.path for t in scene.talkers)
    return (1.0 if on_grid else 0.6) * (0.3 if scene.room else 1.0)


def _past_rivals(scene: Scene) -> Gaze:
    """Looks at nobody miss the rivals, since a look that rests on someone who talks makes them wanted."""
    gaze = scene.gaze
    azimuth_deg = gaze.azimuth_deg.copy()
    for rival in scene.settings.rivals:
        off_deg = wrap_deg(azimuth_deg + (0 if gaze.head_yaw_deg is None else gaze.head_yaw_deg) - rival.azimuth_deg)
        azimuth_deg += np.where(np.abs(off_deg) < _MISS_DEG, np.copysign(_MISS_DEG, off_deg) - off_deg, 0)
    return replace(gaze, azimuth_deg=azimuth_deg)


def _faulty(gaze: Gaze, rng: np.random.Generator) -> Gaze:
    """With a long loss now and then, and drifting or missing head yaw."""
    azimuth_deg = gaze.azimuth_deg.copy()
    if rng.random() < 0.1:
        start_s = rng.uniform(0, DURATION_S)
        azimuth_deg[(gaze.time_s > start_s) & (gaze.time_s < start_s + rng.uniform(1, 6))] = np.nan
    if gaze.head_yaw_deg is None or rng.random() < 0.2:
        return Gaze(gaze.time_s, azimuth_deg)
    return Gaze(gaze.time_s, azimuth_deg, gaze.head_yaw_deg + rng.normal(0, 0.1) * gaze.time_s + rng.uniform(-180, 180))
