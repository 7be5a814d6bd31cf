//! A short course of gradient steps whose rate falls to zero, sized to the network and the rows.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::{messages::Subset, scenario::Descent};
use crate::{
    kernel::{BLOCK_ROWS, Rule},
    network::Genome,
    random::{Draw, Stream},
};

/// The rows that the steps are taken on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    Stage,
    /// The training and validation rows less one fold, on which the network is then scored.
    Without {
        fold: usize,
    },
    /// All training and validation rows.
    Known,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Annealing {
    pub rule: Rule,
    /// The peak.
    pub rate: f32,
    pub steps: usize,
    /// Whole blocks, so that no row has to be moved.
    pub batch: usize,
    /// The strength of L2 times the number of rows.
    pub penalty: f32,
    pub part: Part,
    /// For the order of the batches.
    pub seed: u64,
}

impl Annealing {
    /// The rate climbs for a few steps, while the moments fill.
    pub fn rate_at(&self, step: usize) -> f32 {
        let done = (step as f32 + 0.5) / self.steps as f32;
        self.rate * (1.0 - done).min(done / 0.03)
    }
}

impl Descent {
    pub(super) fn paced(&self, rate: f64) -> Self {
        Self { rate: Draw::Fixed(rate), ..self.clone() }
    }

    /// The course for one offspring.
    pub fn course(&self, genome: &Genome, subset: &Subset, stream: &mut Stream) -> Annealing {
        let widths = genome.active_widths();
        let rows = subset.stage_rows;
        let blocks = match rows {
            ..256 => 1,
            256..8192 => 2,
            _ => 4,
        };
        let batch = blocks * BLOCK_ROWS;
        // With one hidden layer, Muon's better steps do not repay their cost.
        let is_deep = self.muon && widths.len() > 1;
        let beta1 = 0.9;
        let beta2 = 0.99;
        let [low, high] = self.rate.ends().map(libm::log);
        let rate = libm::exp(low + (high - low) * stream.random::<f64>()) as f32;
        Annealing {
            rule: if is_deep { Rule::Muon { beta1, beta2 } } else { Rule::Adam { beta1, beta2 } },
            // A wider layer has smaller weights.
            rate: rate / (widths.into_iter().fold(4, usize::max) as f32).sqrt(),
            steps: self.least_steps.max((self.epochs * rows as f64 / batch as f64) as usize),
            batch,
            penalty: subset.penalty,
            part: Part::Stage,
            seed: stream.next_u64(),
        }
    }
}
