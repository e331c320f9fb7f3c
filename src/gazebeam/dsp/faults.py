"""Finding the microphones that are dead, or that copy another. They look free of noise, so beams must avoid them."""

from gazebeam.dsp.jit import lean_kernel
from gazebeam.types import Integer, Real

# A microphone's state is one of these, or else the index of the earlier microphone that it copies.
WORKING = -1
DEAD = -2

# Sum a covariance over this band. Below it, wind can drown one aid, and rumble is the same at all microphones.
FAULT_BAND_HZ = (750.0, 8000.0)

_DEAD_BELOW = 1e-3  # of the strongest microphone's power; over a broad band, the head's shadow is far less than 30 dB
_COPY_ABOVE = 1 - 1e-6  # a squared correlation that two microphones, each with its own noise, do not reach
_SAME_SOUND_ABOVE = 0.1  # a squared correlation that two dead channels' own noises do not reach


@lean_kernel
def find_faults(covariance: Real, faults: Integer) -> None:
    """Write each microphone's state into `faults`, (mics,), from the lower triangle of a real (mics, mics) covariance.

    A microphone is dead if it is 30 dB below the strongest, unless another as weak hears the same sound: such a pair
    is an aid that is sheltered from wind, rubbing or a shrill tone at the other ear. In silence, all are working.
    """
    mics = len(faults)
    strongest = 0.0
    for mic in range(mics):
        strongest = max(strongest, covariance[mic, mic])
    weak = _DEAD_BELOW * strongest
    for mic in range(mics):
        power = 1.0 * covariance[mic, mic]
        faults[mic] = DEAD if power < weak else WORKING
        for other in range(mics):
            other_power = 1.0 * covariance[other, other]
            if other == mic or power <= 0 or other_power <= 0:
                continue
            cross = 1.0 * covariance[max(mic, other), min(mic, other)]
            likeness = (cross / power) * (cross / other_power)
            if likeness > _COPY_ABOVE:
                if other < mic and faults[other] == WORKING:
                    faults[mic] = other
                    break
            elif likeness > _SAME_SOUND_ABOVE and other_power < 10 * weak and other_power < 100 * power:
                faults[mic] = WORKING
