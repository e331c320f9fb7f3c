from dataclasses import replace

import numpy as np
import pytest
from support import short_scene

import gazebeam
from gazebeam.dsp.cell_network import build_network, step_network
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.dsp.jit import kernel
from gazebeam.methods.attend.features import MixerOutputs
from gazebeam.methods.attend.grid import BANDS, DIRECTIONS_DEG, FRAME_S
from gazebeam.methods.attend.model import NAMES, SIZES, read_attend, shape_of
from gazebeam.methods.attend.probes import Oracle
from gazebeam.methods.attend.processor import Attend
from gazebeam.methods.catalogue import METHODS
from gazebeam.methods.front_end import FrontEnd
from gazebeam.scenes.speech import BUILT_IN, Speech
from gazebeam.training.examples import TARGET, parts_heard, write_examples
from gazebeam.training.labels import tracker_labels, wanted_in

torch = pytest.importorskip("torch", reason="the train extra is not installed")


@kernel
def step(net):
    step_network(net)


@pytest.mark.parametrize("name", SIZES)
def test_the_engines_network_is_the_trained_one(name):
    from gazebeam.training.network import CellModule

    torch.manual_seed(0)
    shape = shape_of(name, NAMES[name], SIZES[name])
    module, loaded = CellModule(shape), CellModule(shape)
    for bias in module.bias.values():
        bias.data.normal_()
    loaded.load(module.export())
    features, shared = torch.randn(20, 1, shape.cells, shape.features), torch.randn(20, 1, shape.shared)
    expected = module(features, shared, module.start(1))[0].detach().numpy()
    np.testing.assert_allclose(loaded(features, shared, loaded.start(1))[0].detach(), expected, atol=1e-5)
    net = build_network(shape, module.export())
    for now in range(20):
        net.features[: shape.features, : shape.cells] = features[now, 0].T
        net.summary[: shape.shared] = shared[now, 0]
        step(net)
        np.testing.assert_allclose(net.outputs[: shape.outputs, : shape.cells].T, expected[now, 0], atol=1e-3)


def test_the_loss_hears_the_engines_output():
    from gazebeam.training.listening import mixed, part_gains, waveforms

    scene, made = short_scene(), []
    frames = len(scene.mixture) // 128
    logits = np.random.default_rng(0).normal(-1, 2, (frames, len(MixerOutputs.names()), BANDS)).astype(np.float32)
    logits[:, MixerOutputs.names().index("alarm")] = -20
    logits[:, MixerOutputs.names().index("speech")] = np.nan

    def build(setup, settings):
        method = Attend(setup, settings)
        made.extend([method.bank, method.probe(frames, Oracle(mixer_logits=logits))])
        return method

    options = {"method": replace(METHODS["attend"], build=build), "settings": {"parameters": "partner_from=2"}}
    out = gazebeam.enhance(scene.mixture, 16_000, gaze=scene.gaze, **options)
    bank, recorded = made
    sounds = waveforms(torch.tensor(parts_heard(recorded, bank, scene.mixture, out[:, 0], ear=0)[:, None]).float())
    gains = part_gains(dict(zip(MixerOutputs.names(), torch.tensor(logits).transpose(0, 1)[:, :, None], strict=True)))
    # The first millisecond of each hop is left out, since the engine fades from the last filter there.
    trained, engine = (one.reshape(frames, -1)[100:-2, 16:] for one in (mixed(gains, sounds), sounds[TARGET]))
    assert (trained - engine).square().sum() < 0.01 * engine.square().sum()


@pytest.mark.parametrize("follow_look", [False, True])
def test_the_labels_follow_attention_or_the_look(follow_look):
    talkers = [{"azimuth_deg": 30}, {"azimuth_deg": -45, "conversation": 2}]
    keys = {"attention": {"schedule": [[0, 1], [2, 2]]}, "listener": {"perfect": True, "rests": [{"start_s": 4}]}}
    scene = gazebeam.simulate(keys | {"talkers": talkers, "duration_s": 6, "lead_in_s": 0, "noise": {"kind": "none"}})
    bank = Filterbank.for_filters(16_000, FRAME_S, 0.004)
    frames = FrontEnd(bank, 4).frames(scene.mixture, scene.gaze)
    labels = tracker_labels(scene, frames, bank, wanted_in(scene, frames, bank.hop, follow_look))
    by_stay = labels.reshape(3, 250, *labels.shape[1:])[:, 25:].mean(axis=1)
    speaking, _, rival = DIRECTIONS_DEG[by_stay.argmax(axis=-1)].T
    assert list(speaking) == [30, -45, 0 if follow_look else -45]
    assert list(rival[:2]) == [-45, 30]
    assert (by_stay[2, 1].max() == 0) == follow_look


@pytest.mark.parametrize(("name", "loss", "by"), [("tracker", "direction", 0.8), ("mixer", "envelope", 0.02)])
def test_training_lowers_the_loss(tmp_path, name, loss, by):
    from gazebeam.training.trainer import Trainer

    write_examples(tmp_path, range(2), Speech.find(BUILT_IN), [], read_attend(None))
    torch.manual_seed(0)
    trainer, examples = Trainer(name, torch.device("cpu")), sorted(tmp_path.iterdir())

    def train(*rates):
        return trainer.train(examples, rates, np.random.default_rng(0))[loss]

    before = train(0, 0)
    train(*[0.01] * 20)
    assert train(0, 0) < before - by


def test_training_resumes_from_its_checkpoint_and_its_model_runs(command):
    train = ("train", "attend", "--speech", BUILT_IN, "-o", "m.npz", "--examples", 1, "--steps", 2, "--device", "cpu")
    status, _, log = command(*train, "--rounds", 2)
    assert (status, "Round 2: direction" in log, "envelope" in log) == (0, True, True)
    log = command(*train, "--rounds", 3)[2]
    assert ("Resuming after round 2" in log, "Round 2" in log, "Round 3" in log) == (True, False, True)
    assert "other data or sizes" in command(*train, "--steps", 3)[2]
    out = gazebeam.enhance(short_scene().mixture, 16_000, settings={"model": "m.npz"})
    assert 0.1 < out.std() / short_scene().mixture.std() < 1.5
