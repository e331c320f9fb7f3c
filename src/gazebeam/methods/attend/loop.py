"""attend's frame loop, which calls the stages in turn."""

from typing import Any, NamedTuple

import numpy as np

from gazebeam.dsp.cell_network import step_network
from gazebeam.dsp.jit import lean_kernel, stage, subkernel
from gazebeam.dsp.simd.bands import regroup
from gazebeam.dsp.simd.vectors import scale_rows
from gazebeam.dsp.state import Fields
from gazebeam.methods.attend.band_features import (
    describe_bands,
    describe_pitch,
    describe_talkers,
    measure_beams,
    measure_ears,
    measure_fit,
)
from gazebeam.methods.attend.beams import Beam, Beams, apply_beam, form_beam, weigh_as_talker
from gazebeam.methods.attend.cell_features import describe_gaze, describe_rivalry, describe_sound, describe_turns
from gazebeam.methods.attend.fit import Fit, Fits, add_frame, whiten_cells
from gazebeam.methods.attend.grid import FRAMES_A_STEP, STEP_DEG, WEARER
from gazebeam.methods.attend.microphones import (
    Microphones,
    bare_floor,
    calibrate,
    check,
    count_usable,
    is_silent,
    stand_in,
)
from gazebeam.methods.attend.mixer import Mixer, distrust_in, logits_to_gains, pass_alarms, pass_partner
from gazebeam.methods.attend.noise import (
    Noise,
    NoiseBins,
    factorise_fast,
    factorise_slow,
    forget_noise,
    learn_noise,
    measure_frame,
    shut_out,
    weigh_as_noise,
)
from gazebeam.methods.attend.output import write_filter
from gazebeam.methods.attend.parameters import Parameters, frames_in, rate
from gazebeam.methods.attend.pitch import find_pitch, measure_periodicity
from gazebeam.methods.attend.probes import overrule, record
from gazebeam.methods.attend.steering import Steering, estimate_steering, judge_steering, learn_steering
from gazebeam.methods.attend.tracker import Aim, Belief, Tracker, believe, choose_talkers, turn_to_head
from gazebeam.types import Complex, Integer, Real


class Now(Fields):
    """What the stages share."""

    seen: int  # frames so far
    frame: int  # the same without those of digital silence
    mics: int  # how many are usable
    yaw_deg: float  # the last that was known
    distrust: float  # of the array: 0 if it is exact, and 1 if it only resembles the wearer's
    first_cell: int  # for which the beams' transfer functions were estimated
    second_cell: int
    by_look: bool  # whether only the person looked at is wanted; not while gaze is unknown
    renew: bool  # whether all occasional work is due, because the microphones or the noise matrices have changed


class Fixed(NamedTuple):
    """What does not change while the sound runs."""

    parameters: Parameters
    hop_s: float
    bins: int  # that are estimated
    ears: Integer  # the microphone that each output is referred to
    modelled: bool  # whether the array is a model, and not a measurement
    follow_look: bool
    floor: float  # the share of the bare microphones that always stays


class State(NamedTuple):
    mics: Microphones
    noise: Noise
    steering: Steering
    fits: Fits
    tracker: Tracker
    beams: Beams
    mixer: Mixer
    bare: Integer  # for each ear, its own microphone or a stand-in
    now: Now
    fixed: Fixed


@lean_kernel
def run(
    state: Any,
    probes: Any,
    spectra: Real,
    gaze_deg: Real,
    yaw_deg: Real,
    filters: Complex,
    azimuth_deg: Real,
    posterior: Real,
    own_voice: Real,
) -> None:
    """From (frames, mics, bins) planes and their angles to the fields of an `Estimate`. The first two are handles."""
    mics, noise, steering, fits, tracker, beams, mixer, bare, now, fixed = state.state
    recorded, oracle = probes.state
    for frame in range(len(spectra)):
        x = spectra[frame]
        if np.isfinite(yaw_deg[frame]):
            now.yaw_deg = yaw_deg[frame]
        if not is_silent(x):
            _prepare(mics, x, tracker.first.cell == WEARER, bare, now, fixed)
            _whiten(noise, fits, x, mics.usable, steering.dictionary, now, fixed)
            if now.frame % FRAMES_A_STEP == FRAMES_A_STEP - 1:
                level = mics.levels[bare[0]] + mics.levels[bare[-1]]
                _track(tracker, fits, level, gaze_deg[frame], oracle.tracker_logits, now, fixed)
            _steer(beams, steering, noise, x, tracker.first.cell, tracker.second.cell, now, fixed)
            _measure(mixer, beams, noise.bins, fits.diffuse, x, bare, tracker.first, tracker.second, now, fixed)
            _mix(mixer, tracker.second, oracle.mixer_logits, now, fixed)
            _learn_talker(steering, beams, noise.bins, x, mixer.gains.speech, tracker.first, mics.usable, fixed)
            heard = oracle.noise[now.seen] if now.seen < len(oracle.noise) else x
            _learn_noise(noise, beams.fast, heard, mixer.gains.speech, tracker.first, now, fixed)
            _drop_rival(noise, tracker.belief, tracker.first, now, fixed)
            now.frame += 1

        floor = bare_floor(mics, fixed.floor, fixed.parameters) if now.frame else 1.0
        for side in range(len(bare)):
            ear = fixed.ears[side]
            out = filters[frame, side]
            write_filter(beams, mixer.gains, mics.corrections, ear, bare[side], floor, fixed.bins, noise.vector, out)
        azimuth_deg[frame] = np.nan if tracker.first.cell == WEARER else -180 + STEP_DEG * tracker.first.cell
        own_voice[frame] = tracker.belief.wanted[WEARER]
        turn_to_head(tracker.belief.posterior, now.yaw_deg, posterior[frame])
        if now.seen < len(recorded.weights):
            record(tracker.net, mixer.net, beams, mics.corrections, now.seen, recorded)
        now.seen += 1


