//! NSGA-II (Deb et al., 2002) with the operators of thesis §6.1.4.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::rates::{Rates, mutate};
use crate::{
    Result,
    network::{Genome, Vector},
    search::{
        Request, Scenario, SubAlgorithm, Turn,
        scenario::{require_within, settings},
    },
};

settings!(Settings { crossover: Rates = Rates::all(1.0), mutation: Rates = Rates::all(0.05) });

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Nsga2;

impl SubAlgorithm for Nsga2 {
    const NAME: &'static str = "nsga2";
    type Settings = Settings;

    fn check(settings: &Settings, scenario: &Scenario) -> Result<()> {
        require_within("population, from which nsga2 draws pairs of parents,", [scenario.population], 2..)?;
        settings.crossover.check("nsga2.crossover", 1.0)?;
        settings.mutation.check("nsga2.mutation", 1.0)
    }

    fn ask(&mut self, settings: &Settings, turn: &Turn<'_>) -> Vec<Request> {
        let child = |slot: usize| {
            // Twins read the same stream for their parents and cuts, and so swap the same genes.
            let shared = &mut turn.stream(slot & !1);
            let mut parents = [(); 2].map(|()| &turn.parents.members()[turn.parents.tournament(shared)]);
            parents.rotate_left(slot & 1);
            let mut genome = Genome::clone(&parents[0].genome);
            let mate = parents[1].genome.conformed(&genome);
            for (vector, crossed) in Vector::ALL.into_iter().zip(settings.crossover.happen(shared)) {
                let range = genome.layout.range(vector);
                let [a, b] = [(); 2].map(|()| shared.random_range(range.start..=range.end));
                let middle = a.min(b)..a.max(b);
                if crossed {
                    genome.genes.as_mut_slice()[middle.clone()].copy_from_slice(&mate.as_slice()[middle]);
                }
            }
            let own = if slot & 1 == 0 { shared } else { &mut turn.stream(slot) };
            mutate(&mut genome, settings.mutation, turn, own);
            Request::new(genome, parents.map(|parent| parent.id))
        };
        turn.each_slot(child)
    }
}
