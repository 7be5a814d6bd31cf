//! Applies an encoding to a table, or to one batch of it after another.

use nalgebra::DMatrix;

use super::{
    Encoding, Feature, Kind, Measure, Notation, Table, counted,
    encoding::UNLISTED,
    quoted,
    source::{Purpose, Source},
};
use crate::{Error, Result};

/// 16 GiB of inputs.
const MOST_VALUES: u64 = 1 << 32;

pub struct Encoder {
    encoding: Encoding,
    /// For each feature, what the batches so far have held.
    seen: Vec<Seen>,
}

#[derive(Clone, Default)]
struct Seen {
    place: String,
    notation: Notation,
    gaps: usize,
    unlisted: usize,
    first_unlisted: Option<String>,
}

impl Encoder {
    pub fn new(encoding: Encoding) -> Self {
        Self { seen: vec![Seen::default(); encoding.features.len()], encoding }
    }

    /// One matrix column for each row of `table`. Columns are found by name, and others are ignored.
    pub fn encode(&mut self, table: &Table) -> Result<DMatrix<f32>> {
        self.encode_rows(table, &(0..table.rows()).collect::<Vec<_>>())
    }

    /// The gaps and unseen categories in all that it has encoded.
    pub fn notices(&self) -> Vec<String> {
        self.encoding.features.iter().zip(&self.seen).flat_map(|(feature, seen)| seen.notices(feature)).collect()
    }

    pub(super) fn encode_rows(&mut self, table: &Table, rows: &[usize]) -> Result<DMatrix<f32>> {
        let columns = self.encoding.columns_in(table)?;
        let (mut sources, _) = Source::settle(table, &columns, rows, Purpose::Model, self.encoding.notation);
        // One column is read in one way, so a later batch that contradicts an earlier one is an error.
        for (source, seen) in sources.iter_mut().zip(&mut self.seen) {
            source.notation = seen.notation.or(source.notation);
            (seen.notation, seen.place) = (source.notation, source.place());
        }
        self.matrix(&sources, rows)
    }

    /// `sources` has one column for each feature.
    pub(super) fn matrix(&mut self, sources: &[Source], rows: &[usize]) -> Result<DMatrix<f32>> {
        let inputs = self.encoding.inputs();
        if inputs as u64 * rows.len() as u64 > MOST_VALUES {
            let cause = format!("{} rows of {inputs} inputs pass the limit of 16 GiB", rows.len());
            return Err(Error::input(cause, "Use fewer rows, or --ignore the columns with the most categories."));
        }
        let (mut matrix, mut first_input) = (vec![0.0; inputs * rows.len()], 0);
        for ((feature, source), seen) in self.encoding.features.iter().zip(sources).zip(&mut self.seen) {
            let values = feature.read(source, rows, self.encoding.keep_case)?;
            for ((&value, &row), slots) in values.iter().zip(rows).zip(matrix.chunks_exact_mut(inputs)) {
                for (position, slot) in slots[first_input..][..feature.inputs.len()].iter_mut().enumerate() {
                    *slot = feature.inputs[position].scaled(feature.measure(position, value));
                    if !slot.is_finite() {
                        return Err(source.too_large(row));
                    }
                }
            }
            first_input += feature.inputs.len();
            seen.gaps += values.iter().filter(|value| value.is_nan()).count();
            if let Kind::Category { .. } = feature.kind {
                for (_, &row) in values.iter().zip(rows).filter(|(value, _)| **value == UNLISTED) {
                    seen.unlisted += 1;
                    seen.first_unlisted.get_or_insert_with(|| quoted(source.cell(row)));
                }
            }
        }
        Ok(DMatrix::from_vec(inputs, rows.len(), matrix))
    }
}

impl Seen {
    fn notices(&self, feature: &Feature) -> Vec<String> {
        let stand_in = |own: Measure, otherwise: &str| match &feature.kind {
            Kind::Category { .. } if feature.inputs.iter().any(|input| input.measure == own) => otherwise.to_owned(),
            Kind::Category { baseline } => format!("the commonest category, {}", quoted(baseline)),
            _ => "the training median".to_owned(),
        };
        let (place, mut notices) = (&self.place, Vec::new());
        if self.gaps > 0 {
            let read_as = stand_in(Measure::Gap, "a category of its own");
            notices.push(format!("{place}: {}, read as {read_as}", counted(self.gaps, "gap")));
        }
        if let Some(first) = &self.first_unlisted {
            notices.push(format!(
                "{place}: {} with a category that training saw seldom or never, such as {first}, read as {}",
                counted(self.unlisted, "cell"),
                stand_in(Measure::Other, "one of the rare categories"),
            ));
        }
        notices
    }
}
