//! What a run has found, as `--json` prints it. Snapshots store it, so a new key needs a default.

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use super::{
    VERSION,
    run::{Run, State},
};
use crate::{
    data::{Target, Task},
    kernel::Kernel,
    network::Model,
    search::{Finalist, Finished, Id, Score, Stage, StopReason, Verdict, baseline},
};

#[derive(Clone, Debug)]
pub struct Outcome {
    pub summary: Summary,
    pub model: Model,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub generations: u64,
    pub evaluations: u64,
    pub rows_scored: u64,
    /// Evaluations whose loss was infinite or NaN.
    pub non_finite: u64,
    pub training_rows: usize,
    pub validation_rows: usize,
    pub test_rows: usize,
    /// Nothing while the search is under way.
    pub stop_reason: Option<StopReason>,
    pub digest: String,
    pub front: Vec<Member>,
    pub chosen: usize,
    pub best: usize,
    /// Always answering the commonest class, or the mean.
    pub baseline: Scores,
    pub continuation: Option<Continuation>,
    pub table: String,
    pub target: String,
    pub task: Task,
    pub scenario: String,
    pub seed: u64,
    pub version: String,
    pub data_hash: String,
    pub seconds: f64,
    /// Of the generations since the last start or resume.
    pub generation_seconds: Option<Percentiles>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub neurons: usize,
    pub parameters: usize,
    /// Of the hidden layers.
    pub widths: Vec<usize>,
    #[serde(flatten)]
    pub scores: Scores,
    pub objectives: Score,
    pub training_loss: f32,
    /// The network of the search that it came from.
    pub id: Id,
}

/// Macro F1 or R². The mean squared errors are in the target's own units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub validation_score: Option<f64>,
    pub test_score: Option<f64>,
    pub validation_mse: Option<f64>,
    pub test_mse: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Continuation {
    pub stages: Vec<Stage>,
    /// The share of the work that eq. 5 of the continuation paper says fixed stages save.
    pub predicted_saving: Option<f64>,
    /// The share saved against scoring as many networks on all training rows.
    pub measured_saving: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

impl Percentiles {
    pub fn of_nanoseconds(durations: &Histogram<u64>) -> Option<Self> {
        let [p50, p99, max] = [0.5, 0.99, 1.0].map(|share| durations.value_at_quantile(share) as f64 / 1e9);
        (!durations.is_empty()).then_some(Self { p50, p99, max })
    }
}

impl Outcome {
    /// The one place where test rows are read.
    pub(super) fn new(run: &Run, state: &State, finished: Finished, digest: String) -> Self {
        let (problem, counts, kernel) =
            (&state.setup.problem, state.coordinator.counts(), &mut Kernel::new(state.setup.isa));
        let unit = match run.encoding.target {
            Target::Number { scale, .. } => scale * scale,
            Target::Classes { .. } => 1.0,
        };
        let scores = |validation: Option<&Verdict>, test: Option<&Verdict>| Scores {
            validation_score: validation.map(|verdict| verdict.score),
            test_score: test.map(|verdict| verdict.score),
            validation_mse: validation.and_then(|verdict| Some(verdict.squared_error? * unit)),
            test_mse: test.and_then(|verdict| Some(verdict.squared_error? * unit)),
        };
        let member = |Finalist { id, network, score, validation }: &Finalist| Member {
            neurons: network.hidden_widths().iter().sum(),
            parameters: network.parameters(),
            widths: network.hidden_widths(),
            scores: scores(validation.as_ref(), Verdict::new(kernel, network, &run.test, problem.task).as_ref()),
            objectives: *score,
            training_loss: score.loss,
            id: *id,
        };
        let Finished { front, chosen, best } = finished;
        let members = front.iter().map(member).collect();
        let [on_validation, on_test] = [&problem.validation, &run.test].map(|rows| baseline(kernel, problem, rows));
        let summary = Summary {
            generations: counts.generations,
            evaluations: counts.evaluations,
            rows_scored: counts.rows_scored,
            non_finite: counts.non_finite,
            training_rows: problem.training.len(),
            validation_rows: problem.validation.len(),
            test_rows: run.test.len(),
            stop_reason: None,
            digest,
            front: members,
            chosen,
            best,
            baseline: scores(on_validation.as_ref(), on_test.as_ref()),
            continuation: Continuation::of(state),
            table: run.manifest.table.clone(),
            target: run.encoding.target.column().into(),
            task: problem.task,
            scenario: run.manifest.scenario_name.clone(),
            seed: run.manifest.seed,
            version: VERSION.into(),
            data_hash: run.manifest.data_hash.clone(),
            seconds: state.seconds,
            generation_seconds: None,
        };
        let networks = front.into_iter().map(|member| member.network).collect();
        Self { summary, model: Model::new(run.encoding.clone(), problem.class_weights.clone(), networks, chosen, best) }
    }
}

impl Continuation {
    fn of(state: &State) -> Option<Self> {
        let (stages, all) = (state.coordinator.stages(), state.setup.problem.training.len());
        let spent = state.coordinator.counts().rows_scored;
        let on_all_rows: u64 = stages.iter().map(|stage| stage.work_on_all_rows).sum();
        (stages.first()?.rows < all).then(|| Self {
            stages: stages.to_vec(),
            predicted_saving: state.setup.scenario.continuation.predicted_saving(),
            measured_saving: 1.0 - spent as f64 / on_all_rows as f64,
        })
    }
}
