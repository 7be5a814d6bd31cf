//! Rows to round a member for when only its model is at hand.

use nalgebra::DMatrix;
use rand::RngExt;

use crate::{
    data::{Encoding, Feature, Formula, Input, Reading},
    random::{Stream, normal, stream},
};

/// Encoded rows in which each column varies alone, about as widely as in training.
pub fn made_up_rows(encoding: &Encoding) -> DMatrix<f32> {
    const MOST_ROWS: usize = 2048;
    const MOST_VALUES: usize = 1 << 22;
    let rows = (MOST_VALUES / encoding.inputs()).clamp(128, MOST_ROWS);
    let stream = &mut stream(0, 0, 0, "made-up rows");
    let mut inputs = Vec::new();
    for feature in (0..rows).flat_map(|_| &encoding.features) {
        inputs.extend(made_up_inputs(feature, stream));
    }
    DMatrix::from_vec(encoding.inputs(), rows, inputs)
}

fn made_up_inputs(feature: &Feature, stream: &mut Stream) -> Vec<f32> {
    // A flag's offset is its share of the rows, and at most one of a column's flags is on.
    let mut draw: f64 = stream.random();
    let input = |(formula, input): (Formula, &Input)| match (formula.reading, input.measure.codes()) {
        (_, Some(codes)) => stream.random_range(0..codes) as f32,
        (Reading::Equals(_) | Reading::Zero, _) => {
            let share = if formula.offset > 0.0 { formula.offset } else { 1.0 / (1 + feature.inputs.len()) as f64 };
            let is_on = (0.0..share).contains(&draw);
            draw -= share;
            formula.scaled(is_on.into())
        }
        (Reading::Month, _) => formula.scaled(stream.random_range(1..=12).into()),
        (Reading::Weekday, _) => formula.scaled(stream.random_range(0..7).into()),
        (Reading::Hour | Reading::Plus(_), _) => normal(stream),
    };
    feature.formulas().zip(&feature.inputs).map(input).collect()
}