@stage
def _prepare(mics: Microphones, x: Real, wearer_speaks: bool, bare: Integer, now: Now, fixed: Fixed) -> None:
    """Correct the frame's gains, and clear the microphones that are not usable."""
    if check(mics, x, fixed.parameters, fixed.hop_s) or now.frame == 0:
        now.renew = True
        now.mics = count_usable(mics)
        for ear in range(len(bare)):
            bare[ear] = stand_in(mics, fixed.ears[ear])
    if not wearer_speaks:  # the mouth is so near that levels differ
        calibrate(mics, x, fixed.parameters, fixed.hop_s)
    scale_rows(mics.corrections, x)


@subkernel
def _due(now: Now, interval_s: float, hop_s: float, stagger: float) -> bool:
    """Whether occasional work falls in this frame. Staggering it, by a share of its interval, spreads the load."""
    interval = frames_in(interval_s, hop_s)
    return now.renew or now.frame % interval == int(stagger * interval)


@stage
def _whiten(noise: Noise, fits: Fits, x: Real, usable: Real, dictionary: Real, now: Now, fixed: Fixed) -> None:
    """Measure the frame against the noise, and against each cell."""
    parameters, hop_s = fixed.parameters, fixed.hop_s
    if now.renew:
        shut_out(noise, usable, parameters)
        whiten_cells(fits.diffuse, noise.factors.diffuse, dictionary)
        factorise_fast(noise, now.distrust, parameters)
    if _due(now, parameters.slow_refresh_s, hop_s, 0.0):
        factorise_slow(noise, now.distrust, parameters)
    if _due(now, parameters.cell_refresh_s, hop_s, 0.0):
        whiten_cells(fits.noise, noise.factors.slow, dictionary)
    measure_frame(noise, x, now.mics, now.frame, parameters, hop_s)
    add_frame(fits, x, now.mics, noise.bins, now.frame % FRAMES_A_STEP, parameters)


@stage
def _track(tracker: Tracker, fits: Fits, level: float, gaze_deg: float, told: Real, now: Now, fixed: Fixed) -> None:
    """Find the posterior and the two talkers anew."""
    parameters, inputs = fixed.parameters, tracker.inputs
    step_s = FRAMES_A_STEP * fixed.hop_s
    describe_sound(inputs, fits, level, now.yaw_deg, parameters, step_s)
    describe_gaze(inputs, gaze_deg, now.yaw_deg, parameters, step_s)
    describe_rivalry(inputs, parameters, step_s)
    describe_turns(inputs, tracker.belief.wanted, tracker.belief.rival, parameters, step_s)
    inputs.whole.few_mics = 2 / max(now.mics, 2)
    now.by_look = fixed.follow_look and np.isfinite(gaze_deg)
    inputs.whole.follow_look = now.by_look
    step_network(tracker.net)
    overrule(told, now.seen, tracker.net)
    believe(tracker.outputs, parameters, step_s, tracker.belief)
    choose_talkers(tracker.belief, inputs.means, now.yaw_deg, parameters, tracker.first, tracker.second)


