"""Every tuned number of attend. They are passed in at run time, so changing one needs no compiling.

They were chosen on synthetic heads, and the shipped networks were trained with them. A name that ends in _s is a time
constant unless it says otherwise. Pairs that end in _measured and _modelled hold for an array that is exact and for
one that only resembles the wearer's.
"""

from typing import NamedTuple

from gazebeam.dsp.jit import subkernel


class Parameters(NamedTuple):
    # The microphones.
    mic_level_s: float = 0.25  # long enough to span a syllable, so that a pause is not taken for a fault
    wind_db: float = 12.0  # at low pitch, the head's shadow is far less than this, so a louder microphone is in wind
    wind_coherence: float = 0.6  # unless it hears the same as another one, as from a telephone at that ear
    rumble_share: float = 0.15  # of its power that wind has at low pitch, at least; a microphone's own hiss has 0.05
    wind_hold_s: float = 1.5  # it stays shut out for this long, which bridges the lulls between gusts
    wind_bare_share: float = 0.6  # one aid tells directions poorly, so in wind this much of it passes unprocessed
    gain_error_s: float = 4.0  # gains drift slowly, and a talker who stands close should not look like an error
    gain_prior_s: float = 0.024  # the gains count as right for this much sound, so that one frame cannot move them

    # The noise matrices, each of which is scaled to a mean diagonal of 1.
    slow_noise_s: float = 2.0  # a window: an exponential memory would keep spending nulls on sources that have stopped
    fast_noise_s: float = 0.1  # about a syllable, so that the fast beam can put a null on whoever is loudest now
    fast_share: float = 0.7  # of the fast beam's matrix; the slow one keeps it well conditioned
    start_s: float = 0.064  # the diffuse field counts for this much sound at the start
    least_diffuse_s: float = 0.00016  # and for this much always, so that a matrix is never empty
    diffuse_loading: float = 3e-3  # the microphones' own noise in the diffuse field, which limits its gain at low pitch
    slow_shrinkage_measured: float = 2e-3  # the diffuse field's share, which keeps a beam from cancelling its talker
    slow_shrinkage_modelled: float = 0.025
    fast_shrinkage_measured: float = 4e-4  # smaller, so that the mixer can choose between a careful and a sharp beam
    fast_shrinkage_modelled: float = 0.005
    loading_measured: float = 5e-6  # uncorrelated noise, which bounds how far a beam amplifies errors of the array
    loading_modelled: float = 1.5e-5
    rival_memory_s: float = 1.0  # of where rivals have sounded, and so of who is in the matrices
    rival_limit: float = 0.35  # a wanted talker who has sounded as a rival for this share of the time is in them
    rival_kept: float = 0.1  # and then only this much of them is kept, so that the beams do not cancel that talker
    slow_refresh_s: float = 0.032  # the interval at which the slow matrix is factorised; more often gains nothing

    # The noise's level, which is tracked apart from its shape so that a loud past does not outweigh a quiet present.
    noise_level_s: float = 0.3  # follows babble from word to word
    level_creep: float = 0.01  # of that rate, at which it rises even under what seems to be speech
    level_fall: float = 0.25  # of that rate, at which it falls whenever a bin lies well below it
    level_leap_db: float = 15.0  # one frame counts as at most this far above it, so that a click does not lift it
    level_depth_db: float = 50.0  # it never lies further below a frame, so that it recovers from silence

    # The talkers' transfer functions. Errors are variances, relative to a microphone's own response.
    steering_memory_s: float = 6.0  # of a direction's own speech; people shift in their seats
    aid_error: float = 0.008  # at 0 Hz, of the error that the microphones of one aid share
    aid_error_at_4_khz: float = 0.2  # it grows with the square of frequency, as a wrong delay's does, up to this
    mic_error: float = 0.016  # likewise of each microphone's own error
    mic_error_at_4_khz: float = 0.15
    error_share_measured: float = 0.002  # of those variances; 0 in both turns the learning off
    error_share_modelled: float = 1.0
    half_learned: float = 6.0  # the summed SNR at which the mixer is told that half has been learned
    trust_s: float = 1.0  # a measured array starts as a modelled one, and earns trust from the sound over this long
    least_distrust: float = 0.0  # with 1, a measured array earns no trust
    neighbour_share: float = 0.3  # on a wrong head a talker lies between two cells, so each learns for the next too
    anywhere_share: float = 0.2  # and for all directions, because unequal microphones are unequal from every side
    most_teaching_snr_db: float = 11.0  # a louder frame teaches no more, because reverberation grows with it
    rest_weight: float = 0.05  # a bin teaches less if much of it does not fit the talker, as when a rival is loud in it
    second_talker_weight: float = 0.3  # of the second beam's power, in doubting that a bin is the first talker's
    steering_refresh_s: float = 0.128  # the interval at which they are estimated

    # What the tracker hears and sees.
    cell_refresh_s: float = 0.256  # the interval at which all cells are whitened anew, which is costly
    fit_pole: float = 1.15  # a bin's evidence is s/(this − s), which favours bins that one source has to itself
    salient_snr_db: float = 3.0  # a bin this far above the noise counts half
    recent_fit_s: float = 0.1  # a syllable
    activity_s: float = 3.0  # a turn
    lasting_peak_s: float = 1.0  # bridges the pauses between words
    against_look_s: float = 4.0  # longer than two people overlap at a change of turn
    together_s: float = 1.0  # about an overlap at a change of turn; `activity_s` then gives the time before it
    loudness_s: float = 2.0  # the level against which the present one is judged
    gaze_width_deg: float = 12.5  # a look counts for cells up to this far away, since trackers err by a few degrees
    gaze_reach_deg: float = 25.0  # the present look reaches further, to find a talker despite a poor calibration
    glance_s: float = 0.3  # the spans over which the density of gaze is kept
    turn_s: float = 2.0
    acquaintance_s: float = 12.0
    settling_s: float = 0.4  # over which the exact place of a peak is judged
    rival_interest: float = 0.1  # with no other wanted talker in sight, the second beam listens to the main rival
    flank_deg: float = 30.0  # the mixer compares the first talker's direction with these, to each side
    talker_width_deg: float = 15.0  # the second talker lies further than this from the first

    # The mixer.
    long_level_s: float = 3.0  # the level against which a band's is judged, so that the input's scale does not matter
    pitch_s: float = 0.016  # the support for each period is smoothed over this; a voice's pitch moves little in it
    alarm_from: float = 0.1  # the bare microphones fade in from this share of an alarm, which speech stays below
    alarm_to: float = 0.7
    partner_from: float = 0.35  # the second beam fades in from this probability that a wanted voice sounds there
    partner_to: float = 0.65
    across_from: float = 0.15  # it fades out again if that voice had talked across others for this share of the time
    across_to: float = 0.3
    partner_snr_db: float = 7.0  # at which a band of that beam passes by half; with less, babble comes in with it


