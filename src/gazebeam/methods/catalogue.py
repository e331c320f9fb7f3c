"""The methods by name."""

from functools import partial

from gazebeam.errors import InputError, suggest
from gazebeam.methods import beamformer as thesis
from gazebeam.methods.attend.processor import Attend, AttendSettings
from gazebeam.methods.base import Method
from gazebeam.methods.ideal import IdealBeamformer, IdealSettings
from gazebeam.methods.post_filter import GainSettings, Kind
from gazebeam.methods.wiener import MultichannelFilter, MultichannelSettings, SingleFilter


def _single_filter(kind: Kind, cue: str) -> Method:
    return Method(f"one gain for both ears, from {cue}", GainSettings, partial(SingleFilter, kind))


def _multichannel(kind: Kind, cue: str) -> Method:
    summary = f"a beam for each ear, and a gain from {cue}"
    return Method(summary, MultichannelSettings, partial(MultichannelFilter, kind), gaze="optional")


DEFAULT = "attend"
METHODS = {
    "attend": Method("follows the conversation from audio and gaze, at 4 ms", AttendSettings, Attend, gaze="optional"),
    "mvdr-fixed": Method("MVDR beam straight ahead", thesis.FixedSettings, thesis.mvdr_fixed),
    "mvdr-ml": Method("MVDR beam to the likeliest direction", thesis.LikelihoodSettings, thesis.mvdr_ml),
    "mvdr-gaze": Method("MVDR beam where the wearer looks", thesis.BeamSettings, thesis.mvdr_gaze, gaze="needed"),
    "bayes-uniform": Method("beams weighted by the audio alone", thesis.BayesSettings, thesis.bayes_uniform),
    "bayes-gaze-prior": Method(
        "beams weighted by the audio and recent gaze", thesis.GazePriorSettings, thesis.bayes_gaze_prior, gaze="needed"
    ),
    "bayes-audio-gaze": Method(
        "beams weighted by the audio and a gaze table",
        thesis.AudioGazeSettings,
        thesis.bayes_audio_gaze,
        gaze="needed",
    ),
    "mvdr-ideal": Method("MVDR beam that is told the truth", IdealSettings, IdealBeamformer, needs_truth=True),
    "wiener-coh": _single_filter("coh", "coherence"),
    "wiener-diff": _single_filter("diff", "diffuseness"),
    "wiener-imd": _single_filter("imd", "phase and level differences"),
    "wiener-dir": _single_filter("dir", "all directional features"),
    "wiener-ste": _single_filter("ste", "a tracked noise floor"),
    "pmwf-dir-doa": _multichannel("dir-doa", "likeness to the target's cues"),
    "pmwf-ste": _multichannel("ste", "a tracked noise floor"),
    "pmwf-lte": _multichannel("lte", "the long-term SNR"),
}


def find_method(name: str | None) -> Method:
    if (method := METHODS.get(name or DEFAULT)) is None:
        raise InputError(f"There is no method '{name}'. {suggest(str(name), METHODS)}")
    return method
