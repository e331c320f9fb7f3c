"""The metrics that need a simulated scene's truth."""

from collections.abc import Collection
from itertools import zip_longest

import numpy as np

from gazebeam.errors import InputError
from gazebeam.metrics.shadows import Part, gain_over_db, level_change_db, switch_time_s, together
from gazebeam.scenes.attention import make_schedule
from gazebeam.scenes.components import component_names
from gazebeam.scenes.scene import Scene
from gazebeam.scenes.settings import SceneSettings
from gazebeam.types import Real

DIRECTION_ERROR = "direction_error_deg"
TARGET_LEVEL = "target_level_change_db"
SNR_GAIN = "snr_gain_db"
TALKER_GAIN = "gain_over_talkers_db"  # stands for a metric for each other talker
SWITCH_TIME = "switch_time_s"
SCENE_METRICS = (DIRECTION_ERROR, TARGET_LEVEL, SNR_GAIN, TALKER_GAIN, SWITCH_TIME)
_GAIN_OVER = "gain_over_"


def talker_gains(settings: SceneSettings) -> dict[str, str]:
    """Each metric that TALKER_GAIN stands for, and its talker: the rivals, and those who are not always wanted."""
    names = component_names(settings)
    always_wanted = _always_wanted(settings)
    others = [name for index, name in enumerate(names.talkers) if index not in always_wanted] + names.rivals
    return {f"{_GAIN_OVER}{name.replace('-', '_')}_db": name for name in others}


def _always_wanted(settings: SceneSettings) -> list[int]:
    """The indices of the talkers from whom attention never moves away."""
    if settings.attention.target == "look":
        return []
    schedule = make_schedule(settings)
    return [] if schedule.switches else settings.members(schedule.first)


def needs_shadows(metric: str) -> bool:
    return metric in (TARGET_LEVEL, SNR_GAIN, SWITCH_TIME) or metric.startswith(_GAIN_OVER)


def parts_for(metrics: Collection[str], scene: Scene) -> dict[str, Real]:
    """The (samples, mics) sounds whose shadows these metrics need."""
    if not any(map(needs_shadows, metrics)):
        return {}
    truth = scene.truth
    talkers = [name for metric, name in talker_gains(scene.settings).items() if metric in metrics]
    talkers += list(scene.direct) if SWITCH_TIME in metrics else []
    sounds = scene.unwanted | scene.direct
    return {"target": truth.speech, "rest": truth.noise} | {name: sounds[name] for name in talkers}


def shadow_score(metric: str, parts: dict[str, Part], scene: Scene, start: int) -> float:
    """`parts` are those of `parts_for`, and are scored from the sample `start` on."""
    if metric == SWITCH_TIME:
        return _median_switch_time_s(parts, scene, start)
    scored = (np.arange(scene.settings.samples) >= start).astype(np.float32)
    if metric == TARGET_LEVEL:
        return level_change_db(parts["target"].during(scored))
    if metric == TALKER_GAIN:
        raise InputError("The scene has no other talker. Give it rivals, or talkers in another conversation.")
    other = "rest" if metric == SNR_GAIN else talker_gains(scene.settings)[metric]
    if other in scene.direct:
        scored *= 1 - scene.attention[:, list(scene.direct).index(other)]
    return gain_over_db(parts["target"].during(scored), parts[other].during(scored))


def _median_switch_time_s(parts: dict[str, Part], scene: Scene, start: int) -> float:
    settings = scene.settings
    names = list(scene.direct)

    def conversation(number: int, stay: slice) -> Part:
        members = (parts[names[index]] for index in settings.members(number))
        return together(Part(member.before[stay], member.after[stay]) for member in members)

    starts = [round(switch.time_s * settings.rate) for switch in scene.switches]
    stays = (slice(first, end) for first, end in zip_longest(starts, starts[1:]))
    times_s = [
        switch_time_s(conversation(switch.new, stay), conversation(switch.old, stay), settings.rate)
        for switch, stay in zip(scene.switches, stays, strict=True)
        if stay.start >= start
    ]
    if np.isnan(times_s).all():
        raise InputError(
            "Attention never moves between people who talk at once. Put the scene's talkers into different "
            "conversations, and give it attention.schedule or attention.stay_s."
        )
    return float(np.nanmedian(times_s))
