//! The firefly algorithm (Yang, 2009), as the continuation paper uses it. It follows the loss alone.

use serde::{Deserialize, Serialize};

use super::{dice::Dice, swarm::Swarm};
use crate::{
    Result,
    search::{
        Candidate, Request, Scenario, Scored, SubAlgorithm, Turn,
        messages::candidates_of,
        scenario::{require_within, settings},
    },
};

settings!(Settings {
    /// The paper's β.
    attraction: f64 = 0.93,
    /// The paper's γ. Without it, γ is `SCALED_ABSORPTION` ÷ genes.
    absorption: Option<f64> = None,
    /// The paper's η: the width of the random step at the start.
    step: f64 = 0.6,
    /// What is left of that width at the horizon.
    final_step: f64 = 0.05,
});

/// Squared distances grow with the number of genes, and attraction would vanish with them.
const SCALED_ABSORPTION: f64 = 0.04;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Firefly {
    swarm: Swarm,
}

impl SubAlgorithm for Firefly {
    const NAME: &'static str = "firefly";
    const GENOMES_PER_MEMBER: usize = 1;
    type Settings = Settings;

    fn check(settings: &Settings, scenario: &Scenario) -> Result<()> {
        require_within("population, in which fireflies attract each other,", [scenario.population], 2..)?;
        require_within("firefly.attraction", [settings.attraction], 0.0..=2.0)?;
        require_within("firefly.absorption", settings.absorption, 0.0..=1e6)?;
        require_within("firefly.step", [settings.step], 0.0..=1e6)?;
        require_within("firefly.final_step", [settings.final_step], 0.0..=1.0)
    }

    fn remembered(&mut self) -> Vec<&mut Candidate> {
        self.swarm.members.iter_mut().collect()
    }

    fn ask(&mut self, settings: &Settings, turn: &Turn<'_>) -> Vec<Request> {
        self.swarm.enlist(turn);
        let step = (settings.step * libm::pow(settings.final_step, turn.progress())) as f32;
        let members = &self.swarm.members;
        // A strong pull all but erases the moves before it, so the brightest must come last.
        let rising: Vec<_> = self.swarm.by_loss().into_iter().rev().map(|place| &members[place]).collect();
        let fly = |slot: usize| {
            let stream = &mut turn.stream(slot);
            let firefly = &members[self.swarm.place(slot)];
            let mut moved = firefly.genome.genes.clone();
            let absorption = settings.absorption.unwrap_or(SCALED_ABSORPTION / moved.len() as f64) as f32;
            let brighter = &rising[rising.partition_point(|other| other.score.loss >= firefly.score.loss)..];
            let dice = Dice::new(stream);
            let genes = moved.as_mut_slice();
            turn.vectorise(
                #[inline(always)]
                move || {
                    for other in brighter {
                        let light = other.genome.conformed(&firefly.genome);
                        attract(genes, light.as_slice(), settings.attraction as f32, absorption);
                    }
                    for (at, gene) in genes.iter_mut().enumerate() {
                        *gene += step * (dice.uniform(at) - 0.5);
                    }
                },
            );
            let parents = brighter.last().map(|brightest| brightest.id).into_iter().chain([firefly.id]);
            Request::new(turn.genome(&firefly.genome, moved, stream), parents)
        };
        (0..turn.budget).map(fly).collect()
    }

    fn tell(&mut self, _: &Settings, _: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate> {
        let offspring = candidates_of(scored);
        for (slot, child) in offspring.iter().enumerate() {
            let place = self.swarm.place(slot);
            self.swarm.members[place] = child.clone();
        }
        self.swarm.end_round(offspring.len());
        offspring
    }
}

/// Moves `genes` towards `light`. This runs for every pair, so it sums in lanes of a fixed width.
#[inline(always)]
fn attract(genes: &mut [f32], light: &[f32], attraction: f32, absorption: f32) {
    let mut lanes = [0.0_f32; 16];
    let mut add = |genes: &[f32], light: &[f32]| {
        lanes.iter_mut().zip(genes).zip(light).for_each(|((sum, gene), light)| *sum += (light - gene) * (light - gene));
    };
    let (whole, rest) = genes.as_chunks::<16>();
    let (whole_light, rest_light) = light.as_chunks::<16>();
    whole.iter().zip(whole_light).for_each(|(genes, light)| add(genes, light));
    add(rest, rest_light);
    for half in [8, 4, 2, 1] {
        (0..half).for_each(|lane| lanes[lane] += lanes[lane + half]);
    }
    let pull = attraction * libm::expf(-absorption * lanes[0]);
    genes.iter_mut().zip(light).for_each(|(gene, light)| *gene += pull * (light - *gene));
}
