//! How columns become a network's inputs. It is learnt once and saved with the model.

use std::collections::{BTreeMap, BTreeSet};

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::{
    Bend, Notation, Table, Target, Task, cell, counted, date, quoted,
    source::{Purpose, Quantity, Source},
};
use crate::{Error, Result};

/// 16 GiB of inputs.
const MOST_VALUES: u64 = 1 << 32;

// A category is read as the position of its input, or as one of these.
const BASELINE: f64 = -1.0;
const UNLISTED: f64 = -2.0;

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
    pub bend: Option<Bend>,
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

    /// The encoding of only the columns that `inputs` come from, and the places of those inputs in it.
    pub fn narrowed(&self, inputs: &[u32]) -> (Self, Vec<u32>) {
        let (mut features, mut places, mut first, mut dropped) = (Vec::new(), Vec::new(), 0, 0);
        for feature in &self.features {
            let (count, before) = (feature.inputs.len() as u32, places.len());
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
        let mut notices = table.notices.clone();
        let features = self.encode_rows(table, &(0..table.rows()).collect::<Vec<_>>(), &mut notices)?;
        Ok((features, notices))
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

    pub(super) fn encode_rows(&self, table: &Table, rows: &[usize], notices: &mut Vec<String>) -> Result<DMatrix<f32>> {
        let (sources, _) = Source::settle(table, &self.columns_in(table)?, rows, Purpose::Model, self.notation);
        self.matrix(&sources, rows, notices)
    }

    pub(super) fn columns_in(&self, table: &Table) -> Result<Vec<usize>> {
        let found: Vec<_> = self.features.iter().map(|feature| table.find(&feature.column)).collect();
        let mut uses = vec![0; table.width()];
        found.iter().flatten().for_each(|&column| uses[column] += 1);
        let column_of = |(feature, found): (&Feature, &Option<usize>)| {
            // Features named "x" and "X" must not both read the one column that is left.
            found.filter(|&column| uses[column] == 1 || table.column_name(column) == feature.column).ok_or_else(|| {
                let spare = table.column_names().zip(&uses).filter(|(_, uses)| **uses == 0).map(|(name, _)| name);
                table.lacks(&feature.column, "for the model to read", spare)
            })
        };
        self.features.iter().zip(&found).map(column_of).collect()
    }

    /// `sources` has one column for each feature.
    pub(super) fn matrix(&self, sources: &[Source], rows: &[usize], notices: &mut Vec<String>) -> Result<DMatrix<f32>> {
        if self.inputs() as u64 * rows.len() as u64 > MOST_VALUES {
            let cause = format!("{} rows of {} inputs pass the limit of 16 GiB", rows.len(), self.inputs());
            return Err(Error::input(cause, "Use fewer rows, or --ignore the columns with the most categories."));
        }
        let mut matrix = DMatrix::zeros(self.inputs(), rows.len());
        let mut first_input = 0;
        for (feature, source) in self.features.iter().zip(sources) {
            let values = feature.read(source, rows, self.keep_case)?;
            for (slot, &value) in values.iter().enumerate() {
                for (position, input) in feature.inputs.iter().enumerate() {
                    let measure = feature.measure(position, value);
                    let scaled =
                        ((input.bend.map_or(measure, |bend| bend.apply(measure)) - input.offset) / input.scale) as f32;
                    if !scaled.is_finite() {
                        return Err(source.too_large(rows[slot]));
                    }
                    matrix[(first_input + position, slot)] = scaled;
                }
            }
            first_input += feature.inputs.len();
            notices.extend(feature.notices(source, rows, &values));
        }
        Ok(matrix)
    }
}

impl Feature {
    /// One number for each cell in `rows`, with NaN for a gap.
    pub(super) fn read(&self, source: &Source, rows: &[usize], keep_case: bool) -> Result<Vec<f64>> {
        let baseline = match &self.kind {
            Kind::Number { unit, .. } => return source.amounts(Quantity::Number(unit.as_deref()), rows),
            Kind::Date { .. } => return source.amounts(Quantity::Date, rows),
            Kind::Category { baseline } => baseline,
        };
        let mut codes = BTreeMap::from([(baseline.as_str(), BASELINE)]);
        for (position, input) in self.inputs.iter().enumerate() {
            if let Measure::Is(category) = &input.measure {
                codes.insert(category, position as f64);
            }
        }
        let mut by_spelling = BTreeMap::new();
        let code = |text: &str| match cell::is_gap(text) {
            true => f64::NAN,
            false => codes.get(&*cell::category_key(text, keep_case)).copied().unwrap_or(UNLISTED),
        };
        Ok(rows.iter().map(|&row| *by_spelling.entry(source.cell(row)).or_insert_with_key(|text| code(text))).collect())
    }

    /// The unscaled input at `position`, for a value from [`Self::read`].
    pub(super) fn measure(&self, position: usize, value: f64) -> f64 {
        let filled = match self.kind {
            Kind::Number { fill, .. } | Kind::Date { fill } if value.is_nan() => fill,
            _ => value,
        };
        match self.inputs[position].measure {
            Measure::Value => filled,
            Measure::Month => date::month(filled),
            Measure::Weekday => date::weekday(filled),
            Measure::Hour => date::hour(filled),
            Measure::Gap => f64::from(value.is_nan()),
            Measure::Is(_) => f64::from(value == position as f64),
            Measure::Other => f64::from(value == UNLISTED),
        }
    }

    fn has(&self, measure: &Measure) -> bool {
        self.inputs.iter().any(|input| input.measure == *measure)
    }

    fn notices(&self, source: &Source, rows: &[usize], values: &[f64]) -> Vec<String> {
        let stand_in = |own: &Measure, otherwise: &str| match &self.kind {
            Kind::Category { .. } if self.has(own) => otherwise.to_owned(),
            Kind::Category { baseline } => format!("the commonest category, {}", quoted(baseline)),
            _ => "the training median".to_owned(),
        };
        let mut notices = Vec::new();
        let gaps = values.iter().filter(|value| value.is_nan()).count();
        if gaps > 0 {
            let read_as = stand_in(&Measure::Gap, "a category of its own");
            notices.push(format!("{}: {}, read as {read_as}", source.place(), counted(gaps, "gap")));
        }
        if let Kind::Category { .. } = self.kind
            && let Some(first) = values.iter().position(|&value| value == UNLISTED)
        {
            notices.push(format!(
                "{}: {} with a category that training saw seldom or never, such as {}, read as {}",
                source.place(),
                counted(values.iter().filter(|&&value| value == UNLISTED).count(), "cell"),
                quoted(source.cell(rows[first])),
                stand_in(&Measure::Other, "one of the rare categories"),
            ));
        }
        notices
    }

    fn fault(&self) -> Option<&'static str> {
        let suits = |input: &Input| match input.measure {
            Measure::Gap => true,
            Measure::Value => !matches!(self.kind, Kind::Category { .. }),
            Measure::Month | Measure::Weekday | Measure::Hour => matches!(self.kind, Kind::Date { .. }),
            Measure::Is(_) | Measure::Other => matches!(self.kind, Kind::Category { .. }),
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
        } else {
            None
        }
    }
}

pub(super) fn is_sound_scaling(offset: f64, scale: f64) -> bool {
    offset.is_finite() && scale.is_finite() && scale > 0.0
}
