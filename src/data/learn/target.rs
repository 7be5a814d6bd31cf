//! The column to predict: its task, its labels or units, and which rows have it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    names,
    survey::{self, Clocks, Content, FEW_VALUES},
    trend::{self, Trend},
    wild::{self, Extremes},
};
use crate::{
    Error, Result,
    data::{
        Roles, Scaling, Task, counted,
        encode::encoding::{blank_gap_codes, is_sound_scaling},
        listed,
        parse::{
            category::{self, Keys},
            cell,
            notation::Value,
            source::{Purpose, Quantity, Source},
        },
        quoted,
        table::Stated,
    },
};

const MOST_CLASSES: usize = 1000;
/// Fewer distinct numbers cannot show whether they are in order.
const LEAST_COUNTS: usize = 6;
/// With no sign either way, up to this many distinct numbers are labels, as the ten digits are.
const MOST_PLAIN_LABELS: usize = 10;
/// This many rows of this many inputs are looked at for such a sign.
const SAMPLE_ROWS: usize = 5000;
const SAMPLE_INPUTS: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    /// Labels keep the user's own spelling.
    Classes { column: String, labels: Vec<String> },
    /// The user's value is `offset + scale * encoded`.
    Number { column: String, offset: f64, scale: f64 },
}

impl Target {
    pub fn column(&self) -> &str {
        let (Self::Classes { column, .. } | Self::Number { column, .. }) = self;
        column
    }

    /// A number has none.
    pub fn labels(&self) -> &[String] {
        if let Self::Classes { labels, .. } = self { labels } else { &[] }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        match self {
            Self::Classes { labels, .. } if labels.len() < 2 => Err("the target needs at least two labels".into()),
            Self::Number { offset, scale, .. } if !is_sound_scaling(*offset, *scale) => {
                Err("the target needs a finite offset and a positive scale".into())
            }
            _ => Ok(()),
        }
    }

    /// Encodes the answers in `rows`.
    pub(crate) fn encode(&self, answers: &Answers, rows: &[usize]) -> Result<Vec<f32>> {
        let encode = |&row: &usize| match *self {
            Self::Classes { .. } => Ok(answers.values[row] as f32),
            Self::Number { offset, scale, .. } => Some(((answers.values[row] - offset) / scale) as f32)
                .filter(|scaled| scaled.is_finite())
                .ok_or_else(|| answers.source.too_large(row)),
        };
        rows.iter().map(encode).collect()
    }
}

/// What a target column holds.
#[derive(Clone)]
enum Form<'a> {
    /// The keys of the classes, in the order of their indices.
    Classes {
        keys: Vec<String>,
        keep_case: bool,
        /// The key of a label that stands for a gap.
        gap_code: Option<String>,
    },
    Number {
        quantity: Quantity<'a>,
        extremes: Extremes,
    },
}

/// A target column, read.
pub struct Answers<'a> {
    source: Source<'a>,
    form: Form<'a>,
    /// For every example in the table, its class index or its number, or NaN.
    pub values: Vec<f64>,
}

