//! Which parts of a genome's matrices its network reads (thesis eq. 5.8 to 5.11).

use std::ops::Range;

use smallvec::SmallVec;

use super::{Genome, Vector};

/// The part of one matrix that is read.
#[derive(Clone)]
pub(super) struct Link<Neurons> {
    pub matrix: usize,
    /// The matrix's first gene, and the genes in each of its columns.
    start: usize,
    rows: usize,
    pub from: Neurons,
    pub to: Neurons,
    /// The first slope of the hidden layer whose activations take the result, if any does.
    pub slopes: Option<usize>,
}

impl Link<&[usize]> {
    /// The genes of a neuron's bias and incoming weights.
    pub fn column(&self, neuron: usize) -> Range<usize> {
        let start = self.start + neuron * self.rows;
        start..start + self.rows
    }
}

/// It is worked out twice for each offspring, so all its neurons share one allocation.
pub(super) struct Wiring {
    neurons: Vec<usize>,
    links: SmallVec<Link<Range<usize>>, 4>,
}

impl Wiring {
    /// An empty layer hands its net input to the next layer's activations, or to the output weights,
    /// so the matrix that leads out of it is never read.
    pub fn of(genome: &Genome) -> Self {
        let layout = &*genome.layout;
        let widths = &genome.layout.widths[..];
        let last = widths.len() - 2;
        let mut slopes = layout.range(Vector::Slopes).start;
        let mut switches = genome.vector(Vector::Structure);
        let mut neurons = Vec::with_capacity(widths.iter().sum());
        let mut links = SmallVec::new();
        neurons.extend(0..widths[0]);
        let mut matrix = 0;
        let mut from = 0..widths[0];
        for (layer, &width) in widths.iter().enumerate().skip(1) {
            let first = neurons.len();
            neurons.extend(0..width);
            if let Some(own) = switches.split_off(..width) {
                let on = keep_switched_on(&mut neurons[first..], own);
                neurons.truncate(first + on);
            }
            let is_activated = layer <= last && neurons.len() > first;
            if layer == last && !is_activated {
                neurons.extend(0..width);
            }
            let to = first..neurons.len();
            if !to.is_empty() {
                let start = layout.weights(matrix).start;
                let rows = widths[matrix] + 1;
                let from = std::mem::replace(&mut from, to.clone());
                links.push(Link { matrix, start, rows, from, to, slopes: is_activated.then_some(slopes) });
                matrix = layer;
            }
            slopes += width * layout.slopes_per_neuron;
        }
        Self { neurons, links }
    }

    pub fn links(&self) -> impl DoubleEndedIterator<Item = Link<&[usize]>> + ExactSizeIterator + Clone {
        self.links.iter().cloned().map(|Link { matrix, start, rows, from, to, slopes }| Link {
            matrix,
            start,
            rows,
            from: &self.neurons[from],
            to: &self.neurons[to],
            slopes,
        })
    }
}

/// Writes the places of the switches that are on, and counts them. Switches are as good as random, so a
/// branch on each would be guessed wrong half the time.
fn keep_switched_on(places: &mut [usize], switches: &[f32]) -> usize {
    let mut count = 0;
    for (neuron, &switch) in switches.iter().enumerate() {
        places[count] = neuron;
        count += usize::from(switch != 0.0);
    }
    count
}
