//! The networks that a search may visit, and how a new one starts (thesis §6.1.2).

use std::sync::Arc;

use rand::{RngExt, seq::index};
use serde::{Deserialize, Serialize};

use super::{Genome, Layout, Vector};
use crate::{
    kernel::Activation,
    random::{Draw, Stream, normal},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    /// Weights from N(0, 2 ÷ fan-in) and biases from N(0, 1).
    He,
    /// Weights and biases from U(−1, 1).
    Uniform,
}

#[derive(Clone, Debug)]
pub struct Space {
    /// The largest network.
    pub layout: Arc<Layout>,
    pub activation: Activation,
    pub output: Activation,
    pub start: Start,
    pub slopes: Draw,
    /// Operators keep every weight and slope within plus or minus this.
    pub bound: f32,
}

impl Space {
    /// A third or more of the neurons switched on, with weights for all that the network reads.
    pub fn random(&self, stream: &mut Stream) -> Genome {
        let mut genome = Genome::zeros(self.layout.clone());
        let switches = genome.vector_mut(Vector::Structure);
        let awake = stream.random_range(switches.len().div_ceil(3)..=switches.len());
        index::sample(stream, switches.len(), awake).iter().for_each(|neuron| switches[neuron] = 1.0);
        genome.vector_mut(Vector::Slopes).fill_with(|| self.slopes.draw(stream));
        self.wake(&mut genome, stream);
        self.clamp(&mut genome);
        genome
    }

    /// Makes an operator's result a valid genome. Its switches must already be 0 or 1.
    #[inline(always)]
    pub fn settle(&self, genome: &mut Genome, stream: &mut Stream) {
        if genome.layout.switchable {
            // An empty layer's net input must fit the next layer's activations.
            for layer in 1..genome.layout.hidden().len() {
                if genome.layout.widths[layer] != genome.layout.widths[layer + 1] && genome.active(layer).is_empty() {
                    genome.genes[genome.layout.of_layer(Vector::Structure, layer).start] = 1.0;
                }
            }
            self.wake(genome, stream);
        }
        self.clamp(genome);
    }

    #[inline(always)]
    fn clamp(&self, genome: &mut Genome) {
        if self.bound.is_finite() {
            let free = &mut genome.genes.as_mut_slice()[..genome.layout.range(Vector::Slopes).end];
            free.iter_mut().for_each(|gene| *gene = gene.clamp(-self.bound, self.bound));
        }
    }

    /// Draws every weight that the network reads and that has no value yet.
    #[inline(always)]
    fn wake(&self, genome: &mut Genome, stream: &mut Stream) {
        for link in genome.links() {
            let mut read = vec![0_u32; genome.layout.widths[link.matrix] + 1];
            read[0] = 1;
            link.from.iter().for_each(|&neuron| read[neuron + 1] = 1);
            let matrix = &mut genome.genes.as_mut_slice()[genome.layout.weights(link.matrix)];
            for &neuron in &link.to {
                let column = &mut matrix[neuron * read.len()..][..read.len()];
                // Without a branch this is a few vector instructions, and it seldom finds anything.
                if column.iter().zip(&read).fold(0, |any, (&weight, read)| any | read & u32::from(weight == 0.0)) != 0 {
                    for row in (0..read.len()).filter(|&row| read[row] == 1) {
                        if column[row] == 0.0 {
                            column[row] = self.draw_weight(row, link.from.len(), stream);
                        }
                    }
                }
            }
        }
    }

    /// A fresh value for one row of a neuron's column. Row 0 is the bias.
    pub fn draw_weight(&self, row: usize, fan_in: usize, stream: &mut Stream) -> f32 {
        match self.start {
            Start::He if row == 0 => normal(stream),
            Start::He => normal(stream) * (2.0 / fan_in as f32).sqrt(),
            Start::Uniform => stream.random_range(-1.0..1.0),
        }
    }

    /// Draws afresh the incoming weights of one active hidden neuron or output.
    pub fn redraw_neuron(&self, genome: &mut Genome, stream: &mut Stream) {
        let links = genome.links();
        let real =
            links.iter().filter(|link| link.activated_by.is_some() || link.matrix + 2 == genome.layout.widths.len());
        let neurons: Vec<_> = real.flat_map(|link| link.to.iter().map(move |&neuron| (link, neuron))).collect();
        let (link, neuron) = neurons[stream.random_range(0..neurons.len())];
        let mut matrix = genome.matrix_mut(link.matrix);
        for row in [0].into_iter().chain(link.from.iter().map(|from| from + 1)) {
            matrix[(row, neuron)] = self.draw_weight(row, link.from.len(), stream);
        }
    }

    /// Draws afresh the slopes of one active hidden neuron.
    pub fn redraw_slopes(&self, genome: &mut Genome, stream: &mut Stream) {
        let (layout, mut starts) = (genome.layout.clone(), Vec::new());
        for layer in 1..=layout.hidden().len() {
            let first = layout.of_layer(Vector::Slopes, layer).start;
            starts.extend(genome.active(layer).iter().map(|neuron| first + neuron * layout.slopes_per_neuron));
        }
        if !starts.is_empty() {
            let start = starts[stream.random_range(0..starts.len())];
            genome.genes.as_mut_slice()[start..][..layout.slopes_per_neuron].fill_with(|| self.slopes.draw(stream));
        }
    }
}