impl<'a> Answers<'a> {
    /// The task is the user's, or the one that the file states, or else is inferred with the help of the `inputs`.
    pub fn read(
        source: Source<'a>,
        inputs: &[Source],
        task: Option<Task>,
        roles: &Roles,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        let rows = source.table.examples();
        if rows.iter().all(|&row| source.is_gap(row)) {
            return Err(Error::input(
                format!("{}: the target is empty", source.place()),
                "Name another with --target.",
            ));
        }
        let is_stated = task.is_none() && source.stated() == Stated::Categories;
        let content = match task == Some(Task::Classification) || is_stated {
            true => Content::Words,
            false => survey::content(&source, &rows, Clocks::Durations),
        };
        let (number, reason) = match content {
            Content::Amounts(Quantity::Date) if task.is_none() => {
                let mend = "Name another column with --target, or pass --task classification.";
                return Err(Error::input(format!("{}: the target holds dates", source.place()), mend));
            }
            Content::Amounts(quantity @ Quantity::Number(_)) => {
                let mut values = source.amounts(quantity, &rows)?;
                let extremes = if roles.keep_wild { Extremes::default() } else { Extremes::find(&values, true) };
                values.iter_mut().filter(|value| extremes.is_wild(**value)).for_each(|value| *value = f64::NAN);
                blank_gap_codes(&extremes.gap_codes, &mut values);
                match task.is_none() && are_labels(&source, &values, inputs) {
                    true => (None, "holds only a few distinct numbers (--task regression predicts it as an amount)"),
                    false => (
                        Some(Form::Number { quantity, extremes }),
                        "holds amounts (--task classification reads them as labels)",
                    ),
                }
            }
            _ if task == Some(Task::Regression) => {
                let is_text = |&row: &usize| !matches!(source.value(row), Value::Number(_, None) | Value::Gap);
                let row = rows.iter().copied().find(is_text).unwrap_or(0);
                let mend = "Pass --task classification, or name a column of numbers with --target.";
                return Err(source.error(row, "is not a number, so it cannot be a regression target", mend));
            }
            _ if is_stated => (None, "is declared as categories"),
            _ => (None, "holds text"),
        };
        let keep_case = roles.keep_case;
        let form = match number {
            Some(form) => form,
            None => {
                let mut keys = class_keys(&source, &rows, keep_case, notices)?;
                let gap_code = if roles.keep_wild { None } else { wild::take_gap_label(&mut keys) };
                Form::Classes { keys, keep_case, gap_code }
            }
        };
        let answers = Self::in_form(source, form, notices)?;
        if task.is_none() {
            notices.push(format!(
                "the task is {}, because the target {} {reason}",
                answers.task(),
                quoted(source.name())
            ));
        }
        Ok(answers)
    }

    /// Reads the same target from another table. A label that is new gets an index past the last.
    pub fn read_alike(&self, source: Source<'a>, notices: &mut Vec<String>) -> Result<Self> {
        Self::in_form(source, self.form.clone(), notices)
    }

    /// Reads a saved model's `target`. A model does not list the gap codes of its target, so they are found anew.
    pub fn read_as(source: Source<'a>, target: &Target, keep_case: bool, notices: &mut Vec<String>) -> Result<Self> {
        let rows = source.table.examples();
        let form = match target {
            Target::Classes { labels, .. } => {
                let keys: Vec<String> =
                    labels.iter().map(|label| cell::category_key(label, keep_case).into()).collect();
                // Labels such as 250.0 and 250.00 were kept apart by their spelling.
                let are_distinct = BTreeSet::from_iter(&keys).len() == keys.len();
                let mut found = category::tally(&source, &rows, keep_case).into_keys().map(String::from);
                let gap_code = found.find(|label| wild::is_gap_label(label, &keys));
                Form::Classes { keys: if are_distinct { keys } else { labels.clone() }, keep_case, gap_code }
            }
            Target::Number { .. } => {
                let quantity = match survey::content(&source, &rows, Clocks::Durations) {
                    Content::Amounts(quantity @ Quantity::Number(_)) => quantity,
                    _ => Quantity::Number(None),
                };
                Form::Number { quantity, extremes: Extremes::find(&source.amounts(quantity, &rows)?, true) }
            }
        };
        Self::in_form(source, form, notices)
    }

