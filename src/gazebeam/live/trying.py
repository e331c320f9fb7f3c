"""A first try without a tracker or microphones: a recording in a loop, and the arrow keys for gaze."""

import logging
from pathlib import Path

from gazebeam.errors import InputError
from gazebeam.files.audio import AudioReader
from gazebeam.live.keyboard import has_keyboard
from gazebeam.live.session import run_live
from gazebeam.live.settings import LiveSettings

_BLOCK_S = 0.016  # the delay does not matter here, and long blocks are safe on any sound card


def try_out(microphones: Path, *, device: str | None = None) -> None:
    """Play the file through the default method, on the default output unless `device` is given, until q is pressed."""
    if not has_keyboard():
        raise InputError("Steering with the arrow keys needs a terminal. Run the command in one.")
    rate = AudioReader(microphones).rate
    options = {"play": microphones, "loop": True, "gaze_keys": True, "device": device, "checks": False}
    logging.getLogger("gazebeam").info(
        "Use headphones, and start with the volume low. The left and right arrows turn the gaze, "
        "b switches the processing off and on, and q ends."
    )
    run_live(LiveSettings.parse(options | {"rate": rate, "block": round(_BLOCK_S * rate)}, "live"))
