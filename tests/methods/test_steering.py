"""attend's learning of transfer functions."""

import numba
import numpy as np
import pytest

from gazebeam.dsp.lanes import from_planes, to_planes, zeros
from gazebeam.methods.attend.steering import start_steering, steer, teach

MICS, BINS, RING, AIM = 4, 8, 12, 3


@numba.njit(error_model="numpy")
def learned(steering, taught, asked, heard, outputs, noise, out, unlearned):
    for frame in range(len(heard)):
        teach(steering, taught, 1.0, np.ones(BINS, np.float32), heard[frame], outputs[frame], np.ones(MICS))
    steer(steering, asked, noise, out, unlearned)


def random(rng, *size):
    return rng.normal(size=size) + 1j * rng.normal(size=size)


def taught(frames, asked=AIM, cell=AIM):
    """The true and the given transfer function, the engine's estimate, and the equation's."""
    rng = np.random.default_rng(0)
    given, y, root = random(rng, RING + 1, MICS, BINS), random(rng, frames, BINS), random(rng, BINS, MICS, MICS)
    true, noise = given[cell] * (1 + 0.2 * random(rng, MICS, BINS)), root @ root.conj().swapaxes(1, 2) / 8
    heard = true * y[:, None] + np.einsum("kmn,tnk->tmk", root, random(rng, frames, MICS, BINS)) / 4
    steering = start_steering(given, np.linspace(0, 8000, BINS), np.array([0, 0, 2, 2]), 0.0, generic=True)
    planes = to_planes(heard), to_planes(y), to_planes(noise.transpose(1, 2, 0))
    learned(steering, cell, asked, *planes, out := zeros(MICS, 2, BINS), zeros(BINS))

    own = 1.1  # a direction also has its share of what is learned for all
    prior = (steering.variances * given[cell][:, None] * given[cell].conj()).transpose(2, 0, 1)
    residual = own * ((heard - given[cell] * y[:, None]) * y.conj()[:, None]).sum(axis=0).T[..., None]
    certainty = own * (np.abs(y) ** 2).sum(axis=0)[:, None, None]
    expected = given[cell] + (prior @ np.linalg.solve(certainty * prior + noise, residual))[..., 0].T
    return true, given[asked], from_planes(out, BINS), expected


def test_the_estimate_follows_the_equation():
    _, given, found, expected = taught(20)
    np.testing.assert_allclose(found, expected, atol=2e-3)
    assert np.abs(found - given).max() > 0.1


def test_it_converges_on_the_truth():
    true, given, found, _ = taught(3000)
    assert np.linalg.norm(found - true) < 0.15 * np.linalg.norm(given - true)


@pytest.mark.parametrize(("cell", "asked"), [(RING, 0), (0, RING)])
def test_the_wearers_mouth_and_the_talkers_teach_each_other_nothing(cell, asked):
    _, given, found, _ = taught(20, asked, cell)
    np.testing.assert_allclose(found, given, atol=1e-5)


def test_a_neighbour_takes_over_a_talker_who_is_well_known():
    true, given, found, _ = taught(3000, asked=AIM + 1)
    assert np.linalg.norm(found - true) < 0.4 * np.linalg.norm(given - true)
