//! SGD, RMSProp and Adam as sub-algorithms (thesis §7.3.3). An offspring is a parent after some epochs.
//!
//! Alone, each member of the population follows its own path with its own moments, as in ordinary
//! training. In a portfolio, each offspring starts afresh from a tournament's winner.

use std::{marker::PhantomData, sync::Arc};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Result,
    kernel::{Moments, Rule},
    search::{
        Candidate, Request, Scenario, Scored, SubAlgorithm, Turn,
        messages::{Training, candidates_of},
        scenario::{Candidates, require, require_within, settings},
    },
};

/// The settings of one update rule.
pub trait Optimiser: Clone + Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &'static str;

    /// The keys whose values must lie in [0, 1).
    fn fractions(&self) -> Vec<(&'static str, f64)>;

    fn training(&self, progress: f64) -> Training;
}

/// Declares an optimiser's settings, with the keys that all three share.
macro_rules! optimiser {
    ($name:ident, $rate:literal, { $($own:tt)* }) => {
        settings!($name { rate: f64 = $rate, $($own)* l2: f64 = 1e-4, batch: usize = 32, epochs: usize = 1, });

        impl $name {
            fn with(&self, rule: Rule, rate: f64) -> Training {
                let rate = rate as f32;
                let l2 = self.l2 as f32;
                let batch = self.batch;
                let epochs = self.epochs;
                Training { rule, rate, l2, batch, epochs, patience: None, moments: Arc::default() }
            }
        }
    };
}

optimiser!(Sgd, 0.001, {
    /// What is left of the rate at the horizon, after a linear decay.
    final_rate: f64 = 0.01,
    momentum: f64 = 0.0,
});
optimiser!(RmsProp, 0.001, { decay: f64 = 0.9, });
optimiser!(Adam, 0.01, { beta1: f64 = 0.9, beta2: f64 = 0.9999, });

impl Optimiser for Sgd {
    const NAME: &'static str = "sgd";

    fn fractions(&self) -> Vec<(&'static str, f64)> {
        // A final rate of exactly 1 is no decay, and is fine.
        vec![("momentum", self.momentum), ("final_rate", if self.final_rate == 1.0 { 0.0 } else { self.final_rate })]
    }

    fn training(&self, progress: f64) -> Training {
        self.with(
            Rule::Nesterov { momentum: self.momentum as f32 },
            self.rate * (1.0 - progress * (1.0 - self.final_rate)),
        )
    }
}

impl Optimiser for RmsProp {
    const NAME: &'static str = "rmsprop";

    fn fractions(&self) -> Vec<(&'static str, f64)> {
        vec![("decay", self.decay)]
    }

    fn training(&self, _: f64) -> Training {
        self.with(Rule::RmsProp { decay: self.decay as f32 }, self.rate)
    }
}

impl Optimiser for Adam {
    const NAME: &'static str = "adam";

    fn fractions(&self) -> Vec<(&'static str, f64)> {
        vec![("beta1", self.beta1), ("beta2", self.beta2)]
    }

    fn training(&self, _: f64) -> Training {
        self.with(Rule::Adam { beta1: self.beta1 as f32, beta2: self.beta2 as f32 }, self.rate)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Gradient<O> {
    /// Where each path has got to. A path that diverged starts again from the population.
    paths: Vec<(Candidate, Arc<Moments>)>,
    optimiser: PhantomData<O>,
}

impl<O: Optimiser> SubAlgorithm for Gradient<O> {
    const NAME: &'static str = O::NAME;
    const GENOMES_PER_MEMBER: usize = 3;
    type Settings = O;

    fn check(settings: &O, scenario: &Scenario) -> Result<()> {
        require(
            scenario.policy.candidates == Candidates::Weights,
            format!("portfolio.members names {}, which trains weights, and policy.candidates is \"recipes\"", O::NAME),
            "Take it out. Each recipe says how its own networks are trained.",
        )?;
        let key = |key: &str| format!("{}.{key}", O::NAME);
        let training = settings.training(0.0);
        require_within(&key("rate"), [training.rate], 0.0..=1e6)?;
        require_within(&key("l2"), [training.l2], 0.0..=1e6)?;
        require_within(&key("batch"), [training.batch], 1..)?;
        require_within(&key("epochs"), [training.epochs], 1..)?;
        settings.fractions().into_iter().try_for_each(|(name, value)| require_within(&key(name), [value], 0.0..1.0))
    }

    fn ask(&mut self, settings: &O, turn: &Turn<'_>) -> Vec<Request> {
        let descend = |slot: usize| {
            let mut training = settings.training(turn.progress());
            let start = match self.paths.get(slot).filter(|path| turn.is_alone() && path.0.score.loss.is_finite()) {
                Some((last, moments)) => {
                    training.moments = moments.clone();
                    last
                }
                None => &turn.parents.members()[turn.parent(slot, &mut turn.stream(slot))],
            };
            Request::new(start.genome.clone(), [start.id]).after(training)
        };
        (0..turn.budget).map(descend).collect()
    }

    fn tell(&mut self, _: &O, turn: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate> {
        let kept = scored.iter().filter(|_| turn.is_alone());
        let reached: Vec<_> =
            kept.map(|end| (end.candidate.clone(), end.moments.clone().unwrap_or_default())).collect();
        self.paths.splice(..scored.len().min(self.paths.len()), reached);
        candidates_of(scored)
    }
}
