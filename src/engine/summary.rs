//! What a run has found, as `--json` prints it. Snapshots store it, so a new key needs a default.

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use super::{
    VERSION,
    diagnosis::{ClassRule, Diagnosis},
    judge::{Judge, Metrics},
    repeats::Repeats,
    replay::name_of,
    run::{Run, State},
};
use crate::{
    data::{Sampling, Task},
    kernel::{Network, gpu::Adapter},
    network::Model,
    search::{
        Finalist, Finished, Id, Interval, Judging, Metric, Score, Stage, StopReason, Trial,
        recipes::{Chosen, Recipe},
    },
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
    /// A linear model on all inputs, in a search of recipes.
    pub linear_baseline: Option<Scores>,
    /// How many columns that reads, which a limit may make fewer than all.
    #[serde(default)]
    pub linear_columns: Option<usize>,
    /// Only for runs of release 0.1: whether the networks learnt from the validation rows after their validation scores were taken.
    pub validated_before_last_fit: bool,
    /// Whether the validation rows are training rows, each answered by networks that did not train on it.
    #[serde(default)]
    pub out_of_fold: bool,
    /// Those of the ensemble, the heaviest first.
    #[serde(default)]
    pub recipes: Vec<Ingredient>,
    /// When the ensemble's loss last fell by a thousandth.
    #[serde(default)]
    pub last_improved: Option<Moment>,
    /// How many columns the search had, and those that the chosen member reads.
    pub columns: usize,
    pub chosen_columns: Vec<String>,
    /// Nothing if every row was trained on.
    pub diagnosis: Option<Diagnosis>,
    /// Of the chosen member.
    #[serde(default)]
    pub class_rule: Option<ClassRule>,
    /// What the scores are in. Runs of release 0.1 do not say; see [`Self::metric`].
    #[serde(default)]
    pub metric: Option<Metric>,
    /// Whether the interval of the diagnosed member's score fails to clear the baseline's.
    #[serde(default)]
    pub no_better_than_baseline: Option<bool>,
    #[serde(default)]
    pub sampling: Sampling,
    /// If time seems to matter, although the rows were split at random.
    #[serde(default)]
    pub later_rows: Option<LaterRows>,
    /// If more test rows repeat a training row than chance explains.
    #[serde(default)]
    pub repeats: Option<Repeats>,
    /// The strength of L2 in the first objective, times the number of rows.
    pub penalty: f32,
    pub continuation: Option<Continuation>,
    pub table: String,
    pub target: String,
    pub task: Task,
    pub scenario: String,
    pub seed: u64,
    pub version: String,
    /// The GPU that scored the last generation, unless the CPU did.
    pub adapter: Option<Adapter>,
    pub data_hash: String,
    pub seconds: f64,
    /// Of the generations since the last start or resume.
    pub generation_seconds: Option<Percentiles>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub neurons: usize,
    pub parameters: usize,
    /// The flash of a Cortex-M0+ program that only calls its int8 header's `NAME_answer`. Release 0.1 stored none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<usize>,
    /// Of the hidden layers, in an ensemble's heaviest network.
    pub widths: Vec<usize>,
    #[serde(flatten)]
    pub scores: Scores,
    pub objectives: Score,
    pub training_loss: f32,
    /// The network of the search that it came from.
    pub id: Id,
    /// How many networks it is the mean of.
    pub averaged: usize,
    /// Whether it learnt from the ensemble, which makes its validation scores estimates.
    #[serde(default)]
    pub distilled: bool,
    /// How many of the table's columns it reads.
    pub columns: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ingredient {
    /// Such as `12/nsde/3`.
    pub id: String,
    pub weight: f32,
    /// Its own out-of-fold loss.
    pub loss: f32,
    /// Of one of its networks.
    pub parameters: u32,
    pub recipe: Recipe,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub generation: u64,
    pub seconds: f64,
}

/// The scores are in the summary's metric. The mean squared errors are in the target's own units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub validation_score: Option<f64>,
    pub test_score: Option<f64>,
    /// The 95% interval of the test score.
    #[serde(default)]
    pub test_interval: Option<Interval>,
    #[serde(default)]
    pub test_metrics: Option<Metrics>,
    /// The cross-entropy, or the mean squared error of the scaled target.
    pub validation_loss: Option<f64>,
    pub validation_mse: Option<f64>,
    pub test_mse: Option<f64>,
}

/// How the ensemble's heaviest recipe does on the latest training rows, if it learns from the earlier ones alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaterRows {
    /// What to pass to `--ordered-by`.
    pub ordered_by: String,
    /// This is 0, and there is no score, before a search of recipes has ended, and in any other search.
    pub rows: usize,
    pub score: Option<f64>,
    pub interval: Option<Interval>,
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

impl Summary {
    pub fn metric(&self) -> Metric {
        self.metric.unwrap_or(Metric::usual_for(self.task))
    }
}

impl Scores {
    /// A summary of release 0.1 has only its one test score, of the usual metric.
    pub fn test_in(&self, metric: Metric) -> Option<f64> {
        self.test_metrics.map_or(self.test_score, |metrics| metrics.get(metric))
    }
}

