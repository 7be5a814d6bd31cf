//! From a genome to dense layers of what is active (thesis eq. 5.8 to 5.11), and back.

use nalgebra::{DMatrix, DMatrixView};

use super::{Genome, Space, Vector};
use crate::kernel::{Activation, Network};

/// The part of one of a genome's matrices that its network reads.
pub(super) struct Link {
    pub matrix: usize,
    pub from: Vec<usize>,
    pub to: Vec<usize>,
    /// The hidden layer whose activations take the result, if any does.
    pub activated_by: Option<usize>,
}

impl Genome {
    /// An empty layer hands its net input to the next layer's activations, or to the output weights,
    /// so the matrix that leads out of it is never read.
    pub(super) fn links(&self) -> Vec<Link> {
        let last = self.layout.widths.len() - 2;
        let mut links = Vec::with_capacity(last + 1);
        let (mut matrix, mut from) = (0, self.active(0));
        for layer in 1..=last {
            let mut to = self.active(layer);
            let activated_by = (!to.is_empty()).then_some(layer);
            if to.is_empty() && layer == last {
                to = (0..self.layout.widths[last]).collect();
            }
            if !to.is_empty() {
                links.push(Link { matrix, from: std::mem::replace(&mut from, to.clone()), to, activated_by });
                matrix = layer;
            }
        }
        links.push(Link { matrix, from, to: self.active(last + 1), activated_by: None });
        links
    }

    fn column(&self, matrix: usize, neuron: usize) -> &[f32] {
        let rows = self.layout.widths[matrix] + 1;
        &self.genes.as_slice()[self.layout.weights(matrix).start + neuron * rows..][..rows]
    }

    fn slope_places(&self, link: &Link) -> impl Iterator<Item = usize> {
        let each = link.activated_by.map_or(0, |_| self.layout.slopes_per_neuron);
        let start = link.activated_by.map_or(0, |layer| self.layout.of_layer(Vector::Slopes, layer).start);
        link.to.iter().flat_map(move |neuron| start + neuron * each..start + (neuron + 1) * each)
    }

    /// Takes the weights and slopes of a network that came from [`Space::unfolded`].
    pub fn absorb(&mut self, network: &Network) {
        for (link, layer) in self.links().iter().zip(network.layers()) {
            let mut matrix = self.matrix_mut(link.matrix);
            for (&neuron, column) in link.to.iter().zip(layer.weights().column_iter()) {
                matrix[(0, neuron)] = column[0];
                link.from.iter().enumerate().for_each(|(row, from)| matrix[(from + 1, neuron)] = column[row + 1]);
            }
            let (slopes, places) = (layer.slopes(), self.slope_places(link).collect::<Vec<_>>());
            let free = slopes.rows(0, layer.activation.free_slopes());
            places.into_iter().zip(free.iter()).for_each(|(place, &slope)| self.genes[place] = slope);
        }
    }
}

impl Space {
    /// The smallest dense network that computes what the genome does.
    pub fn compile(&self, genome: &Genome) -> Network {
        let links = genome.links();
        let [earlier @ .., linear @ Link { activated_by: None, .. }, output] = &links[..] else {
            return self.build(genome, &links);
        };
        let folded = fold(genome.matrix(linear.matrix), genome.matrix(output.matrix), 1.0);
        let mut network = self.build(genome, earlier);
        let select = |values: &mut Vec<f32>| {
            folded.as_slice().chunks_exact(folded.nrows()).for_each(|column| select(column, &linear.from, values));
        };
        network.push((linear.from.len(), output.to.len()), self.output, select, []);
        network
    }

    /// The same function with one layer for each matrix read, so that trained weights can be put back.
    pub fn unfolded(&self, genome: &Genome) -> Network {
        self.build(genome, &genome.links())
    }

    fn build(&self, genome: &Genome, links: &[Link]) -> Network {
        let mut network = Network::with_capacity(links.iter().map(|link| (link.from.len() + 3) * link.to.len()).sum());
        network.selection = genome.layout.selection.clone();
        for link in links {
            let activation = match link.activated_by {
                Some(_) => self.activation,
                None if link.matrix + 2 == genome.layout.widths.len() => self.output,
                None => Activation::Linear,
            };
            let weights = |values: &mut Vec<f32>| {
                link.to.iter().for_each(|&neuron| select(genome.column(link.matrix, neuron), &link.from, values));
            };
            let slopes = genome.slope_places(link).map(|place| genome.genes[place]);
            network.push((link.from.len(), link.to.len()), activation, weights, slopes);
        }
        network
    }
}

/// Two linear maps in a row as one, with `gain` between them. Column operations keep the bits the same
/// on every machine.
pub(super) fn fold(first: DMatrixView<'_, f32>, second: DMatrixView<'_, f32>, gain: f32) -> DMatrix<f32> {
    let mut folded = DMatrix::zeros(first.nrows(), second.ncols());
    for (mut sum, factors) in folded.column_iter_mut().zip(second.column_iter()) {
        sum[0] = factors[0];
        first
            .column_iter()
            .zip(factors.iter().skip(1))
            .for_each(|(column, factor)| sum.axpy(gain * factor, &column, 1.0));
    }
    folded
}

/// Appends a neuron's bias, and its weights from the given neurons.
fn select(column: &[f32], from: &[usize], values: &mut Vec<f32>) {
    if from.len() + 1 == column.len() {
        values.extend_from_slice(column);
    } else {
        values.push(column[0]);
        values.extend(from.iter().map(|&neuron| column[neuron + 1]));
    }
}
