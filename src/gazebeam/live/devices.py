"""Sound cards, through PortAudio."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from gazebeam.errors import InputError, needing_extra
from gazebeam.live.device_choice import Device, Wanted, choose_devices
from gazebeam.live.settings import NO_DEVICE, LiveSettings
from gazebeam.types import Real

_LONGEST_LATENCY_S = 10.0  # PortAudio reports days if the device is another JACK program
_ASIO = "SD_ENABLE_ASIO"
Callback = Callable[[Real | None, bool], Real]  # from a block of input, and whether sound was lost, to the output


def _sounddevice(*, with_asio: bool) -> Any:
    """On Windows, sounddevice offers ASIO only if it finds a variable set, to whatever value, when it is imported.

    PortAudio then loads every ASIO driver, and a faulty one can crash it. So the value 0 keeps ASIO off.
    """
    if os.environ.get(_ASIO) == "0":
        del os.environ[_ASIO]
    elif with_asio:
        os.environ[_ASIO] = "1"
    try:
        with needing_extra("live", "Live sound"):
            import sounddevice
    except OSError:
        raise InputError(
            "Live sound needs the PortAudio library. Install it with `sudo apt install libportaudio2` (Debian), "
            "`sudo dnf install portaudio` (Fedora) or `conda install portaudio`."
        ) from None
    return sounddevice


def list_devices() -> str:
    return str(_sounddevice(with_asio=True).query_devices()) or "PortAudio finds no sound device."


def _devices(sounddevice: Any, settings: LiveSettings, inputs: int, outputs: int) -> list[Device]:
    """The input's device, if it is used, and the output's."""
    host_apis = sounddevice.query_hostapis()
    listed = [
        Device(
            number=number,
            name=about["name"],
            host_api=host_apis[about["hostapi"]]["name"],
            inputs=about["max_input_channels"],
            outputs=about["max_output_channels"],
            usual_rate=about["default_samplerate"],
        )
        for number, about in enumerate(sounddevice.query_devices())
    ]

    def default(direction: int) -> str:
        if (number := sounddevice.default.device[direction]) < 0:
            raise InputError("Cannot open a sound device: the system has no default one. Name one with --device.")
        return str(number)

    wanted = [Wanted(settings.device or default(0), "inputs", inputs)] if settings.uses_inputs else []
    wanted.append(Wanted(settings.output_device or settings.device or default(1), "outputs", outputs))
    return choose_devices(listed, wanted)


class Card:
    """A stream that calls back with the chosen channels."""

    def __init__(self, settings: LiveSettings, channels: int, ears: int, callback: Callback) -> None:
        sounddevice = _sounddevice(with_asio=bool(settings.device or settings.output_device))
        inputs, outputs = settings.inputs or range(1, channels + 1), settings.outputs or range(1, ears + 1)
        if len(outputs) != ears:
            raise InputError(f"--outputs must name {ears} channel(s), one for each ear that has microphones.")
        taken, given = np.subtract(inputs, 1), np.subtract(outputs, 1)

        def duplex(heard: Any, out: Real, samples: int, times: Any, status: Any) -> None:
            out.fill(0)
            out[:, given] = callback(None if heard is None else heard.take(taken, axis=1), bool(status))

        devices = _devices(sounddevice, settings, max(inputs), max(outputs))
        self.names = list(dict.fromkeys(device.full_name for device in devices))
        numbers = tuple(device.number for device in devices)
        common = {"samplerate": settings.rate, "blocksize": settings.block, "dtype": "float32", "latency": "low"}
        try:
            if not settings.uses_inputs:
                self._stream = sounddevice.OutputStream(
                    device=numbers[0], channels=max(outputs), callback=lambda *rest: duplex(None, *rest), **common
                )
            else:
                self._stream = sounddevice.Stream(
                    device=numbers, channels=(max(inputs), max(outputs)), callback=duplex, **common
                )
            self._stream.start()
        except sounddevice.PortAudioError as error:
            usual = next((device.usual_rate for device in devices if device.usual_rate != settings.rate), None)
            remedy = f"Try its usual rate, with --rate {usual:.0f}" if usual else "Close other programs that use it"
            raise InputError(
                f"Cannot open {' and '.join(self.names)} at {settings.rate} Hz: {error}. "
                f"{remedy}, or choose another from `gazebeam live --list-devices`."
            ) from None
        latency_s = float(np.sum(self._stream.latency))
        self.latency_s = latency_s if latency_s < _LONGEST_LATENCY_S else None

    def close(self) -> None:
        self._stream.close()


class Clock:
    """Stands in for a sound card: it calls back in real time, and nothing is heard."""

    latency_s = 0.0
    names = ()

    def __init__(self, settings: LiveSettings, callback: Callback) -> None:
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(settings.block / settings.rate, callback), daemon=True)
        self._thread.start()

    def _run(self, block_s: float, callback: Callback) -> None:
        due = time.monotonic()
        while not self._stopped.wait(max((due := due + block_s) - time.monotonic(), 0)):
            callback(None, False)

    def close(self) -> None:
        self._stopped.set()
        self._thread.join()


def open_device(settings: LiveSettings, channels: int, ears: int, callback: Callback) -> Card | Clock:
    return Clock(settings, callback) if settings.device == NO_DEVICE else Card(settings, channels, ears, callback)
