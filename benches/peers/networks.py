"""Networks and losses as arrays, written once for NumPy, JAX and PyTorch. `xp` is one of the three.

Features come first: values have a row for each neuron and a column for each row of the table. Any leading axis runs
over networks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

# Of whichever library.
Array = Any

FREE_SLOPES = {"two-slope": 2, "prelu": 1}


class Layer(NamedTuple):
    # Outputs by inputs.
    weights: Array
    # These three are columns. A slope that the activation does not have is ignored.
    biases: Array
    slopes_below: Array
    slopes_above: Array


@dataclass(frozen=True)
class Shape:
    widths: tuple[int, ...]
    hidden: str
    output: str
    loss: str
    rows: int

    @property
    def name(self) -> str:
        return "-".join(map(str, self.widths))

    @property
    def activations(self) -> list[str]:
        return [self.hidden] * (len(self.widths) - 2) + [self.output]


@dataclass(frozen=True)
class Form:
    """One way to lay out the scoring of a population."""

    # The networks at a time, or 0 for all.
    networks: int = 1
    # The rows at a time, or 0 for all.
    rows: int = 0
    # Whatever else the library's module offers.
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        networks = {0: "all networks", 1: "1 network"}.get(self.networks, f"{self.networks} networks")
        return ", ".join([f"{networks} by {self.rows or 'all'} rows", *self.options])


def unpack(genes: Array, widths: Sequence[int]) -> list[Layer]:
    """The layers, without slopes, of genes that have each neuron's bias and then its weights."""
    layers, start = [], 0
    for inputs, outputs in pairwise(widths):
        end = start + (inputs + 1) * outputs
        matrix = genes[..., start:end].reshape(*genes.shape[:-1], outputs, inputs + 1)
        layers.append(Layer(matrix[..., 1:], matrix[..., :1], None, None))
        start = end
    return layers


def truth(targets: Array, outputs: int) -> Array:
    """What the outputs should be: the target, or a 1 for each row's class."""
    return (targets[None] if outputs == 1 else targets == np.arange(outputs)[:, None]).astype(np.float32)


def row_chunks(features: Array, wanted: Array, rows: int) -> list[tuple[Array, Array]]:
    """Contiguous copies, which a peer may make before its clock starts, as bohta packs its blocks."""
    step = rows or features.shape[1]
    starts = range(0, features.shape[1], step)
    return [(features[:, at : at + step].copy(), wanted[:, at : at + step].copy()) for at in starts]


def activate(xp: Any, activation: str, layer: Layer, nets: Array) -> Array:
    match activation:
        case "sigmoid":
            return 1 / (1 + xp.exp(-nets))
        case "sigmoid by tanh":
            return 0.5 + 0.5 * xp.tanh(0.5 * nets)
        case "tanh":
            return xp.tanh(nets)
        case "relu":
            return xp.where(nets < 0, 0, nets)
        case "prelu":
            return xp.where(nets < 0, nets * layer.slopes_below, nets)
        case "two-slope":
            return nets * xp.where(nets < 0, layer.slopes_below, layer.slopes_above)
    return nets


def tally(xp: Any, loss: str, outputs: Array, wanted: Array) -> list[Array]:
    """Sums over the rows, which add up over chunks: the loss, and for F1 each class's predicted and correct rows."""
    if loss == "squared-error":
        errors = outputs[..., 0, :] - wanted[0]
        return [(errors * errors).sum(-1)]
    shifted = outputs - xp.amax(outputs, -2)[..., None, :]
    powers = xp.exp(shifted)
    if loss == "cross-entropy":
        return [(xp.log(powers.sum(-2)) - (shifted * wanted).sum(-2)).sum(-1)]
    errors = 2 - 2 * (powers * wanted).sum(-2) / powers.sum(-2)
    predicted = shifted == 0
    return [errors.sum(-1), predicted.sum(-1, dtype=xp.float32), (predicted * wanted).sum(-1)]


def total(tallies: Sequence[Sequence[Array]]) -> list[Array]:
    return [sum(parts[1:], parts[0]) for parts in zip(*tallies, strict=True)]


def mean_loss(xp: Any, sums: Sequence[Array], actual: Array, rows: int) -> Array:
    """`actual` has the rows of each class. Macro F1 leaves out a class that is neither true nor predicted."""
    if len(sums) == 1:
        return sums[0] / rows
    errors, predicted, correct = sums
    both = actual + predicted
    macro_f1 = (2 * correct / xp.where(both > 0, both, 1)).sum(-1) / (both > 0).sum(-1)
    return errors / rows / macro_f1
