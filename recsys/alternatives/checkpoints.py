"""A training's state, saved now and then, so that a step which was killed goes on where it was."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from recsys.progress import log

State = dict[str, np.ndarray]


@dataclass
class Checkpoints:
    """`saved` is what an earlier attempt last gave to `write`, which is called every so many `seconds`."""

    saved: bytes = b""
    write: Callable[[bytes], None] = lambda content: None
    seconds: float = float("inf")
    _written_at: float = field(default_factory=time.monotonic)

    def restore(self, variables: Sequence[Any]) -> State:
        """Sets the variables, and returns the rest of the state: nothing, if there is none or it is damaged."""
        with suppress(SafetensorError):
            state = load(self.saved)
            for variable, value in zip(variables, unpack(state, "variable"), strict=True):
                variable.assign(value.reshape(variable.shape))
            log(f"going on from the checkpoint of step {state['steps'].item():,}")
            return state
        return {}

    def offer(self, steps: int, variables: Sequence[Any], **rest: Sequence[Any]) -> None:
        """Each of the `rest` is a list of arrays, which `unpack` gives back."""
        if time.monotonic() - self._written_at >= self.seconds:
            lists = {"variable": [variable.numpy() for variable in variables], **rest}
            state = {
                f"{name}.{n}": np.array(own, ndmin=1) for name, arrays in lists.items() for n, own in enumerate(arrays)
            }
            self.write(save(state | {"steps": np.array([steps])}))
            self._written_at = time.monotonic()


def unpack(state: State, name: str) -> list[np.ndarray]:
    return [state[f"{name}.{number}"] for number in range(sum(key.startswith(f"{name}.") for key in state))]
