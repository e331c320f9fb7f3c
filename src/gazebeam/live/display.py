"""What the terminal shows of a session, and its figures at the end."""

from collections.abc import Sequence

import numpy as np
from rich.table import Table
from rich.text import Text

from gazebeam.live.controls import KEYS
from gazebeam.live.record import Blocks
from gazebeam.types import Real

_WIDTH, _REACH_DEG, _QUIET_DB = 41, 90, -70
_LOAD_STEPS = 1000  # of the histogram, from idle to a block's whole time


class Monitor:
    def __init__(self, names: Sequence[str], block_s: float, delay_s: float) -> None:
        self._names, self._block_s, self._delay_s = names, block_s, delay_s
        self.device_latency_s, self.real_time = 0.0, False
        self._loads = np.zeros(_LOAD_STEPS + 1, np.int64)
        self._latest: Blocks | None = None
        self.dropouts = self.silenced = self.faults = self.malformed = 0

    def note(self, blocks: Blocks) -> None:
        self._latest, notes = blocks, blocks.notes
        np.add.at(self._loads, np.minimum(notes["busy_s"] / self._block_s * _LOAD_STEPS, _LOAD_STEPS).astype(int), 1)
        self.dropouts += int(notes["dropout"].sum())
        self.silenced += int(notes["silenced"].sum())
        self.faults = int(notes["faults"][-1])

    def figures(self) -> dict[str, float]:
        """The load is the share of a block's time that the callback took."""
        blocks = int(self._loads.sum())
        median, worst = np.searchsorted(self._loads.cumsum(), np.array([0.5, 0.999]) * blocks) / _LOAD_STEPS
        return {
            "duration_s": round(blocks * self._block_s, 2),
            "delay_ms": round(1000 * self._delay_s, 2),
            "device_delay_ms": round(1000 * self.device_latency_s, 2),
            "real_time_priority": self.real_time,
            "load_median": float(median),
            "load_99.9": float(worst),
            "late_blocks": int(self._loads[-1]),
            "dropouts": self.dropouts,
            "bad_input_blocks": self.silenced,
            "faults": self.faults,
            "ignored_messages": self.malformed,
        }

    def __rich__(self) -> Table:
        view = Table.grid(padding=(0, 2))
        if not self._latest:
            return view
        now, figures = {name: values[-1] for name, values in self._latest.notes.items()}, self.figures()
        choices = (
            (f" {number} {name} ", "reverse" if number == now["condition"] else "dim")
            for number, name in enumerate(self._names)
        )
        view.add_row("Hearing", Text.assemble(*choices))
        for label, angle_deg, colour in (
            ("Gaze", now["gaze_deg"], "dark_orange"),
            ("Beam", now["beam_deg"], "dodger_blue1"),
        ):
            view.add_row(label, _pointer(angle_deg, colour))
        view.add_row("Head yaw", "unknown" if np.isnan(now["yaw_deg"]) else f"{now['yaw_deg']:+.0f}°")
        view.add_row("Input", _meter(self._latest.inputs))
        view.add_row("Output", _meter(self._latest.outputs))
        view.add_row("Delay", f"{figures['delay_ms']:g} ms, and {figures['device_delay_ms']:g} ms in the device")
        load = f"{figures['load_median']:.1%} median, {figures['load_99.9']:.1%} at the 99.9th percentile"
        view.add_row("Load", load if self.real_time else f"{load}; no real-time priority")
        trouble = f"{self.dropouts} dropouts, {self.silenced} bad blocks, {self.faults} faults"
        view.add_row(f"{figures['duration_s']:.0f} s", f"{trouble}, {self.malformed} ignored messages")
        view.add_row("Keys", Text(KEYS, "dim"))
        return view


def _pointer(angle_deg: float, colour: str) -> Text:
    scale = "L" + "·" * (_WIDTH // 2 - 1) + "|" + "·" * (_WIDTH // 2 - 1) + "R"
    if np.isnan(angle_deg):
        return Text(f"{scale}  none", "dim")
    place = round(np.interp(-angle_deg, [-_REACH_DEG, _REACH_DEG], [0, _WIDTH - 1]))
    return Text.assemble(scale[:place], ("●", colour), scale[place + 1 :], f"  {angle_deg:+.0f}°")


def _meter(audio: Real) -> Text:
    peaks_db = 20 * np.log10(np.abs(audio).max(axis=0) + 1e-6)
    filled = round(np.interp(peaks_db.max(), [_QUIET_DB, 0], [0, _WIDTH]))
    bar = ("█" * filled, "red" if peaks_db.max() > -1 else "green")
    return Text.assemble(bar, " " * (_WIDTH - filled), f"  {' '.join(f'{peak:.0f}' for peak in peaks_db)} dBFS")
