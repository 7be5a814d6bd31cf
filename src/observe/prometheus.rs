//! A run's metrics in the Prometheus text format.

use prometheus::{
    TextEncoder,
    proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType, Quantile, Summary},
};

use super::{Timeline, Timing, Vitals};
use crate::{
    engine::{Condition, Status},
    study::{Measures, Results},
};

#[derive(Default)]
struct Exposition(Vec<MetricFamily>);

impl Exposition {
    fn family(&mut self, name: &str, help: &str, kind: MetricType, samples: Vec<Metric>) {
        if samples.is_empty() {
            return;
        }
        let family = self.0.push_mut(MetricFamily::default());
        family.set_name(format!("bohta_{name}"));
        family.set_help(help.into());
        family.set_field_type(kind);
        family.set_metric(samples);
    }

    fn single(&mut self, name: &str, help: &str, value: impl Into<Option<f64>>) {
        let kind = kind_of(name);
        self.family(name, help, kind, value.into().map(|value| sample(kind, value)).into_iter().collect());
    }

    fn each(&mut self, name: &str, help: &str, roster: &[String], values: impl Iterator<Item = f64>) {
        let kind = kind_of(name);
        let samples = roster.iter().zip(values).map(|(member, value)| {
            let mut label = LabelPair::default();
            label.set_name("sub_algorithm".into());
            label.set_value(member.clone());
            let mut sample = sample(kind, value);
            sample.set_label(vec![label]);
            sample
        });
        self.family(name, help, kind, samples.collect());
    }

    fn timing(&mut self, name: &str, help: &str, timing: Option<Timing>) {
        let Some(Timing { count, sum, p50, p90, p99, max }) = timing else { return };
        let quantiles = [(0.5, p50), (0.9, p90), (0.99, p99), (1.0, max)].map(|(share, seconds)| {
            let mut quantile = Quantile::default();
            quantile.set_quantile(share);
            quantile.set_value(seconds);
            quantile
        });
        let mut summary = Summary::default();
        summary.set_quantile(quantiles.into());
        summary.set_sample_sum(sum);
        summary.set_sample_count(count);
        let mut sample = Metric::default();
        sample.set_summary(summary);
        self.family(name, help, MetricType::SUMMARY, vec![sample]);
    }

    fn text(&self) -> String {
        TextEncoder.encode_to_string(&self.0).expect("each family has a name and a sample")
    }
}

fn kind_of(name: &str) -> MetricType {
    if name.ends_with("_total") { MetricType::COUNTER } else { MetricType::GAUGE }
}

fn sample(kind: MetricType, value: f64) -> Metric {
    let mut sample = Metric::default();
    if kind == MetricType::COUNTER {
        let mut counter = Counter::default();
        counter.set_value(value);
        sample.set_counter(counter);
    } else {
        let mut gauge = Gauge::default();
        gauge.set_value(value);
        sample.set_gauge(gauge);
    }
    sample
}

pub fn of_study(results: &Results) -> String {
    let mut out = Exposition::default();
    out.single("study_runs", "Runs in the study's plan.", results.places.len() as f64);
    out.single("study_runs_done", "Runs that have a result.", results.runs().count() as f64);
    out.single("study_runs_failed", "Runs that have only failed.", results.failures().count() as f64);
    let total = |count: fn(&Measures) -> u64| results.runs().map(|(_, run)| count(run)).sum::<u64>() as f64;
    out.single("generations_total", "Generations of the finished runs.", total(|run| run.generations));
    out.single("evaluations_total", "Evaluations of the finished runs.", total(|run| run.evaluations));
    out.text()
}

