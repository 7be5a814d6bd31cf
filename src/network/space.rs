//! The networks that a search may visit, and how a new one starts (thesis §6.1.2).

use std::sync::Arc;

use rand::{RngExt, seq::index};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    Genome, Layout, Vector,
    wiring::{Link, Wiring},
};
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
                if genome.layout.widths[layer] != genome.layout.widths[layer + 1] && genome.active(layer) == 0 {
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
        for link in Wiring::of(genome).links() {
            // One bit for each row of a column.
            let mut read: SmallVec<u64, 4> = std::iter::repeat_n(0, link.column(0).len().div_ceil(64)).collect();
            read[0] = 1;
            link.from.iter().for_each(|&neuron| read[(neuron + 1) / 64] |= 1 << ((neuron + 1) % 64));
            for &neuron in link.to {
                let genes = genome.genes.as_mut_slice();
                let column = link.column(neuron);
                for (first, read) in (0..).step_by(64).zip(&read) {
                    let mut asleep = zeros(&genes[column.start + first..]) & read;
                    while asleep != 0 {
                        let row = first + asleep.trailing_zeros() as usize;
                        genes[column.start + row] = self.draw_weight(row, link.from.len(), stream);
                        asleep &= asleep - 1;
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
        let wiring = Wiring::of(genome);
        let real = wiring.links().filter(|link| link.slopes.is_some() || link.matrix + 2 == genome.layout.widths.len());
        let (link, neuron) = pick(real, stream).expect("a network has outputs");
        let column = &mut genome.genes.as_mut_slice()[link.column(neuron)];
        for row in [0].into_iter().chain(link.from.iter().map(|from| from + 1)) {
            column[row] = self.draw_weight(row, link.from.len(), stream);
        }
    }

    /// Draws afresh the slopes of one active hidden neuron.
    pub fn redraw_slopes(&self, genome: &mut Genome, stream: &mut Stream) {
        let wiring = Wiring::of(genome);
        let each = genome.layout.slopes_per_neuron;
        let hidden = wiring.links().filter(|link| link.slopes.is_some());
        if let Some((Link { slopes: Some(first), .. }, neuron)) = pick(hidden, stream) {
            genome.genes.as_mut_slice()[first + neuron * each..][..each].fill_with(|| self.slopes.draw(stream));
        }
    }
}

/// One of the neurons that `links` lead to, each as likely as any other.
fn pick<'a>(
    mut links: impl Iterator<Item = Link<&'a [usize]>> + Clone,
    stream: &mut Stream,
) -> Option<(Link<&'a [usize]>, usize)> {
    let count: usize = links.clone().map(|link| link.to.len()).sum();
    let mut place = (count > 0).then(|| stream.random_range(0..count))?;
    links.find_map(|link| {
        let neuron = link.to.get(place).copied();
        place = place.saturating_sub(link.to.len());
        Some((link, neuron?))
    })
}

/// One bit for each of the first 64 genes, set where it is zero. With a whole 64, this is a few vector instructions.
#[inline(always)]
fn zeros(genes: &[f32]) -> u64 {
    let bits =
        |genes: &[f32]| genes.iter().enumerate().fold(0, |bits, (at, &gene)| bits | u64::from(gene == 0.0) << at);
    match genes.first_chunk::<64>() {
        Some(whole) => bits(whole),
        None => bits(genes),
    }
}
