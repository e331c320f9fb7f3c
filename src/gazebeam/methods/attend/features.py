"""The networks' inputs and outputs, by name. Inputs are scaled to lie mostly between −2 and 2.

`cell_features` fills in the tracker's, and `band_features` the mixer's.
"""

from gazebeam.dsp.state import Fields
from gazebeam.types import Real


class CellFeatures(Fields):
    """What the tracker reads of each cell."""

    noise_fit_bass: Real  # how well the sound, whitened by the noise, fits this direction, against the mean of all
    noise_fit_low: Real
    noise_fit_middle: Real
    noise_fit_high: Real
    diffuse_fit_bass: Real  # the same when whitened by a diffuse field, which does not hide what was learned as noise
    diffuse_fit_low: Real
    diffuse_fit_middle: Real
    diffuse_fit_high: Real
    noise_lead: Real  # whether the cell has fitted about best in the last moments
    diffuse_lead: Real
    noise_activity: Real  # how often it has done so over a turn
    diffuse_activity: Real
    met: Real  # how often it has done so while the wearer looked there
    gaze_now: Real  # densities of gaze
    gaze_glance: Real
    gaze_turn: Real
    gaze_acquaintance: Real
    frontal: Real  # from 1 ahead of the head to −1 behind it
    ahead: Real  # from 2 ahead of the head to 0 at 60°
    is_wearer: Real
    noise_peak: Real  # how far the recent fit stands above that of the cells 22° to each side
    diffuse_peak: Real
    lasting_peak: Real  # the same over a second
    against_look: Real  # how much the cell has sounded while the eyes were on another that sounded too
    gaze_exact: Real  # a narrow bump at the present gaze
    together_lately: Real  # how much the cell has sounded at once with another, by the tracker's own account
    together_before: Real  # the same over the seconds before that, which tells a rival from a partner who overlaps
    waiting_before: Real  # and how much it was silent then while another sounded


class TrackerFeatures(Fields):
    """What the tracker reads of the whole."""

    few_mics: float  # 2 over their number
    modelled: float  # whether the array is a model, and not a measurement
    mean_noise_fit_bass: float  # over all directions
    mean_noise_fit_low: float
    mean_noise_fit_middle: float
    mean_noise_fit_high: float
    mean_diffuse_fit_bass: float
    mean_diffuse_fit_low: float
    mean_diffuse_fit_middle: float
    mean_diffuse_fit_high: float
    salience_bass: float  # how far the sound stands out from the noise
    salience_low: float
    salience_middle: float
    salience_high: float
    loudness: float  # against that of the last seconds
    gaze_known: float
    gaze_known_long: float  # for how long it has been, up to 6 s
    gaze_known_short: float  # and up to 1 s
    look_sounds: float  # the peak of the fit where the eyes are
    follow_look: float  # whether only the person looked at is wanted


class TrackerOutputs(Fields):
    speaking: Real  # the logit that the wanted voice comes from this cell, among all cells
    wanted: Real  # the logit that a wanted voice sounds here now
    rival: Real  # and that an unwanted one does


class BandFeatures(Fields):
    """What the mixer reads of each band."""

    careful_snr: Real  # each beam's power over the noise's
    fast_snr: Real
    second_snr: Real
    rest_snr: Real  # the same of all that does not fit the first talker's direction
    disagreement: Real  # and of the difference between the careful and the fast beam
    beam_level: Real  # the careful beam's power at the ears, against the long-term level
    beam_over_bare: Real  # and against the bare microphones'
    talkers_alike: Real  # how alike the two talkers' transfer functions are
    bin_fit: Real  # the mean over bins of the squared share that fits the first talker
    talker_share: Real  # the share of the band's power that does
    fast_over_careful: Real
    learned: Real  # how much of the first talker's transfer function has been learned
    misfit: Real  # how significantly the talker's sound differs from the array's transfer function
    fixed_share: Real  # the share of the power that fits the first talker, if the noise is taken to be diffuse
    fixed_over_careful: Real  # large if the careful beam cancels something from the talker's direction
    gain_over_diffuse: Real  # the careful beam's array gain: small if the talker has been learned as noise
    array_fit: Real  # like fixed_share, but for the array's own transfer function, which no rival can have spoilt
    over_flanks: Real  # how much better that fits than the directions to each side of it
    over_rivals: Real  # and than those of the two main rivals
    bare_level: Real  # the bare microphones' power, against the long-term level
    unsteadiness: Real  # how far they differ from tones that keep their pitch and level
    periodicity: Real  # how far the careful beam repeats at the first talker's pitch


class MixerFeatures(Fields):
    """What the mixer reads of the whole."""

    few_mics: float
    modelled: float
    first_probability: float  # that the first talker is the one who is wanted and speaking
    second_probability: float
    first_is_wearer: float
    second_is_wearer: float
    first_wanted: float  # the probability that a wanted voice sounds at the first talker's place
    second_wanted: float
    second_rival: float  # and that an unwanted one sounds at the second's
    rivalry: float  # how much the main rival has sounded of late
    first_looked_at: float  # how far the eyes rest on the first talker
    follow_look: float
    voicing: float  # how well all bins together support that pitch
    period: float  # of the pitch, on a logarithmic scale


class MixerOutputs(Fields):
    """Logits as the network gives them, and then gains and shares, in each band or bin."""

    careful: Real  # each beam's gain
    fast: Real
    second: Real
    bare: Real  # the bare front microphones' gain
    speech: Real  # the share of wanted speech in the beams
    alarm: Real  # the share of an alarm in the bare microphones
    exact: Real  # how far the array's transfer functions are those of the scene
