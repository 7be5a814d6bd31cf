//! A summary as people read it.

use std::time::Duration;

use indicatif::HumanCount;

use super::output::{Done, Out, figure, percent, row, shown, table};
use crate::{
    data::Task,
    engine::summary::{Continuation, Scores, Summary},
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
    if summary.non_finite > 0 {
        writeln!(out, "{} evaluations had no finite loss, and ranked last.", HumanCount(summary.non_finite))?;
    }
    if let Some(continuation) = &summary.continuation {
        print_continuation(out, continuation)?;
    }
    writeln!(out)?;
    print_front(out, summary)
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
    let (measure, constant) = match summary.task {
        Task::Classification => ("F1", "commonest class"),
        Task::Regression => ("R²", "mean"),
    };
    // A column without values is left out whole.
    let cells = |scores: &Scores| {
        let score = |score: Option<f64>| score.map_or(String::new(), |score| format!("{score:.3}"));
        let error = |error: Option<f64>| error.map_or(String::new(), figure);
        [score(scores.validation_score), error(scores.validation_mse), score(scores.test_score), error(scores.test_mse)]
    };
    let titles = [("validation", measure), ("validation", "MSE"), ("test", measure), ("test", "MSE")];
    let titles = titles.iter().zip(cells(&summary.baseline));
    let titles = titles.map(|((rows, measure), cell)| if cell.is_empty() { cell } else { format!("{rows} {measure}") });

    let mut rows = vec![[row!["member", "hidden layers", "parameters"], titles.collect()].concat()];
    for (place, member) in summary.front.iter().enumerate() {
        let mark = match (place == summary.chosen, place == summary.best) {
            (true, true) => "<- chosen and best",
            (true, false) => "<- chosen",
            (false, true) => "<- best",
            (false, false) => "",
        };
        rows.push(
            [
                row![place, layers(&member.widths), HumanCount(member.parameters as u64)],
                cells(&member.scores).into(),
                row![mark],
            ]
            .concat(),
        );
    }
    rows.push([row!["", constant, ""], cells(&summary.baseline).into()].concat());
    table(out, &rows, &[1, 7])?;

    let chosen = summary.front[summary.chosen].scores;
    if chosen.validation_score.zip(summary.baseline.validation_score).is_some_and(|(own, constant)| own <= constant) {
        writeln!(
            out,
            "\nThe chosen network does no better on the validation rows than always answering the {constant}."
        )?;
    }
    Ok(())
}

fn print_continuation(out: Out<'_>, continuation: &Continuation) -> Done {
    let predicted = continuation.predicted_saving.map(|saving| format!(" ({} predicted)", percent(saving, 1.0)));
    let rows: Vec<_> = continuation.stages.iter().map(|stage| stage.rows).collect();
    let span = match rows[..] {
        [first, .., last] => {
            format!("from {} to {} rows in {} stages", HumanCount(first as u64), HumanCount(last as u64), rows.len())
        }
        _ => format!("on {} rows", HumanCount(rows[0] as u64)),
    };
    let saving = percent(continuation.measured_saving, 1.0);
    Ok(writeln!(out, "Continuation {span} saved {saving} of the work{}.", predicted.unwrap_or_default())?)
}
