"""Which of PortAudio's devices a name means.

One sound card is listed once for each of the system's sound interfaces, which PortAudio calls host APIs. Windows has
five. The input and the output of a stream must share one.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from gazebeam.errors import InputError

# The most direct way to the card first, since it has the least delay. WDM-KS is direct too, but many drivers fail with
# it. There is no second try on another host API: levels can differ between them, which would void a calibration.
_HOST_APIS = ("ASIO", "Windows WASAPI", "Windows WDM-KS", "Windows DirectSound", "MME", "JACK Audio Connection Kit")
_SEE_THE_LIST = "See `gazebeam live --list-devices`."


class Device(NamedTuple):
    number: int
    name: str
    host_api: str
    inputs: int
    outputs: int
    usual_rate: float

    @property
    def full_name(self) -> str:
        return f"{self.name}, {self.host_api}"

    def __str__(self) -> str:
        return f"{self.number} {self.full_name} ({self.inputs} in, {self.outputs} out)"


class Wanted(NamedTuple):
    """One direction of a stream."""

    name: str  # a device's number, or words from its name and its host API in their order
    side: Literal["inputs", "outputs"]
    channels: int


def choose_devices(devices: Sequence[Device], wanted: Sequence[Wanted]) -> list[Device]:
    """A device for each direction, on the best host API that has them all."""
    candidates = [_candidates(devices, one) for one in wanted]
    shared = set.intersection(*({device.host_api for device in own} for own in candidates))
    if not shared:
        raise InputError(
            "The input and the output must have the same host API. Give --device and --output-device from one. "
            f"These were meant:{_listed([device for own in candidates for device in own])}"
        )
    host_api = min(shared, key=lambda name: ((*_HOST_APIS, name).index(name), name))
    chosen = []
    for one, own in zip(wanted, candidates, strict=True):
        fitting = [device for device in own if device.host_api == host_api]
        if len(fitting) > 1:
            raise InputError(f"'{one.name}' fits several devices' {one.side}. Give a number:{_listed(fitting)}")
        chosen += fitting
    return chosen


def _candidates(devices: Sequence[Device], wanted: Wanted) -> list[Device]:
    named = _named(devices, wanted.name)
    if not named:
        raise InputError(f"Cannot open the sound device '{wanted.name}': there is none such. {_SEE_THE_LIST}")
    on_side = [device for device in named if getattr(device, wanted.side)]
    exact = [device for device in on_side if wanted.name.lower() in (device.name.lower(), device.full_name.lower())]
    if fitting := [device for device in exact or on_side if getattr(device, wanted.side) >= wanted.channels]:
        return fitting
    raise InputError(
        f"Cannot open {wanted.channels} {wanted.side} of the sound device '{wanted.name}'. Choose another with "
        f"{'--device' if wanted.side == 'inputs' else '--output-device'}. It has:{_listed(exact or named)}"
    )


def _named(devices: Sequence[Device], name: str) -> list[Device]:
    if name.isdecimal():
        return [device for device in devices if device.number == int(name)]
    words = re.compile(".*".join(map(re.escape, name.split())), re.IGNORECASE)
    return [device for device in devices if words.search(device.full_name)]


def _listed(devices: Sequence[Device]) -> str:
    return "".join(f"\n  {device}" for device in devices)
