//! Starting a search from the recipes that an earlier run found, as when new rows have arrived.

use std::path::Path;

use super::{Options, status};
use crate::{
    Error, Result,
    search::{
        Scenario,
        recipes::Recipe,
        scenario::{Candidates, Start},
    },
};

impl Scenario {
    /// Lists the recipes of the ensemble of the run in `root` first for generation 1, with as much room to train
    /// as they had there. Only the recipes carry over, and no network, so the table may differ in any way.
    pub fn starting_from(mut self, root: &Path) -> Result<Self> {
        if self.policy.candidates != Candidates::Recipes {
            let cause = "this scenario evolves weights, so it cannot start from another run's recipes";
            return Err(Error::input(cause, "Leave out --from, or use the scenario auto."));
        }
        let summary = status(root, &Options::default())?.summary;
        if summary.recipes.is_empty() {
            let cause = format!("{} has no recipes", root.display());
            return Err(Error::input(
                cause,
                "Give --from a run of the scenario auto. `bohta resume` with a higher limit gives recipes to one from release 0.1.",
            ));
        }
        let found: Vec<_> = summary.recipes.iter().map(|ingredient| ingredient.recipe).collect();
        // A listed recipe comes back rounded to its genes.
        self.recipes.follow.retain(|listed| !found.contains(&Recipe::of(&listed.genome())));
        self.recipes.follow.splice(..0, found);
        self.recipes.head_start = self.recipes.head_start.max(summary.generations.saturating_sub(1));
        self.policy.start = Start::Listed;
        Ok(self)
    }
}
