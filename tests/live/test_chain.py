import builtins

import numpy as np
import pytest
from support import short_scene

import gazebeam
from gazebeam.live.chain import Chain
from gazebeam.live.devices import list_devices
from gazebeam.live.settings import ChainSettings


def run(chain, audio, conditions):
    blocks = audio.reshape(-1, 32, 4)
    return np.concatenate(
        [
            chain.process(chain.sanitised(b)[0], 30.0, np.nan, c)
            for b, c in zip(blocks, np.broadcast_to(conditions, len(blocks)), strict=True)
        ]
    )


def test_conditions_share_the_longest_delay_after_a_fade_in():
    audio, settings = short_scene().mixture[:16_000], ChainSettings(methods=("attend:latency_ms=2", "wiener-ste"))
    bypassed, attended = (run(Chain(settings), audio, condition) for condition in (0, 1))
    assert Chain(settings).delay == 199
    np.testing.assert_allclose(bypassed[9000:], audio[9000 - 199 : -199, ::2], atol=1e-7)
    alone = gazebeam.Enhancer(16_000, settings={"latency_ms": 2}).process(audio, 30.0)
    np.testing.assert_allclose(attended[9000:], alone[9000 - 167 : -167], atol=1e-7)
    assert bypassed[:800].std() < 0.01 * audio.std()


def test_switching_makes_no_click():
    tone = np.repeat(0.1 * np.sin(2 * np.pi * 300 * np.arange(32_000) / 16_000)[:, None], 4, axis=1).astype(np.float32)
    out = run(Chain(ChainSettings(methods=("wiener-ste:beta=1000",))), tone, np.arange(1000) // 37 % 2)[12_000:, 0]
    assert np.ptp(np.abs(out).reshape(-1, 100).max(axis=1)) > 0.09
    assert np.abs(np.diff(out, 2)).max() < 1.2 * np.abs(np.diff(tone[:, 0], 2)).max()


def test_bad_input_is_silenced_and_the_sound_goes_on():
    audio = short_scene().mixture.copy()
    clean = run(Chain(ChainSettings()), audio, 1)
    audio[[20_000, 21_000, 22_000], 1] = np.nan, np.inf, 1e30
    out = run(Chain(ChainSettings()), audio, 1)
    assert np.abs(out).max() < 1.5 * np.abs(clean).max()
    assert np.std(out[48_000:] - clean[48_000:]) < 0.2 * clean[48_000:].std()


@pytest.mark.parametrize(
    "fault", [lambda *_: 1 / 0, lambda *_: np.full((32, 2), np.nan), lambda *_: np.full((32, 2), 1e9)]
)
def test_a_fault_inside_gives_silence_and_then_a_fresh_start(monkeypatch, fault):
    chain, audio = Chain(ChainSettings()), short_scene().mixture[16_000:32_000]
    first = run(chain, audio, 1)
    with monkeypatch.context() as broken:
        broken.setattr(gazebeam.Enhancer, "process", fault)
        assert not run(chain, audio[:32], 1).any()
    np.testing.assert_array_equal(run(chain, audio, 1), first)
    assert chain.faults == 1


def test_a_missing_portaudio_says_how_to_install_it(monkeypatch):
    def without_portaudio(name, *rest, real=builtins.__import__):
        if name == "sounddevice":
            raise OSError("PortAudio library not found")
        return real(name, *rest)

    monkeypatch.setattr(builtins, "__import__", without_portaudio)
    with pytest.raises(gazebeam.InputError, match="apt install libportaudio2"):
        list_devices()
