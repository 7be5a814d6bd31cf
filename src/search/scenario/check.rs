//! Refuses a scenario that makes no sense, alone or with a table, before the run starts.

use std::{fmt::Debug, ops::RangeBounds};

use super::{Candidates, Credit, Finish, Floor, Growth, Moment, Scenario, Start, Width};
use crate::{
    Error, Result,
    data::{Categories, Dataset, Scaling, Task},
    kernel::{Activation, Loss},
    search::{Metric, Problem, Registry},
};

const MOST_MEMBERS: usize = 60_000;
const MOST_LAYERS: usize = 32;
const MOST_NEURONS: usize = 100_000;
/// TOML has no larger integer, and no run comes near it.
const MOST_COUNT: u64 = i64::MAX as u64;

/// Refuses the scenario unless `holds`. `cause` starts with the key, and `mend` is a sentence.
pub fn require(holds: bool, cause: impl Into<String>, mend: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::input(cause, mend)) }
}

/// Refuses the scenario unless every value of `key` lies in `range`.
pub fn require_within<T: PartialOrd + Debug>(
    key: &str,
    values: impl IntoIterator<Item = T>,
    range: impl RangeBounds<T>,
) -> Result<()> {
    use std::ops::Bound::{Excluded, Included, Unbounded};
    let Some(value) = values.into_iter().find(|value| !range.contains(value)) else { return Ok(()) };
    let low = match range.start_bound() {
        Included(low) => Some(format!("at least {low:?}")),
        Excluded(low) => Some(format!("above {low:?}")),
        Unbounded => None,
    };
    let high = match range.end_bound() {
        Included(high) => Some(format!("at most {high:?}")),
        Excluded(high) => Some(format!("below {high:?}")),
        Unbounded => None,
    };
    let bounds: Vec<_> = low.into_iter().chain(high).collect();
    Err(Error::input(format!("{key} is {value:?}"), format!("Make it {}.", bounds.join(" and "))))
}

impl Scenario {
    pub(super) fn check(&self) -> Result<()> {
        require_within("population", [self.population], 1..=MOST_MEMBERS)?;
        self.check_policy()?;
        self.check_front()?;
        self.check_portfolio()?;
        self.check_leader()?;
        self.check_network()?;
        require_within("objective.class_weighting", [self.objective.class_weighting], 0.0..=1.0)?;
        require_within("data.validation", [self.data.validation], 0.0..1.0)?;

        let continuation = &self.continuation;
        require_within("continuation.stages", [continuation.stages], 1..=1000)?;
        require_within("continuation.fraction", [continuation.fraction], 0.0..1.0)?;
        require(
            continuation.growth != Growth::Linear || continuation.share(0) > 1e-9,
            format!(
                "continuation.fraction {} × (continuation.stages {} − 1) is 1 or more, so the first stage has no rows",
                continuation.fraction, continuation.stages
            ),
            "Lower either, or set continuation.growth to \"geometric\".",
        )?;
        require(
            continuation.growth != Growth::Adaptive || continuation.stages == 1,
            format!(
                "continuation.stages is {}, but an adaptive continuation.growth finds its own",
                continuation.stages
            ),
            "Set continuation.growth to \"linear\" or \"geometric\", or continuation.stages to 1.",
        )?;

        require_within("objective.penalty", [self.objective.penalty], 0.0..=1e9)?;

        let refine = &self.refine;
        require_within("refine.patience", [refine.patience], 1..)?;
        require_within("refine.most_epochs", [refine.most_epochs], 1..)?;
        require_within("refine.batch", [refine.batch], 1..)?;
        require_within("refine.rate", [refine.rate], 0.0..=1e6)?;
        require_within("refine.l2", [refine.l2], 0.0..=1e6)?;
        require_within("refine.beta1", [refine.beta1], 0.0..1.0)?;
        require_within("refine.beta2", [refine.beta2], 0.0..1.0)?;

        let stop = &self.stop;
        let horizon = &self.horizon;
        let population = self.population as u64;
        require_within("stop.patience", stop.patience, 1..=MOST_COUNT)?;
        require_within("stop.stall", stop.stall, 1..=MOST_COUNT)?;
        require_within("the limit in generations", stop.generations, ..=MOST_COUNT)?;
        require_within(
            "the limit in evaluations, which must cover the population,",
            stop.evaluations,
            population..=MOST_COUNT,
        )?;
        require_within("horizon.evaluations", horizon.evaluations, population..)?;
        require_within("journal.limit", [self.journal.limit.as_u64()], ..=MOST_COUNT)?;
        let one_horizon = horizon.generations.is_none() || horizon.evaluations.is_none();
        require(one_horizon, "horizon has both generations and evaluations", "Keep one of them.")
    }

