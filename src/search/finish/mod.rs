//! The front that a search would hand over now. It works on a copy, so asking changes nothing.

mod choice;
mod ensemble;
mod later;
mod lift;
mod limited;
mod losses;
mod population;
mod verdict;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use later::Trial;
pub(super) use losses::{excess, mean_loss, row_losses, shift, softmax};
pub use verdict::Verdict;

use super::{Coordinator, Evaluators, Fault, Id, Metric, Score, Setup, messages::Dispatcher};
use crate::{
    data::Rows,
    int8::Quantised,
    kernel::{Ensemble, Kernel},
};

/// A member of the front as it is saved.
#[derive(Clone)]
pub struct Finalist {
    /// The member of the population that it came from, or the heaviest recipe of the ensemble behind it.
    pub id: Id,
    pub ensemble: Ensemble,
    /// What the search compared.
    pub score: Score,
    /// The same loss without any penalty.
    pub training_loss: f32,
    /// On the judging rows.
    pub verdict: Verdict,
    /// Whether it has learnt from those rows, so that the verdict's figures are estimates.
    pub is_distilled: bool,
    /// What class weights and lifts have added to each class's output, beyond its log-probability.
    pub logit_offsets: Vec<f32>,
    /// Under a limit on bytes, the integers that it is scored and predicts in.
    pub int8: Option<Quantised>,
}

/// Which rows the verdicts are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Judging {
    Validation,
    /// There are no others.
    Training,
    OutOfFold,
}

pub struct Finished {
    /// From small to large, and never empty.
    pub front: Vec<Finalist>,
    pub chosen: usize,
    pub best: usize,
    /// A linear model on all inputs, for comparison, if the search has made one.
    pub linear: Option<Finalist>,
    /// The ensemble, whether or not it is on the front.
    pub teacher: Option<Finalist>,
    /// The verdict on always answering the commonest class, or the mean.
    pub baseline: Verdict,
    pub judging: Judging,
    /// The verdicts are on the first of these.
    pub judging_rows: Arc<Rows>,
    /// At the end of a search of recipes, if time may matter in a table that was split at random.
    pub on_later_rows: Option<Trial>,
}

impl Finalist {
    /// What the front is ranked by: the error in the user's `metric`, or else the loss.
    fn error(&self, metric: Option<Metric>) -> f64 {
        metric.map_or(self.verdict.loss, |metric| metric.error(self.verdict.score))
    }
}

impl Finished {
    /// Picks from `front`. If every network has failed, it hands over a constant, since none that failed may be.
    fn new(mut front: Vec<Finalist>, baseline: Verdict, judging: Judging, rows: Arc<Rows>, setup: &Setup) -> Self {
        if front.is_empty() {
            let loss = setup.problem.frame.worst_loss;
            let constant = Finalist {
                id: Id::default(),
                ensemble: setup.problem.constant_network().into(),
                score: Score { loss, size: 0 },
                training_loss: loss,
                verdict: baseline.clone(),
                is_distilled: false,
                logit_offsets: vec![0.0; baseline.outputs.nrows()],
                int8: None,
            };
            front.push(limited::constant(constant, setup));
        }
        let choice::Picks { best, chosen } =
            choice::choose(&front, &setup.scenario.policy, setup.problem.metric, &baseline);
        Self {
            front,
            chosen,
            best,
            linear: None,
            teacher: None,
            baseline,
            judging,
            judging_rows: rows,
            on_later_rows: None,
        }
    }
}

/// The verdict on a constant answer, for the first `count` of `rows`.
fn baseline(setup: &Setup, rows: &Rows, count: usize, class_weights: Option<&[f32]>) -> Verdict {
    let outputs = Kernel::new(setup.isa).apply_to(&setup.problem.constant_network().into(), &rows.features, 0..count);
    Verdict::of_outputs(outputs, rows, class_weights).in_metric(&setup.problem, rows, &[])
}

/// Only the `last` call of a run pays for any more training.
pub async fn finish(
    coordinator: &Coordinator,
    setup: &Setup,
    evaluators: &impl Evaluators,
    last: bool,
) -> Result<Finished, Fault> {
    let dispatcher = Dispatcher::new(setup, coordinator.counts().generations, Id::COORDINATOR);
    let dispatcher = &mut dispatcher.after(coordinator.population().members());
    match coordinator.recipes() {
        Some(search) => ensemble::finish(search, coordinator.counts(), dispatcher, evaluators, last).await,
        None => population::finish(coordinator, dispatcher, evaluators, last).await,
    }
}
