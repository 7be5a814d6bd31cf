//! An explanation as people read it.

use indicatif::HumanCount;

use super::{
    diagnosis::short,
    output::{Done, Out, figure, row, shown, table},
    plots::{area, bar},
};
use crate::{
    data::decimal,
    explain::{Aspect, Effect, Explanation, Formula, Importance, Importances, Value},
};

const SHOWN_IMPORTANCES: usize = 30;
const SHOWN_EFFECTS: usize = 8;
const SHOWN_CATEGORIES: usize = 10;
const SHOWN_CLASSES: usize = 8;
const SHOWN_TERMS: usize = 200;
const TOP_COLUMNS: usize = 5;
const PLOT_WIDTH: usize = 49;
const PLOT_HEIGHT: usize = 4;
const LINE_WIDTH: usize = 110;

pub fn print(out: Out<'_>, explanation: &Explanation) -> Done {
    let Explanation { member, parameters, target, importances, unused, effects, .. } = explanation;
    writeln!(out, "Member {member} predicts {target:?} with {} parameters.\n", HumanCount(*parameters as u64))?;
    print_importances(out, importances, SHOWN_IMPORTANCES)?;
    if importances.importance.len() > SHOWN_IMPORTANCES {
        writeln!(out, "  --json has all {} columns.", importances.importance.len())?;
    }
    if !unused.is_empty() {
        writeln!(out)?;
        let names = unused
            .iter()
            .enumerate()
            .map(|(place, name)| format!("{}{}", brief(name), if place + 1 < unused.len() { ',' } else { '.' }));
        print_wrapped(out, "", ["It does not use".into()].into_iter().chain(names))?;
    }

    let is_clear =
        |effect: &&Effect| importances.importance.iter().any(|one| one.column == effect.column && one.is_clear());
    let plotted: Vec<_> = effects.iter().filter(is_clear).take(SHOWN_EFFECTS).collect();
    if let Some(first) = plotted.first() {
        let answer = if first.answers.len() == 1 { "prediction" } else { "probability" };
        writeln!(out, "\nThe mean {answer} as one column varies, and the others stay as they are:")?;
        plotted.iter().try_for_each(|effect| print_effect(out, effect))?;
    }
    if plotted.len() < effects.len() {
        writeln!(out, "\n--json has the effects of all columns.")?;
    }
    match (&explanation.formula, explanation.members_with_formula.last()) {
        (Some(formula), _) => print_formula(out, formula),
        (None, Some(member)) => Ok(writeln!(out, "\n--member {member} is small enough to print as a formula.")?),
        (None, None) => Ok(()),
    }
}

/// How `train` ends.
pub fn print_top_columns(out: Out<'_>, importances: &Importances, run: &str) -> Done {
    let clear = importances.importance.iter().take(TOP_COLUMNS).take_while(|one| one.is_clear()).count();
    if clear == 0 {
        return Ok(writeln!(out, "\nNo column clearly matters on the {} rows.", importances.rows)?);
    }
    writeln!(out)?;
    print_importances(out, importances, clear)?;
    Ok(writeln!(out, "\n  `bohta explain {run}` shows how they act.")?)
}

fn print_importances(out: Out<'_>, importances: &Importances, most: usize) -> Done {
    let Importances { rows, row_count, metric, error, importance } = importances;
    let metric = if *metric == "rmse" { "RMSE" } else { "log loss" };
    let count = HumanCount(*row_count as u64);
    writeln!(
        out,
        "The columns that matter most. Shuffling one among {count} {rows} rows adds this to the {metric} of {}:\n",
        figure(*error)
    )?;
    let largest = importance[0].importance;
    // The spreads get two digits, unless they are tiny.
    let number = number_to_compare((10.0 * importance[0].spread).max(largest / 100.0));
    let line = |one: &Importance| {
        let plot = if one.is_clear() { bar(one.importance / largest, 30) } else { "within the noise".into() };
        row![brief(&one.column), number(one.importance), format!("± {}", number(one.spread)), plot]
    };
    table(out, &importance.iter().take(most).map(line).collect::<Vec<_>>(), &[0, 2, 3])?;
    if rows == "training" {
        writeln!(out, "\n  The run held no rows out, so a column that was learnt by heart counts too.")?;
    }
    Ok(())
}

/// Prints numbers with the same decimals, enough for three digits of one of this `size`.
fn number_to_compare(size: f64) -> impl Fn(f64) -> String {
    move |value| match size {
        1e-4..1e9 => {
            let text = format!("{value:.*}", (2.0 - libm::log10(size).floor()).max(0.0) as usize);
            if text.contains(|digit| ('1'..='9').contains(&digit)) { text } else { text.replace('-', "") }
        }
        _ => figure(value),
    }
}

