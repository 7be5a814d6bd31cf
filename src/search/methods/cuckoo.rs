//! Cuckoo search (Yang and Deb, 2009) in its common form. It follows the loss alone.
//!
//! A generation has two rounds: Lévy flights towards the best nest, which may overshoot it, and then
//! discoveries. A nest keeps its better position.

use rand::{RngExt, seq::index};
use serde::{Deserialize, Serialize};

use super::swarm::Swarm;
use crate::{
    Result,
    random::{Stream, normal, uniforms},
    search::{
        Candidate, Request, Scenario, Scored, SubAlgorithm, Turn,
        messages::candidates_of,
        scenario::{require_within, settings},
    },
};

settings!(Settings {
    /// The paper's α: the scale of a flight, relative to the distance to the best nest.
    step: f64 = 0.18,
    /// The paper's p_a: the share of the genes that a discovery moves.
    discovery: f64 = 0.5,
});

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cuckoo {
    nests: Swarm,
    /// Flights and discoveries alternate, also where a budget allows only one round.
    discovering: bool,
}

impl SubAlgorithm for Cuckoo {
    const NAME: &'static str = "cuckoo";
    const GENOMES_PER_MEMBER: usize = 1;
    type Settings = Settings;

    fn check(settings: &Settings, scenario: &Scenario) -> Result<()> {
        require_within("population, from which cuckoo draws distinct nests,", [scenario.population], 2..)?;
        require_within("cuckoo.step", [settings.step], 0.0..=100.0)?;
        require_within("cuckoo.discovery", [settings.discovery], 0.0..=1.0)
    }

    fn remembered(&mut self) -> Vec<&mut Candidate> {
        self.nests.members.iter_mut().collect()
    }

    fn ask(&mut self, settings: &Settings, turn: &Turn<'_>) -> Vec<Request> {
        self.nests.enlist(turn);
        let (nests, best) = (&self.nests.members, turn.parents.fittest());
        let lay = |slot: usize| {
            let (stream, nest) = (&mut turn.stream(slot), &nests[self.nests.place(slot)]);
            let base = &*nest.genome;
            let (others, change) = if self.discovering {
                let pair = index::sample(stream, nests.len(), 2);
                let (from, to) = (&nests[pair.index(0)], &nests[pair.index(1)]);
                let (scale, share) = (stream.random::<f32>(), settings.discovery as f32);
                let scales = uniforms(stream, base.genes.len()).map(|draw| if draw < share { scale } else { 0.0 });
                (to.id, (&*to.genome.conformed(base) - &*from.genome.conformed(base)).component_mul(&scales))
            } else {
                let gap = &*best.genome.conformed(base) - &base.genes;
                (best.id, gap.map(|gap| settings.step as f32 * levy(stream) * gap))
            };
            Request::new(turn.genome(base, change + &base.genes, stream), [nest.id, others])
        };
        (0..if turn.round == 0 { turn.budget.div_ceil(2) } else { turn.budget }).map(lay).collect()
    }

    fn tell(&mut self, _: &Settings, _: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate> {
        let eggs = candidates_of(scored);
        for (slot, egg) in eggs.iter().enumerate() {
            let place = self.nests.place(slot);
            if egg.score.loss < self.nests.members[place].score.loss {
                self.nests.members[place] = egg.clone();
            }
        }
        // Each nest gets a flight and then a discovery before the next ones have their turn.
        if self.discovering {
            self.nests.end_round(eggs.len());
        }
        self.discovering = !self.discovering;
        eggs
    }
}

/// The length of Mantegna's step for the exponent 1.5: σ |u| ÷ |v|^(2/3).
fn levy(stream: &mut Stream) -> f32 {
    const SIGMA: f32 = 0.696_574_5;
    let (u, v) = (normal(stream), normal(stream));
    SIGMA * u.abs() / libm::cbrtf(v * v).max(f32::EPSILON)
}
