//! What `bohta compare` prints for several runs.

use indicatif::HumanCount;

use super::{
    front::duration,
    output::{figure, row},
    scores::score,
    sections::Section,
};
use crate::observe::{ComparedRun, RunComparison, Sample};

/// A longer value, such as a list of recipes, would push the other runs out of view.
const LONGEST_VALUE: usize = 60;

pub fn sections(comparison: &RunComparison) -> Vec<Section> {
    let warnings = Section::new("Warnings", 0, &[], [].into_iter());
    let warnings = comparison.warnings.iter().fold(warnings, Section::noting);
    vec![runs(comparison), settings(comparison), groups(comparison), warnings]
}

fn or_dash(value: Option<f64>, show: impl Fn(f64) -> String) -> String {
    value.map_or("-".into(), show)
}

fn runs(RunComparison { runs, .. }: &RunComparison) -> Section {
    let row = |run: &ComparedRun| {
        let score = |value| or_dash(value, |value| score(value, run.metric));
        row![
            run.name,
            run.origin.as_ref().map_or("-".into(), |origin| format!("{} at {}", origin.parent, origin.at)),
            run.group + 1,
            HumanCount(run.generations),
            duration(run.seconds),
            or_dash(run.best.scores.validation_loss, figure),
            score(run.best.scores.test_score),
            score(run.chosen.scores.test_score),
            HumanCount(run.chosen.parameters as u64)
        ]
    };
    let titles =
        ["Run", "Fork of", "Group", "Generations", "Time", "Best: loss", "Best: test", "Chosen: test", "Parameters"];
    let metric = runs[0].metric.title();
    Section::new("Runs", 2, &titles, runs.iter().map(row))
        .noting(format!("The loss is on the validation rows or out of fold, and the test score is {metric}."))
}

fn settings(RunComparison { runs, settings, .. }: &RunComparison) -> Section {
    let titles: Vec<_> = ["Setting"].into_iter().chain(runs.iter().map(|run| &*run.name)).collect();
    let cell = |value: &Option<String>| match value {
        Some(value) if value.chars().count() > LONGEST_VALUE => "(long; see --json)".into(),
        _ => value.clone().unwrap_or_else(|| "-".into()),
    };
    let rows = settings.iter().map(|own| [own.key.clone()].into_iter().chain(own.values.iter().map(cell)).collect());
    let section = Section::new("Settings that differ", titles.len(), &titles, rows);
    if settings.is_empty() { section.noting("None.") } else { section }
}

fn groups(RunComparison { groups, .. }: &RunComparison) -> Section {
    let has_replicates = groups.iter().any(|group| group.runs.len() > 1);
    let cells = |measure: &str, group: usize, sample: &Sample| {
        let test = sample.p.map_or("-", |_| if sample.is_paired { "paired t" } else { "Welch's t" });
        row![
            measure,
            group + 1,
            sample.spread.count,
            figure(sample.spread.mean),
            or_dash(sample.spread.deviation, figure),
            or_dash(sample.difference, figure),
            or_dash(sample.p, |p| format!("{p:.3}")),
            test
        ]
    };
    let groups = || groups.iter().enumerate().filter(|_| has_replicates);
    let losses = groups().filter_map(|(place, own)| Some(cells("loss", place, own.validation_loss.as_ref()?)));
    let scores = groups().filter_map(|(place, own)| Some(cells("test", place, own.test_score.as_ref()?)));
    let titles = ["Best's", "Group", "Runs", "Mean", "SD", "Less group 1", "p", "Test"];
    Section::new("Replicates", 1, &titles, losses.chain(scores))
}
