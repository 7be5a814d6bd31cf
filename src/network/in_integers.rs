//! The predictions of a member that was trained for integers, which are those of its C header.

use nalgebra::DMatrix;

use super::Predictions;
use crate::{int8::Quantised, kernel::plain::softmax};

/// `values` has each column's, as they were read. Probabilities need the `logit_offsets`.
pub fn predict(quantised: &Quantised, values: &[Vec<f64>], logit_offsets: Option<&[f32]>) -> Predictions<u32> {
    let outputs = (0..values[0].len()).map(|row| {
        let integers = quantised.columns.iter().zip(values).map(|(column, values)| column.unit.integer(values[row]));
        quantised.run(&integers.collect::<Vec<_>>())
    });
    from_outputs(quantised, outputs, logit_offsets)
}

/// The same from each row's `outputs`.
pub fn from_outputs(
    quantised: &Quantised,
    outputs: impl ExactSizeIterator<Item = Vec<i32>>,
    logit_offsets: Option<&[f32]>,
) -> Predictions<u32> {
    let rows = outputs.len();
    if let Some(unit) = quantised.answer {
        return Predictions::Numbers(outputs.map(|outputs| unit.value(outputs[0].into())).collect());
    }
    let mut labels = Vec::with_capacity(rows);
    let mut probabilities = Vec::new();
    for outputs in outputs {
        labels.push(Quantised::class(&outputs));
        if let Some(offsets) = logit_offsets {
            let before = probabilities.len();
            probabilities.extend(Quantised::logits(&outputs).zip(offsets).map(|(logit, offset)| logit - offset));
            softmax(&mut probabilities[before..]);
        }
    }
    let classes = logit_offsets.map_or(0, <[f32]>::len);
    Predictions::Classes { labels, probabilities: DMatrix::from_vec(classes, rows, probabilities) }
}
