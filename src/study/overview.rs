//! What a study's page shows.

use std::collections::BTreeMap;

use clap::ValueEnum;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Measures, Metric, Results,
    compare::{Comparison, Contest},
    job::PHASES,
    stats::{Spread, mean},
};
use crate::{Result, search::StopReason};

const LEVEL: f64 = 0.05;

/// What continuation saved one method on one table.
#[derive(Serialize)]
pub struct Saving {
    pub dataset: String,
    pub method: String,
    /// By eq. 5 of the continuation paper.
    pub predicted: Option<f64>,
    /// What eq. 5 predicts: the rows saved against scoring as many networks on all of them.
    pub per_evaluation: f64,
    /// In rows scored by whole runs. Cheaper evaluations save nothing if a run spends the difference on more of them.
    pub work: f64,
    /// The most alike method of the same scenario without continuation, which `work` and `time` are measured against.
    pub against: Option<String>,
    pub time: Option<f64>,
}

fn mean_of(runs: &[&Measures], measure: impl Fn(&Measures) -> Option<f64>) -> Option<f64> {
    let values: Vec<_> = runs.iter().filter_map(|run| measure(run)).collect();
    (!values.is_empty()).then(|| mean(&values))
}

pub fn savings(results: &Results) -> Vec<Saving> {
    let methods = &results.design.methods;
    let mut savings = Vec::new();
    for (table, cells) in results.design.tables.iter().zip(results.cells()) {
        let is_plain = |runs: &[&Measures]| runs.first().is_some_and(|run| run.measured_saving.is_none());
        for (method, runs) in methods.iter().zip(&cells) {
            let Some(per_evaluation) = mean_of(runs, |run| run.measured_saving) else { continue };
            let twins =
                methods.iter().zip(&cells).filter(|(other, runs)| other.scenario == method.scenario && is_plain(runs));
            let twin = twins.rev().max_by_key(|(other, _)| {
                (
                    other.family == method.family,
                    other.factors.iter().filter(|factor| method.factors.contains(factor)).count(),
                )
            });
            let seconds = |runs| mean_of(runs, |run| Some(run.seconds));
            let rows = |runs| mean_of(runs, |run| Some(run.rows_scored as f64));
            let alone = |run: &Measures| match run.stop_reason {
                StopReason::Rows | StopReason::Time => Some(0.0),
                _ => run.measured_saving,
            };
            let work = twin.and_then(|twin| Some(1.0 - rows(runs)? / rows(twin.1)?)).or_else(|| mean_of(runs, alone));
            savings.push(Saving {
                dataset: table.name.clone(),
                method: method.name.clone(),
                predicted: mean_of(runs, |run| run.predicted_saving),
                per_evaluation,
                work: work.unwrap_or(0.0),
                against: twin.map(|twin| twin.0.name.clone()),
                time: twin.and_then(|twin| Some(1.0 - seconds(runs)? / seconds(twin.1)?)),
            });
        }
    }
    savings
}

/// How the runs of one method on one table went.
fn cell(runs: &[&Measures]) -> Value {
    let member = |(place, (name, superiority)): (usize, (String, f64))| {
        let share = |phase: usize| mean_of(runs, |run| Some(f64::from(run.members.get(place)?.shares[phase]) / 1000.0));
        json!({ "name": name, "superiority": superiority, "shares": (0..PHASES).map(share).collect::<Vec<_>>() })
    };
    let members: Vec<_> = Results::superiority(runs).into_iter().enumerate().map(member).collect();
    let depth = runs.iter().map(|run| run.widths.len()).max().unwrap_or(0);
    let layer = |layer: usize| {
        Spread::of(&runs.iter().map(|run| *run.widths.get(layer).unwrap_or(&0) as f64).collect::<Vec<_>>())
    };
    json!({ "runs": runs.len(), "members": members, "widths": (0..depth).map(layer).collect::<Vec<_>>() })
}

pub fn overview(results: &Results) -> Result<Value> {
    let contest = |Contest { blocks, friedman_p, critical_difference, standings, .. }: &Contest| json!({ "blocks": blocks, "friedman_p": friedman_p, "critical_difference": critical_difference, "standings": standings });
    let mut metrics = Vec::new();
    for &metric in Metric::value_variants() {
        let Comparison { higher_is_better, warnings, datasets, across, .. } =
            Comparison::new(&results.scores(metric), LEVEL)?;
        let tables: Vec<_> = datasets.iter().map(|table| contest(&table.1)).collect();
        let across = contest(&across);
        metrics.push(json!({ "name": metric, "higher_is_better": higher_is_better, "warnings": warnings, "tables": tables, "across": across }));
    }
    let design = &results.design;
    let mut failures = BTreeMap::<_, usize>::new();
    for (place, cause) in results.failures() {
        *failures.entry((&design.tables[place.table].name, &design.methods[place.method].name, cause)).or_default() +=
            1;
    }
    let failure =
        |((table, method, cause), runs)| json!({ "table": table, "method": method, "cause": cause, "runs": runs });
    Ok(json!({
        "name": design.name,
        "level": LEVEL,
        "seeds": design.seeds.len(),
        "runs": results.places.len(),
        "done": results.runs().count(),
        "failed": results.failures().count(),
        "failures": failures.into_iter().map(failure).collect::<Vec<_>>(),
        "tables": design.tables.iter().map(|table| &table.name).collect::<Vec<_>>(),
        "methods": design.methods.iter().map(|method| &method.name).collect::<Vec<_>>(),
        "metrics": metrics,
        "cells": results.cells().iter().map(|cells| cells.iter().map(|runs| cell(runs)).collect()).collect::<Vec<Vec<_>>>(),
        "savings": savings(results),
    }))
}