/// What is not known yet is left out.
pub fn text(roster: &[String], timeline: &Timeline, status: Option<&Status>, vitals: Option<&Vitals>) -> String {
    let mut all = Exposition::default();
    let counts = timeline.latest.as_ref().map(|step| step.counts);
    let out = &mut all;
    let counts = counts.unwrap_or_default();
    let is_running = status.is_some_and(|status| status.state == Condition::Running);
    out.single("running", "1 while a process is searching.", status.map(|_| f64::from(is_running)));
    out.single("generations_total", "Generations since the run began.", counts.generations as f64);
    out.single("evaluations_total", "Networks scored.", counts.evaluations as f64);
    out.single("rows_scored_total", "Rows scored; one in a gradient step counts thrice.", counts.rows_scored as f64);
    out.single("non_finite_total", "Evaluations whose loss was infinite or NaN.", counts.non_finite as f64);
    search(out, roster, timeline);
    if let Some(vitals) = vitals {
        process(out, vitals, is_running);
    }
    if let Some(status) = status {
        let growth = f64::from(is_running) * status.disk_bytes_per_hour as f64 / 3600.0;
        out.single("disk_bytes", "The size of the run folder.", status.disk_bytes as f64);
        out.single("disk_growth_bytes_per_second", "What the run adds to it, before any thinning.", growth);
    }
    all.text()
}

fn search(out: &mut Exposition, roster: &[String], timeline: &Timeline) {
    let Some(step) = &timeline.latest else { return };
    let whole = timeline.whole();
    let validation_loss = whole.validation_loss.map(|[.., last]| f64::from(last));
    out.single("best_loss", "The lowest loss in the population, on the current subset.", f64::from(step.best_loss));
    out.single("validation_loss", "The front's mean validation loss after the last epoch.", validation_loss);
    out.single(
        "hypervolume",
        "The share of the objective space that the front dominates.",
        f64::from(step.hypervolume),
    );
    out.single("front_size", "Non-dominated networks.", f64::from(step.front_size));
    out.single("stage", "The continuation stage, from 1.", f64::from(step.stage));
    out.single("subset_rows", "Rows that each network is scored on.", f64::from(step.subset_rows));

    let offspring = || step.shares.iter().map(|share| f64::from(share.offspring));
    let shares = offspring().map(|own| own / offspring().sum::<f64>().max(1.0));
    let survivors = step.shares.iter().map(|share| f64::from(share.survivors));
    out.each("offspring_budget", "Offspring in the last generation.", roster, offspring());
    out.each("offspring_share", "That budget as a share of all offspring.", roster, shares);
    out.each("survivors", "Offspring of the last generation that survived it.", roster, survivors);
    let tallies = || whole.period.tallies.iter();
    out.each("bred_total", "Offspring since the run began.", roster, tallies().map(|tally| tally.offspring as f64));
    out.each("survived_total", "Those that survived.", roster, tallies().map(|tally| tally.survivors as f64));
}

fn process(out: &mut Exposition, vitals: &Vitals, is_running: bool) {
    // A process that has ended does no work and takes no memory.
    let live = |value: f64| f64::from(is_running) * value;
    for (place, name) in ["generations", "evaluations", "rows"].into_iter().enumerate() {
        let rate = vitals.recent.map(|lap| live(lap.rates()[place]));
        out.single(&format!("{name}_per_second"), "Over about the last second.", rate);
    }
    let evaluator_use = vitals.recent.map(|lap| live(lap.evaluator_use()));
    out.single("evaluators", "Evaluator actors, one on each thread.", vitals.evaluators as f64);
    out.single("evaluator_use_ratio", "The share of their time spent scoring, lately.", evaluator_use);
    out.single("evaluator_busy_seconds_total", "Their time spent scoring, summed.", vitals.evaluator_busy_seconds);
    out.single("jobs_in_flight", "Jobs sent to them and not yet answered.", live(vitals.jobs_in_flight as f64));
    out.single("restarts_total", "Actors restarted after a panic.", vitals.restarts as f64);
    let memory = vitals.memory_bytes.map(|bytes| live(bytes as f64));
    out.single("memory_bytes", "The resident memory of the searching process.", memory);
    out.timing("generation_seconds", "The time of one generation.", vitals.generation_seconds);
    out.timing("evaluation_seconds", "The time from sending a job to its last score.", vitals.evaluation_seconds);
    out.timing("snapshot_seconds", "The time for which a snapshot holds up the search.", vitals.snapshot_seconds);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let mut out = Exposition::default();
        out.each("x", "Help.", &["a\"b\\c\nd".into()], [2.0].into_iter());
        assert_eq!(out.text().lines().last(), Some(r#"bohta_x{sub_algorithm="a\"b\\c\nd"} 2"#));
    }
}
