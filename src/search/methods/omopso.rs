//! OMOPSO (Sierra and Coello Coello, 2005) as in thesis §4.2.3, without the ε-archive.
//!
//! Any parent can be flown. One that another operator bred starts at rest, as its own best.

use std::{collections::BTreeMap, sync::Arc};

use nalgebra::DVector;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::rates::{Rates, mutate};
use crate::{
    Result,
    kernel::flushed,
    network::Vector,
    search::{
        Candidate, Id, Population, Request, Scenario, Scored, SubAlgorithm, Turn,
        messages::candidates_of,
        scenario::{require_within, settings},
    },
};

settings!(Settings {
    inertia: Rates = Rates::all(1.0),
    personal_pull: Rates = Rates::all(1.5),
    leader_pull: Rates = Rates::all(1.5),
    /// Applies to every second particle.
    mutation: Rates = Rates::all(0.1),
    top_speed: f64 = 1.0,
});

#[derive(Clone, Serialize, Deserialize)]
struct Particle {
    velocity: Arc<DVector<f32>>,
    best: Candidate,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Omopso {
    particles: BTreeMap<Id, Particle>,
    /// Each offspring's particle, between `ask` and `tell`.
    #[serde(skip)]
    flying: Vec<Particle>,
}

impl SubAlgorithm for Omopso {
    const NAME: &'static str = "omopso";
    const GENOMES_PER_MEMBER: usize = 2;
    type Settings = Settings;

    fn check(settings: &Settings, scenario: &Scenario) -> Result<()> {
        require_within("population, in which a lone particle would never move,", [scenario.population], 2..)?;
        settings.inertia.check("omopso.inertia", 100.0)?;
        settings.personal_pull.check("omopso.personal_pull", 100.0)?;
        settings.leader_pull.check("omopso.leader_pull", 100.0)?;
        settings.mutation.check("omopso.mutation", 1.0)?;
        require_within("omopso.top_speed", [settings.top_speed], 0.0..)
    }

    fn begin(&mut self, parents: &Population) {
        self.particles.retain(|&id, _| parents.find(id).is_some());
    }

    fn remembered(&mut self) -> Vec<&mut Candidate> {
        self.particles.values_mut().map(|particle| &mut particle.best).collect()
    }

    fn ask(&mut self, settings: &Settings, turn: &Turn<'_>) -> Vec<Request> {
        let members = turn.parents.members();
        let top = settings.top_speed as f32;
        let fly = |slot: usize| {
            let stream = &mut turn.stream(slot);
            let parent = &members[turn.parent(slot, stream)];
            let leader = &members[turn.parents.leader(stream)];
            let base = &*parent.genome;
            let particle = self.particles.get(&parent.id);
            let best = particle.map_or(parent, |particle| &particle.best);
            let mut velocity =
                particle.map_or_else(|| DVector::zeros(base.genes.len()), |particle| (*particle.velocity).clone());
            let own = best.genome.conformed(base);
            let led = leader.genome.conformed(base);
            let [inertia, c1, c2] =
                [settings.inertia, settings.personal_pull, settings.leader_pull].map(|rates| rates.draw(stream));
            let [r1, r2]: [f32; 2] = [stream.random(), stream.random()];

            // Eq. 4.10 and 4.9, in one pass because a genome can be far larger than the cache.
            let mut genes = base.genes.clone();
            for (place, vector) in Vector::ALL.into_iter().enumerate() {
                let range = base.layout.range(vector);
                let w = inertia[place];
                let c1 = c1[place] * r1;
                let c2 = c2[place] * r2;
                let pulls = own.as_slice()[range.clone()].iter().zip(&led.as_slice()[range.clone()]);
                let moves = velocity.as_mut_slice()[range.clone()].iter_mut().zip(&mut genes.as_mut_slice()[range]);
                turn.vectorise(
                    #[inline(always)]
                    move || {
                        for ((speed, gene), (own, led)) in moves.zip(pulls) {
                            *speed = flushed((w * *speed + c1 * (own - *gene) + c2 * (led - *gene)).clamp(-top, top));
                            *gene += *speed;
                        }
                    },
                );
            }
            let mut genome = turn.genome(base, genes, stream);
            if slot % 2 == 1 {
                mutate(&mut genome, settings.mutation, turn, stream);
            }
            let particle = Particle { velocity: Arc::new(velocity), best: best.clone() };
            (Request::new(genome, [parent.id, leader.id]), particle)
        };
        let requests;
        (requests, self.flying) = turn.each_slot(fly).into_iter().unzip();
        requests
    }

    fn tell(&mut self, _: &Settings, _: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate> {
        let offspring = candidates_of(scored);
        for (child, mut particle) in offspring.iter().zip(self.flying.drain(..)) {
            if !particle.best.score.dominates(child.score) {
                particle.best = child.clone();
            }
            self.particles.insert(child.id, particle);
        }
        offspring
    }
}
