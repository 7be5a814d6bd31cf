//! A member in integer arithmetic, for processors that have no floating point and no division.
//!
//! Columns come in as integers in decimal [`Unit`]s. Each value that the first layer receives is a `Channel` of one
//! column. Weights and the heights of curves have 8 bits, activations 16, and sums 32. All of it is packed into one
//! table of bytes, which the routines in `routines.h` walk. The code here computes the same integers as they do.

mod arithmetic;
mod channel;
mod dense;
mod footprint;
mod made_up;
mod network;
mod rounding;
mod table;
mod units;

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

pub(crate) use arithmetic::{EXP2_SERIES, LOG_BITS};
pub(crate) use channel::{Amount, Bend, Channel, FLAG_ON, Form, HELD_STEP, Part, Shape, TABLE_STEP};
pub(crate) use dense::{Dense, MOST_ACTIVATION, Transfer};
pub use footprint::Footprint;
pub(crate) use made_up::made_up_rows;
pub(crate) use network::{Bounds, IntegerNetwork, LOGIT_STEPS};
pub use units::{Column, GAP, Unit};

use crate::{
    data::{Encoding, Formula, Target},
    kernel::Ensemble,
};

/// The C that runs a table. `@` stands for the model's name.
pub(crate) const ROUTINES: &str = include_str!("routines.h");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantised {
    /// One for each column that the member reads.
    pub columns: Vec<Column>,
    /// Of a regression's answer.
    pub answer: Option<Unit>,
    /// Their outputs add up.
    pub(crate) networks: Vec<IntegerNetwork>,
}

/// A member's place in an encoding that may have other columns too.
struct Sources {
    target: Target,
    answer: Option<Unit>,
    /// Of the columns that it reads.
    units: Vec<Column>,
    /// For each input of those columns: its formula, its column, and its place in the whole encoding.
    formulas: Vec<Formula>,
    columns: Vec<u32>,
    places: Vec<u32>,
}

impl Sources {
    fn new(encoding: &Encoding, member: &Ensemble) -> Self {
        let (narrowed, _) = encoding.narrowed(&member.read_inputs());
        let mut kept = narrowed.features.iter().zip(0..).peekable();
        let mut formulas = Vec::new();
        let mut columns = Vec::new();
        let mut places = Vec::new();
        let mut first = 0;
        for feature in &encoding.features {
            let end = first + feature.inputs.len() as u32;
            if let Some((_, column)) = kept.next_if(|(kept, _)| kept.column == feature.column) {
                formulas.extend(feature.formulas());
                columns.resize(formulas.len(), column);
                places.extend(first..end);
            }
            first = end;
        }
        let answer = match narrowed.target {
            Target::Number { offset, scale, .. } => Some(Unit::of_answer(offset, scale)),
            Target::Classes { .. } => None,
        };
        let units = narrowed.features.iter().map(Column::of).collect();
        Self { target: narrowed.target, answer, units, formulas, columns, places }
    }
}

impl Quantised {
    /// Rounds `member` so that it changes least on `rows`, which have a column of `encoding`'s inputs for each row.
    pub fn new(encoding: &Encoding, member: &Ensemble, rows: &DMatrix<f32>) -> Self {
        /// More rows would change little. A large member makes do with fewer.
        const MOST_ROWS: usize = 2048;
        const MOST_WORK: usize = 1 << 28;
        let count = (MOST_WORK / member.parameters()).clamp(128, MOST_ROWS).min(rows.ncols());
        let rows = rows.columns(0, count).into_owned();
        let sources = Sources::new(encoding, member);
        let mut quantised = Self::outline(&sources, member);
        for (network, part) in quantised.networks.iter_mut().zip(&member.parts) {
            network.round(part, &sources, &rows);
        }
        quantised
    }

    /// All but the dense layers' numbers, which take the same room whatever they are.
    fn outline(sources: &Sources, member: &Ensemble) -> Self {
        let networks = member.parts.iter().map(|part| IntegerNetwork::outline(part, sources));
        Self { networks: networks.collect(), columns: sources.units.clone(), answer: sources.answer }
    }

