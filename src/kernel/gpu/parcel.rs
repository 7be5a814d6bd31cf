//! Networks of any shapes, laid out together as `score.wgsl` reads them.
//!
//! A hidden layer is a run of tiles of eight neurons, and the last layer is one tile of all outputs. A
//! tile holds each neuron's bias and activation, then for each four inputs each neuron's four weights.
//! Zeros fill up whatever does not come out even.

use super::{TILE, table::BLOCK_ROWS};
use crate::kernel::{Activation, Layer, Network};

/// Each takes four registers. A larger private array would spill, and be slow to compile.
pub const MOST_OUTPUTS_IN_REGISTERS: usize = 16;

#[derive(Default)]
pub struct Parcel {
    pub networks: Vec<[u32; 4]>,
    /// For each network the columns that it reads, in fours, and then its layers.
    pub shapes: Vec<[u32; 4]>,
    pub weights: Vec<[f32; 4]>,
    /// The most neurons that any network keeps in scratch space.
    pub room: usize,
}

impl Parcel {
    /// Replaces the contents with as many of the first `networks` as `fits` allows, and at least one.
    pub fn fill(&mut self, networks: &[Network], fits: impl Fn(&Self) -> bool) {
        self.go_back_to([0; 4]);
        for network in networks {
            let before = [self.networks.len(), self.shapes.len(), self.weights.len(), self.room];
            self.push(network);
            if self.networks.len() > 1 && !fits(self) {
                return self.go_back_to(before);
            }
        }
    }

    /// The multiply-adds of all its networks on one block.
    pub fn work(&self) -> usize {
        4 * self.weights.len() * BLOCK_ROWS
    }

    fn go_back_to(&mut self, [networks, shapes, weights, room]: [usize; 4]) {
        self.networks.truncate(networks);
        self.shapes.truncate(shapes);
        self.weights.truncate(weights);
        self.room = room;
    }

    fn push(&mut self, network: &Network) {
        let first_column = self.shapes.len();
        let mut columns = network.read_inputs();
        // A column that the network leaves out could spoil even a weight of zero.
        columns.resize(columns.len().next_multiple_of(TILE), columns.first().copied().unwrap_or(0));
        self.shapes.extend(columns.as_chunks().0);
        let first_layer = self.shapes.len();
        let hidden = network.layers().len() - 1;
        self.networks.push([first_column, first_layer, first_layer + hidden, 0].map(|place| place as u32));

        // The stored layers take turns in two banks, which follow any stored outputs.
        let first_bank = if network.outputs() > MOST_OUTPUTS_IN_REGISTERS { network.outputs() } else { 0 };
        let stored = network.layers().take(hidden.saturating_sub(1)).map(|layer| layer.outputs.next_multiple_of(TILE));
        let mut banks = [0; 2];
        stored.enumerate().for_each(|(depth, neurons)| banks[depth % 2] = neurons.max(banks[depth % 2]));
        self.room = self.room.max(first_bank + banks[0] + banks[1]);
        for (depth, layer) in network.layers().enumerate() {
            let (tile, quads) = match depth == hidden {
                true => (layer.outputs, 2 * layer.inputs.div_ceil(TILE)),
                false => (TILE, layer.inputs.div_ceil(4)),
            };
            let shape = [quads, layer.outputs.div_ceil(tile), self.weights.len(), first_bank + depth % 2 * banks[0]];
            self.shapes.push(shape.map(|number| number as u32));
            self.push_weights(layer, tile, quads);
        }
    }

    fn push_weights(&mut self, layer: Layer<'_>, tile: usize, quads: usize) {
        let start = self.weights.len();
        let tile_length = (1 + quads) * tile;
        self.weights.resize(start + layer.outputs.div_ceil(tile) * tile_length, [0.0; 4]);
        let weights = layer.weights();
        let slopes = layer.slopes();
        for (neuron, column) in weights.column_iter().enumerate() {
            let bias = column[0];
            let factors = &column.as_slice()[1..];
            let places = &mut self.weights[start + neuron / tile * tile_length + neuron % tile..];
            places[0] = match layer.activation {
                Activation::Linear => [bias, 1.0, 1.0, 0.0],
                Activation::HardSwish => unreachable!("only recipes have it, and they stay on the CPU"),
                Activation::Sigmoid => [bias, 0.0, 0.0, 1.0],
                Activation::Tanh => [bias, 0.0, 0.0, 2.0],
                Activation::TwoSlope | Activation::Prelu | Activation::Relu => {
                    [bias, slopes[(0, neuron)], slopes[(1, neuron)], 0.0]
                }
            };
            let (whole, rest) = factors.as_chunks();
            whole.iter().enumerate().for_each(|(quad, &four)| places[(1 + quad) * tile] = four);
            if !rest.is_empty() {
                places[(1 + whole.len()) * tile][..rest.len()].copy_from_slice(rest);
            }
        }
    }
}
