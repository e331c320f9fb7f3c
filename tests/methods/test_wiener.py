from functools import cache

import numpy as np
import pytest
from support import SIX, beam_track, one_talker, short_scene

import gazebeam
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.files.models import read_model, write_model
from gazebeam.gaze.table import GazeTable
from gazebeam.methods.base import Frames, Setup
from gazebeam.methods.catalogue import METHODS
from gazebeam.methods.estimators import SHIPPED, Estimators
from gazebeam.methods.wiener import ideal_looks
from gazebeam.scenes.speech import Speech
from gazebeam.studies.reproductions.post_filters import BETAS, Sweep, sweep_beta
from gazebeam.training.mixtures import PAPER_ROOM, Recipe

SINGLE = [name for name in METHODS if name.startswith("wiener")]
BANK = Filterbank.hamming(20_000, 0.0128)
RECIPE = Recipe(1, Speech.find(None), gazebeam.built_in_array(), PAPER_ROOM, 45, 3)
mixture = cache(RECIPE.render)


def process(method, **settings):
    spectra = BANK.spectra(mixture().audio)
    setup = Setup(20_000, mixture().array, truth=mixture().truth)
    processor = METHODS[method].build(setup, METHODS[method].settings.parse(settings, method))
    return spectra, processor.process(Frames(spectra, *np.full((2, len(spectra)), np.nan))).output(spectra)


def siw_snr_db(method, **settings):
    out = gazebeam.enhance(mixture().audio, 20_000, method=method, settings=settings, truth=mixture().truth)
    return gazebeam.score(mixture().truth.speech[20_000:, [0, 2]], out[20_000:], 20_000, "siw_snr_db")


@pytest.mark.parametrize("method", SINGLE)
def test_single_filter_leaves_interaural_differences_unchanged(method):
    spectra, out = process(method)
    left, right = (out / spectra[:, [0, 2]]).transpose(1, 0, 2)
    np.testing.assert_allclose(left, right, atol=1e-5)
    assert np.abs(left.imag).max() < 1e-5
    assert 0.1 < left.real.mean() < 0.7


@pytest.mark.parametrize("method", [*SINGLE, "pmwf-dir-doa", "pmwf-ste", "pmwf-lte"])
def test_each_filter_raises_the_weighted_snr(method):
    assert siw_snr_db(method) > siw_snr_db(method, beta=0) + 0.5


def test_multichannel_filter_is_equation_3_on_three_microphones():
    spectra, out = process("pmwf-lte", beta=2)
    looks, k = ideal_looks(mixture().truth, BANK), 15
    for ear, mics in enumerate(([0, 1, 2], [2, 3, 0])):
        g, gamma = looks.target[0, mics, k], (looks.noise[k] / np.trace(looks.noise[k]))[np.ix_(mics, mics)]
        q = (g.conj() @ np.linalg.solve(gamma, g)).real
        weights = looks.snr[k] / (looks.snr[k] + 2 / q) * np.linalg.solve(gamma, g) * g[0].conj() / q
        np.testing.assert_allclose(out[:, ear, k], spectra[:, mics, k] @ weights.conj(), atol=1e-5)


def test_the_reproductions_beta_sweep_is_what_the_engine_gives():
    methods = ["wiener-dir", "pmwf-dir-doa"]
    swept = sweep_beta(Sweep(0, RECIPE, [(name, None) for name in methods]))
    expected = [siw_snr_db(name, beta=2) - siw_snr_db(name, beta=0) for name in methods]
    np.testing.assert_allclose(swept.gain_db[:, BETAS.index(2)], expected, atol=0.1)
    assert (np.diff(swept.removed, axis=1) > 0).all()
    assert (swept.removed[:, 6, 0] < swept.removed[:, 6, 1]).all()


def test_on_a_recording_the_beam_follows_gaze_or_points_ahead():
    scene = one_talker(45)
    assert beam_track(scene.mixture, method="pmwf-dir-doa", gaze=scene.gaze)["azimuth_deg"][500] == 45
    assert beam_track(scene.mixture, method="pmwf-dir-doa")["azimuth_deg"][500] == 0
    assert (
        beam_track(scene.mixture, method="pmwf-ste", gaze=scene.gaze, settings={"follow_gaze": False})["azimuth_deg"][
            500
        ]
        == 0
    )


@pytest.mark.parametrize("kind", ["coh", "diff", "imd", "dir", "dir-doa", "ste", "lte"])
def test_a_post_filter_improves_on_a_thesis_beamformer(kind):
    scene = short_scene()
    plain, filtered = (
        gazebeam.enhance(
            scene.mixture, 16_000, gaze=scene.gaze, method="bayes-gaze-prior", settings={"post_filter": one}
        )
        for one in (None, kind)
    )
    before, after = (
        gazebeam.score(scene.target[16_000:], out[16_000:], 16_000, "segsnr_db") for out in (plain, filtered)
    )
    assert after > before + 0.3


def test_microphones_are_found_by_name():
    scene = one_talker(0, mics=SIX)
    shuffled = gazebeam.enhance(scene.mixture[:, ::-1], 16_000, mics=SIX[::-1], method="wiener-dir")
    np.testing.assert_allclose(shuffled, gazebeam.enhance(scene.mixture[:, :4], 16_000, method="wiener-dir"), atol=1e-6)


@pytest.mark.parametrize(
    ("method", "settings"), [("wiener-coh", {}), ("pmwf-lte", {}), ("mvdr-ml", {"post_filter": "dir"})]
)
def test_missing_microphones_are_named_at_once(method, settings):
    with pytest.raises(gazebeam.InputError, match=r"without left-rear, right-rear.*mics="):
        gazebeam.Enhancer(16_000, mics="left-front,right-front", method=method, settings=settings)


def test_shipped_estimators_record_that_they_come_from_synthetic_heads():
    assert Estimators.read(None).made["head"] == "random synthetic heads"


def test_damaged_or_mismatched_models_are_refused(tmp_path):
    arrays, made = read_model(SHIPPED, "directionality", 1)
    (tmp_path / "cut.npz").write_bytes(SHIPPED.read_bytes()[:5000])
    GazeTable.generic().write(tmp_path / "table.npz", {})
    write_model(tmp_path / "newer.npz", "directionality", 2, arrays, made)
    write_model(tmp_path / "narrow.npz", "directionality", 1, {key: one[:50] for key, one in arrays.items()}, made)
    np.savez(tmp_path / "pickled.npz", about=np.array([{}]))
    reasons = {
        "cut": "damaged",
        "table": "a directionality file is needed",
        "newer": "Upgrade",
        "narrow": "damaged",
        "pickled": "damaged",
    }
    for name, reason in reasons.items():
        with pytest.raises(gazebeam.InputError, match=reason):
            gazebeam.Enhancer(16_000, method="pmwf-dir-doa", settings={"model": tmp_path / f"{name}.npz"})
