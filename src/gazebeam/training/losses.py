"""What attend's networks are trained to lower. Their outputs are (steps, batch, cells, outputs)."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from gazebeam.methods.attend.features import MixerOutputs, TrackerOutputs
from gazebeam.training.examples import BARE, TARGET
from gazebeam.training.listening import (
    band_powers,
    cepstral_correlation,
    envelope_correlation,
    mixed,
    part_gains,
    spectra,
    waveforms,
)

_BEST_SNR = 3e-4  # of the target: a smaller error is worth nothing
_DEEPEST = 3e-3  # of the bare noise: removing more of it than this is worth nothing
_OVERLAP_WEIGHT = 2.0  # more for moments with two wanted voices: to lose a partner is worse than to hear a rival
_WEIGHTS = {
    "direction": 1.0,
    "wanted": 5.0,  # these two are means over all cells, nearly all of which are empty
    "rival": 4.0,
    "envelope": 1.0,
    "cepstrum": 0.25,
    "snr": 0.007,
    "band snr": 0.003,
    "speech": 0.2,
    "alarm": 0.8,
    "exact": 0.02,
}


def tracker_loss(outputs: Tensor, labels: Tensor) -> dict[str, Tensor]:
    logits = _named(outputs.movedim(-1, 0).contiguous(), TrackerOutputs.names())
    true = _named(labels.movedim(-2, 0), TrackerOutputs.names())
    overlap = (true["wanted"].sum(-1, keepdim=True) - 1).clamp(0, 1)
    weight = 1 + _OVERLAP_WEIGHT * overlap
    speaking = weight * true["speaking"]
    return _weighted(
        {
            "direction": -(speaking * logits["speaking"].log_softmax(-1)).sum() / (speaking.sum() + 1),
            "wanted": binary_cross_entropy_with_logits(logits["wanted"], true["wanted"], weight),
            "rival": binary_cross_entropy_with_logits(logits["rival"], true["rival"], weight),
        }
    )


def mixer_loss(outputs: Tensor, sounds: Tensor, speech: Tensor, alarm: Tensor, exact: Tensor) -> dict[str, Tensor]:
    """Intelligibility by two correlations, fidelity by the error in dB, and the mixer's three estimates."""
    logits = _named(outputs.movedim(-1, 0).contiguous(), MixerOutputs.names())
    sounds = waveforms(sounds)
    output = spectra(mixed(part_gains(logits), sounds))
    target = spectra(sounds[TARGET])
    noise = spectra(sounds[BARE] - sounds[TARGET])
    floor = _BEST_SNR * band_powers(target) + _DEEPEST * band_powers(noise) + 1e-7
    error = band_powers(output - target) + floor
    return _weighted(
        {
            "envelope": -envelope_correlation(target, output),
            "cepstrum": -cepstral_correlation(target, output),
            "snr": 10 * error.sum(-1).log10().mean(),
            "band snr": 10 * error.log10().mean(),
            "speech": binary_cross_entropy_with_logits(logits["speech"], speech),
            "alarm": binary_cross_entropy_with_logits(logits["alarm"], alarm),
            "exact": binary_cross_entropy_with_logits(logits["exact"], exact.expand_as(speech)),
        }
    )


def _named(rows: Tensor, names: tuple[str, ...]) -> dict[str, Tensor]:
    return dict(zip(names, rows.unbind(0), strict=True))


def _weighted(losses: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: _WEIGHTS[name] * loss for name, loss in losses.items()}
