//! How columns become a network's inputs. It is learnt once and saved with the model.

use std::collections::{BTreeMap, BTreeSet};

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::lexicon::{Lexicon, UNLISTED};
use crate::{
    Result,
    data::{
        Asinh, Encoder, Notation, Table, Target, Task,
        parse::{
            cell,
            source::{Quantity, Source},
        },
        quoted,
    },
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub target: Target,
    /// The network's inputs are those of each feature in turn.
    pub features: Vec<Feature>,
    /// Whether letter case tells categories apart.
    pub keep_case: bool,
    /// How the training file spelled numbers and dates. It settles only what a later file leaves open.
    pub notation: Notation,
}

/// One column that the network uses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    pub column: String,
    pub kind: Kind,
    pub inputs: Vec<Input>,
    /// How training spelled the listed categories, where that is not the form in which they are compared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spellings: Vec<String>,
    /// Numbers that stand for a gap, such as −999. They are compared in single precision, in which they may arrive.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gap_codes: Vec<f32>,
    /// The marks of a gap that the user named in training.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gap_marks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// `fill` stands in for a gap.
    Number { unit: Option<String>, fill: f64 },
    /// Read as days since the start of 1970.
    Date { fill: f64 },
    /// `baseline` is the commonest category, and the one without an input.
    Category { baseline: String },
}

/// The network receives `(measure - offset) / scale`, after any bend of the measure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub measure: Measure,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bend: Option<Asinh>,
    pub offset: f64,
    pub scale: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// The number or the date itself.
    Value,
    /// From 1 for January.
    Month,
    /// From 0 for Monday.
    Weekday,
    /// The time of day.
    Hour,
    /// 1 for a gap, else 0.
    Gap,
    /// 1 for this category, else 0.
    Is(String),
    /// 1 for a category that is neither the baseline nor has an input of its own, else 0.
    Other,
    /// The category's number, for a network to look up: 0 for a gap, 1 for one that is not listed, 2 for the baseline,
    /// and from 3 for these. It is its feature's only input.
    Code(Vec<String>),
}

impl Measure {
    pub const UNLISTED_CODE: usize = 1;
    /// The code of the first listed category.
    pub const FIRST_LISTED_CODE: usize = 3;

    /// The categories that it names.
    pub fn categories(&self) -> &[String] {
        match self {
            Self::Is(category) => std::slice::from_ref(category),
            Self::Code(listed) => listed,
            _ => &[],
        }
    }

    /// How many values a code takes. Other measures are amounts.
    pub fn codes(&self) -> Option<usize> {
        if let Self::Code(listed) = self { Some(Self::FIRST_LISTED_CODE + listed.len()) } else { None }
    }
}

impl Encoding {
    pub fn inputs(&self) -> usize {
        self.features.iter().map(|feature| feature.inputs.len()).sum()
    }

    /// The number of classes, or 1 for regression.
    pub fn outputs(&self) -> usize {
        match &self.target {
            Target::Classes { labels, .. } => labels.len(),
            Target::Number { .. } => 1,
        }
    }

    pub fn task(&self) -> Task {
        match self.target {
            Target::Classes { .. } => Task::Classification,
            Target::Number { .. } => Task::Regression,
        }
    }

    /// The name of the column that each input comes from.
    pub fn column_of_input(&self) -> Vec<&str> {
        self.features.iter().flat_map(|feature| feature.inputs.iter().map(|_| feature.column.as_str())).collect()
    }

    /// The places among the features of those that the rising `inputs` come from.
    pub fn columns_of(&self, inputs: &[u32]) -> Vec<usize> {
        let owners =
            self.features.iter().enumerate().flat_map(|(place, feature)| feature.inputs.iter().map(move |_| place));
        let owners: Vec<_> = owners.collect();
        let mut columns: Vec<_> = inputs.iter().map(|&input| owners[input as usize]).collect();
        columns.dedup();
        columns
    }

    /// The encoding of only the columns that `inputs` come from, and the places of those inputs in it.
    pub fn narrowed(&self, inputs: &[u32]) -> (Self, Vec<u32>) {
        let mut features = Vec::new();
        let mut places = Vec::new();
        let mut first = 0;
        let mut dropped = 0;
        for feature in &self.features {
            let count = feature.inputs.len() as u32;
            let before = places.len();
            places.extend(
                inputs[before..].iter().take_while(|&&input| input < first + count).map(|input| input - dropped),
            );
            if places.len() > before {
                features.push(feature.clone())
            } else {
                dropped += count
            }
            first += count;
        }
        (Self { target: self.target.clone(), features, ..*self }, places)
    }

    /// One matrix column for each row of `table`, and notices of gaps and unseen categories.
    /// Columns are found by name, and others are ignored.
    pub fn encode(&self, table: &Table) -> Result<(DMatrix<f32>, Vec<String>)> {
        let mut encoder = Encoder::new(self.clone());
        Ok((encoder.encode(table)?, [table.notices(), &encoder.notices()].concat()))
    }

    /// Whether `batch` holds only totals, and no example whose category happens to be a word such as "average".
    pub fn takes_for_summary(&self, batch: &Table) -> bool {
        let Some((row, column)) = batch.summary_label().filter(|_| batch.summary_rows == batch.rows()) else {
            return false;
        };
        let feature = self.features.iter().find(|feature| batch.find(&feature.column) == Some(column));
        feature.is_none_or(|feature| Lexicon::new(feature, self.keep_case).look_up(batch.cell(column, row)) == UNLISTED)
    }

