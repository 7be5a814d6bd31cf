//! Sub-algorithms for recipes: small changes to one that works, a longer and wider one, and one drawn afresh.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    network::Genome,
    random::normal,
    search::{
        Request, Scenario, SubAlgorithm, Turn,
        recipes::Recipe,
        scenario::{Candidates, require, require_within, settings},
    },
};

settings!(PerturbSettings {
    /// The chance that a gene moves.
    share: f64 = 0.3,
    /// The standard deviation of a move. Genes run from −1 to 1.
    step: f64 = 0.4,
});

settings!(NoSettings {});

/// Gaussian mutation of a recipe of the ensemble.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Perturb;

impl SubAlgorithm for Perturb {
    const NAME: &'static str = "perturb";
    type Settings = PerturbSettings;

    fn check(settings: &PerturbSettings, _: &Scenario) -> Result<()> {
        require_within("perturb.share", [settings.share], 0.0..=1.0)?;
        require_within("perturb.step", [settings.step], 0.0..=100.0)
    }

    fn ask(&mut self, settings: &PerturbSettings, turn: &Turn<'_>) -> Vec<Request> {
        let child = |slot: usize| {
            let stream = &mut turn.stream(slot);
            let parent = turn.contributor(stream);
            let genes = parent.genome.genes.map(|gene| match stream.random_bool(settings.share) {
                true => gene + settings.step as f32 * normal(stream),
                false => gene,
            });
            Request::new(turn.genome(&parent.genome, genes, stream), [parent.id])
        };
        (0..turn.budget).map(child).collect()
    }
}

/// Trains a recipe of the ensemble for longer, and may widen or deepen it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Enlarge;

impl SubAlgorithm for Enlarge {
    const NAME: &'static str = "enlarge";
    type Settings = NoSettings;

    fn check(_: &NoSettings, scenario: &Scenario) -> Result<()> {
        require(
            scenario.policy.candidates == Candidates::Recipes,
            "portfolio.members names enlarge, which breeds recipes, and policy.candidates is \"weights\"",
            "Take it out, or start from the scenario auto.",
        )
    }

    fn ask(&mut self, _: &NoSettings, turn: &Turn<'_>) -> Vec<Request> {
        let child = |slot: usize| {
            let stream = &mut turn.stream(slot);
            let parent = turn.contributor(stream);
            let mut recipe = Recipe::of(&parent.genome);
            recipe.epochs *= stream.random_range(1.4..3.0);
            // A larger network needs smaller steps, and more to keep it from learning the rows by heart.
            if stream.random_bool(0.6) {
                recipe.width *= 1.3;
                recipe.rate *= 0.85;
                recipe.dropout += stream.random_range(0.0..0.06);
            }
            recipe.layers += f64::from(stream.random_bool(0.25));
            recipe.weight_decay *= stream.random_range(1.0..2.5);
            Request::new(Genome { layout: parent.genome.layout.clone(), ..recipe.genome() }, [parent.id])
        };
        (0..turn.budget).map(child).collect()
    }
}

/// Random search, which is the yardstick for the others.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Random;

impl SubAlgorithm for Random {
    const NAME: &'static str = "random";
    type Settings = NoSettings;

    fn ask(&mut self, _: &NoSettings, turn: &Turn<'_>) -> Vec<Request> {
        (0..turn.budget).map(|slot| Request::new(turn.space.random(&mut turn.stream(slot)), [])).collect()
    }
}
