//! `bohta compare`

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use super::{
    flags::ReadFlags,
    output::{Done, Out, figure, json, notice, row},
    sections::{Format, Section},
    side_by_side,
};
use crate::{
    Error,
    engine::Options,
    observe::RunComparison,
    store::Folder,
    study::{
        Ledger, Metric, Results, Scores,
        compare::{Comparison, Contest, Pair, Standing},
        overview::{Saving, savings},
        stats::Test,
    },
};

#[derive(Args)]
pub struct Compare {
    /// The folders of runs; or a study's folder; or a CSV file with the columns dataset, method, seed and score
    #[arg(required = true, value_name = "RUNS_OR_RESULTS")]
    sources: Vec<PathBuf>,
    /// What to compare
    #[arg(long, value_enum, default_value = "score")]
    metric: Metric,
    /// The level of significance
    #[arg(long, value_name = "ALPHA", default_value_t = 0.05)]
    level: f64,
    /// Compare only this method and the others so named; may be repeated
    #[arg(long, value_name = "NAME")]
    method: Vec<String>,
    /// Also print the tests of every pair on every table, which JSON always has
    #[arg(long)]
    pairs: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    reading: ReadFlags,
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    comparison: &'a Comparison,
    continuation: &'a [Saving],
}

impl Compare {
    pub fn run(self, out: Out<'_>) -> Done {
        let is_run = |path: &Path| Folder::open(path, Options::default().disk).is_ok();
        match &self.sources[..] {
            [results] if !is_run(results) => self.of_scores(results, out),
            runs => self.of_runs(runs, out),
        }
    }

    fn of_runs(&self, runs: &[PathBuf], out: Out<'_>) -> Done {
        if self.metric != Metric::Score || !self.method.is_empty() || self.pairs {
            let cause = "--metric, --method and --pairs are for a study or a CSV of scores";
            return Err(Error::input(cause, "Leave them out to compare runs.").into());
        }
        let comparison = RunComparison::new(runs, &Options::default())?;
        if self.json || self.format == Format::Json {
            return json(out, &comparison);
        }
        side_by_side::sections(&comparison).iter().try_for_each(|section| section.print(out, self.format))
    }

    fn of_scores(&self, results: &Path, out: Out<'_>) -> Done {
        let study = results.is_dir().then(|| Results::read(&Ledger::open(results)?)).transpose()?;
        let mut scores = match &study {
            Some(study) => study.scores(self.metric),
            None => Scores::read(results, &self.reading.options(), self.metric)?,
        };
        scores.notices.iter().for_each(|text| notice(text));
        scores.narrow(&self.method)?;
        if scores.tables.iter().flat_map(|table| table.values.iter().flatten()).all(|value| value.is_nan()) {
            let cause = format!("{} holds no results", results.display());
            return Err(Error::input(cause, "Compare it once some runs have finished.").into());
        }
        let comparison = Comparison::new(&scores, self.level)?;
        let mut savings = study.as_ref().map(savings).unwrap_or_default();
        savings.retain(|saving| scores.methods.contains(&saving.method));
        if self.json || self.format == Format::Json {
            return json(out, &Answer { comparison: &comparison, continuation: &savings });
        }

        let mut sections = Vec::new();
        for (name, contest) in &comparison.datasets {
            sections.push(standings(name, "seeds", contest));
            sections.extend((self.pairs || comparison.datasets.len() == 1).then(|| pairs(name, contest)));
        }
        if comparison.datasets.len() > 1 {
            sections.push(standings("Across the tables", "tables", &comparison.across));
            sections.push(pairs("Across the tables", &comparison.across));
            sections.extend(tallies(&comparison));
        }
        sections.extend([by_factor(&comparison), continuation(&savings)]);
        let way = if comparison.higher_is_better { "higher" } else { "lower" };
        let about = format!("Comparing {} ({way} is better) at the level {}.", self.metric.column(), self.level);
        let warnings =
            Section { title: "Warnings".into(), notes: comparison.warnings, rows: vec![Vec::new()], words: 0 };
        sections.insert(0, Section::new("Comparison", 0, &[], [].into_iter()).noting(about));
        sections.iter().chain([&warnings]).try_for_each(|section| section.print(out, self.format))
    }
}

fn or_dash(value: Option<f64>, show: impl Fn(f64) -> String) -> String {
    value.map_or("-".into(), show)
}

