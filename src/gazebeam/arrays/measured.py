"""What any measured responses go through, whichever file they came from."""

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.errors import InputError
from gazebeam.types import Real

MAX_LEVEL_SAMPLES = 2**26  # 360 directions of 16 microphones at 11,000 taps
PLAIN_SHADOW_DB = 3.0
_PLAIN_LEAD_S = 2e-4
_RATES = (8000, 768_000)
_ONSET_SHARE = 0.1  # of a response's peak
_BEFORE_ONSET_S = 0.001
_LEAD_HZ = np.arange(200, 1501, 50.0)
_LEADS_S = np.arange(-1e-3, 1e-3, 2e-5)


def require_sound(responses: Real, rate: int, source: str) -> None:
    usable = (np.abs(responses) < 1e30).all() and (np.abs(responses) > 1e-30).any(axis=-1).all()
    if not usable or not _RATES[0] <= rate <= _RATES[1]:
        raise InputError(
            f"{source} has empty or non-finite responses, or a rate outside 8 to 768 kHz. Export it again."
        )


def without_bulk_delay(responses: Real, rate: int) -> Real:
    magnitude = np.abs(responses)
    onset = (magnitude >= _ONSET_SHARE * magnitude.max(axis=(1, 2), keepdims=True)).any(axis=(0, 1)).argmax()
    return responses[..., max(0, int(onset) - round(_BEFORE_ONSET_S * rate)) :]


def left_advantage_db(responses: Real, azimuth_deg: Real) -> Real:
    """How much louder each microphone is for a source on the left than on the right."""
    return 2 * _lateral_slope(10 * np.log10((responses**2).sum(axis=-1)), azimuth_deg)


def _lateral_slope(values: Real, azimuth_deg: Real) -> Real:
    lateral = np.sin(np.radians(azimuth_deg))
    lateral -= lateral.mean()
    return np.asarray(lateral @ values / max(lateral @ lateral, 0.01))


def checked(array: Array, remedy: str) -> Array:
    """The array, unless its level or time differences show that left and right are the wrong way round."""
    sides = np.array([mic.startswith("left") - mic.startswith("right") for mic in array.mics])
    advantage_db = (sides * left_advantage_db(array.responses, array.azimuth_deg))[sides != 0]
    signs = ["louder"] if len(advantage_db) and (advantage_db < -PLAIN_SHADOW_DB).all() else []
    if len(array.references) == 2:
        left, right = array.transfer(_LEAD_HZ, 0.016)[:, array.references].swapaxes(0, 1)
        fits = (np.exp(1j * np.angle(left * right.conj())) @ np.exp(-2j * np.pi * np.outer(_LEAD_HZ, _LEADS_S))).real
        signs += ["earlier"] * bool(_lateral_slope(_LEADS_S[fits.argmax(axis=1)], array.azimuth_deg) < -_PLAIN_LEAD_S)
    if signs:
        raise InputError(
            f"{array.name} is mirrored: sound is {' and '.join(signs)} at the ear that faces away from it. Either its "
            f"azimuths have the other sign, or its left and right are swapped. For the first, run: {remedy}"
        )
    return array