impl LaterRows {
    /// Nothing unless neighbouring rows or the `trial` show that time matters.
    fn of(sampling: &Sampling, trial: Option<Trial>) -> Option<Self> {
        let order = sampling.suspected_order.as_ref()?;
        let trial = trial.unwrap_or_default();
        let ordered_by = order.ordered_by.clone();
        let Trial { rows, score, interval, is_worse } = trial;
        (order.are_neighbours_alike || is_worse).then_some(Self { ordered_by, rows, score, interval })
    }
}

impl Outcome {
    pub(super) fn new(run: &Run, state: &State, finished: Finished, digest: String) -> Self {
        let problem = &state.setup.problem;
        let counts = state.coordinator.counts();
        let judge = Judge::new(run, &state.setup, &finished);
        let Finished { front, chosen, best, linear, baseline, judging, judging_rows, on_later_rows, .. } = &finished;
        let has_validation = *judging != Judging::Training;
        let (diagnosis, no_better_than_baseline) = judge.diagnosis().unzip();
        let columns = |member: &Finalist| run.encoding.narrowed(&member.ensemble.read_inputs()).0.features;
        let member = |member: &Finalist| Member {
            neurons: member.ensemble.networks().flat_map(Network::hidden_widths).sum(),
            parameters: member.ensemble.parameters(),
            bytes: Some(member.bytes(&run.encoding)),
            widths: member.ensemble.leader().hidden_widths(),
            scores: judge.scores(member),
            objectives: member.score,
            training_loss: member.training_loss,
            id: member.id,
            averaged: member.ensemble.parts.len(),
            distilled: member.is_distilled,
            columns: columns(member).len(),
        };
        let members = state.setup.helpers.map(front, member);
        let search = state.coordinator.recipes();
        let selected = search.iter().flat_map(|search| &search.selection).flat_map(|selection| &selection.members);
        let recipes = selected.map(|Chosen { fit, weight }| Ingredient {
            id: name_of(fit.candidate.id, &run.manifest.roster),
            weight: *weight,
            loss: fit.candidate.score.loss,
            parameters: fit.candidate.score.size,
            recipe: Recipe::of(&fit.candidate.genome),
        });
        let summary = Summary {
            generations: counts.generations,
            evaluations: counts.evaluations,
            rows_scored: counts.rows_scored,
            non_finite: counts.non_finite,
            training_rows: if search.is_some() { judging_rows.len() } else { problem.training.len() },
            validation_rows: if has_validation { baseline.outputs.ncols() } else { 0 },
            test_rows: run.test.len(),
            stop_reason: None,
            digest,
            front: members,
            chosen: *chosen,
            best: *best,
            baseline: judge.baseline_scores(),
            linear_baseline: linear.as_ref().map(|linear| judge.scores(linear)),
            validated_before_last_fit: false,
            out_of_fold: *judging == Judging::OutOfFold,
            recipes: recipes.collect(),
            last_improved: search
                .map(|search| Moment { generation: search.improved_in, seconds: state.improved_after }),
            linear_columns: linear.as_ref().map(|linear| columns(linear).len()),
            columns: run.encoding.features.len(),
            chosen_columns: columns(&front[*chosen]).into_iter().map(|feature| feature.column).collect(),
            diagnosis,
            class_rule: ClassRule::of(&front[*chosen], run.encoding.target.labels(), problem.scoring.rarer_class),
            metric: Some(problem.reported_metric()),
            no_better_than_baseline: no_better_than_baseline.flatten(),
            sampling: run.sampling.clone(),
            later_rows: LaterRows::of(&run.sampling, *on_later_rows),
            repeats: judge.repeats(),
            continuation: Continuation::of(state),
            table: run.manifest.table.clone(),
            target: run.encoding.target.column().into(),
            task: problem.task,
            scenario: run.manifest.scenario_name.clone(),
            penalty: state.coordinator.penalty(),
            seed: run.manifest.seed,
            version: VERSION.into(),
            adapter: run.manifest.eras[run.manifest.era_of(counts.generations)].adapter.clone(),
            data_hash: run.manifest.data_hash.clone(),
            seconds: state.seconds,
            generation_seconds: None,
        };
        let Finished { front, chosen, best, .. } = finished;
        let int8 = front.iter().filter_map(|member| member.int8.clone()).collect();
        let (networks, logit_offsets) = front.into_iter().map(|member| (member.ensemble, member.logit_offsets)).unzip();
        let mut model = Model::new(run.encoding.clone(), logit_offsets, networks, chosen, best).with_int8(int8);
        model.rarer_class = problem.scoring.rarer_class;
        Self { summary, model }
    }
}

impl Continuation {
    fn of(state: &State) -> Option<Self> {
        let stages = state.coordinator.stages();
        let all = state.setup.problem.known_rows();
        let spent = state.coordinator.counts().rows_scored;
        let on_all_rows: u64 = stages.iter().map(|stage| stage.work_on_all_rows).sum();
        (stages.first()?.rows < all).then(|| Self {
            stages: stages.to_vec(),
            predicted_saving: state.setup.scenario.continuation.predicted_saving(),
            measured_saving: 1.0 - spent as f64 / on_all_rows as f64,
        })
    }
}
