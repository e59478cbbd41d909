"""Warm-starting a model from one with a smaller vocabulary or fewer labels."""

from collections.abc import Sequence
from typing import Any

from seqwright.shared.console import say


def copy_weights(model: Any, earlier: Any, skip: Sequence[Any] = ()) -> None:
    """Copy all weights but those in `skip`. One that has grown gets them as its leading slice.

    TensorFlow lets two variables share their memory until one changes, so frozen ones cost nothing.
    """
    skipped = set(map(id, skip))
    for new, old in zip(model.weights, earlier.weights, strict=True):
        if id(new) in skipped:
            continue
        values = old.value
        if new.shape != old.shape:
            values = new.numpy()
            values[tuple(map(slice, old.shape))] = old.numpy()
        new.assign(values)


def copy_outputs(
    layer: Any, names: Sequence[str], earlier: Any, earlier_names: Sequence[str]
) -> None:
    """Give each output of a dense layer the weights of the earlier output of that name, if any."""
    shared = [name for name in names if name in earlier_names]
    for new, old in zip(layer.weights, earlier.weights, strict=True):
        values = new.numpy()
        values[..., list(map(names.index, shared))] = old.numpy()[
            ..., list(map(earlier_names.index, shared))
        ]
        new.assign(values)


def merge_labels(known: Sequence[str], found: Sequence[str]) -> tuple[str, ...]:
    """The known labels, then any new ones; only the new ones if the two sets are disjoint."""
    if known and not {*known} & {*found}:
        say("The data has none of the model's labels, so the model gets a new head.")
        return tuple(found)
    return tuple(dict.fromkeys([*known, *found]))
