//! Cuckoo search (Yang and Deb, 2009) in its common form. It follows the loss alone.
//!
//! A generation has two rounds: Lévy flights towards the best nest, which may overshoot it, and then
//! discoveries. A nest keeps its better position.

use nalgebra::DVector;
use rand::{RngExt, seq::index};
use serde::{Deserialize, Serialize};

use super::{dice::Dice, swarm::Swarm};
use crate::{
    Result,
    random::{Stream, normal},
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
        let nests = &self.nests.members;
        let best = turn.parents.fittest();
        // A Lévy length costs more than scoring a small network's gene does, so a round's flights share a pool.
        let pool = (!self.discovering).then(|| {
            let stream = &mut turn.stream(turn.budget);
            std::array::from_fn::<_, 256, _>(|_| settings.step as f32 * levy(stream))
        });
        let lay = |slot: usize| {
            let stream = &mut turn.stream(slot);
            let nest = &nests[self.nests.place(slot)];
            let dice = Dice::new(stream);
            let (genes, guide) = match &pool {
                Some(lengths) => {
                    (shifted(nest, [nest, best], move |at| lengths[dice.bits(at) as usize % 256], turn), best)
                }
                None => {
                    let pair = index::sample(stream, nests.len(), 2);
                    let ends = [0, 1].map(|end| &nests[pair.index(end)]);
                    let scale = stream.random::<f32>();
                    let share = settings.discovery as f32;
                    (shifted(nest, ends, move |at| if dice.uniform(at) < share { scale } else { 0.0 }, turn), ends[1])
                }
            };
            Request::new(turn.genome(&nest.genome, genes, stream), [nest.id, guide.id])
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

/// The genes of `nest`, each moved by its `factor` times the way from the first of `ends` to the second.
fn shifted(nest: &Candidate, ends: [&Candidate; 2], factor: impl Fn(usize) -> f32, turn: &Turn<'_>) -> DVector<f32> {
    let [from, to] = ends.map(|end| end.genome.conformed(&nest.genome));
    let mut moved = nest.genome.genes.clone();
    let genes = moved.as_mut_slice();
    let from = from.as_slice();
    let to = to.as_slice();
    turn.vectorise(
        #[inline(always)]
        move || {
            for (at, (gene, (from, to))) in genes.iter_mut().zip(from.iter().zip(to)).enumerate() {
                *gene += factor(at) * (to - from);
            }
        },
    );
    moved
}

/// The length of Mantegna's step for the exponent 1.5: σ |u| ÷ |v|^(2/3).
fn levy(stream: &mut Stream) -> f32 {
    const SIGMA: f32 = 0.696_574_5;
    let u = normal(stream);
    let v = normal(stream);
    SIGMA * u.abs() / libm::cbrtf(v * v).max(f32::EPSILON)
}