fn print_effect(out: Out<'_>, effect: &Effect) -> Done {
    let aspect = match effect.aspect {
        Aspect::Number | Aspect::Category => "",
        Aspect::Date => ", over time",
        Aspect::Month => ", by month",
        Aspect::Weekday => ", by weekday from 0 for Monday",
        Aspect::Hour => ", by hour",
    };
    // Of two classes, one tells all.
    let mut curves: Vec<_> = effect.answers.iter().skip(usize::from(effect.answers.len() == 2)).collect();
    if curves.len() > SHOWN_CLASSES {
        curves.sort_by(|a, b| Span::of(b.1).size().total_cmp(&Span::of(a.1).size()));
        curves.truncate(SHOWN_CLASSES);
    }
    let class =
        if effect.answers.len() == 2 { format!(": the probability of {:?}", curves[0].0) } else { String::new() };
    writeln!(out, "\n  {}{aspect}{class}", brief(&effect.column))?;
    let are_probabilities = effect.answers.len() > 1;
    let span = if curves.len() > 1 { Span { low: 0.0, high: 1.0 } } else { Span::of(curves[0].1) };
    let number = number_to_compare(if are_probabilities { 0.5 } else { span.size().max(1e-4 * span.high.abs()) });
    let amounts = effect.values.iter().filter(|value| **value != Value::Gap).count();

    let mut lines = Vec::new();
    let listed = if effect.aspect == Aspect::Category || amounts <= 5 { 0 } else { amounts };
    if listed > 0 {
        for (class, answers) in &curves {
            let shares: Vec<_> = stretched(&answers[..amounts]).map(|answer| span.share(answer)).collect();
            let own = Span::of(&answers[..amounts]);
            match curves.len() {
                1 => lines.extend(area(&shares, PLOT_HEIGHT).into_iter().enumerate().map(|(line, plot)| match line {
                    0 => row![number(span.high), plot],
                    _ if line == PLOT_HEIGHT - 1 => row![number(span.low), plot],
                    _ => row!["", plot],
                })),
                _ => lines.push(row![
                    brief(class),
                    area(&shares, 1)[0],
                    format!("{} to {}", number(own.low), number(own.high))
                ]),
            }
        }
        lines.push(row!["", axis(&effect.values[..amounts])]);
    } else if curves.len() > 1 {
        lines.push(row!["", curves.iter().map(|(class, _)| format!("{:>12}", short(class, 11))).collect::<String>()]);
    }
    let is_shown = |&(place, value): &(usize, &Value)| {
        *value == Value::Gap || (listed..SHOWN_CATEGORIES.max(listed)).contains(&place)
    };
    for (place, value) in effect.values.iter().enumerate().filter(is_shown) {
        let cells = match curves[..] {
            [(_, answers)] if listed == 0 => {
                format!("{} {}", bar(0.05 + 0.95 * span.share(answers[place]), 24), number(answers[place]))
            }
            [(_, answers)] => number(answers[place]),
            _ if listed == 0 => curves.iter().map(|(_, answers)| format!("{:>12}", number(answers[place]))).collect(),
            _ => curves.iter().map(|(_, answers)| number(answers[place])).collect::<Vec<_>>().join(", "),
        };
        lines.push(row![label(value), cells]);
    }
    lines.iter_mut().for_each(|line| line[0].insert_str(0, "  "));
    table(out, &lines, &[1, 2])
}

#[derive(Clone, Copy)]
struct Span {
    low: f64,
    high: f64,
}

impl Span {
    fn of(values: &[f64]) -> Self {
        Self {
            low: values.iter().copied().fold(f64::MAX, f64::min),
            high: values.iter().copied().fold(f64::MIN, f64::max),
        }
    }

    fn size(self) -> f64 {
        self.high - self.low
    }

    fn share(self, value: f64) -> f64 {
        (value - self.low) / self.size()
    }
}

/// One value for each character of a plot, on the straight lines between the `answers`.
fn stretched(answers: &[f64]) -> impl Iterator<Item = f64> {
    (0..PLOT_WIDTH).map(|character| {
        let position = (character * (answers.len() - 1)) as f64 / (PLOT_WIDTH - 1) as f64;
        let before = (position as usize).min(answers.len() - 2);
        answers[before] + (position - before as f64) * (answers[before + 1] - answers[before])
    })
}

/// The values at the ends and at the quarters of a plot, as far as there is room.
fn axis(values: &[Value]) -> String {
    let last = values.len() - 1;
    let end = label(&values[last]);
    let end_starts = PLOT_WIDTH.saturating_sub(end.len());
    let mut axis = label(&values[0]);
    for place in (1..4).map(|quarter| (quarter * last + 2) / 4) {
        let text = label(&values[place]);
        let start = (place * (PLOT_WIDTH - 1) / last).saturating_sub(text.len() / 2);
        if start > axis.len() && start + text.len() < end_starts {
            axis = format!("{axis:start$}{text}");
        }
    }
    format!("{axis:0$} {end}", end_starts.saturating_sub(1))
}

fn label(value: &Value) -> String {
    match value {
        Value::Number(number) => decimal(*number, 12),
        Value::Text(text) => brief(text),
        Value::Gap => "(a gap)".into(),
    }
}

fn print_formula(out: Out<'_>, formula: &Formula) -> Done {
    let terms: usize = formula.equations.iter().map(|equation| equation.terms.len()).sum();
    if terms > SHOWN_TERMS {
        return Ok(writeln!(out, "\nIt is a formula of {} terms, which --json has.", HumanCount(terms as u64))?);
    }
    writeln!(out, "\nAs a formula:\n")?;
    formula.equations.iter().try_for_each(|equation| print_wrapped(out, "  ", equation.pieces()))?;
    if !formula.notes.is_empty() {
        writeln!(out)?;
    }
    formula.notes.iter().try_for_each(|note| print_wrapped(out, "  ", note.split(' ').map(String::from)))
}

/// Joins `pieces` with spaces, on lines after the first that are indented further.
fn print_wrapped(out: Out<'_>, indent: &str, pieces: impl IntoIterator<Item = String>) -> Done {
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces.into_iter().map(|piece| shown(&piece)) {
        match lines.last_mut() {
            Some(line) if line.chars().count() + piece.chars().count() < LINE_WIDTH => *line += &format!(" {piece}"),
            Some(_) => lines.push(format!("{indent}    {piece}")),
            None => lines.push(format!("{indent}{piece}")),
        }
    }
    Ok(writeln!(out, "{}", lines.join("\n"))?)
}

/// A name or a cell that fits in a table.
pub fn brief(text: &str) -> String {
    short(text, 32)
}
