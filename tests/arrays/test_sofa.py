"""SOFA files as other software writes them."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
import soundfile
from support import SHARED, needs_shared, write_sofa

import gazebeam
from gazebeam.arrays.importers import import_array
from gazebeam.arrays.sofa import read_array_file
from gazebeam.dsp.angles import unit_vectors, wrap_deg

HEAD = gazebeam.built_in_array()
EARS = HEAD.select(["left-front", "right-front"])
OLD_SIGN = [(0, -0.09, 0), (0, 0.09, 0)]
HZ = np.arange(200, 4000, 200.0)


def amended(path, variables=(), **attributes):
    with h5py.File(path, "r+") as sofa:
        sofa.attrs.update({key: np.bytes_(text) for key, text in attributes.items()})
        for name, values in dict(variables).items():
            sofa.pop(name, None)
            sofa[name] = np.asarray(values, float)
    return path


def assert_is(found, expected):
    assert found.mics == expected.mics
    np.testing.assert_allclose(found.azimuth_deg, expected.azimuth_deg, atol=2e-3)
    found, expected = (array.transfer(HZ) / array.transfer(HZ)[:, :1] for array in (found, expected))
    np.testing.assert_allclose(found, expected, atol=0.05, rtol=0.05)


@pytest.mark.parametrize(("version", "doubted"), [("0.4.0", False), ("1.1.0", False), ("1.1.1", True)])
def test_a_left_ear_at_negative_y_is_the_left_ear(tmp_path, version, doubted):
    path = write_sofa(tmp_path / "a.sofa", EARS, positions=OLD_SIGN)
    array, doubts = read_array_file(amended(path, APIName="ARI SOFA API for Matlab/Octave", APIVersion=version))
    assert_is(array, EARS)
    assert (array.positions_m[0, 1], bool(doubts)) == (0.09, doubted)
    with pytest.raises(gazebeam.InputError, match="mirrored"):
        import_array([path], "right", None)


def test_a_right_ear_that_is_listed_first_stays_the_right_ear(tmp_path):
    other_way = HEAD.select(["right-front", "left-front"])
    path = amended(
        write_sofa(tmp_path / "a.sofa", other_way), APIName="ARI SOFA API for Matlab/Octave", APIVersion="1.0"
    )
    assert_is(gazebeam.read_array(path), other_way)


def test_each_cause_of_mirroring_has_its_own_remedy_and_none_is_presumed(command, tmp_path):
    causes = {
        ("--positive", "right"): replace(HEAD, azimuth_deg=-HEAD.azimuth_deg),
        ("--ahead-deg", "180"): replace(HEAD, azimuth_deg=HEAD.azimuth_deg + 180),
        ("--swap-sides",): replace(HEAD, responses=HEAD.responses[:, [2, 3, 0, 1]]),
    }
    for remedy, wrong in causes.items():
        with pytest.raises(gazebeam.InputError, match="find out from whoever measured it") as refusal:
            gazebeam.read_array(write_sofa(tmp_path / "wrong.sofa", wrong))
        assert all(" ".join(option) in str(refusal.value) for option in causes)
        assert command("array", "import", "wrong.sofa", *remedy, "-o", "right.sofa")[0] == 0
        assert_is(gazebeam.read_array("right.sofa").select(HEAD.mics), HEAD)


@pytest.mark.parametrize("turn_deg", [-30, 15, 90])
def test_a_turned_head_is_doubted_and_can_be_put_straight(tmp_path, turn_deg):
    path = write_sofa(tmp_path / "a.sofa", replace(HEAD, azimuth_deg=HEAD.azimuth_deg + turn_deg))
    try:
        (message,) = read_array_file(path)[1]
    except gazebeam.InputError as refusal:
        message = str(refusal)
    assert f"faces {turn_deg}°" in message
    assert_is(import_array([path], None, None, ahead_deg=turn_deg), HEAD)
    assert read_array_file(write_sofa(path, HEAD))[1] == []


@pytest.mark.parametrize("order", ["MREN", "MRNE"])
def test_loudspeakers_are_emitters_round_a_head_that_turns(tmp_path, order):
    speakers_deg, views_deg = np.arange(-180, 180, 30), np.array([0, 7.5, 15, 22.5])
    seen_deg = wrap_deg(speakers_deg - views_deg[:, None])
    responses = HEAD.responses[np.searchsorted(HEAD.azimuth_deg, seen_deg)]
    variables = {
        "Data.IR": np.einsum(f"MERN->{order}", responses),
        "Data.Delay": np.zeros((1, 4, 12)),
        "SourcePosition": [[1, 0, 0]],
        "EmitterPosition": (2 * unit_vectors(speakers_deg, 0) + [2, 1, 1.2])[..., None],
        "ListenerPosition": [[3, 1, 1.2]],
        "ListenerView": unit_vectors(views_deg, 0),
    }
    assert_is(gazebeam.read_array(amended(write_sofa(tmp_path / "a.sofa", HEAD), variables)), HEAD)


def test_an_emitter_moves_with_its_source(tmp_path):
    towards = unit_vectors(HEAD.azimuth_deg, 0)
    aside = unit_vectors(HEAD.azimuth_deg + 90, 0)
    variables = {"SourcePosition": 2 * towards + aside, "SourceView": towards, "EmitterPosition": [[[0], [-1], [0]]]}
    assert_is(gazebeam.read_array(amended(write_sofa(tmp_path / "a.sofa", HEAD), variables)), HEAD)


def test_level_is_the_plane_of_a_pitched_head(tmp_path):
    view, up = unit_vectors(0, -30), unit_vectors(0, 60)
    in_its_plane = unit_vectors(HEAD.azimuth_deg, 0) @ np.array([view, [0, 1, 0], up])
    pose = {"ListenerView": [view], "ListenerUp": [up]}
    path = write_sofa(tmp_path / "a.sofa", HEAD, cartesian=True)
    with pytest.raises(gazebeam.InputError, match=r"ListenerView and ListenerUp .* tilt the head by up to 30°"):
        gazebeam.read_array(amended(path, pose))
    assert_is(gazebeam.read_array(amended(path, {"SourcePosition": in_its_plane})), HEAD)
    nodding = amended(write_sofa(path, HEAD), {"ListenerView": [unit_vectors(0, 6)]})
    assert len(gazebeam.read_array(nodding).azimuth_deg) == len(HEAD.azimuth_deg)


def test_a_file_for_each_degree_needs_few_open_files(tmp_path):
    resource = pytest.importorskip("resource")
    for azimuth_deg in range(360):
        response = HEAD.responses[np.abs(wrap_deg(HEAD.azimuth_deg - azimuth_deg)).argmin()]
        soundfile.write(tmp_path / f"az_{azimuth_deg}.wav", response.T, HEAD.rate, "FLOAT")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))  # as on macOS
    try:
        assert len(import_array([tmp_path], "left", None).azimuth_deg) == 360
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@needs_shared
@pytest.mark.parametrize(("name", "said"), [("tu_berlin_kemar", []), ("mit_kemar", []), ("ku100_ric_front", [True])])
def test_public_files_have_the_left_ear_first_and_only_one_lacks_delays(name, said):
    array, doubts = read_array_file(SHARED / f"sofa/{name}.sofa")
    left, right = (array.responses[np.abs(array.azimuth_deg - 90).argmin()] ** 2).sum(axis=-1)
    assert (array.mics, left > 4 * right) == (("left-front", "right-front"), True)
    assert ["do not follow the direction" in doubt for doubt in doubts] == said


@pytest.mark.parametrize("scatter", [0, 1e-3])
def test_responses_without_their_delays_are_doubted_and_not_called_mirrored(tmp_path, scatter):
    magnitude = np.abs(np.fft.rfft(EARS.responses, 512))
    for seed in range(8):
        delay_s = 0.002 + np.random.default_rng(seed).uniform(0, scatter, (*magnitude.shape[:2], 1))
        responses = np.fft.irfft(magnitude * np.exp(-2j * np.pi * np.fft.rfftfreq(512, 1 / EARS.rate) * delay_s))
        array = replace(EARS, responses=responses, generic=False).thinned(15)
        (doubt,) = read_array_file(write_sofa(tmp_path / "a.sofa", array))[1]
        assert "do not follow the direction" in doubt


def test_a_turned_heads_azimuth_is_named_as_its_source_counts(tmp_path, caplog):
    path = write_sofa(tmp_path / "a.sofa", replace(HEAD, azimuth_deg=30 - HEAD.azimuth_deg))
    import_array([path], "right", None, ahead_deg=10)
    assert "faces 30°, not 10°" in caplog.text
    assert_is(import_array([path], "right", None, ahead_deg=30), HEAD)