@stage
def _steer(
    beams: Beams, steering: Steering, noise: Noise, x: Real, first: int, second: int, now: Now, fixed: Fixed
) -> None:
    """Estimate a transfer function when its talker changes, and now and then. Form and apply the beams."""
    parameters, hop_s, careful = fixed.parameters, fixed.hop_s, beams.careful
    new_noise = _due(now, parameters.slow_refresh_s, hop_s, 0.0)
    new_first = first != now.first_cell or _due(now, parameters.steering_refresh_s, hop_s, 1 / 8)
    new_second = second != now.second_cell or _due(now, parameters.steering_refresh_s, hop_s, 5 / 8)
    now.first_cell = first
    now.second_cell = second
    if new_first:
        estimate_steering(steering, first, noise.slow_matrix, now.distrust, parameters, careful.steering)
        judge_steering(steering, noise.factors.slow, parameters, careful.bins.unlearned, careful.bins.misfit)
        form_beam(beams.fast, noise.factors.fast)
        form_beam(beams.fixed, noise.factors.diffuse)
    if new_second:
        estimate_steering(steering, second, noise.slow_matrix, now.distrust, parameters, beams.second.steering)
    if new_first or new_noise:
        form_beam(careful, noise.factors.slow)
    if new_second or new_noise:
        form_beam(beams.second, noise.factors.slow)
    for beam in beams:
        apply_beam(beam, x)


@stage
def _measure(
    mixer: Mixer,
    beams: Beams,
    noise: NoiseBins,
    fit: Fit,
    x: Real,
    bare: Integer,
    first: Aim,
    second: Aim,
    now: Now,
    fixed: Fixed,
) -> None:
    """Fill `mixer.by_bin`, and the mixer's inputs for the whole."""
    measure_beams(beams, noise, mixer.by_bin)
    measure_ears(beams.careful, x, fixed.ears, bare, mixer.inputs.past, mixer.scratch, mixer.by_bin)
    measure_fit(fit, now.frame % FRAMES_A_STEP, noise, first, fixed.parameters, mixer.by_bin)
    find_pitch(mixer.pitch, beams.careful, noise.level, fixed.parameters, fixed.hop_s)
    measure_periodicity(mixer.pitch, mixer.by_bin.periodic, mixer.by_bin.paired)
    describe_pitch(mixer.pitch, mixer.inputs.whole)
    describe_talkers(first, second, mixer.inputs.whole)
    mixer.inputs.whole.few_mics = 2 / max(now.mics, 2)
    mixer.inputs.whole.follow_look = now.by_look


@stage
def _mix(mixer: Mixer, second: Aim, told: Real, now: Now, fixed: Fixed) -> None:
    """From `mixer.by_bin` to `mixer.gains`, and to the distrust of the array."""
    parameters = fixed.parameters
    regroup(mixer.bands.to_bands, mixer.by_bin_rows, mixer.by_band_rows)
    describe_bands(mixer.inputs, mixer.by_band, now.mics, parameters, fixed.hop_s)
    step_network(mixer.net)
    overrule(told, now.seen, mixer.net)
    logits_to_gains(mixer.band_gains)
    if not now.by_look:
        pass_partner(mixer.band_gains, mixer.by_band, second, parameters)
    pass_alarms(mixer.band_gains, parameters)
    regroup(mixer.bands.to_bins, mixer.net.outputs, mixer.gain_rows)
    if not fixed.modelled:
        distrust = max(distrust_in(mixer.band_gains), parameters.least_distrust)
        now.distrust += rate(fixed.hop_s, parameters.trust_s) * (distrust - now.distrust)


@stage
def _learn_talker(
    steering: Steering, beams: Beams, noise: NoiseBins, x: Real, speech: Real, first: Aim, usable: Real, fixed: Fixed
) -> None:
    """From each bin's share of wanted speech."""
    weigh_as_talker(beams.careful.bins, beams.second.bins, noise, speech, fixed.parameters, steering.bins.weight)
    y = beams.careful.output
    learn_steering(steering, first.cell, first.probability, x, y, usable, fixed.parameters, fixed.hop_s)


@stage
def _learn_noise(noise: Noise, fast: Beam, x: Real, speech: Real, first: Aim, now: Now, fixed: Fixed) -> None:
    """The fast beam is formed anew here, so that the filter already knows this frame's noise."""
    weigh_as_noise(noise.bins, speech, now.mics, fixed.parameters, fixed.hop_s)
    if first.cell != WEARER:  # the wearer's voice hides the noise
        learn_noise(noise, x, fixed.parameters, fixed.hop_s)
    factorise_fast(noise, now.distrust, fixed.parameters)
    form_beam(fast, noise.factors.fast)


@subkernel
def _drop_rival(noise: Noise, belief: Belief, first: Aim, now: Now, fixed: Fixed) -> None:
    """If the wearer has turned to someone who was learned as noise, the noise matrices start again."""
    now.renew = first.probability > 0.5 and first.in_noise > fixed.parameters.rival_limit
    if now.renew:
        forget_noise(noise.sums, fixed.parameters.rival_kept, fixed.parameters, fixed.hop_s)
        belief.in_noise[:] = 0
        first.in_noise = 0