    /// Says what is wrong with an encoding that came from a file.
    pub fn check(&self) -> Result<(), String> {
        self.target.check()?;
        if self.features.is_empty() {
            return Err("the encoding has no features".into());
        }
        let mut names = BTreeSet::new();
        self.features.iter().try_for_each(|feature| {
            let fault = if names.insert(&feature.column) { feature.fault() } else { Some("is listed twice") };
            fault.map_or(Ok(()), |fault| Err(format!("the feature {} {fault}", quoted(&feature.column))))
        })
    }

    pub(crate) fn columns_in(&self, table: &Table) -> Result<Vec<usize>> {
        let found: Vec<_> = self.features.iter().map(|feature| table.find(&feature.column)).collect();
        let mut uses = vec![0; table.width()];
        found.iter().flatten().for_each(|&column| uses[column] += 1);
        let column_of = |(feature, found): (&Feature, &Option<usize>)| {
            // Features named "x" and "X" must not both read the one column that is left.
            found.filter(|&column| uses[column] == 1 || table.column_name(column) == feature.column).ok_or_else(|| {
                let spare = table.column_names().zip(&uses).filter(|(_, uses)| **uses == 0).map(|(name, _)| name);
                table.hinted(table.lacks(&feature.column, "for the model to read", spare))
            })
        };
        self.features.iter().zip(&found).map(column_of).collect()
    }
}

impl Feature {
    /// Appends one number for each cell in `rows`, with NaN for a gap.
    pub(crate) fn read(
        &self,
        source: &Source,
        rows: &[usize],
        lexicon: &mut Lexicon,
        values: &mut Vec<f64>,
    ) -> Result<()> {
        let source = Source { gap_marks: &self.gap_marks, is_flag: self.is_flag(), ..*source };
        let before = values.len();
        match &self.kind {
            Kind::Number { unit, .. } => source.append_amounts(Quantity::Number(unit.as_deref()), rows, values)?,
            Kind::Date { .. } => source.append_amounts(Quantity::Date, rows, values)?,
            Kind::Category { .. } => values.extend(rows.iter().map(|&row| source.code(row, lexicon))),
        }
        blank_gap_codes(&self.gap_codes, &mut values[before..]);
        Ok(())
    }

    /// Whether it looks like a number that was only ever 0 or 1. The range is not stored, but the scaling shows it.
    fn is_flag(&self) -> bool {
        let is_narrow =
            |input: &Input| input.bend.is_none() && (0.0..1.0).contains(&input.offset) && input.scale <= 1.0;
        matches!(self.kind, Kind::Number { fill: 0.0 | 1.0, .. }) && self.inputs.iter().all(is_narrow)
    }

    /// What [`Self::read`] gives for the likely spellings of categories and gaps, for programs that only compare bytes.
    pub(crate) fn vocabulary(&self, keep_case: bool) -> BTreeMap<String, f64> {
        let lexicon = Lexicon::new(self, keep_case);
        let usual = lexicon.keys().chain(cell::GAPS).flat_map(cell::usual_spellings);
        let spellings = usual
            .chain(self.spellings.iter().cloned())
            .chain(["NaN", "NaT"].into_iter().chain(cell::ERRORS).map(String::from));
        let coded = spellings.map(|text| (lexicon.look_up(&text), text));
        coded.filter(|(code, _)| *code != UNLISTED).map(|(code, text)| (text, code)).collect()
    }

    fn fault(&self) -> Option<&'static str> {
        let suits = |input: &Input| match input.measure {
            Measure::Gap => true,
            Measure::Value => !matches!(self.kind, Kind::Category { .. }),
            Measure::Month | Measure::Weekday | Measure::Hour => matches!(self.kind, Kind::Date { .. }),
            Measure::Is(_) | Measure::Other => matches!(self.kind, Kind::Category { .. }),
            Measure::Code(_) => matches!(self.kind, Kind::Category { .. }) && self.inputs.len() == 1,
        };
        if self.inputs.is_empty() {
            Some("has no inputs")
        } else if !self.inputs.iter().all(suits) {
            Some("has an input that does not suit its kind")
        } else if !self.inputs.iter().all(|input| {
            is_sound_scaling(input.offset, input.scale)
                && input.bend.is_none_or(|bend| is_sound_scaling(bend.centre, bend.width))
        }) {
            Some("needs finite offsets and positive scales")
        } else if matches!(self.kind, Kind::Number { fill, .. } | Kind::Date { fill } if !fill.is_finite()) {
            Some("needs a finite fill")
        } else if !self.gap_codes.iter().all(|code| code.is_finite() && matches!(self.kind, Kind::Number { .. })) {
            Some("has a gap code that does not suit its kind")
        } else {
            None
        }
    }
}

/// Turns each of `values` that is one of `codes` into a gap.
pub(crate) fn blank_gap_codes(codes: &[f32], values: &mut [f64]) {
    for &code in codes {
        values.iter_mut().filter(|value| **value as f32 == code).for_each(|value| *value = f64::NAN);
    }
}

pub(crate) fn is_sound_scaling(offset: f64, scale: f64) -> bool {
    offset.is_finite() && scale.is_finite() && scale > 0.0
}
