from dataclasses import replace

import numpy as np
import pytest
from scipy.special import eval_legendre, spherical_jn, spherical_yn
from support import SIX, write_sofa

import gazebeam
from gazebeam.arrays.interpolation import between_directions
from gazebeam.arrays.matching import match_array
from gazebeam.arrays.sphere import sphere_transfer

HZ = np.arange(100, 8000, 100.0)


def relative(array):
    transfer = array.transfer(HZ, 0.016)
    return transfer / transfer[:, :1]


def delay_s(array, azimuth_deg, first, second):
    transfer = array.transfer(np.array([200.0]))[list(array.azimuth_deg).index(azimuth_deg), :, 0]
    return np.angle(transfer[first] / transfer[second]) / (2 * np.pi * 200)


def test_sphere_is_the_textbook_series():
    def hankel(n, x, derivative=False):
        return spherical_jn(n, x, derivative) - 1j * spherical_yn(n, x, derivative)

    n, k, cosines = np.arange(40)[:, None], 2 * np.pi * 3000 / 343, np.array([1, 0.3, -1])
    terms = (2 * n + 1) * eval_legendre(n, cosines) * hankel(n, k * 1.5) / hankel(n, k * 0.09, True)
    expected = -1.5 / (k * 0.09**2) * np.exp(1j * k * 1.5) * terms.sum(axis=0)
    np.testing.assert_allclose(sphere_transfer(cosines, np.array([3000.0]), 0.09, 1.5)[:, 0], expected, rtol=1e-9)


def test_radius_and_spacing_set_the_delays():
    canals = gazebeam.built_in_array(["left-canal", "right-canal"], radius_m=0.1)
    assert delay_s(canals, 90, 0, 1) == pytest.approx(3 * 0.1 / 343, rel=0.03)  # Kuhn's low-frequency limit
    assert delay_s(gazebeam.built_in_array(spacing_m=0.01), 0, 0, 1) == pytest.approx(1.5 * 0.01 / 343, rel=0.06)
    with pytest.raises(gazebeam.InputError, match=r"0\.04 to 0\.15 m, not 8\.75"):
        gazebeam.built_in_array(radius_m=8.75)


@pytest.mark.parametrize("cartesian", [False, True])
def test_sofa_gives_back_the_array_with_names(tmp_path, cartesian):
    array = gazebeam.built_in_array(SIX)
    read = gazebeam.read_array(write_sofa(tmp_path / "a.sofa", array, cartesian=cartesian))
    assert (read.mics, read.references, read.generic) == (SIX, [0, 2], False)
    np.testing.assert_array_equal(read.azimuth_deg, array.azimuth_deg)
    np.testing.assert_allclose(relative(read), relative(array), rtol=0.02)


def test_bulk_delay_is_removed_before_truncation_and_data_delay_is_honoured(tmp_path):
    array = gazebeam.built_in_array()
    late = np.pad(array.responses, ((0, 0), (0, 0), (2000, 0)))
    delay = np.random.default_rng(0).uniform(0, 30, (48, 4))
    read = gazebeam.read_array(write_sofa(tmp_path / "a.sofa", array, responses=late, delay=delay))
    turn = np.exp(-2j * np.pi * HZ * (delay - delay[:, :1])[..., None] / 48_000)
    np.testing.assert_allclose(relative(read), relative(array) * turn, rtol=0.02)


def test_only_level_directions_are_used(tmp_path):
    array = gazebeam.built_in_array()
    doubled = replace(
        array, azimuth_deg=np.tile(array.azimuth_deg, 2), responses=np.vstack([array.responses[::-1], array.responses])
    )
    read = gazebeam.read_array(write_sofa(tmp_path / "a.sofa", doubled, elevation_deg=np.repeat([30, 0], 48)))
    np.testing.assert_allclose(relative(read), relative(array), rtol=0.02)


def test_sides_come_from_the_heads_shadow_without_positions(tmp_path):
    array = gazebeam.built_in_array(["right-front", "left-front"])
    assert gazebeam.read_array(write_sofa(tmp_path / "a.sofa", array, positions=np.zeros((2, 3)))).mics == array.mics


def test_a_mirrored_or_foreign_file_is_refused(tmp_path):
    array = gazebeam.built_in_array()
    with pytest.raises(gazebeam.InputError, match="mirrored"):
        gazebeam.read_array(write_sofa(tmp_path / "a.sofa", replace(array, azimuth_deg=-array.azimuth_deg)))
    (tmp_path / "b.sofa").write_text("hello")
    with pytest.raises(gazebeam.InputError, match="not a SOFA file"):
        gazebeam.read_array(tmp_path / "b.sofa")


def test_channels_are_matched_in_order_or_by_name():
    six = gazebeam.built_in_array(SIX)
    assert match_array(six, None, 6) is six
    assert match_array(six, None, 4).mics == SIX[:4]
    picked = match_array(six, "right-rear, Left-Front", 2)
    np.testing.assert_array_equal(picked.responses, six.responses[:, [3, 0]])
    assert picked.references == [1, 0]
    with pytest.raises(gazebeam.InputError, match="has 6 microphones"):
        match_array(six, None, 2)
    with pytest.raises(gazebeam.InputError, match="named twice"):
        match_array(None, "left-front,left-front", 2)


def test_interpolation_restores_left_out_directions():
    array, hz = gazebeam.built_in_array(), np.arange(129) * 62.5
    transfer = array.transfer(hz)
    between, covered = between_directions(transfer[::2], array.azimuth_deg[::2], hz, array.azimuth_deg[1::2])
    assert covered.all()
    assert np.linalg.norm(between - transfer[1::2]) < 0.1 * np.linalg.norm(between)
    assert not between_directions(transfer[12:37], array.azimuth_deg[12:37], hz, np.array([170.0]))[1].any()