    /// What `member` would take once rounded. It depends on the shapes and knots alone, so training leaves it as it is.
    pub fn footprint_of(encoding: &Encoding, member: &Ensemble) -> Footprint {
        Self::outline(&Sources::new(encoding, member), member).footprint()
    }

    /// One for a number, and one for two classes, of which the first has an output of zero.
    pub(crate) fn outputs(&self) -> usize {
        self.networks[0].layers.last().map_or(0, |layer| layer.biases.len())
    }

    /// The outputs for one integer for each column.
    pub fn run(&self, inputs: &[i32]) -> Vec<i32> {
        let inputs: Vec<_> = self.columns.iter().zip(inputs).map(|(column, &input)| column.blanked(input)).collect();
        self.sum(|network| network.channels.iter().map(|channel| channel.of_integer(&inputs)).collect())
    }

    fn sum(&self, channels: impl Fn(&IntegerNetwork) -> Vec<i32>) -> Vec<i32> {
        let mut sums = vec![0_i32; self.outputs()];
        for network in &self.networks {
            let outputs = network.run(channels(network));
            sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum = sum.wrapping_add(output));
        }
        sums
    }

    /// The first of the classes with the highest output.
    pub fn class(outputs: &[i32]) -> u32 {
        match outputs {
            &[second] => (second > 0).into(),
            _ => (0..outputs.len()).rev().max_by_key(|&class| outputs[class]).unwrap_or(0) as u32,
        }
    }

    /// Each class's output, as the float network has it.
    pub fn logits(outputs: &[i32]) -> impl Iterator<Item = f32> {
        let first = (outputs.len() == 1).then_some(0);
        first.into_iter().chain(outputs.iter().copied()).map(|output| output as f32 / LOGIT_STEPS as f32)
    }

    /// Adds `shift` to the output of one of two classes, and returns it as it was rounded.
    pub(crate) fn shift_output(&mut self, class: usize, shift: f32) -> f32 {
        let steps = (shift * LOGIT_STEPS as f32).round() as i32;
        if let Some(last) = self.networks[0].layers.last_mut() {
            last.biases[0] = last.biases[0].saturating_add(if class == 1 { steps } else { steps.saturating_neg() });
        }
        steps as f32 / LOGIT_STEPS as f32
    }

    /// The outputs for each of some encoded `rows`. `member` is the one that it was rounded from.
    pub(crate) fn run_encoded(
        &self,
        encoding: &Encoding,
        member: &Ensemble,
        rows: &DMatrix<f32>,
    ) -> impl ExactSizeIterator<Item = Vec<i32>> {
        let sources = Sources::new(encoding, member);
        let rows = rows.as_slice().chunks_exact(rows.nrows());
        rows.map(move |row| self.sum(|network| network.channels_of(&sources, row)))
    }

    /// The same for the first `count` rows, in the float network's terms.
    pub fn apply(&self, encoding: &Encoding, member: &Ensemble, rows: &DMatrix<f32>, count: usize) -> DMatrix<f32> {
        let mut values = Vec::new();
        for outputs in self.run_encoded(encoding, member, rows).take(count) {
            match (self.answer, &encoding.target) {
                (Some(unit), Target::Number { offset, scale, .. }) => {
                    values.push(((unit.value(outputs[0].into()) - offset) / scale) as f32);
                }
                _ => values.extend(Self::logits(&outputs)),
            }
        }
        DMatrix::from_vec(encoding.outputs(), count, values)
    }

    /// Whether one that came from a file can run on the columns of `encoding`, which are those that its member reads.
    pub fn fits(&self, encoding: &Encoding) -> bool {
        let outputs = if encoding.outputs() == 2 { 1 } else { encoding.outputs() };
        let is_regression = encoding.outputs() == 1;
        self.columns.len() == encoding.features.len()
            && self.columns.iter().map(|column| column.unit).chain(self.answer).all(Unit::is_sound)
            && self.answer.is_some() == is_regression
            && !self.networks.is_empty()
            && self.networks.iter().all(|network| {
                network.bounds.is_some() == is_regression && network.is_sound(self.columns.len(), outputs)
            })
    }
}
