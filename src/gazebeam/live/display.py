"""What the terminal shows of a session. Warnings appear above it, and stay."""

import numpy as np
from rich.table import Table
from rich.text import Text

from gazebeam.hearing.limiter import NOTICEABLE_DB
from gazebeam.live.keyboard import ARROWS, KEYS
from gazebeam.live.monitor import Levels, Monitor

_WIDTH, _REACH_DEG, _QUIET_DB = 41, 90, -70


def view(monitor: Monitor, arrows: bool) -> Table:
    rows = Table.grid(padding=(0, 2))
    if not (now := monitor.state):
        return rows
    figures = monitor.figures()
    choices = (
        (f" {number} {name} ", "reverse" if number == now.condition else "dim")
        for number, name in enumerate(monitor.chain.conditions.names)
    )
    tone = monitor.journal.calibration
    rows.add_row("Hearing", Text(f" calibration tone, {tone} ", "reverse") if tone else Text.assemble(*choices))
    rows.add_row("Gaze", _pointer(now.gaze_deg, "dark_orange"))
    rows.add_row("Beam", _pointer(now.beam_deg, "dodger_blue1", "own voice" if now.own_voice > 0.5 else "none"))
    rows.add_row("Head yaw", "unknown" if np.isnan(now.yaw_deg) else f"{now.yaw_deg:+.0f}°")
    rows.add_row("Input", _meter(now.inputs))
    rows.add_row("Output", _meter(now.outputs))
    limiting = (
        f"takes {now.limiter_db:.1f} dB now, {figures['limiter_most_db']:g} dB at most, and acts "
        f"{figures['limited_share']:.0%} of the time; peaks end at {monitor.chain.settings.peak_db_spl:g} dB SPL"
    )
    rows.add_row("Limiter", Text(limiting, "red" if now.limiter_db >= NOTICEABLE_DB else ""))
    in_device = "an unknown time" if monitor.device_latency_s is None else f"{figures['device_delay_ms']:g} ms"
    rows.add_row("Device", Text("\n".join(monitor.device_names) or "none"))
    rows.add_row("Delay", f"{figures['delay_ms']:g} ms, and {in_device} in the device")
    load = f"{figures['load_median']:.1%} median, {figures['load_99.9']:.1%} at the 99.9th percentile"
    rows.add_row("Load", load if monitor.real_time else f"{load}; no real-time priority")
    rows.add_row(
        f"{figures['duration_s']:.0f} s",
        f"{figures['dropouts']} dropouts, {figures['bad_input_blocks']} bad blocks, {figures['faults']} faults, "
        f"{len(figures['warnings'])} warnings, {figures['ignored_messages']} ignored messages",
    )
    rows.add_row("Keys", Text(f"{ARROWS}\n{KEYS}" if arrows else KEYS, "dim"))
    return rows


def _pointer(angle_deg: float, colour: str, without: str = "none") -> Text:
    scale = "L" + "·" * (_WIDTH // 2 - 1) + "|" + "·" * (_WIDTH // 2 - 1) + "R"
    if np.isnan(angle_deg):
        return Text(f"{scale}  {without}", "dim")
    place = round(np.interp(-angle_deg, [-_REACH_DEG, _REACH_DEG], [0, _WIDTH - 1]))
    return Text.assemble(scale[:place], ("●", colour), scale[place + 1 :], f"  {angle_deg:+.0f}°")


def _meter(levels: Levels) -> Text:
    peak_dbfs = levels.peak_dbfs.max()
    filled = round(np.interp(peak_dbfs, [_QUIET_DB, 0], [0, _WIDTH]))
    bar = ("█" * filled, "red" if peak_dbfs > -1 else "green")
    channels = " ".join(f"{level:.1f}" for level in levels.rms_db_spl)
    return Text.assemble(bar, " " * (_WIDTH - filled), f"  peak {peak_dbfs:.0f} dBFS\n{channels} dB SPL")
