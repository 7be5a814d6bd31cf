//! Operator rates that may differ between a genome's three vectors (thesis ch. 10), and the
//! mutations that they govern.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    network::{Genome, Vector},
    random::{Draw, Stream},
    search::{Turn, scenario::require_within},
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected a number, a range such as [0.6, 1.4], or { weights = …, slopes = …, structure = … }")]
pub enum Rates {
    All(Draw),
    Each { weights: Draw, slopes: Draw, structure: Draw },
}

impl Rates {
    pub const fn all(rate: f64) -> Self {
        Self::All(Draw::Fixed(rate))
    }

    fn each(self) -> [Draw; 3] {
        match self {
            Self::All(rate) => [rate; 3],
            Self::Each { weights, slopes, structure } => [weights, slopes, structure],
        }
    }

    /// A value for each of [`Vector::ALL`]. A shared range is drawn from once.
    pub fn draw(self, stream: &mut Stream) -> [f32; 3] {
        match self {
            Self::All(rate) => [rate.draw(stream); 3],
            Self::Each { .. } => self.each().map(|rate| rate.draw(stream)),
        }
    }

    /// For each of [`Vector::ALL`], whether an event with its probability happens.
    pub fn happen(self, stream: &mut Stream) -> [bool; 3] {
        self.each().map(|rate| rate.happens(stream))
    }

    pub fn check(self, key: &str, most: f64) -> Result<()> {
        require_within(key, self.each().into_iter().flat_map(Draw::ends), 0.0..=most)
    }
}

/// The three mutations of thesis §6.1.4: flip a switch, redraw a neuron's weights, redraw its slopes.
pub fn mutate(genome: &mut Genome, rates: Rates, turn: &Turn<'_>, stream: &mut Stream) {
    let [weights, slopes, structure] = rates.happen(stream);
    let switches = genome.vector_mut(Vector::Structure);
    if structure && !switches.is_empty() {
        let switch = &mut switches[stream.random_range(0..switches.len())];
        *switch = 1.0 - *switch;
    }
    turn.settle(genome, stream);
    if weights {
        turn.space.redraw_neuron(genome, stream);
    }
    if slopes {
        turn.space.redraw_slopes(genome, stream);
    }
}
