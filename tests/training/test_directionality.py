import shutil

import numpy as np
import pytest

import gazebeam
from gazebeam.dsp.simd.band_networks import BandNetworks
from gazebeam.methods.estimators import Estimators
from gazebeam.scenes.speech import BUILT_IN, Speech
from gazebeam.training.band_networks import fit_networks
from gazebeam.training.mixtures import PAPER_ROOM, Recipe


def test_each_band_learns_its_own_function_of_raw_features():
    features = np.random.default_rng(0).normal([[50], [0]], [[10], [1]], (3000, 2, 2)).astype(np.float32)
    logits = np.column_stack([(features[:, 0, 0] - 50) / 10, np.abs(features[:, 1, 1]) - 1])
    networks = BandNetworks(*fit_networks(features, 1 / (1 + np.exp(-logits)), 1500))
    assert np.abs(networks.logits(features) - logits).mean() < 0.06


def test_mixtures_have_the_stated_snr_at_the_front_microphones():
    truth = Recipe(3, Speech.find(None), gazebeam.built_in_array(), PAPER_ROOM, 90, 3).render().truth
    speech, noise = ((sound[20_000:, [0, 2]] ** 2).sum() for sound in (truth.speech, truth.noise))
    assert 10 * np.log10(speech / noise) == pytest.approx(3, abs=0.15)


def test_command_trains_on_every_folder_and_writes_a_model_that_says_so(command, tmp_path):
    shutil.copytree(BUILT_IN, tmp_path / "more/talkers")
    speech = ["--speech", BUILT_IN, "--speech", "more/talkers"]
    assert (
        command("train", "directionality", *speech, "-o", "m.npz", "--mixtures", 2, "--steps", 5, "--jobs", 1)[0] == 0
    )
    made = Estimators.read(tmp_path / "m.npz").made
    assert (made["mixtures"], made["speech"], made["rooms"]) == (2, "scenes/voices, more/talkers", "random rooms")