    fn in_form(source: Source<'a>, form: Form<'a>, notices: &mut Vec<String>) -> Result<Self> {
        let rows = source.table.examples();
        let mut values = match &form {
            Form::Number { quantity, .. } => source.amounts(*quantity, &rows)?,
            Form::Classes { keys, keep_case, gap_code } => {
                let indices = keys.iter().cloned().zip((0..).map(f64::from));
                let gaps = gap_code.iter().map(|code| (code.clone(), f64::NAN));
                notices.extend(gap_code.iter().map(|code| {
                    format!("{}: the label {} is read as a gap (--keep-wild keeps it)", source.place(), quoted(code))
                }));
                class_indices(
                    &source,
                    &rows,
                    &Keys::new(indices.chain(gaps).collect(), *keep_case),
                    keys.len(),
                    notices,
                )
            }
        };
        let mut wild = Vec::new();
        if let Form::Number { extremes, .. } = &form {
            notices.extend(extremes.gap_code_notice(&source, &values));
            blank_gap_codes(&extremes.gap_codes, &mut values);
            wild = extremes.wild_rows(&rows, &values);
        }
        if let Some(first) = values.iter().position(|value| value.is_nan()) {
            let gaps = counted(values.iter().filter(|value| value.is_nan()).count(), "row");
            let place = source.table.place_of_row(first);
            let could_be_label =
                matches!(form, Form::Classes { .. }) && source.cells.text(first).is_some_and(cell::is_gap_word);
            let hint = if could_be_label {
                format!(" (to make {} a label, put it in quotes)", source.cell(first))
            } else {
                String::new()
            };
            notices.push(format!("{gaps} without a target left out, starting at {place}{hint}"));
        }
        // A test file in which many targets are extreme is to be scored as it is.
        if source.purpose == Purpose::Target || wild::are_few(wild.len(), rows.len()) {
            wild.iter().for_each(|&row| values[row] = f64::NAN);
            let cells: Vec<_> = wild.into_iter().map(|row| (source.column, row)).collect();
            notices.extend(wild::notices(source.table, &cells));
        }
        notices.extend(source.table.summary_notice("left out"));
        Ok(Self { source, form, values })
    }

    pub fn task(&self) -> Task {
        match self.form {
            Form::Classes { .. } => Task::Classification,
            Form::Number { .. } => Task::Regression,
        }
    }

    /// A regression has none.
    pub fn classes(&self) -> usize {
        if let Form::Classes { keys, .. } = &self.form { keys.len() } else { 0 }
    }

    /// The rows that have a target.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.values.len()).filter(|&row| !self.values[row].is_nan()).collect()
    }

    /// Learns the labels' spelling, or the scaling. Every class must be among the `training` rows.
    pub fn target(&self, training: &[usize], scaling: Scaling) -> Result<Target> {
        let column = self.source.name().to_owned();
        if self.task() == Task::Classification {
            let mut spellings = vec![BTreeMap::new(); self.classes()];
            for &row in training {
                *spellings[self.values[row] as usize].entry(self.source.cell(row)).or_insert(0) += 1;
            }
            let commonest = spellings.into_iter().map(|class| class.into_iter().max_by_key(|&(_, count)| count));
            let labels = commonest.map(|found| found.expect("each class has a training row").0.to_owned()).collect();
            return Ok(Target::Classes { column, labels });
        }
        let (offset, scale) =
            scaling.fit(&training.iter().map(|&row| self.values[row]).collect::<Vec<_>>()).ok_or_else(|| {
                let cause = format!("{}: the target is the same in every training row", self.source.place());
                Error::input(cause, "Name a column that varies with --target, or add rows.")
            })?;
        Ok(Target::Number { column, offset, scale })
    }
}

