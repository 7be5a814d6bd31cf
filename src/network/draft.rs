//! A dense network whose shape can be changed: the work of pruning and growing.

use std::sync::Arc;

use nalgebra::DMatrix;
use rand::{RngExt, seq::IteratorRandom};

use super::{Genome, Layout, Space};
use crate::random::{Stream, normal};

/// Layer 0 is the inputs, and matrix `i` leads out of layer `i`, as in a genome.
pub struct Draft<'a> {
    space: &'a Space,
    inputs: Vec<u32>,
    matrices: Vec<DMatrix<f32>>,
    /// For each hidden layer, a column of free slopes for each neuron.
    slopes: Vec<DMatrix<f32>>,
}

impl<'a> Draft<'a> {
    pub fn of(space: &'a Space, genome: &Genome) -> Self {
        let network = space.compile(genome);
        let hidden = network.layers().take(network.layers().len() - 1);
        let free = space.activation.free_slopes();
        Self {
            space,
            inputs: network.read_inputs(),
            matrices: network.layers().map(|layer| layer.weights().into()).collect(),
            slopes: hidden
                .map(|layer| DMatrix::from_fn(free, layer.outputs, |row, neuron| layer.slopes()[(row, neuron)]))
                .collect(),
        }
    }

    /// An untrained network on all inputs.
    pub fn random(space: &'a Space, hidden: &[usize], stream: &mut Stream) -> Self {
        let inputs = space.layout.widths[0];
        let outputs = space.layout.widths[space.layout.widths.len() - 1];
        let matrices = vec![DMatrix::zeros(inputs + 1, outputs)];
        let mut draft = Self { space, inputs: (0..inputs as u32).collect(), matrices, slopes: Vec::new() };
        hidden.iter().for_each(|&width| draft.add_random_layer(width, stream));
        draft
    }

    pub fn into_genome(self) -> Genome {
        let widths = [self.inputs.len()].into_iter().chain(self.matrices.iter().map(DMatrix::ncols)).collect();
        let selection = (self.inputs.len() < self.space.layout.widths[0]).then(|| self.inputs.into());
        let layout = Layout { widths, selection, switchable: false, ..*self.space.layout };
        let genes: Vec<_> =
            self.matrices.iter().chain(&self.slopes).flat_map(|matrix| matrix.as_slice()).copied().collect();
        Genome { layout: Arc::new(layout), genes: genes.into() }
    }

    /// The number of hidden layers.
    pub fn depth(&self) -> usize {
        self.slopes.len()
    }

    pub fn width(&self, layer: usize) -> usize {
        self.matrices[layer].nrows() - 1
    }

    /// The inputs that it does not read.
    pub fn unread(&self) -> usize {
        self.space.layout.widths[0] - self.inputs.len()
    }

    /// How many inputs have weights under `share` of the strongest input's.
    pub fn faint_inputs(&self, share: f32) -> usize {
        let sizes: Vec<_> = self.matrices[0].row_iter().skip(1).map(|row| length(row.iter())).collect();
        let strongest = sizes.iter().copied().fold(0.0, f32::max);
        sizes.iter().filter(|&&size| size < share * strongest).count()
    }

    /// Removes the `count` inputs or neurons of a layer that carry least, judged with some noise.
    /// Under an L2 penalty, the weights of one that is not needed have withered.
    pub fn prune(&mut self, layer: usize, count: usize, stream: &mut Stream) {
        let strength = |unit: usize| {
            let incoming =
                layer.checked_sub(1).map_or(1.0, |before| length(self.matrices[before].column(unit).iter().skip(1)));
            incoming * length(self.matrices[layer].row(unit + 1).iter()) * stream.random_range(0.7..1.4_f32)
        };
        let mut units: Vec<_> = (0..self.width(layer)).map(strength).enumerate().collect();
        units.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut kept: Vec<_> = units[count.min(units.len() - 1)..].iter().map(|unit| unit.0).collect();
        kept.sort_unstable();

        let rows: Vec<_> = [0].into_iter().chain(kept.iter().map(|unit| unit + 1)).collect();
        self.matrices[layer] = self.matrices[layer].select_rows(&rows);
        match layer.checked_sub(1) {
            None => self.inputs = kept.iter().map(|&place| self.inputs[place]).collect(),
            Some(before) => {
                self.matrices[before] = self.matrices[before].select_columns(&kept);
                self.slopes[before] = self.slopes[before].select_columns(&kept);
            }
        }
    }

    /// Adds neurons to a hidden layer. Their outgoing weights are zero, so the network computes what it did.
    pub fn widen(&mut self, layer: usize, count: usize, stream: &mut Stream) {
        let fan_in = self.width(layer - 1);
        let old = self.width(layer);
        self.matrices[layer - 1].resize_horizontally_mut(old + count, 0.0);
        for mut column in self.matrices[layer - 1].column_iter_mut().skip(old) {
            // Inputs are centred, so only a bias spreads the first layer's bends over their range.
            column[0] = normal(stream) * if layer == 1 { 1.0 } else { 0.1 };
            column.iter_mut().skip(1).for_each(|weight| *weight = normal(stream) * (2.0 / fan_in as f32).sqrt());
        }
        self.slopes[layer - 1].resize_horizontally_mut(old + count, 1.0);
        if self.space.activation.free_slopes() > 0 {
            self.slopes[layer - 1].view_mut((0, old), (1, count)).fill(0.1);
        }
        self.matrices[layer].resize_vertically_mut(old + count + 1, 0.0);
    }

    /// Reads up to `count` more inputs, as yet with weights of zero.
    pub fn restore(&mut self, count: usize, stream: &mut Stream) {
        let unread = (0..self.space.layout.widths[0] as u32).filter(|input| self.inputs.binary_search(input).is_err());
        let mut inputs = [self.inputs.clone(), unread.sample(stream, count)].concat();
        inputs.sort_unstable();
        let old = &self.matrices[0];
        let source = |row: usize| {
            if row == 0 { Ok(0) } else { self.inputs.binary_search(&inputs[row - 1]).map(|place| place + 1) }
        };
        self.matrices[0] = DMatrix::from_fn(inputs.len() + 1, old.ncols(), |row, neuron| {
            source(row).map_or(0.0, |row| old[(row, neuron)])
        });
        self.inputs = inputs;
    }

    /// Puts an untrained hidden layer before the outputs, whose weights start again too.
    pub fn add_random_layer(&mut self, width: usize, stream: &mut Stream) {
        let depth = self.depth();
        let free = self.space.activation.free_slopes();
        let outputs = std::mem::replace(&mut self.matrices[depth], DMatrix::zeros(0, 0));
        self.matrices[depth] = DMatrix::zeros(outputs.nrows(), 0);
        self.matrices.push(DMatrix::zeros(1, outputs.ncols()));
        self.slopes.push(DMatrix::zeros(free, 0));
        self.widen(depth + 1, width, stream);
        let outgoing = self.matrices[depth + 1].rows_mut(1, width);
        outgoing.into_iter().for_each(|weight| *weight = 0.3 * normal(stream) * (2.0 / width as f32).sqrt());
    }

    /// Drops the last hidden layer, as if each of its neurons passed on half of its net input.
    pub fn remove_layer(&mut self) {
        if self.slopes.pop().is_some()
            && let (Some(second), Some(first)) = (self.matrices.pop(), self.matrices.pop())
        {
            self.matrices.push(super::compile::fold(first.as_view(), second.as_view(), 0.5));
        }
    }
}

fn length<'a>(weights: impl Iterator<Item = &'a f32>) -> f32 {
    weights.map(|weight| weight * weight).sum::<f32>().sqrt()
}
