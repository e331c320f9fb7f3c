import os
import sys
from types import SimpleNamespace

import pytest

from gazebeam import InputError
from gazebeam.live import devices
from gazebeam.live.settings import LiveSettings

# As a Windows laptop with an audio interface lists them. MME cuts names at 31 characters.
HOST_APIS = ["MME", "Windows DirectSound", "ASIO", "Windows WASAPI", "ALSA", "JACK Audio Connection Kit"]
WINDOWS = [
    ("Analog (1-8) (RME Fireface UCX ", 0, 8, 0),
    ("Speakers (RME Fireface UCX II)", 0, 0, 8),
    ("Headphones (Realtek Audio)", 0, 0, 2),
    ("Analog (1-8) (RME Fireface UCX II)", 1, 8, 0),
    ("Speakers (RME Fireface UCX II)", 1, 0, 8),
    ("ASIO RME Fireface", 2, 20, 20),
    ("Analog (1-8) (RME Fireface UCX II)", 3, 8, 0),
    ("ADAT (1+2) (RME Fireface UCX II)", 3, 2, 0),
    ("Speakers (RME Fireface UCX II)", 3, 0, 8),
    ("Headphones (Realtek Audio)", 3, 0, 2),
    ("Speakers (Realtek Audio)", 3, 0, 2),
]
LINUX = [("sysdefault", 4, 128, 128), ("default", 4, 32, 32), ("system monitor", 5, 6, 2), ("system", 5, 6, 2)]


class PortAudio:
    """In place of the sounddevice module. As in WASAPI, a device takes only the rate that it is set to."""

    PortAudioError = RuntimeError

    def __init__(self, listed, default):
        self.listed, self.default = listed, SimpleNamespace(device=default)

    def query_hostapis(self):
        return [{"name": name} for name in HOST_APIS]

    def query_devices(self):
        keys = ("name", "hostapi", "max_input_channels", "max_output_channels")
        return [dict(zip(keys, row, strict=True), default_samplerate=48_000.0) for row in self.listed]

    def Stream(self, device, samplerate, **_):
        if samplerate != 48_000:
            raise RuntimeError("Invalid sample rate")
        self.opened = device
        return SimpleNamespace(start=lambda: None, latency=0.01)

    OutputStream = Stream


@pytest.fixture
def opened(monkeypatch):
    monkeypatch.setattr("os.environ", {})

    def open_(listed=WINDOWS, default=(0, 2), **options):
        monkeypatch.setitem(sys.modules, "sounddevice", library := PortAudio(listed, default))
        card = devices.Card(LiveSettings.parse({"rate": 48_000} | options, "test"), 4, 2, None)
        return library.opened, card.names

    return open_


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (0, 2)),
        ({"device": "rme"}, (5, 5)),
        ({"device": "RME WASAPI"}, (6, 8)),  # of its two inputs there, only one has four channels
        ({"device": "RME MME"}, (0, 1)),
        ({"device": "RME", "output_device": "Headphones"}, (6, 9)),
        ({"output_device": "Speakers"}, (0, 1)),  # beside the default input
        ({"device": "3", "output_device": "4"}, (3, 4)),
        ({"device": "Headphones", "play": __file__}, 9),
        ({"listed": LINUX, "device": "default"}, (1, 1)),
        ({"listed": LINUX, "device": "system"}, (3, 3)),
    ],
)
def test_a_name_means_its_device_on_the_best_host_api_that_input_and_output_share(opened, options, expected):
    assert opened(**options)[0] == expected


def test_the_choice_is_named(opened):
    assert opened(device="RME")[1] == ["ASIO RME Fireface, ASIO"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "MOTU"}, "none such"),
        ({"device": "99"}, "none such"),
        ({"default": (-1, -1)}, "no default"),
        ({"device": "6"}, r"(?s)2 outputs.*--output-device.*8 in, 0 out"),
        ({"device": "RME", "inputs": [1, 2, 3, 21]}, "21 inputs"),
        ({"device": "5", "output_device": "Headphones"}, "same host API"),
        ({"device": "RME", "output_device": "Realtek"}, r"(?s)several.*9 Headphones.*10 Speakers"),
        ({"device": "RME WASAPI", "rate": 16_000}, "--rate 48000"),
    ],
)
def test_a_name_that_cannot_serve_is_refused_with_the_choices(opened, options, message):
    with pytest.raises(InputError, match=message):
        opened(**options)


def test_asio_is_loaded_for_a_named_device_unless_it_is_switched_off(opened):
    opened()
    assert "SD_ENABLE_ASIO" not in os.environ
    opened(device="RME")
    assert "SD_ENABLE_ASIO" in os.environ
    os.environ["SD_ENABLE_ASIO"] = "0"
    opened(device="RME")
    assert "SD_ENABLE_ASIO" not in os.environ
