"""What is known of a running session: its latest state, and its figures so far."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gazebeam.hearing.limiter import NOTICEABLE_DB
from gazebeam.live.chain import Chain
from gazebeam.live.events import Kind
from gazebeam.live.exchange import Blocks
from gazebeam.live.journal import Journal
from gazebeam.types import Real
from gazebeam.version import __version__

_LOAD_STEPS = 1000  # of the histogram, from idle to a block's whole time
_FLOOR = 1e-6  # of an amplitude, so that silence has a level


class Levels(NamedTuple):
    """One value a channel."""

    peak_dbfs: Real
    rms_db_spl: Real

    @classmethod
    def of(cls, audio: Real, scale_db_spl: float | Real) -> "Levels":
        peak, rms = np.abs(audio).max(axis=0), np.sqrt(np.mean(audio**2, axis=0, dtype=float))
        return cls(20 * np.log10(peak + _FLOOR), 20 * np.log10(rms + _FLOOR) + scale_db_spl)


class State(NamedTuple):
    """The angles at a sample, and the levels since the last state."""

    sample: int
    condition: int
    gaze_deg: float
    yaw_deg: float
    beam_deg: float  # NaN also while the beam is on the wearer's own voice
    own_voice: float  # its probability
    inputs: Levels  # in dB SPL, with their gains
    outputs: Levels
    limiter_db: float


class Monitor:
    def __init__(self, chain: Chain, journal: Journal) -> None:
        self.chain, self.journal = chain, journal
        self.state: State | None = None
        self.device_latency_s: float | None = None
        self.device_names: Sequence[str] = ()
        self.real_time = False
        self.ignored_messages = 0
        self.limiter_most_db = 0.0
        self._block_s = chain.settings.block / chain.settings.rate
        self._loads = np.zeros(_LOAD_STEPS + 1, np.int64)
        self._dropouts = self._silenced = self._limited = 0  # blocks

    def note(self, blocks: Blocks) -> State:
        notes, settings = blocks.notes, self.chain.settings
        np.add.at(self._loads, np.minimum(notes["busy_s"] / self._block_s * _LOAD_STEPS, _LOAD_STEPS).astype(int), 1)
        self._dropouts += int(notes["dropout"].sum())
        self._silenced += int(notes["silenced"].sum())
        self._limited += int((notes["limiter_db"] >= NOTICEABLE_DB).sum())
        self.state = State(
            sample=int(blocks.samples[-1]),
            condition=int(notes["condition"][-1]),
            gaze_deg=float(notes["gaze_deg"][-1]),
            yaw_deg=float(notes["yaw_deg"][-1]),
            beam_deg=float(notes["beam_deg"][-1]),
            own_voice=float(notes["own_voice"][-1]),
            inputs=Levels.of(blocks.inputs, settings.full_scale_db_spl + 20 * np.log10(self.chain.input_gains)),
            outputs=Levels.of(blocks.outputs, settings.output_scale_db_spl),
            limiter_db=float(notes["limiter_db"].max()),
        )
        self.limiter_most_db = max(self.limiter_most_db, self.state.limiter_db)
        return self.state

    def figures(self) -> dict[str, Any]:
        """The load is the share of a block's time that the callback took."""
        blocks = int(self._loads.sum())
        median, worst = np.searchsorted(self._loads.cumsum(), np.array([0.5, 0.999]) * blocks) / _LOAD_STEPS
        return {
            "gazebeam": __version__,
            "duration_s": round(blocks * self._block_s, 2),
            "delay_ms": round(1000 * self.chain.conditions.delay / self.chain.settings.rate, 2),
            "devices": list(self.device_names),
            "device_delay_ms": self.device_latency_s and round(1000 * self.device_latency_s, 2),
            "real_time_priority": self.real_time,
            "load_median": float(median),
            "load_99.9": float(worst),
            "late_blocks": int(self._loads[-1]),
            "dropouts": self._dropouts,
            "bad_input_blocks": self._silenced,
            "faults": self.journal.counts[Kind.FAULT],
            "limiter_most_db": round(self.limiter_most_db, 1),
            "limited_share": round(self._limited / max(blocks, 1), 4),
            "ignored_messages": self.ignored_messages,
            "warnings": list(self.journal.warnings),
        }
