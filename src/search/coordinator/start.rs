//! The policies that make the first population.

use crate::search::{Request, Setup, recipes::Recipe, scenario::Start};

pub fn requests(setup: &Setup) -> Vec<Request> {
    let scenario = &setup.scenario;
    let listed = match scenario.policy.start {
        Start::Random => &[][..],
        Start::Listed => &scenario.recipes.start,
    };
    let genome = |slot: usize| {
        listed.get(slot).map_or_else(|| setup.problem.space.random(&mut setup.stream(0, slot, "start")), Recipe::genome)
    };
    (0..scenario.population).map(|slot| Request::new(genome(slot), [])).collect()
}
