//! Particle swarm optimisation, as the continuation paper uses it. It follows the loss alone.

use std::sync::Arc;

use nalgebra::DVector;
use serde::{Deserialize, Serialize};

use super::{dice::Dice, swarm::Swarm};
use crate::{
    Result,
    kernel::flushed,
    search::{
        Candidate, Request, Scenario, Scored, SubAlgorithm, Turn,
        messages::candidates_of,
        scenario::{require_within, settings},
    },
};

settings!(Settings {
    /// The paper's α.
    global_pull: f64 = 0.8,
    /// The paper's β.
    personal_pull: f64 = 1.6,
    /// The paper's "max".
    inertia: f64 = 0.9,
    /// The paper's "min".
    inertia_floor: f64 = 0.76,
    inertia_decay: f64 = 0.99,
    top_speed: f64 = 2.0,
});

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pso {
    /// The personal bests.
    bests: Swarm,
    particles: Vec<Particle>,
    inertia: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Particle {
    /// Its score is never read, so it is not taken again when the subset changes.
    position: Candidate,
    velocity: Arc<DVector<f32>>,
}

impl Particle {
    fn at_rest(position: &Candidate) -> Self {
        Self { position: position.clone(), velocity: Arc::new(DVector::zeros(position.genome.genes.len())) }
    }
}

impl SubAlgorithm for Pso {
    const NAME: &'static str = "pso";
    const GENOMES_PER_MEMBER: usize = 3;
    type Settings = Settings;

    fn check(settings: &Settings, scenario: &Scenario) -> Result<()> {
        require_within("population, in which a lone particle would never move,", [scenario.population], 2..)?;
        require_within("pso.global_pull", [settings.global_pull], 0.0..=100.0)?;
        require_within("pso.personal_pull", [settings.personal_pull], 0.0..=100.0)?;
        require_within("pso.inertia", [settings.inertia], 0.0..=100.0)?;
        require_within("pso.inertia_floor", [settings.inertia_floor], 0.0..=100.0)?;
        require_within("pso.inertia_decay", [settings.inertia_decay], 0.0..=1.0)?;
        require_within("pso.top_speed", [settings.top_speed], 0.0..)
    }

    fn remembered(&mut self) -> Vec<&mut Candidate> {
        self.bests.members.iter_mut().collect()
    }

    fn ask(&mut self, settings: &Settings, turn: &Turn<'_>) -> Vec<Request> {
        let newcomer = self.bests.enlist(turn);
        if self.particles.is_empty() {
            self.particles = self.bests.members.iter().map(Particle::at_rest).collect();
        } else if let Some(place) = newcomer {
            self.particles[place] = Particle::at_rest(&self.bests.members[place]);
        }
        let inertia = self.inertia.unwrap_or(settings.inertia);
        self.inertia = Some(if inertia > settings.inertia_floor { inertia * settings.inertia_decay } else { inertia });
        let [inertia, global, personal, top] =
            [inertia, settings.global_pull, settings.personal_pull, settings.top_speed].map(|value| value as f32);

        let leader = turn.parents.fittest();
        let fly = |slot: usize| {
            let stream = &mut turn.stream(slot);
            let place = self.bests.place(slot);
            let Particle { position, velocity } = &mut self.particles[place];
            let base = &*position.genome;
            let led = leader.genome.conformed(base);
            let own = self.bests.members[place].genome.conformed(base);
            let r1 = Dice::new(stream);
            let r2 = Dice::new(stream);
            let mut moved = base.genes.clone();
            let genes = moved.as_mut_slice();
            let speeds = Arc::make_mut(velocity).as_mut_slice();
            let led = led.as_slice();
            let own = own.as_slice();
            turn.vectorise(
                #[inline(always)]
                move || {
                    for (at, ((gene, speed), (led, own))) in
                        genes.iter_mut().zip(speeds).zip(led.iter().zip(own)).enumerate()
                    {
                        let pull = global * r1.uniform(at) * (led - *gene) + personal * r2.uniform(at) * (own - *gene);
                        *speed = flushed((inertia * *speed + pull).clamp(-top, top));
                        *gene += *speed;
                    }
                },
            );
            let genome = turn.genome(base, moved, stream);
            Request::new(genome, [position.id, leader.id])
        };
        (0..turn.budget).map(fly).collect()
    }

    fn tell(&mut self, _: &Settings, _: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate> {
        let offspring = candidates_of(scored);
        for (slot, child) in offspring.iter().enumerate() {
            let place = self.bests.place(slot);
            self.particles[place].position = child.clone();
            if child.score.loss < self.bests.members[place].score.loss {
                self.bests.members[place] = child.clone();
            }
        }
        self.bests.end_round(offspring.len());
        offspring
    }
}
