import numba
import numpy as np
import pytest
from support import short_scene

import gazebeam
from gazebeam.dsp.cell_network import build_network, step_network
from gazebeam.methods.attend.model import SHAPES
from gazebeam.scenes.speech import BUILT_IN

torch = pytest.importorskip("torch", reason="the train extra is not installed")


@numba.njit
def step(net):
    step_network(net)


@pytest.mark.parametrize("name", SHAPES)
def test_the_engines_network_is_the_trained_one(name):
    from gazebeam.training.network import CellModule

    torch.manual_seed(0)
    module, shape = CellModule(SHAPES[name]), SHAPES[name]
    for bias in module.bias.values():
        bias.data.normal_()
    features, shared = torch.randn(20, 1, shape.cells, shape.features), torch.randn(20, 1, shape.shared)
    expected = module(features, shared, module.start(1))[0].detach().numpy()
    net = build_network(shape, module.export())
    for now in range(20):
        net.features[: shape.features, : shape.cells], net.summary[: shape.shared] = features[now, 0].T, shared[now, 0]
        step(net)
        np.testing.assert_allclose(net.outputs[: shape.outputs, : shape.cells].T, expected[now, 0], atol=1e-3)


def test_training_resumes_from_its_checkpoint_and_its_model_runs(command):
    train = ("train", "attend", "--speech", BUILT_IN, "-o", "m.npz", "--lessons", 1, "--steps", 2, "--device", "cpu")
    status, _, log = command(*train, "--rounds", 2)
    assert (status, "Round 2: direction" in log, "envelope" in log) == (0, True, True)
    log = command(*train, "--rounds", 3)[2]
    assert ("Resuming after round 2" in log, "Round 2" in log, "Round 3" in log) == (True, False, True)
    assert "other data or sizes" in command(*train, "--steps", 3)[2]
    out = gazebeam.enhance(short_scene().mixture, 16_000, settings={"model": "m.npz"})
    assert 0.1 < out.std() / short_scene().mixture.std() < 1.5
