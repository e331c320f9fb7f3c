"""Compiled kernels against their equations, written out plainly."""

import numpy as np
import pytest
from scipy.special import gammainc

from gazebeam.dsp import cues
from gazebeam.dsp.activity import OVERLAP, SILENCE, active_power, voice_states
from gazebeam.dsp.convolution import convolve
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.noise_floor import NoiseFloor
from gazebeam.dsp.simd.band_networks import BandNetworks
from gazebeam.training.band_networks import forward


def gaussian(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=(*shape, 2)).view(complex)[..., 0]


def test_convolution_sums_the_sources():
    rng = np.random.default_rng(0)
    signals, responses = rng.normal(size=(3, 5000)), rng.normal(size=(3, 2, 70))
    expected = [sum(np.convolve(s, r[m])[:5000] for s, r in zip(signals, responses, strict=True)) for m in range(2)]
    np.testing.assert_allclose(convolve(signals, responses), expected, atol=1e-4)


def test_active_power_ignores_frames_40_db_down():
    signal = np.repeat([1, 0.02, 0.005, 0], 256 * 10)
    assert active_power(signal, 16_000) == pytest.approx((1 + 0.02**2 + 0.005**2) / 2)


def test_voice_states_follow_algorithm_6():
    levels = np.repeat([[0, 0], [1, 0.005], [0.005, 1], [1, 0.01]], 1280, axis=0)  # 46 and 40 dB down
    states = voice_states(levels, Filterbank.root_hann(16_000, 0.016))
    assert list(states[5:40:10]) == [SILENCE, 0, 1, OVERLAP]


def test_features_are_the_papers_equations():
    spectra, kd = gaussian(40, 4, 6).astype(np.complex64), np.linspace(0.1, 1.5, 6)
    features = cues.PairFeatures([0, 1, 2, 3], np.array([kd, kd]), 0.85).push(spectra)[-1]
    found = {name: features[rows] for name, rows in cues.ROWS.items()}

    def expectation(a, b):
        return sum(0.15 * 0.85 ** (39 - n) * a[n] * b[n].conj() for n in range(40))

    x = spectra.transpose(1, 0, 2).astype(complex)
    for pair, (m, n) in enumerate([(0, 2), (0, 1), (2, 3)]):
        both = expectation(x[m], x[n])
        coherence = np.abs(both) / np.sqrt(expectation(x[m], x[m]) * expectation(x[n], x[n])).real
        np.testing.assert_allclose(found["coh"][pair], coherence, atol=1e-5)
        np.testing.assert_allclose(found["imd"][pair], np.angle(both), atol=1e-4)
        if pair:
            p, u = (x[m] + x[n]) / 2, (x[m] - x[n]) / (1j * kd)
            psi = 1 - 2 * np.abs(expectation(p, u).real) / (expectation(p, p) + expectation(u, u)).real
            np.testing.assert_allclose(found["diff"][pair - 1], psi, atol=1e-5)
    level_db = 10 * np.log10((expectation(x[0], x[0]) / expectation(x[2], x[2])).real)
    np.testing.assert_allclose(found["imd"][3], level_db, atol=1e-4)


def test_phase_differences_are_exact_all_round_the_circle():
    angles = np.linspace(-np.pi, np.pi, 721)[1:]
    vector = np.exp(1j * np.outer([1, 0, 0, 0], angles))
    found = cues.differences((vector[:, None] * vector.conj())[None])
    np.testing.assert_allclose(found[0], [angles, angles, 0 * angles, 0 * angles], atol=1e-6)


def test_similarities_wrap_phases_but_not_levels():
    deviation = cues.deviations(np.full((1, 4, 1), 3.0), np.full((1, 8, 1), -3.0))
    expected = np.exp(-(np.array([6 - 2 * np.pi] * 3 + [6]) ** 2) / (2 * 4))
    np.testing.assert_allclose(cues.similarities(deviation, np.array(4.0)).ravel(), np.tile(expected, 2), rtol=1e-5)


def test_band_networks_run_as_they_are_trained():
    rng = np.random.default_rng(0)
    hidden, output, features = rng.normal(size=(11, 4, 12)), rng.normal(size=(11, 13)), 2 * rng.normal(size=(50, 3, 11))
    inputs = np.concatenate([features, np.ones((50, 1, 11))], axis=1).transpose(2, 0, 1)
    np.testing.assert_allclose(
        BandNetworks(hidden, output).logits(features), forward(inputs, hidden, output)[1].T, atol=2e-3
    )


def test_noise_tracker_is_that_of_hendriks_heusdens_and_jensen():
    power = np.random.default_rng(0).exponential(size=260) * np.repeat([1, 30, 1, 4], [180, 30, 30, 20])
    tracked = NoiseFloor(1, 0.003, 0.5).push(power[:, None].astype(np.float32))[:, 0]
    noise, speech, keep = 0.0, 0.0, np.exp(-0.003 / 0.5)
    for frame, y in enumerate(power):
        posterior = y / (noise + 1e-30)
        ml, directed = max(posterior - 1, 0), 0.98 * speech / (noise + 1e-30) + 0.02 * max(posterior - 1, 0)
        estimate = (1 / (1 + ml) ** 2 + ml / ((1 + ml) * posterior)) * y
        bias = 1 / ((1 + directed) * gammainc(2, 1 / (1 + directed)) + np.exp(-1 / (1 + directed)))
        speech = max(directed / (1 + directed), 1e-3) ** 2 * y
        noise = power[: frame + 1].mean() if frame < 167 else keep * noise + (1 - keep) * estimate * bias
        assert tracked[frame] == pytest.approx(noise, rel=1e-3)


def test_noise_tracker_recovers_from_a_large_step_by_its_safety_net():
    power = np.repeat(np.float32([1, 1e6]), 400)[:, None]
    tracked = NoiseFloor(1, 0.004, 0.5).push(power)[:, 0]
    assert tracked[450] < 10
    assert tracked[620] >= 1e6
