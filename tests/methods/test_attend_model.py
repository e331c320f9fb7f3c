"""attend's model files and parameters."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from listening import RATE, render
from support import estoi_gain, short_scene

import gazebeam
from gazebeam.methods.attend import model
from gazebeam.methods.attend.parameters import Parameters, allowed_range

FORMAT_1 = Path(__file__).parents[1] / "released" / "0.1" / "attend.npz"


def enhanced(seconds=2, **settings):
    scene = short_scene()
    return gazebeam.enhance(
        scene.mixture[: round(seconds * RATE)], RATE, gaze=scene.gaze, settings=settings, checks=False
    )


def edited(tmp_path, change):
    """The shipped file, after a change to the description of its mixer and to its arrays."""
    arrays = dict(np.load(model.SHIPPED))
    about = json.loads(str(arrays["about"]))
    change(about["made"]["networks"]["mixer"], arrays)
    np.savez(tmp_path / "edited.npz", **arrays | {"about": json.dumps(about)})
    return tmp_path / "edited.npz"


@pytest.mark.parametrize("measured", [False, True])
def test_a_model_of_format_1_enhances_well_and_says_what_it_lacks(caplog, measured):
    scene = render()
    array = scene.array if measured else None
    assert (
        estoi_gain(
            scene, gazebeam.enhance(scene.mixture, RATE, gaze=scene.gaze, array=array, settings={"model": FORMAT_1})
        )
        > 0.25
    )
    assert "takes alarms for noise" in caplog.text
    with pytest.raises(gazebeam.InputError, match=r"was not trained for follow=look.*Train on"):
        enhanced(model=FORMAT_1, follow="look")


def test_weights_follow_their_features_names(tmp_path):
    def reverse(layout, arrays):
        layout["of_cells"].reverse()
        layout["outputs"].reverse()
        arrays["mixer.embed.weight"] = np.hstack([part[:, ::-1] for part in np.hsplit(arrays["mixer.embed.weight"], 3)])
        for key in ("mixer.decide.weight", "mixer.decide.bias"):
            arrays[key] = arrays[key][::-1]

    np.testing.assert_array_equal(enhanced(model=edited(tmp_path, reverse)), enhanced())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda layout, _: layout["of_cells"].__setitem__(0, "timbre"), "was trained with 'timbre'"),
        (lambda layout, _: layout["of_cells"].pop(), "damaged"),
        (lambda layout, _: layout["sizes"].update(memory=100), "damaged"),
        (lambda layout, _: layout.pop("sizes"), "damaged"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(tmp_path, change, message):
    with pytest.raises(gazebeam.InputError, match=message):
        enhanced(model=edited(tmp_path, change))


def test_the_shipped_model_has_every_feature_and_says_how_it_was_made():
    assert not any(network.untrained for network in model.read_attend(None))
    made = json.loads(str(np.load(model.SHIPPED)["about"]))["made"]
    assert re.fullmatch("[0-9a-f]{7,}", made["commit"])
    assert (made["start"], made["resumed_after_round"]) == ("random weights", 0)
    assert {"speech", "noises", "rounds", "examples", "steps"} <= set(made)


def test_an_ablation_is_a_parameter():
    without = enhanced(parameters="error_share_measured=0, error_share_modelled=0")
    assert 0.01 < (without - enhanced()).std() / without.std() < 1


@pytest.mark.parametrize(
    ("given", "message"), [({"fast_noise": 1}, "Did you mean 'fast_noise_s'"), ({"fast_share": 2}, "from 0 to 1")]
)
def test_a_wrong_parameter_is_named(given, message):
    with pytest.raises(gazebeam.InputError, match=message):
        enhanced(parameters=given)


def test_each_parameter_gives_sound_at_both_ends_of_its_range():
    ends = [{name: value} for name in Parameters._fields for value in allowed_range(name)]
    assert [given for given in ends if not np.abs(enhanced(0.6, parameters=given)).max() < 3] == []
