//! The policies that make the first population.

use crate::search::{
    Request, Scenario, Setup,
    recipes::Recipe,
    scenario::{Candidates, Start},
};

/// In a search of recipes it leaves a place for the linear model, and for each recipe that follows.
pub fn requests(setup: &Setup) -> Vec<Request> {
    let scenario = &setup.scenario;
    let listed = match scenario.policy.start {
        Start::Random => &[][..],
        Start::Listed => &scenario.recipes.start,
    };
    let reserved = match scenario.policy.candidates {
        Candidates::Weights => 0,
        Candidates::Recipes => 1 + scenario.following_recipes().len(),
    };
    let genome = |slot: usize| {
        listed.get(slot).map_or_else(|| setup.problem.space.random(&mut setup.stream(0, slot, "start")), Recipe::genome)
    };
    let count = scenario.population.saturating_sub(reserved).max(listed.len());
    (0..count).map(|slot| Request::new(genome(slot), [])).collect()
}

impl Scenario {
    /// The listed recipes that join in generation 1.
    pub(super) fn following_recipes(&self) -> &[Recipe] {
        if self.policy.start == Start::Listed { &self.recipes.follow } else { &[] }
    }
}
