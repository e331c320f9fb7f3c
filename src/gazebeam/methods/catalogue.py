"""The methods by name."""

from gazebeam.errors import InputError, suggest
from gazebeam.methods import beamformer as thesis
from gazebeam.methods.base import Method
from gazebeam.methods.ideal import IdealBeamformer, IdealSettings

DEFAULT = "bayes-gaze-prior"
METHODS = {
    "mvdr-fixed": Method("MVDR beam straight ahead", thesis.FixedSettings, thesis.mvdr_fixed),
    "mvdr-ml": Method("MVDR beam to the likeliest direction", thesis.LikelihoodSettings, thesis.mvdr_ml),
    "mvdr-gaze": Method("MVDR beam where the wearer looks", thesis.BeamSettings, thesis.mvdr_gaze, uses_gaze=True),
    "bayes-uniform": Method("beams weighted by the audio alone", thesis.BayesSettings, thesis.bayes_uniform),
    "bayes-gaze-prior": Method(
        "beams weighted by the audio and recent gaze", thesis.GazePriorSettings, thesis.bayes_gaze_prior, uses_gaze=True
    ),
    "bayes-audio-gaze": Method(
        "beams weighted by the audio and a gaze table",
        thesis.AudioGazeSettings,
        thesis.bayes_audio_gaze,
        uses_gaze=True,
    ),
    "mvdr-ideal": Method("MVDR beam that is told the truth", IdealSettings, IdealBeamformer, needs_truth=True),
}


def find_method(name: str | None) -> Method:
    if (method := METHODS.get(name or DEFAULT)) is None:
        raise InputError(f"There is no method '{name}'. {suggest(str(name), METHODS)}")
    return method
