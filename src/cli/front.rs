//! A summary as people read it.

use std::time::Duration;

use indicatif::HumanCount;

use super::{
    output::{Done, Out, figure, percent, row, shown, table},
    scores::{constant_answer, score},
};
use crate::{
    data::Task,
    engine::summary::{Continuation, Scores, Summary},
    search::StopReason,
};

pub fn print(out: Out<'_>, summary: &Summary) -> Done {
    writeln!(
        out,
        "\n{}, scenario {}, seed {}: {} generations and {} evaluations in {}{}",
        shown(&summary.table),
        shown(&summary.scenario),
        summary.seed,
        HumanCount(summary.generations),
        HumanCount(summary.evaluations),
        duration(summary.seconds),
        summary.stop_reason.map_or(String::new(), |reason| format!(" ({reason})")),
    )?;
    if let Some(moment) = summary.last_improved.filter(|_| summary.generations > 0) {
        let recipes = summary.recipes.len();
        writeln!(
            out,
            "The ensemble has {recipes} recipe{}, and last improved in generation {}, after {}.",
            if recipes == 1 { "" } else { "s" },
            HumanCount(moment.generation),
            duration(moment.seconds)
        )?;
    }
    if let Some(adapter) = &summary.adapter {
        writeln!(out, "Scored on {}.", shown(&adapter.to_string()))?;
    }
    if summary.non_finite > 0 {
        writeln!(out, "{} evaluations had no finite loss, and ranked last.", HumanCount(summary.non_finite))?;
    }
    if let Some(continuation) = &summary.continuation {
        print_continuation(out, continuation, summary.stop_reason)?;
    }
    writeln!(out)?;
    print_front(out, summary)?;
    super::scores::print(out, summary)?;
    super::diagnosis::print(out, summary)
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", 1000.0 * seconds),
        ..60.0 => format!("{seconds:.1} s"),
        _ => humantime::format_duration(Duration::from_secs(seconds as u64)).to_string(),
    }
}

pub fn layers(widths: &[usize]) -> String {
    let widths: Vec<_> = widths.iter().map(usize::to_string).collect();
    if widths.is_empty() { "none (linear)".into() } else { widths.join("-") }
}

fn print_front(out: Out<'_>, summary: &Summary) -> Done {
    let measure = summary.metric().title();
    let loss = if summary.task == Task::Regression { "MSE" } else { "loss" };
    let constant = constant_answer(summary);
    let mark = if summary.validated_before_last_fit || summary.out_of_fold { "*" } else { "" };
    // A column without values is left out whole.
    let cells = |scores: &Scores| {
        let score = |value: Option<f64>| value.map_or(String::new(), |value| score(value, summary.metric()));
        let error = |error: Option<f64>| error.map_or(String::new(), figure);
        let loss = error(scores.validation_mse.or(scores.validation_loss));
        vec![score(scores.validation_score), loss, score(scores.test_score), error(scores.test_mse)]
    };
    let titles = row![format!("validation{mark} {measure}"), loss, format!("test {measure}"), "MSE"];
    let titles = titles.into_iter().zip(cells(&summary.baseline));
    let titles = titles.map(|(title, cell)| if cell.is_empty() { cell } else { title });

    let bytes_title = if summary.front[0].bytes.is_some() { "bytes" } else { "" };
    let mut rows =
        vec![[row!["member", "hidden layers", "columns", "parameters", bytes_title], titles.collect()].concat()];
    for (place, member) in summary.front.iter().enumerate() {
        let mark = match (place == summary.chosen, place == summary.best) {
            (true, true) => "<- chosen and best",
            (true, false) => "<- chosen",
            (false, true) => "<- best",
            (false, false) => "",
        };
        let shape =
            if member.averaged > 1 { format!("ensemble of {}", member.averaged) } else { layers(&member.widths) };
        let bytes = member.bytes.map_or(String::new(), |bytes| HumanCount(bytes as u64).to_string());
        let size = row![place, shape, member.columns, HumanCount(member.parameters as u64), bytes];
        rows.push([size, cells(&member.scores), row![mark]].concat());
    }
    let linear_columns = summary.linear_columns.unwrap_or(summary.columns);
    let linear = summary.linear_baseline.iter().map(|scores| ("linear model", linear_columns, scores));
    for (name, columns, scores) in linear.chain([(constant, 0, &summary.baseline)]) {
        rows.push([row!["baseline", name, columns, "", ""], cells(scores)].concat());
    }
    table(out, &rows, &[1, 9])?;
    if summary.validated_before_last_fit {
        writeln!(out, "\n  * Taken before a last fit, in which each network also learnt from the validation rows.")?;
    } else if summary.out_of_fold {
        writeln!(
            out,
            "\n  * Out of fold. Members distilled from the ensemble have seen every row, so theirs are estimates."
        )?;
    }
    Ok(())
}

fn print_continuation(out: Out<'_>, continuation: &Continuation, stop_reason: Option<StopReason>) -> Done {
    let predicted = continuation.predicted_saving.map(|saving| format!(" ({} predicted)", percent(saving, 1.0)));
    let rows: Vec<_> = continuation.stages.iter().map(|stage| stage.rows).collect();
    let span = match rows[..] {
        [first, .., last] => {
            format!("from {} to {} rows in {} stages", HumanCount(first as u64), HumanCount(last as u64), rows.len())
        }
        _ => format!("on {} rows", HumanCount(rows[0] as u64)),
    };
    let saving = percent(continuation.measured_saving, 1.0);
    let effect = match stop_reason {
        // The run spent the difference on more evaluations.
        Some(StopReason::Rows | StopReason::Time) => format!("made an evaluation {saving} cheaper"),
        _ => format!("saved {saving} of the work"),
    };
    Ok(writeln!(out, "Continuation {span} {effect}{}.", predicted.unwrap_or_default())?)
}
