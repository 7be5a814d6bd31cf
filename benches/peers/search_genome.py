"""The thesis's genome in NumPy. A population is a matrix with a row of weights, slopes and switches for each member."""

from itertools import pairwise
from typing import Any

import numpy as np

from .networks import Array, Layer, mean_loss, tally, unpack
from .scoring_numpy import bend

# Past this many multiply-adds for a network, it pays to take each one's active neurons out and run it alone.
STACKED_WORK = 5_000_000
CHUNK_ROWS = 1024


class Space:
    def __init__(self, inputs: int, outputs: int, layers: int) -> None:
        self.inputs, self.outputs, self.layers, self.width = inputs, outputs, layers, 2 * max(inputs, outputs)
        self.widths = [inputs, *[self.width] * layers, outputs]
        weights = sum((before + 1) * after for before, after in pairwise(self.widths))
        neurons = layers * self.width
        self.genes = weights + 3 * neurons
        # Where the weights, the slopes and the switches begin and end.
        self.edges = np.array([0, weights, weights + 2 * neurons, self.genes])

    def slopes(self, genes: Array) -> Array:
        return genes[:, self.edges[1] : self.edges[2]].reshape(len(genes), self.layers, self.width, 2)

    def switches(self, genes: Array) -> Array:
        return genes[:, self.edges[2] :]

    def active(self, genes: Array) -> Array:
        return self.switches(genes).reshape(len(genes), self.layers, self.width) != 0

    def links(self, genes: Array) -> list[tuple[Array, Array]]:
        """For each matrix, masks of the neurons that it reads and of those that it feeds.

        An empty layer hands its net input to the next layer's activations, or to the output weights.
        """
        active = self.active(genes)
        filled = active.any(2, keepdims=True)
        fed = last = active[:, -1] | ~filled[:, -1]
        links = [(last, np.ones((len(genes), self.outputs), bool))]
        for layer in reversed(range(self.layers - 1)):
            links.append((active[:, layer], fed & filled[:, layer]))
            fed = np.where(filled[:, layer], active[:, layer], fed)
        return [(np.ones((len(genes), self.inputs), bool), fed), *reversed(links)]

    def random(self, count: int, random: np.random.Generator) -> Array:
        genes, neurons = np.zeros((count, self.genes), np.float32), self.layers * self.width
        awake = random.integers(-(-neurons // 3), neurons + 1, (count, 1))
        self.switches(genes)[:] = random.permuted(np.arange(neurons) < awake, axis=1)
        self.slopes(genes)[:] = random.uniform(-1, 1, self.slopes(genes).shape)
        self.wake(genes, random)
        return genes

    def wake(self, genes: Array, random: np.random.Generator) -> None:
        """Draws each weight that a network reads and that has no value yet."""
        start = 0
        for read, fed in self.links(genes):
            size = (fed.shape[1], read.shape[1] + 1)
            unset = (genes[:, start : start + size[0] * size[1]] == 0).reshape(len(genes), *size)
            unset &= fed[:, :, None]
            unset[:, :, 1:] &= read[:, None, :]
            if len(places := np.flatnonzero(unset)):
                member, place = np.divmod(places, size[0] * size[1])
                spread = np.where(place % size[1] == 0, 1, np.sqrt(2 / read.sum(1)[member]))
                genes[member, start + place] = random.standard_normal(len(places), np.float32) * spread
            start += size[0] * size[1]

    def clear_neuron(self, genome: Array, random: np.random.Generator) -> None:
        """Unsets the incoming weights of an active neuron or an output, for `wake` to draw afresh."""
        links = self.links(genome[None])
        ends = np.cumsum([fed.sum() for _, fed in links])
        pick = random.integers(ends[-1])
        matrix = int(np.searchsorted(ends, pick, "right"))
        (read, fed), layer = links[matrix], unpack(genome, self.widths)[matrix]
        neuron = np.flatnonzero(fed)[pick - ends[matrix]]
        layer.weights[neuron, read[0]], layer.biases[neuron] = 0, 0

    def losses(self, genes: Array, features: Array, wanted: Array) -> Array:
        stacked = features.shape[1] * self.genes <= STACKED_WORK
        return (self.stacked_losses if stacked else self.lone_losses)(genes, features, wanted)

    def stacked_losses(self, genes: Array, features: Array, wanted: Array) -> Array:
        """All networks at full width in one stack. A neuron that is off gets slopes of zero."""
        (first, *rest), active = unpack(genes, self.widths), self.active(genes)
        slopes, empty = self.slopes(genes) * active[..., None], ~active.any(2)
        slopes[empty[:, -1], -1] = 1
        nets = first.weights @ features
        nets += first.biases
        for depth, layer in enumerate(rest):
            passing = np.flatnonzero(empty[:, depth] & (depth + 1 < self.layers))
            passed = nets[passing]
            bend(nets, slopes[:, depth, :, :1], slopes[:, depth, :, 1:])
            nets = layer.weights @ nets
            nets += layer.biases
            if len(passing):
                nets[passing] = passed
        return mae_over_f1(nets, wanted)

    def lone_losses(self, genes: Array, features: Array, wanted: Array) -> Array:
        links, active, slopes = self.links(genes), self.active(genes), self.slopes(genes)
        losses = np.empty(len(genes), np.float32)
        outputs = np.empty((self.outputs, features.shape[1]), np.float32)
        for member, genome in enumerate(genes):
            layers = []
            for depth, (layer, (read, fed)) in enumerate(zip(unpack(genome, self.widths), links, strict=True)):
                if fed[member].any():
                    later = depth + np.flatnonzero(active[member, depth:].any(1))
                    pair = slopes[member, later[0], fed[member]].T[..., None] if len(later) else (None, None)
                    weights = layer.weights[fed[member]].compress(read[member], 1)
                    layers.append(Layer(weights, layer.biases[fed[member]], *pair))
            for start in range(0, features.shape[1], CHUNK_ROWS):
                values = features[:, start : start + CHUNK_ROWS]
                for layer in layers:
                    values = layer.weights @ values
                    values += layer.biases
                    if layer.slopes_below is not None:
                        bend(values, layer.slopes_below, layer.slopes_above)
                outputs[:, start : start + CHUNK_ROWS] = values
            losses[member] = mae_over_f1(outputs, wanted)
        return losses

    def embed(self, layers: list[dict[str, Any]]) -> Array:
        """A population of one that computes what a model file's network does. Its empty layers come first."""
        genes = np.zeros((1, self.genes), np.float32)
        matrices, hidden = unpack(genes[0], self.widths), len(layers) - 1
        for depth, layer in enumerate(layers):
            weights, place = np.array(layer["weights"]), self.layers - hidden + depth
            matrix = matrices[place if depth else 0]
            matrix.weights[: len(weights), : weights.shape[1]] = weights
            matrix.biases[: len(weights), 0] = layer["biases"]
            if depth < hidden:
                self.slopes(genes)[0, place, : len(weights)] = layer["slopes"]
                self.switches(genes)[0, place * self.width :][: len(weights)] = 1
        if not hidden:
            np.fill_diagonal(matrices[-1].weights, 1)
        return genes


def mae_over_f1(outputs: Array, wanted: Array) -> Array:
    losses = mean_loss(np, tally(np, "mae-over-f1", outputs, wanted), wanted.sum(1), wanted.shape[1])
    return np.where(np.isfinite(losses), losses, np.inf)
