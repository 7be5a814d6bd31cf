//! The chosen member's score as people read it: how sure it is, and what might flatter it.

use indicatif::HumanCount;

use super::output::{Done, Out, figure, shown};
use crate::{
    data::{Sampling, TABLE_ORDER, Task},
    engine::{Repeats, Summary, summary::LaterRows},
    search::{Interval, Metric},
};

pub fn print(out: Out<'_>, summary: &Summary) -> Done {
    let metric = summary.metric();
    let scores = summary.front[summary.chosen].scores;
    if let Some(value) = scores.test_score {
        let own = with_interval(value, scores.test_interval, metric);
        writeln!(out, "\nOn the test rows, the chosen network has {own}.")?;
        let others = Metric::all_for(summary.task).iter().filter(|&&other| other != metric);
        let others = others.filter_map(|&other| Some(with_interval(scores.test_metrics?.get(other)?, None, other)));
        let others: Vec<_> = others.collect();
        if !others.is_empty() {
            writeln!(out, "It also has {}.", others.join(", "))?;
        }
    }
    print_sampling(out, &summary.sampling)?;
    if let Some(diagnosis) = summary.diagnosis.as_ref().filter(|_| summary.no_better_than_baseline == Some(true)) {
        let guessing = if metric == Metric::MacroF1 { "guessing, or than " } else { "" };
        writeln!(
            out,
            "\nAs far as the {} rows can show, it is no better than {guessing}always answering the {}.",
            diagnosis.rows,
            constant_answer(summary)
        )?;
    }
    summary.repeats.iter().try_for_each(|repeats| print_repeats(out, repeats, metric))?;
    summary.later_rows.iter().try_for_each(|later| print_later_rows(out, later, metric))
}

pub fn constant_answer(summary: &Summary) -> &'static str {
    if summary.task == Task::Regression { "mean" } else { "commonest class" }
}

/// An error in the target's units may have any size.
pub fn score(value: f64, metric: Metric) -> String {
    match metric {
        Metric::Rmse | Metric::Mae => figure(value),
        _ if value.abs() >= 1e4 => figure(value),
        _ => format!("{value:.3}").replace("-0.000", "0.000"),
    }
}

fn with_interval(value: f64, interval: Option<Interval>, metric: Metric) -> String {
    let ends = |Interval { low, high }| format!(" (95% interval {} to {})", score(low, metric), score(high, metric));
    format!("{} {}{}", metric.title(), score(value, metric), interval.map(ends).unwrap_or_default())
}

fn print_sampling(out: Out<'_>, sampling: &Sampling) -> Done {
    if let Some(group) = &sampling.group {
        writeln!(out, "Rows with the same \"{}\" were kept on one side of every split.", shown(group))?;
    }
    if !sampling.ordered_by.is_empty() {
        let order = shown(&sampling.ordered_by.join(","));
        writeln!(out, "Rows were predicted only from earlier ones, in the order of \"{order}\".")?;
    }
    if let Some(weight) = &sampling.weight {
        writeln!(out, "Losses and scores weigh each row by \"{}\".", shown(weight))?;
    }
    Ok(())
}

fn print_repeats(out: Out<'_>, repeats: &Repeats, metric: Metric) -> Done {
    let repeated = HumanCount(repeats.repeated_rows as u64);
    let others = HumanCount(repeats.other_rows as u64);
    if repeats.other_rows == 0 {
        writeln!(out, "\nAll {repeated} test rows repeat a training row, so none shows how it does on new rows.")?;
    } else {
        let own = repeats.score.map(|value| with_interval(value, repeats.interval, metric));
        let own = own.unwrap_or_else(|| format!("no {}", metric.title()));
        writeln!(out, "\n{repeated} test rows repeat a training row. On the other {others}, it has {own}.")?;
    }
    Ok(writeln!(out, "If the repeats are copies, take them out, or name what they share with --group.")?)
}

fn print_later_rows(out: Out<'_>, later: &LaterRows, metric: Metric) -> Done {
    let column = shown(&later.ordered_by);
    let sign = match &*later.ordered_by {
        TABLE_ORDER => "Neighbouring rows are alike, as they are in time".into(),
        _ => format!("The rows change with \"{column}\""),
    };
    writeln!(out, "\n{sign}, so a random split may flatter.")?;
    if let Some(value) = later.score {
        let own = with_interval(value, later.interval, metric);
        let rows = HumanCount(later.rows as u64);
        writeln!(out, "Trained on the earlier rows alone, the leading recipe has {own} on {rows} later ones.")?;
    }
    let argument = shlex::try_quote(&column).unwrap_or_default();
    Ok(writeln!(out, "If you will predict later rows, pass --ordered-by {argument}.")?)
}