# A parameter may be from 0 to a million, unless its name has one of these parts. The first that it has counts.
_RANGES = {
    "error_share": (0, 1e3),
    "loading": (1e-7, 1e3),  # float32 cannot factorise a matrix with less
    "_deg": (1, 180),
    "_db": (0, 120),
    "_share": (0, 1),
    "level_creep": (0, 1),
    "level_fall": (0, 1),
    "rival_kept": (0, 1),
    "least_distrust": (0, 1),
    "fit_pole": (1.01, 1e3),
    "half_learned": (1e-3, 1e6),
}


def allowed_range(name: str) -> tuple[float, float]:
    return next((limits for part, limits in _RANGES.items() if part in name), (0, 1e6))


@subkernel
def rate(step_s: float, time_constant_s: float) -> float:
    """The share of the way to its input that a running mean goes in one step."""
    return step_s / max(time_constant_s, step_s)


@subkernel
def frames_in(duration_s: float, hop_s: float) -> int:
    return max(1, int(duration_s / hop_s + 0.5))


@subkernel
def power_ratio(level_db: float) -> float:
    return float(10 ** (level_db / 10))


@subkernel
def by_distrust(measured: float, modelled: float, distrust: float) -> float:
    """Between a pair of parameters, on a logarithmic scale, as the distrust goes from 0 to 1."""
    return float(measured ** (1 - distrust) * modelled**distrust)
