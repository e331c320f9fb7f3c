"""Gradient steps for one of attend's networks."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gazebeam.methods.attend.model import NAMES, SIZES, Network, shape_of
from gazebeam.training.losses import mixer_loss, tracker_loss
from gazebeam.training.network import CellModule, State
from gazebeam.training.optimiser import Muon

_WEIGHT_DECAY = 0.06
# The logits that outputs start from. The mixer begins as half of each beam to the first talker.
_FIRST_LOGITS = {
    "careful": -1,
    "fast": -1,
    "second": -2,
    "bare": -2,
    "speech": -1,
    "alarm": -5,
    "wanted": -4,
    "rival": -4,
}


class Diet(NamedTuple):
    """What a network is trained on."""

    loss: Callable[..., dict[str, Tensor]]
    fields: tuple[str, ...]  # of an `Example`: the two inputs, and then what the loss takes
    chunks: int  # an example is gone through in so many, with the state carried on
    batch: int


_DIETS = {
    "tracker": Diet(tracker_loss, ("cell_features", "tracker_features", "tracker_labels"), chunks=9, batch=12),
    "mixer": Diet(mixer_loss, ("band_features", "mixer_features", "sounds", "speech", "alarm", "exact"), 15, 14),
}


class Trainer:
    def __init__(self, name: str, device: torch.device, start: Network | None = None) -> None:
        self.name = name
        self._diet = _DIETS[name]
        self._device = device
        self.module = CellModule(start.shape if start else shape_of(name, NAMES[name], SIZES[name]))
        if start:
            self.module.load(start.weights)
        for row, output in enumerate(NAMES[name].outputs):
            if not start or output in start.untrained:
                self.module.bias["decide"].data[:, row] = _FIRST_LOGITS.get(output, 0)
        self.module.to(device)
        named = dict(self.module.named_parameters())
        matrices = {key for key in named if "weight" in key and "decide" not in key}
        self.optimisers = (
            Muon([named[key] for key in sorted(matrices)], _WEIGHT_DECAY),
            torch.optim.Adam([values for key, values in named.items() if key not in matrices], betas=(0.9, 0.99)),
        )

    def network(self) -> Network:
        return Network(self.module.shape, self.module.export())

    def train(
        self, examples: Sequence[Path], rates: Sequence[float], rng: np.random.Generator, bfloat16: bool = False
    ) -> dict[str, float]:
        """A step at each learning rate. Returns the mean losses."""
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        streams = [_chunks(examples, self._diet, rng) for _ in range(self._diet.batch)]
        state = self.module.start(len(streams))
        totals = Counter[str]()
        for rate in rates:
            fresh, *columns = zip(*map(next, streams), strict=True)
            features, shared, *truth = (torch.from_numpy(np.stack(one, 1)).to(self._device).float() for one in columns)
            state = _carried(state, ~torch.tensor(fresh, device=self._device))
            with torch.autocast(self._device.type, torch.bfloat16, enabled=bfloat16):
                outputs, state = self.module(features, shared, state)
            losses = self._diet.loss(outputs.float(), *truth)
            self.module.zero_grad()
            torch.stack(list(losses.values())).sum().backward()  # type: ignore[no-untyped-call]
            if torch.nn.utils.clip_grad_norm_(self.module.parameters(), 1.0).isfinite():
                for optimiser in self.optimisers:
                    optimiser.param_groups[0]["lr"] = rate
                    optimiser.step()
            totals.update({name: loss.item() / len(rates) for name, loss in losses.items()})
        return dict(totals)


def _chunks(examples: Sequence[Path], diet: Diet, rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    """Whether an example starts, and the next chunk of each field. The first is cut short, so that streams differ."""
    count = int(rng.integers(1, diet.chunks + 1))
    while True:
        example = examples[int(rng.integers(len(examples)))]
        fields = [np.asarray(np.load(example / f"{field}.npy", mmap_mode="r")) for field in diet.fields]
        chunked = [values.reshape(diet.chunks, -1, *values.shape[1:]) for values in fields]
        yield from ((index == 0, *(values[index] for values in chunked)) for index in range(count))
        count = diet.chunks


def _carried(state: State, keep: Tensor) -> State:
    def masked(values: Tensor) -> Tensor:
        return values.detach().float() * keep.repeat_interleave(values.shape[1] // len(keep))[:, None]

    return (masked(state[0][0]), masked(state[0][1])), (masked(state[1][0]), masked(state[1][1]))
