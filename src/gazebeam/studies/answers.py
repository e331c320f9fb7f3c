"""All that a study can ask of a method's output: scores, an example, and causes for warnings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gazebeam.engine import Steps
from gazebeam.errors import InputError
from gazebeam.hearing.audiogram import read_audiogram
from gazebeam.hearing.stage import HearingStage
from gazebeam.metrics.alignment import pair_doubts
from gazebeam.metrics.catalogue import METRICS, score_pair
from gazebeam.metrics.clarity import AUDIOGRAM_HZ, haspi
from gazebeam.metrics.scoring import checked_pair
from gazebeam.metrics.shadows import Part
from gazebeam.metrics.spatial import direction_error_deg
from gazebeam.report.sound import encode_example
from gazebeam.studies.material import Hearing, Material
from gazebeam.studies.scene_metrics import DIRECTION_ERROR, needs_shadows, shadow_score
from gazebeam.studies.settings import Aid
from gazebeam.studies.store import Value
from gazebeam.types import Real

# These are asked for and stored like metrics.
EXAMPLE = "example"
LIMITING = "limiting"  # the most that the hearing stage's limiter took, in dB
DOUBT = "doubt"  # about a recording's reference, or an empty text
_EXAMPLE_S = 8


class Question(NamedTuple):
    metric: str
    aid: Aid | None = None  # the hearing stage that the output passes first


class Output(NamedTuple):
    """Of one method, on one scene or recording."""

    audio: Real
    steps: Sequence[Steps] = ()
    shadows: Mapping[str, Part] | None = None  # if the method's filters are known


def answer(question: Question, output: Output, material: Material, hearing: Hearing) -> Value:
    metric, aid = question
    rate = material.rate
    start = round(hearing.skip_s * rate)
    if metric == EXAMPLE:
        return encode_example(output.audio[: _EXAMPLE_S * rate], rate, float(np.abs(material.audio).max()))
    if metric == DOUBT:
        return " ".join(doubt.message for doubt in pair_doubts(checked_pair(material.target, output.audio, rate)))
    if metric == DIRECTION_ERROR:
        return _direction_error_deg(output.steps, material, hearing.skip_s)
    binaural = metric in METRICS and METRICS[metric].binaural
    ears = _scored_ears(material, "both" if binaural else hearing.ears)
    if needs_shadows(metric):
        if not material.scene or not output.shadows:
            raise InputError("Shadow filtering needs a simulated scene, and a method that returns its filters.")
        parts = {name: Part(part.before[:, ears], part.after[:, ears]) for name, part in output.shadows.items()}
        return shadow_score(metric, parts, material.scene, start)
    pair = checked_pair(material.target[start:, ears], output.audio[start:, ears], rate)
    return _aided_score(metric, output.audio, material, aid, start, ears) if aid else score_pair(pair, metric)


def _scored_ears(material: Material, wanted: str) -> list[int]:
    """The output's channels on the wanted side, or on "both". A one-sided array's only channel is always scored."""
    ears = material.array.ears
    if wanted == "both" or len(ears) == 1:
        return list(range(len(ears)))
    return [ears.index(wanted)]


def _direction_error_deg(steps: Sequence[Steps], material: Material, skip_s: float) -> float:
    if not steps or not material.truth:
        raise InputError("A direction error needs a simulated scene and a method with a beam.")
    time_s = np.concatenate([part.time_s for part in steps])
    azimuth_deg = np.concatenate([part.azimuth_deg for part in steps])
    return direction_error_deg(time_s, np.where(time_s < skip_s, np.nan, azimuth_deg), material.truth, material.rate)


def _aided_score(metric: str, enhanced: Real, material: Material, aid: Aid, start: int, ears: list[int]) -> float:
    """HASPI compares with the target as a normal ear hears it, and the other metrics with the target aided alike."""
    rate = material.rate
    sides = material.array.ears
    stage = HearingStage(rate, sides, aid)
    heard = stage.process(enhanced)[start:, ears]
    if metric == LIMITING:
        return stage.limiter.most_db
    if metric != "haspi":
        stage.reset()
        return score_pair(checked_pair(stage.aided(material.target)[start:, ears], heard, rate), metric)
    pair = checked_pair(material.target[start:, ears], heard * 10 ** (aid.headroom_db / 20), rate)
    losses_db = (read_audiogram(aid.audiogram, sides[ear], aid.audiogram_listener).at(AUDIOGRAM_HZ) for ear in ears)
    return float(np.mean([haspi(pair.one_ear(n), loss, aid.full_scale_db_spl) for n, loss in enumerate(losses_db)]))
