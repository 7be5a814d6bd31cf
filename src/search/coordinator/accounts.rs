//! What the history records of who did what. Nothing here steers the search.

use serde::{Deserialize, Serialize};

use super::Coordinator;
use crate::search::{
    Id, Population,
    messages::{Purpose, Transcript},
};

/// Diversity is measured on at most this many evenly spaced genes, so that it costs little beside a generation.
const MOST_GENES: usize = 32;

/// What one sub-algorithm, or the coordinator, did for the result in one generation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contribution {
    /// The merit that set its next budget. The coordinator has none.
    pub credit: f32,
    /// The rows that it had scored or trained on, each weighted by the size of its network.
    pub work: f32,
    /// Its part of the fall in the loss of the ensemble, or of the fittest network.
    pub gain: f32,
    /// Its recipes' weight in the ensemble afterwards, or its share of the non-dominated networks.
    pub weight: f32,
}

impl Coordinator {
    /// The ensemble's recipes or the non-dominated networks, with weights that sum to 1.
    fn result(&self) -> Vec<(Id, f32)> {
        match &self.recipes {
            Some(search) => {
                let members = search.selection.iter().flat_map(|selection| &selection.members);
                members.map(|member| (member.fit.candidate.id, member.weight)).collect()
            }
            None => {
                let front = self.population.front();
                front.iter().map(|member| (member.id, 1.0 / front.len() as f32)).collect()
            }
        }
    }

    /// How far the leading loss has fallen since it was `before`.
    pub(super) fn fall_since(&self, before: f32) -> f32 {
        let fall = before - self.leading_loss();
        if fall.is_finite() { fall.max(0.0) } else { 0.0 }
    }

    /// Gives that fall to the makers of the newcomers behind it. Listed recipes have had theirs already.
    pub(super) fn note_gain(&self, before: f32, contributions: &mut [Contribution]) {
        let fall = self.fall_since(before);
        if fall == 0.0 {
            return;
        }
        let mut newcomers = match self.recipes {
            Some(_) => self.result().into_iter().filter(|(id, _)| id.maker != Id::COORDINATOR).collect(),
            None => vec![(self.population.fittest().id, 1.0)],
        };
        newcomers.retain(|(id, _)| id.generation == self.counts.generations);
        let total: f32 = newcomers.iter().map(|(_, weight)| weight).sum();
        for (id, weight) in newcomers {
            contributions[usize::from(id.maker)].gain += fall * weight / total;
        }
    }

    pub(super) fn note_work_and_weights(&self, transcript: &Transcript, contributions: &mut [Contribution]) {
        // The exchange before a recipe's folds has their work already.
        for exchange in transcript.exchanges.iter().filter(|exchange| exchange.purpose != Purpose::Fold) {
            contributions[usize::from(exchange.sender)].work += exchange.multiply_adds() as f32;
        }
        for (id, weight) in self.result() {
            contributions[usize::from(id.maker)].weight += weight;
        }
    }
}

/// The standard deviation of a gene over the members that have not failed, as a mean over the genes.
pub(super) fn diversity(population: &Population) -> Option<f32> {
    let sound = population.members().iter().filter(|member| member.score.loss.is_finite());
    let genomes: Vec<_> = sound.map(|member| member.genome.genes.as_slice()).collect();
    let length = genomes.iter().map(|genes| genes.len()).min()?;
    let sampled = length.min(MOST_GENES);
    let members = genomes.len() as f32;
    let deviation = |sample: usize| {
        let place = sample * length / sampled;
        let values = genomes.iter().map(|genes| genes[place]);
        let mean = values.clone().sum::<f32>() / members;
        (values.map(|value| (value - mean) * (value - mean)).sum::<f32>() / members).sqrt()
    };
    Some((0..sampled).map(deviation).sum::<f32>() / sampled as f32).filter(|spread| spread.is_finite())
}