    /// Some settings suit only one kind of candidate.
    fn check_policy(&self) -> Result<()> {
        let policy = &self.policy;
        require_within("policy.tolerance", [policy.tolerance], 0.0..=10.0)?;
        require_within("recipes.work", [self.recipes.work], 1e-6..=1e6)?;
        require_within("recipes.folds", [self.recipes.folds], 2..=100)?;
        for (key, recipes) in [("start", &self.recipes.start), ("follow", &self.recipes.follow)] {
            for (place, recipe) in recipes.iter().enumerate() {
                recipe.check(&format!("recipes.{key}[{place}]"))?;
            }
        }
        let (kind, unsuited) = match policy.candidates {
            Candidates::Weights => (
                "weights",
                vec![
                    (policy.start != Start::Random, "policy.start", "\"random\""),
                    (policy.finish != Finish::Front, "policy.finish", "\"front\""),
                    (self.portfolio.credit == Credit::Ensemble, "portfolio.credit", "\"survivors\""),
                    (self.data.categories != Categories::OneHot, "data.categories", "\"one-hot\""),
                ],
            ),
            Candidates::Recipes => (
                "recipes",
                vec![
                    (policy.finish == Finish::Front, "policy.finish", "\"distil\" or \"ensemble\""),
                    (self.objective.loss == Loss::MaeOverF1, "objective.loss", "\"cross-entropy\""),
                    (self.objective.penalty != 0.0, "objective.penalty", "0, since each recipe has its own"),
                    (self.data.batch != 0, "data.batch", "0, since each recipe has its own"),
                    (self.refine.when != Moment::Never, "refine.when", "\"never\""),
                ],
            ),
        };
        unsuited.into_iter().try_for_each(|(is_unsuited, key, suited)| {
            require(!is_unsuited, format!("{key} does not suit a search of {kind}"), &format!("Make it {suited}."))
        })
    }

    fn check_portfolio(&self) -> Result<()> {
        let members = &self.portfolio.members;
        let floor = &self.portfolio.floor;
        require(!members.is_empty(), "portfolio.members is empty", "Name at least one sub-algorithm.")?;
        for (place, member) in members.iter().enumerate() {
            require(
                !members[..place].contains(member),
                format!("portfolio.members names {member} twice"),
                "Name it once.",
            )?;
        }
        require(
            self.population >= members.len(),
            format!("population {} is too small for {} sub-algorithms", self.population, members.len()),
            "Raise population, or shorten portfolio.members.",
        )?;
        if let Floor::Each(floors) = floor {
            for name in floors.keys() {
                let cause = format!("portfolio.floor names {name}, which is not in portfolio.members");
                require(members.contains(name), cause, "Correct the name, or remove its floor.")?;
            }
        }
        require_within("portfolio.floor", members.iter().map(|member| floor.of(member)), 0.0..=1.0)?;
        let sum: f64 = members.iter().map(|member| floor.of(member)).sum();
        require(
            sum <= 1.0 + 1e-12,
            format!("portfolio.floor sums to {sum:.3} over {} sub-algorithms", members.len()),
            "Lower the floors until their sum is at most 1.",
        )
    }

