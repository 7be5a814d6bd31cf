//! The chosen network as people read it: the columns that it uses, where it goes wrong, and how it picks a class.

use super::output::{Done, Out, figure, row, shown, table};
use crate::engine::{
    Summary,
    diagnosis::{ClassRule, Diagnosis, Errors, OperatingPoint},
};

/// A wider matrix does not fit a terminal.
const MOST_CLASSES: usize = 10;
const MOST_COLUMNS: usize = 20;

pub fn print(out: Out<'_>, summary: &Summary) -> Done {
    let columns = &summary.chosen_columns;
    let names: Vec<_> = columns.iter().take(MOST_COLUMNS).map(|column| short(column, 40)).collect();
    let more = if columns.len() > MOST_COLUMNS {
        format!(" and {} more", columns.len() - MOST_COLUMNS)
    } else {
        String::new()
    };
    writeln!(
        out,
        "\nThe chosen network reads {} of the {} columns: {}{more}.",
        columns.len(),
        summary.columns,
        names.join(", ")
    )?;

    if let Some(diagnosis) = &summary.diagnosis {
        if diagnosis.of_teacher {
            writeln!(out, "It has learnt from every row, so the errors below are those of its teacher, the ensemble.")?;
        }
        print_errors(out, diagnosis)?;
    }
    match &summary.class_rule {
        None => Ok(()),
        Some(ClassRule::Factors { labels, factors }) => print_factors(out, labels, factors),
        Some(ClassRule::Threshold { class, threshold }) => {
            let class = short(class, 40);
            writeln!(out, "\nIt predicts \"{class}\" from a probability of {} on.", probability(*threshold))?;
            summary.diagnosis.iter().try_for_each(|diagnosis| print_thresholds(out, diagnosis, *threshold))
        }
    }
}

fn print_factors(out: Out<'_>, labels: &[String], factors: &[f64]) -> Done {
    if factors.iter().all(|&factor| factor < 1.005) {
        return Ok(writeln!(out, "\nIt predicts the most probable class.")?);
    }
    let mut classes: Vec<_> = labels.iter().zip(factors).collect();
    classes.sort_by(|a, b| b.1.total_cmp(a.1));
    let named =
        classes.iter().take(MOST_CLASSES).map(|(label, factor)| format!("{factor:.2} for {}", short(label, 40)));
    let more = if labels.len() > MOST_CLASSES { " (--json has them all)" } else { "" };
    writeln!(out, "\nIt predicts the class whose probability is highest after a factor that favours rare classes:")?;
    Ok(writeln!(out, "{}{more}.", named.collect::<Vec<_>>().join(", "))?)
}

fn print_thresholds(out: Out<'_>, diagnosis: &Diagnosis, own: f64) -> Done {
    if diagnosis.thresholds.is_empty() {
        return Ok(());
    }
    writeln!(out, "`bohta predict --threshold P` moves that line. On the {} rows:\n", diagnosis.rows)?;
    let line = |&OperatingPoint { threshold, precision, recall }: &OperatingPoint| {
        let precision = precision.map_or("-".into(), |precision| format!("{precision:.3}"));
        row![probability(threshold), precision, format!("{recall:.3}"), if threshold == own { "<- now" } else { "" }]
    };
    let lines = diagnosis.thresholds.iter().map(line).collect();
    table(out, &[vec![row!["threshold", "precision", "recall"]], lines].concat(), &[0, 3])
}

/// Four significant digits, without trailing zeros.
fn probability(value: f64) -> String {
    if value < 1e-3 { format!("{value:.2e}") } else { figure(value).trim_end_matches('0').into() }
}

fn print_errors(out: Out<'_>, Diagnosis { rows, errors, .. }: &Diagnosis) -> Done {
    match errors {
        Errors::Residuals { mean_absolute, min, p5, p95, max, .. } => {
            let [mean_absolute, min, p5, p95, max] = [mean_absolute, min, p5, p95, max].map(|&value| figure(value));
            writeln!(out, "On the {rows} rows it is off by {mean_absolute} on average.")?;
            Ok(writeln!(
                out,
                "Actual less predicted runs from {min} to {max}, and from {p5} to {p95} in nine rows of ten."
            )?)
        }
        Errors::Confusion { labels, counts } if labels.len() <= MOST_CLASSES => {
            writeln!(out, "On the {rows} rows, with the actual class down and the predicted one across:\n")?;
            let names: Vec<_> = labels.iter().map(|label| short(label, 100 / labels.len())).collect();
            let line = |name: &String| [row![name], vec![".".into(); labels.len()]].concat();
            let mut matrix: Vec<_> =
                [[row![""], names.clone()].concat()].into_iter().chain(names.iter().map(line)).collect();
            counts.iter().for_each(|(actual, predicted, count)| matrix[actual + 1][predicted + 1] = count.to_string());
            table(out, &matrix, &[0])
        }
        Errors::Confusion { labels, counts } => {
            let mut mistakes: Vec<_> = counts.iter().filter(|(actual, predicted, _)| actual != predicted).collect();
            if mistakes.is_empty() {
                return Ok(writeln!(out, "It makes no mistake on the {rows} rows.")?);
            }
            writeln!(out, "Its commonest mistakes on the {rows} rows (--json has them all):\n")?;
            mistakes.sort_by_key(|mistake| std::cmp::Reverse(mistake.2));
            let line = |&&(actual, predicted, count): &&(usize, usize, u32)| {
                row![short(&labels[actual], 40), short(&labels[predicted], 40), count]
            };
            table(
                out,
                &[vec![row!["actual", "predicted", "rows"]], mistakes.iter().take(8).map(line).collect()].concat(),
                &[0, 1],
            )
        }
    }
}

pub fn short(text: &str, most: usize) -> String {
    let start = || shown(text).chars().take(most - 1).collect::<String>();
    if text.chars().count() > most { start() + "…" } else { shown(text) }
}