fn chance(p: f64) -> String {
    if p >= 1e-4 { format!("{p:.4}") } else { format!("{p:.0e}") }
}

fn p_of(test: Option<Test>) -> String {
    or_dash(test.map(|test| test.p), chance)
}

fn standings(name: &str, unit: &str, contest: &Contest) -> Section {
    let row = |Standing { method, spread, mean_rank, anderson_darling, first_or_tied, .. }: &Standing| {
        let quartiles = format!("{} to {}", figure(spread.lower_quartile), figure(spread.upper_quartile));
        let rank = or_dash(*mean_rank, |rank| format!("{rank:.2}"));
        let is_first = mean_rank.is_some() && *first_or_tied;
        let mean = figure(spread.mean);
        let deviation = or_dash(spread.deviation, figure);
        row![
            method,
            figure(spread.median),
            quartiles,
            mean,
            deviation,
            rank,
            p_of(*anderson_darling),
            if is_first { "yes" } else { "" }
        ]
    };
    let titles = ["Method", "Median", "Quartiles", "Mean", "SD", "Rank", "Normality p", "First or tied"];
    let tested = contest
        .friedman_p
        .zip(contest.critical_difference)
        .map(|(p, gap)| format!(" Friedman p = {}; mean ranks differ if over {gap:.2} apart (Nemenyi).", chance(p)));
    let note = format!("Complete {unit}: {}.{}", contest.blocks, tested.unwrap_or_default());
    Section::new(name, 1, &titles, contest.standings.iter().map(row)).noting(note)
}

fn pairs(name: &str, contest: &Contest) -> Section {
    let row = |pair: &Pair| {
        let [nemenyi, unadjusted, holm] = [pair.nemenyi_p, pair.unadjusted_p, pair.wilcoxon_holm_p].map(chance);
        let effect = format!("{:+.2}", pair.rank_biserial);
        let t = or_dash(pair.student_t.map(|test| test.statistic), figure);
        row![
            pair.first,
            pair.second,
            figure(pair.mean_difference),
            nemenyi,
            unadjusted,
            holm,
            effect,
            p_of(pair.paired_t),
            t,
            p_of(pair.student_t)
        ]
    };
    let titles =
        ["A", "B", "A - B", "Nemenyi p", "Unadjusted p", "Wilcoxon-Holm p", "Effect", "Paired t p", "Student t", "p"];
    Section::new(format!("{name}: pairs"), 2, &titles, contest.pairs.iter().map(row))
}

fn tallies(Comparison { counts, gains, .. }: &Comparison) -> [Section; 2] {
    let counts = counts.iter().map(|of| row![of.method, of.tables, of.first_or_tied, of.first_or_tied_unadjusted]);
    let gains = gains.iter().map(|of| {
        row![of.first, of.second, figure(of.median_difference), figure(of.mean_difference), of.wins, of.ties, of.losses]
    });
    [
        Section::new("First or tied with first", 1, &["Method", "Tables", "By Nemenyi", "By unadjusted p"], counts),
        Section::new(
            "Pairwise gains, A - B",
            2,
            &["A", "B", "In the median", "In the mean", "A better", "Tied", "A worse"],
            gains,
        ),
    ]
}

fn by_factor(comparison: &Comparison) -> Section {
    let rows = comparison.factors.iter().map(|of| {
        row![
            of.factor,
            of.level,
            of.methods,
            format!("{:.2}", of.first_or_tied),
            format!("{:.2}", of.first_or_tied_unadjusted)
        ]
    });
    Section::new(
        "First or tied with first, by factor",
        2,
        &["Factor", "Level", "Methods", "By Nemenyi", "By unadjusted p"],
        rows,
    )
}

fn continuation(savings: &[Saving]) -> Section {
    let share = |share: Option<f64>| or_dash(share, |share| format!("{:.1}%", 100.0 * share));
    let rows = savings.iter().map(|of| {
        row![
            of.dataset,
            of.method,
            of.against.as_deref().unwrap_or("-"),
            share(of.predicted),
            share(Some(of.per_evaluation)),
            share(Some(of.work)),
            share(of.time)
        ]
    });
    Section::new(
        "Saved by continuation",
        3,
        &["Table", "Method", "Against", "Predicted", "Each evaluation", "Work", "Time"],
        rows,
    )
}
