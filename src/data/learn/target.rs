//! The column to predict: its task, its labels or units, and which rows have it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::survey::{self, Content, FEW_VALUES};
use crate::{
    Error, Result,
    data::{
        Scaling, Task, counted,
        encode::encoding::is_sound_scaling,
        listed,
        parse::{
            cell,
            notation::Value,
            source::{Quantity, Source},
        },
        quoted,
    },
};

const MOST_CLASSES: usize = 1000;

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
    },
    Number(Quantity<'a>),
}

/// A target column, read.
pub struct Answers<'a> {
    source: Source<'a>,
    form: Form<'a>,
    /// For every example in the table, its class index or its number, or NaN.
    pub values: Vec<f64>,
}

impl<'a> Answers<'a> {
    pub fn read(source: Source<'a>, task: Option<Task>, keep_case: bool, notices: &mut Vec<String>) -> Result<Self> {
        let rows = source.table.examples();
        if rows.iter().all(|&row| !source.is_plain(row) && cell::is_gap(source.cell(row))) {
            return Err(Error::input(
                format!("{}: the target is empty", source.place()),
                "Name another with --target.",
            ));
        }
        let content = if task == Some(Task::Classification) { Content::Words } else { survey::content(&source, &rows) };
        let (quantity, reason) = match content {
            Content::Amounts(Quantity::Date) if task.is_none() => {
                let mend = "Name another column with --target, or pass --task classification.";
                return Err(Error::input(format!("{}: the target holds dates", source.place()), mend));
            }
            Content::Amounts(quantity @ Quantity::Number(_)) => {
                match task.is_none() && are_labels(&source.amounts(quantity, &rows)?) {
                    true => (None, "holds only a few distinct numbers (--task regression predicts it as an amount)"),
                    false => (Some(quantity), "holds amounts (--task classification reads them as labels)"),
                }
            }
            _ if task == Some(Task::Regression) => {
                let is_text = |&row: &usize| !matches!(source.value(row), Value::Number(_, None) | Value::Gap);
                let row = rows.iter().copied().find(is_text).unwrap_or(0);
                let mend = "Pass --task classification, or name a column of numbers with --target.";
                return Err(source.error(row, "is not a number, so it cannot be a regression target", mend));
            }
            _ => (None, "holds text"),
        };
        let form = match quantity {
            Some(quantity) => Form::Number(quantity),
            None => Form::Classes { keys: class_keys(&source, &rows, keep_case, notices)?, keep_case },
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

    fn in_form(source: Source<'a>, form: Form<'a>, notices: &mut Vec<String>) -> Result<Self> {
        let rows = source.table.examples();
        let values = match &form {
            Form::Number(quantity) => source.amounts(*quantity, &rows)?,
            Form::Classes { keys, keep_case } => class_indices(&source, &rows, keys, *keep_case, notices),
        };
        if let Some(first) = values.iter().position(|value| value.is_nan()) {
            let gaps = counted(values.iter().filter(|value| value.is_nan()).count(), "row");
            let place = source.table.place_of_row(first);
            notices.push(format!("{gaps} without a target left out, starting at {place}"));
        }
        if source.table.ends_with_summary {
            let place = source.table.place_of_row(rows.len());
            notices.push(format!("{place}: left out, because it looks like a summary of the rows above"));
        }
        Ok(Self { source, form, values })
    }

    pub fn task(&self) -> Task {
        match self.form {
            Form::Classes { .. } => Task::Classification,
            Form::Number(_) => Task::Regression,
        }
    }

    /// The rows that have a target.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.values.len()).filter(|&row| !self.values[row].is_nan()).collect()
    }

    /// Learns the labels' spelling, or the scaling. Every class must be among the `training` rows.
    pub fn target(&self, training: &[usize], scaling: Scaling) -> Result<Target> {
        let column = self.source.name().to_owned();
        if let Form::Classes { keys, keep_case } = &self.form {
            let classes = self.source.categories(training, *keep_case);
            let labels = keys.iter().map(|key| classes[key.as_str()].spelling().to_owned()).collect();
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

/// Whether numbers are few enough, and repeat enough, to be the names of classes.
fn are_labels(values: &[f64]) -> bool {
    let present = values.iter().filter(|value| !value.is_nan());
    let mut distinct = BTreeSet::new();
    let few_and_whole = present.clone().all(|value| {
        distinct.insert(value.to_bits());
        value.fract() == 0.0 && distinct.len() <= FEW_VALUES
    });
    few_and_whole && (distinct.len() <= 2 || distinct.len() * 3 <= present.count())
}

fn class_keys(source: &Source, rows: &[usize], keep_case: bool, notices: &mut Vec<String>) -> Result<Vec<String>> {
    let classes = source.categories(rows, keep_case);
    let count = classes.len();
    let place = source.place();
    let present: usize = classes.values().map(|class| class.count).sum();
    if count == 1 {
        let only = listed(classes.values().map(|class| class.spelling()));
        let mend = "Add rows of another class, or name another column with --target.";
        return Err(Error::input(format!("{place}: the target has only one class, {only}"), mend));
    }
    if count > MOST_CLASSES || count > FEW_VALUES && count * 2 > present {
        let cause = format!("{place}: {count} classes in {present} rows are too many to learn");
        return Err(Error::input(cause, "Name another column with --target, or pass --task regression for amounts."));
    }
    notices.extend(source.merged_case(&classes));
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
    keys: &[String],
    keep_case: bool,
    notices: &mut Vec<String>,
) -> Vec<f64> {
    let indices: BTreeMap<&str, usize> = keys.iter().map(String::as_str).zip(0..).collect();
    let mut unseen = BTreeSet::new();
    let mut index = |&text: &&'a str| match indices.get(&*cell::category_key(text, keep_case)) {
        _ if cell::is_gap(text) => f64::NAN,
        Some(&index) => index as f64,
        None => {
            unseen.insert(text);
            keys.len() as f64
        }
    };
    let mut by_spelling = foldhash::HashMap::default();
    let values = rows.iter().map(|&row| *by_spelling.entry(source.cell(row)).or_insert_with_key(&mut index)).collect();
    if !unseen.is_empty() {
        let place = source.place();
        let labels = listed(unseen);
        notices.push(format!("{place}: no training row has the label {labels}, so those rows can only be wrong"));
    }
    values
}