    fn check_network(&self) -> Result<()> {
        let network = &self.network;
        require_within("network.layers", [network.layers], ..=MOST_LAYERS)?;
        require_within("the length of network.hidden", network.hidden.iter().map(Vec::len), ..=MOST_LAYERS)?;
        require_within("a width in network.hidden", network.hidden.iter().flatten().copied(), 1..=MOST_NEURONS)?;
        if let Width::Neurons(width) = network.width {
            require_within("network.width", [width], 1..=MOST_NEURONS)?;
        }
        require_within("network.slopes", network.slopes.ends(), -1e6..=1e6)?;
        require_within("network.bound", network.bound, 1e-6..=1e30)?;
        let cause = "network.activation is hard-swish, which only a recipe's gene `smooth` can ask for";
        require(network.activation != Activation::HardSwish, cause, "Choose relu, prelu, two-slope, tanh or sigmoid.")?;
        let plain_output = matches!(network.output, Activation::Linear | Activation::Sigmoid);
        require(plain_output, "network.output is neither linear nor sigmoid", "Choose one of the two.")
    }

    /// Refuses settings that do not suit this table, or that need more than `memory` bytes with it.
    pub fn check_with(&self, dataset: &Dataset, registry: &Registry, memory: u64) -> Result<()> {
        let encoding = &dataset.encoding;
        let mend = "Raise data.validation, or use a larger table.";
        if dataset.validation.is_empty() && self.policy.candidates == Candidates::Weights {
            let cause = "stop.patience needs validation rows, and there are none";
            require(
                self.stop.patience.is_none(),
                cause,
                "Raise data.validation, or pass --generations or --evaluations.",
            )?;
            require(self.refine.when == Moment::Never, "refine.when needs validation rows, and there are none", mend)?;
        }
        let suited = Metric::all_for(encoding.task());
        if let Some(metric) = self.objective.metric.filter(|metric| !suited.contains(metric)) {
            let names: Vec<_> = suited.iter().map(Metric::to_string).collect();
            let cause = format!("the metric {metric} does not suit a {}", encoding.task());
            return Err(Error::input(cause, format!("Choose one of {}, or pass --task.", names.join(", "))));
        }
        match encoding.task() {
            Task::Classification => require(
                self.objective.loss != Loss::SquaredError,
                "objective.loss is squared-error, but the task is classification",
                "Use mae-over-f1 or cross-entropy, or pass --task regression.",
            )?,
            Task::Regression => require(
                self.network.output == Activation::Linear || self.data.scaling == Scaling::Range,
                "network.output is sigmoid, which cannot reach a standardised target",
                "Set data.scaling to \"range\", or network.output to \"linear\".",
            )?,
        }

        self.check_front_with(dataset)?;

        let layout = Problem::layout(self, encoding.inputs(), encoding.outputs());
        let held = self.portfolio.members.iter().map(|name| Ok(registry.get(name)?.genomes_per_member));
        let held = held.sum::<Result<usize>>()?;
        // Parents and offspring, and each sub-algorithm's own with its spare, then all again in a snapshot.
        let copies = 2 + 2 * held + (1 + held) + if self.journal.genomes { 3 } else { 0 };
        // With mini-batches, each also keeps its compiled network.
        let copies = copies + if self.data.batch > 0 { 2 + held } else { 0 };
        let needed = 4.0 * layout.genes() as f64 * (self.population * copies) as f64;
        let size = bytesize::ByteSize(needed as u64).display().si();
        let room = bytesize::ByteSize(memory).display().si();
        let key = if self.network.hidden.is_some() { "network.hidden" } else { "network.width" };
        require(
            needed <= memory as f64 && layout.genes() <= u32::MAX as usize,
            format!(
                "{} genomes of {} genes each need about {size}, and {room} of memory is free",
                self.population,
                layout.genes()
            ),
            &format!(
                "Lower {key} (the widest layer has {} neurons) or population.",
                layout.hidden().iter().max().unwrap_or(&0)
            ),
        )
    }
}
