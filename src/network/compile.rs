//! From a genome to dense layers of what is active, and back.

use nalgebra::{DMatrix, DMatrixView};

use super::{
    Genome, Space,
    wiring::{Link, Wiring},
};
use crate::kernel::{Activation, Network};

impl Link<&[usize]> {
    /// The genes of the slopes that it leads to, with `each` for a neuron.
    fn slope_places(&self, each: usize) -> impl Iterator<Item = usize> {
        let (start, each) = self.slopes.map_or((0, 0), |start| (start, each));
        self.to.iter().flat_map(move |neuron| start + neuron * each..start + (neuron + 1) * each)
    }
}

impl Genome {
    /// Takes the weights and slopes of a network that came from [`Space::unfolded`].
    pub fn absorb(&mut self, network: &Network) {
        for (link, layer) in Wiring::of(self).links().zip(network.layers()) {
            for (&neuron, trained) in link.to.iter().zip(layer.weights().column_iter()) {
                let column = &mut self.genes.as_mut_slice()[link.column(neuron)];
                column[0] = trained[0];
                link.from.iter().enumerate().for_each(|(row, from)| column[from + 1] = trained[row + 1]);
            }
            let slopes = layer.slopes();
            let places = link.slope_places(self.layout.slopes_per_neuron);
            let free = slopes.rows(0, layer.activation.free_slopes());
            places.zip(free.iter()).for_each(|(place, &slope)| self.genes[place] = slope);
        }
    }
}

impl Space {
    /// The smallest dense network that computes what the genome does.
    pub fn compile(&self, genome: &Genome) -> Network {
        let wiring = Wiring::of(genome);
        let mut earlier = wiring.links();
        let (Some(output), Some(linear @ Link { slopes: None, .. })) = (earlier.next_back(), earlier.next_back())
        else {
            return self.build(genome, wiring.links(), 0);
        };
        let folded = fold(genome.matrix(linear.matrix), genome.matrix(output.matrix));
        let mut network = self.build(genome, earlier, (linear.from.len() + 1) * output.to.len());
        let select = |values: &mut Vec<f32>| {
            folded.as_slice().chunks_exact(folded.nrows()).for_each(|column| select(column, linear.from, values));
        };
        network.push(linear.from.len(), output.to.len(), self.output, select, []);
        network
    }

    /// The same function with one layer for each matrix read, so that trained weights can be put back.
    pub fn unfolded(&self, genome: &Genome) -> Network {
        self.build(genome, Wiring::of(genome).links(), 0)
    }

    fn build<'a>(
        &self,
        genome: &Genome,
        links: impl Iterator<Item = Link<&'a [usize]>> + Clone,
        spare: usize,
    ) -> Network {
        let values: usize = links.clone().map(|link| (link.from.len() + 3) * link.to.len()).sum();
        let mut network = Network::with_capacity(values + spare);
        let genes = genome.genes.as_slice();
        network.selection = genome.layout.selection.clone();
        for link in links {
            let activation = match link.slopes {
                Some(_) => self.activation,
                None if link.matrix + 2 == genome.layout.widths.len() => self.output,
                None => Activation::Linear,
            };
            let weights = |values: &mut Vec<f32>| {
                link.to.iter().for_each(|&neuron| select(&genes[link.column(neuron)], link.from, values));
            };
            let slopes = link.slope_places(genome.layout.slopes_per_neuron).map(|place| genes[place]);
            network.push(link.from.len(), link.to.len(), activation, weights, slopes);
        }
        network
    }
}

/// Two linear maps in a row as one. nalgebra's product would give other bits on other
/// machines.
fn fold(first: DMatrixView<'_, f32>, second: DMatrixView<'_, f32>) -> DMatrix<f32> {
    let mut folded = DMatrix::zeros(first.nrows(), second.ncols());
    for (sums, factors) in folded.as_mut_slice().chunks_exact_mut(first.nrows()).zip(second.column_iter()) {
        sums[0] = factors[0];
        for (column, factor) in first.column_iter().zip(&factors.as_slice()[1..]) {
            sums.iter_mut().zip(column.as_slice()).for_each(|(sum, weight)| *sum += factor * weight);
        }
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