/// Whether numbers are the names of classes: few, whole and repeated, and no counts.
fn are_labels(source: &Source, values: &[f64], inputs: &[Source]) -> bool {
    let present = values.iter().filter(|value| !value.is_nan());
    let mut distinct = BTreeSet::new();
    let few_and_whole = present.clone().all(|value| {
        distinct.insert(value.to_bits());
        value.fract() == 0.0 && distinct.len() <= FEW_VALUES
    });
    let levels = distinct.len();
    let name = source.name();
    if source.stated() == Stated::Numbers || !few_and_whole || levels > 2 && levels * 3 > present.count() {
        return false;
    }
    if levels <= 2 || source.stated() == Stated::Text || names::is_label(name) {
        return true;
    }
    if names::is_count(name) || levels < LEAST_COUNTS {
        return !names::is_count(name);
    }
    // Rows with neighbouring counts have similar inputs, which those of classes 7 and 8 need not.
    let sample: Vec<usize> = (0..values.len()).step_by(values.len().div_ceil(SAMPLE_ROWS)).collect();
    let columns = inputs.iter().take(SAMPLE_INPUTS).filter_map(|input| {
        let numbers: Vec<f64> = input.readable_amounts(Quantity::Number(None), &sample).collect();
        // An index is in order with the labels of any table that is sorted by them.
        let is_of_use = numbers.iter().any(|number| !number.is_nan()) && !names::is_identifier(input.name());
        is_of_use.then(|| trend::ranks(&numbers))
    });
    let numbers: Vec<f64> = sample.iter().map(|&row| values[row]).collect();
    match Trend::of(&numbers, &columns.collect::<Vec<_>>()).filter(Trend::is_clear) {
        Some(trend) => !trend.is_smooth(),
        None => levels <= MOST_PLAIN_LABELS,
    }
}

fn class_keys(source: &Source, rows: &[usize], keep_case: bool, notices: &mut Vec<String>) -> Result<Vec<String>> {
    let classes = category::tally(source, rows, keep_case);
    let count = classes.len();
    let place = source.place();
    let present: usize = classes.values().map(|class| class.count).sum();
    if count == 1 {
        let only = listed(classes.values().map(|class| class.spelling()));
        let mend = match category::merged_case(source, &classes) {
            Some(_) => "Its labels differ only in letter case. Pass --keep-case to tell them apart.",
            None => "Add rows of another class, or name another column with --target.",
        };
        return Err(Error::input(format!("{place}: the target has only one class, {only}"), mend));
    }
    if count > MOST_CLASSES || count > FEW_VALUES && count * 2 > present {
        let cause = format!("{place}: {count} classes in {present} rows are too many to learn");
        return Err(Error::input(cause, "Name another column with --target, or pass --task regression for amounts."));
    }
    notices.extend(category::merged_case(source, &classes));
    let tiny: Vec<_> = classes.values().filter(|class| class.count < 3).map(|class| class.spelling()).collect();
    if !tiny.is_empty() {
        notices.push(format!("{place}: only one or two rows have the label {}; check the spelling", listed(tiny)));
    }
    let mut keys: Vec<String> = classes.into_keys().map(String::from).collect();
    // As text, 10 would come before 2.
    keys.sort_by_key(|key| key.parse::<i64>().unwrap_or(i64::MAX));
    Ok(keys)
}

fn class_indices<'a>(
    source: &Source<'a>,
    rows: &[usize],
    indices: &Keys<f64>,
    classes: usize,
    notices: &mut Vec<String>,
) -> Vec<f64> {
    let mut unseen = BTreeSet::new();
    let mut index = |&text: &&'a str| match indices.find(text) {
        Some(index) => index,
        None if cell::is_gap(text) => f64::NAN,
        None => {
            unseen.insert(text);
            classes as f64
        }
    };
    let mut by_spelling = foldhash::HashMap::default();
    let class = |&row: &usize| match source.cells.text(row) {
        // Where the file tells the label "NA" from the gap NA, so does this.
        Some(text) if text.is_empty() || source.cells.has_literals && source.is_gap(row) => f64::NAN,
        _ => *by_spelling.entry(source.cell(row)).or_insert_with_key(&mut index),
    };
    let values = rows.iter().map(class).collect();
    if !unseen.is_empty() {
        let place = source.place();
        let labels = listed(unseen);
        notices.push(format!("{place}: no training row has the label {labels}, so those rows can only be wrong"));
    }
    values
}
