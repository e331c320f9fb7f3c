from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy.io import savemat
from support import SHARED, needs_shared, write_sofa

import gazebeam
from gazebeam.arrays.geometry import beside_sphere
from gazebeam.arrays.importers import import_array
from gazebeam.arrays.sphere import (
    AZIMUTH_DEG,
    RADIUS_M,
    array_from_transfer,
    mic_directions,
    response_frequencies_hz,
    sphere_transfer,
)
from gazebeam.dsp.angles import unit_vectors

HZ = np.arange(200, 6000, 100.0)
ARRAY = gazebeam.built_in_array()


def assert_same(found, expected, rtol=0.02):
    assert found.mics == expected.mics
    np.testing.assert_array_equal(found.azimuth_deg, expected.azimuth_deg)
    found, expected = (array.transfer(HZ) / array.transfer(HZ)[:, :1] for array in (found, expected))
    assert np.linalg.norm(found - expected) < rtol * np.linalg.norm(expected)


def write_mat(path, place, mics):
    directions = np.array([-ARRAY.azimuth_deg, 0 * ARRAY.azimuth_deg])
    savemat(
        path,
        {
            "M_data": ARRAY.responses[:, mics].transpose(2, 0, 1),
            "M_directions": directions,
            "srate": 48_000,
            "s_locname": place,
        },
    )
    return path


def test_olhead_files_count_to_the_right(command, tmp_path):
    files = write_mat(tmp_path / "b.mat", "BTE_rear", [1, 3]), write_mat(tmp_path / "a.mat", "BTE_fr", [0, 2])
    assert command("array", "import", *files, "-o", "head.sofa")[0] == 0
    assert_same(gazebeam.read_array("head.sofa"), ARRAY)


@pytest.mark.parametrize("pattern", ["H0e_az_{:g}.wav", "subject-3 azimuth{:+06.1f} 48k.wav"])
def test_a_folder_needs_its_sign_and_the_wrong_one_is_caught(command, tmp_path, pattern):
    (tmp_path / "irs").mkdir()
    for azimuth_deg, response in zip(ARRAY.azimuth_deg, ARRAY.responses, strict=True):
        soundfile.write(tmp_path / "irs" / pattern.format(-azimuth_deg), response.T, 48_000, "FLOAT")
    assert "Say to which side" in command("array", "import", "irs", "-o", "head.sofa")[2]
    assert "with --positive right" in command("array", "import", "irs", "-o", "head.sofa", "--positive", "left")[2]
    assert command("array", "import", "irs", "-o", "head.sofa", "--positive", "right")[0] == 0
    assert_same(gazebeam.read_array("head.sofa"), ARRAY)


def test_a_mirrored_sofa_file_is_caught_by_time_alone_and_can_be_corrected(command, tmp_path):
    level = np.fft.irfft(np.exp(1j * np.angle(np.fft.rfft(ARRAY.responses))))
    write_sofa(tmp_path / "wrong.sofa", replace(ARRAY, azimuth_deg=-ARRAY.azimuth_deg, responses=level))
    assert "sound is earlier at the ear that faces away" in command("inspect", "wrong.sofa")[2]
    assert command("array", "import", "wrong.sofa", "--positive", "right", "--mics", "1,3", "-o", "right.sofa")[0] == 0
    assert gazebeam.read_array("right.sofa").mics == ("left-front", "right-front")


def test_microphones_on_the_sphere_are_the_built_in_head():
    cosines = unit_vectors(AZIMUTH_DEG, 0) @ mic_directions(ARRAY.mics).T
    far = array_from_transfer(ARRAY.mics, sphere_transfer(cosines, response_frequencies_hz(), RADIUS_M, 1000), "")
    assert_same(beside_sphere(ARRAY.mics, RADIUS_M * mic_directions(ARRAY.mics), RADIUS_M, ""), far, 1e-2)


def test_glasses_are_built_enhanced_with_and_plotted(command, tmp_path):
    (tmp_path / "mics.csv").write_text(
        "Name;x (mm);y (mm);z (mm)\nleft-front;95;70;20\nleft-temple;30;88;20\ncentre-nose;110;0;15\n"
        "right-front;95;-70;20\nright-temple;30;-88;20"
    )
    assert (
        command("array", "build", "mics.csv", "-o", "glasses.sofa")[0]
        == command("array", "plot", "glasses.sofa", "-o", "p.png")[0]
        == 0
    )
    glasses = gazebeam.read_array("glasses.sofa")
    assert (glasses.mics[2], glasses.references, glasses.generic) == ("centre-nose", [0, 3], True)
    scene = gazebeam.simulate({"duration_s": 5}, array=glasses)
    out = gazebeam.enhance(scene.mixture, 16_000, gaze=scene.gaze, array=glasses)
    assert (
        gazebeam.score(scene.target, out, 16_000)
        > gazebeam.score(scene.target, scene.mixture[:, [0, 3]], 16_000) + 0.15
    )


@pytest.mark.parametrize("kept", [slice(None, None, 6), slice(12, 37)], ids=["sparse", "frontal half"])
@pytest.mark.parametrize("method", ["attend", "bayes-gaze-prior"])
def test_sparse_and_partial_circles_serve(tmp_path, kept, method):
    part = replace(ARRAY, azimuth_deg=ARRAY.azimuth_deg[kept], responses=ARRAY.responses[kept])
    array = gazebeam.read_array(write_sofa(tmp_path / "a.sofa", part))
    scene = gazebeam.simulate({"duration_s": 4, "talkers": [{"azimuth_deg": 45}], "noise": {"voices": 2}})
    out = gazebeam.enhance(scene.mixture, 16_000, gaze=scene.gaze, array=array, method=method)
    assert gazebeam.score(scene.target, out, 16_000) > gazebeam.score(scene.target, scene.mixture[:, ::2], 16_000) + 0.1


@pytest.mark.parametrize("kind", ["sofa", "mat", "wav", "flac"])
def test_a_damaged_file_is_read_or_clearly_refused(command, tmp_path, kind):
    path, rng = tmp_path / f"a.{kind}", np.random.default_rng(0)
    if kind == "sofa":
        write_sofa(path, replace(ARRAY, azimuth_deg=ARRAY.azimuth_deg[::8], responses=ARRAY.responses[::8, :, 40:100]))
    elif kind == "mat":
        write_mat(path, "BTE_fr", [0, 2])
    else:
        soundfile.write(path, rng.normal(0, 0.1, (2000, 4)), 16_000)
    whole, statuses = path.read_bytes(), set()
    for attempt in range(12 if kind == "mat" else 60):
        data = bytearray(whole if attempt % 3 else whole[: rng.integers(200, len(whole))])
        for at in rng.integers(min(len(data), 3000 if kind == "sofa" else 200), size=2):
            data[at] = rng.integers(256)
        path.write_bytes(data)
        statuses.add(command(*(("array", "import", path, "-o", "b.sofa") if kind == "mat" else ("inspect", path)))[0])
    assert statuses == {0, 2}


@needs_shared
def test_real_files():
    imported = import_array([SHARED / f"heads/olhead/KEMAR-BTE_{place}.mat" for place in ("fr", "rear")], None, None)
    assert_same(imported, gazebeam.read_array(SHARED / "heads/kemar_bte4.sofa"))
    assert len(gazebeam.read_array(SHARED / "sofa/mit_kemar.sofa").azimuth_deg) == 72
    with pytest.raises(gazebeam.InputError, match="mirrored"):
        gazebeam.read_array(SHARED / "sofa/surrey_anechoic_16k.sofa")
