//! Scores a finished front on the test rows, which nothing that makes or chooses a member may read.

use serde::{Deserialize, Serialize};

use super::{
    diagnosis::{Diagnosis, Errors, OperatingPoint},
    repeats::{Repeats, fresh_rows},
    run::Run,
    summary::Scores,
};
use crate::{
    data::{Rows, Task},
    int8::Quantised,
    kernel::Ensemble,
    network::threshold_of,
    search::{Finalist, Finished, Judging, Metric, Problem, Scorecard, Setup, Verdict},
};

/// Each metric that suits the task. Rows that all have one class have no AUC and no average precision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metrics {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub macro_f1: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auc: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub average_precision: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r2: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mae: Option<f64>,
}

impl Metrics {
    fn of(card: &Scorecard, task: Task) -> Self {
        let mut metrics = Self::default();
        Metric::all_for(task).iter().for_each(|&metric| *metrics.slot(metric) = card.score(metric));
        metrics
    }

    pub fn get(mut self, metric: Metric) -> Option<f64> {
        *self.slot(metric)
    }

    fn slot(&mut self, metric: Metric) -> &mut Option<f64> {
        match metric {
            Metric::MacroF1 => &mut self.macro_f1,
            Metric::Accuracy => &mut self.accuracy,
            Metric::Auc => &mut self.auc,
            Metric::AveragePrecision => &mut self.average_precision,
            Metric::LogLoss => &mut self.log_loss,
            Metric::R2 => &mut self.r2,
            Metric::Rmse => &mut self.rmse,
            Metric::Mae => &mut self.mae,
        }
    }
}

pub struct Judge<'a> {
    run: &'a Run,
    problem: &'a Problem,
    finished: &'a Finished,
    setup: &'a Setup,
    /// The chosen member on the test rows.
    chosen: Option<Verdict>,
}

impl<'a> Judge<'a> {
    pub fn new(run: &'a Run, setup: &'a Setup, finished: &'a Finished) -> Self {
        let mut judge = Self { run, problem: &setup.problem, finished, setup, chosen: None };
        let chosen = &finished.front[finished.chosen];
        judge.chosen = judge.on_test_rows(&chosen.ensemble, chosen.int8.as_ref());
        judge
    }

    fn on_test_rows(&self, ensemble: &Ensemble, int8: Option<&Quantised>) -> Option<Verdict> {
        Verdict::as_predicted(self.setup.isa, &self.setup.helpers, ensemble, int8, &self.run.encoding, &self.run.test)
    }

    pub fn scores(&self, member: &Finalist) -> Scores {
        let test = self.on_test_rows(&member.ensemble, member.int8.as_ref());
        self.scores_of(test, &member.logit_offsets, &member.verdict)
    }

    pub fn baseline_scores(&self) -> Scores {
        let test = self.on_test_rows(&self.problem.constant_network().into(), None);
        self.scores_of(test, &[], &self.finished.baseline)
    }

    fn scores_of(&self, test: Option<Verdict>, logit_offsets: &[f32], validation: &Verdict) -> Scores {
        let Problem { task, scoring, .. } = *self.problem;
        let metric = self.problem.reported_metric();
        let validation = (self.finished.judging != Judging::Training).then_some(validation);
        let card = test.as_ref().map(|test| Scorecard::new(scoring, &self.run.test, &test.outputs, logit_offsets));
        let test_metrics = card.as_ref().map(|card| Metrics::of(card, task));
        let mse =
            |verdict: &Verdict| (task == Task::Regression).then_some(verdict.loss * (scoring.unit * scoring.unit));
        Scores {
            validation_score: validation.map(|verdict| verdict.score),
            test_score: test_metrics.and_then(|metrics| metrics.get(metric)),
            test_interval: card.and_then(|card| card.interval(metric)),
            test_metrics,
            validation_loss: validation.map(|verdict| verdict.loss),
            validation_mse: validation.and_then(mse),
            test_mse: test.as_ref().and_then(mse),
        }
    }

    /// The diagnosis, and whether the member is no better than the baseline. Nothing if it trained on every row.
    pub fn diagnosis(&self) -> Option<(Diagnosis, Option<bool>)> {
        let Finished { front, chosen, judging, judging_rows, teacher, .. } = self.finished;
        let chosen = &front[*chosen];
        let baseline = self.baseline_scores();
        let of_teacher = self.chosen.is_none() && chosen.is_distilled;
        let (name, card, baseline) = match &self.chosen {
            Some(verdict) => ("test", self.card(&self.run.test, verdict, chosen), baseline.test_score),
            None if *judging == Judging::Training => return None,
            None => {
                let member = if of_teacher { teacher.as_ref()? } else { chosen };
                ("validation", self.card(judging_rows, &member.verdict, member), baseline.validation_score)
            }
        };
        let points = |class| OperatingPoint::all(&card, class, threshold_of(&chosen.logit_offsets, class));
        let diagnosis = Diagnosis {
            rows: name.into(),
            of_teacher,
            errors: Errors::new(&card, &self.run.encoding.target),
            thresholds: self.problem.scoring.rarer_class.map(points).unwrap_or_default(),
        };
        Some((diagnosis, baseline.and_then(|baseline| is_no_better(&card, self.problem.reported_metric(), baseline))))
    }

    pub fn repeats(&self) -> Option<Repeats> {
        let verdict = self.chosen.as_ref()?;
        let test = &self.run.test;
        let fresh = fresh_rows(test, [&self.problem.training, &self.problem.validation], &self.run.encoding)?;
        let rows = test.select(&fresh);
        let outputs = verdict.outputs.select_columns(&fresh);
        let logit_offsets = &self.finished.front[self.finished.chosen].logit_offsets;
        let card = (!fresh.is_empty()).then(|| Scorecard::new(self.problem.scoring, &rows, &outputs, logit_offsets));
        let metric = self.problem.reported_metric();
        Some(Repeats {
            repeated_rows: test.len() - fresh.len(),
            other_rows: fresh.len(),
            score: card.as_ref().and_then(|card| card.score(metric)),
            interval: card.and_then(|card| card.interval(metric)),
        })
    }

    fn card<'b>(&self, rows: &'b Rows, verdict: &'b Verdict, member: &'b Finalist) -> Scorecard<'b> {
        Scorecard::new(self.problem.scoring, rows, &verdict.outputs, &member.logit_offsets)
    }
}

fn is_no_better(card: &Scorecard, metric: Metric, baseline: f64) -> Option<bool> {
    // Guessing has a higher macro F1 than one constant class.
    let baseline = if metric == Metric::MacroF1 { baseline.max(card.macro_f1_by_chance()) } else { baseline };
    card.interval(metric).map(|interval| !interval.beats(baseline, metric))
}
