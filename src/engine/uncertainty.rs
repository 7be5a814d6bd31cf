//! What a model is told of its own limits: the range of each column, and how large its errors are.

use std::{path::Path, sync::Arc};

use super::evidence::Evidence;
use crate::{
    Result,
    data::{Encoding, Target},
    helpers::Helpers,
    kernel::{Isa, Kernel},
    network::{Calibration, Intervals, Model, Ranges, ranges_of},
    search::{Finalist, Finished, Judging},
    store::{Folder, RealDisk, load_model},
};

#[derive(Default)]
pub(super) struct Uncertainty {
    ranges: Ranges,
    intervals: Vec<Intervals>,
}

impl Uncertainty {
    /// A search of weights saves the model that its paper describes, and nothing beside it.
    pub fn of(finished: &Finished, encoding: &Encoding, helpers: &Helpers) -> Self {
        if finished.judging != Judging::OutOfFold {
            return Self::default();
        }
        let rows = &finished.judging_rows;
        let ranges = ranges_of(encoding, &rows.features);
        let Target::Number { offset, scale, .. } = encoding.target else { return Self { ranges, ..Self::default() } };
        let calibration = Calibration::new(rows, finished.baseline.outputs.ncols(), offset, scale, helpers);
        let intervals = helpers.map(&finished.front, |member| {
            let (outputs, inflation) = held_out_outputs(member, finished);
            calibration.intervals(&member.ensemble.read_inputs(), outputs, inflation)
        });
        Self { ranges, intervals }
    }

    pub fn add_to(self, model: &mut Model) {
        model.ranges = self.ranges;
        model.intervals = self.intervals;
    }
}

/// The outputs whose errors are most like those that `member` will make, and how much larger those will be.
/// A student has seen every row, so where its own errors are smaller than its teacher's out-of-fold ones, those stand in.
fn held_out_outputs<'a>(member: &'a Finalist, finished: &'a Finished) -> (&'a [f32], f64) {
    let outputs_of = |member: &'a Finalist| member.verdict.outputs.as_slice();
    if !member.is_distilled {
        return (outputs_of(member), 1.0);
    }
    let rows = &finished.judging_rows;
    let loss = |outputs: &[f32]| {
        let error = |row: usize| f64::from(outputs[row] - rows.targets[row]);
        let weight = |row: usize| rows.weights.as_ref().map_or(1.0, |weights| f64::from(weights[row]));
        let sum: f64 = (0..outputs.len()).map(|row| weight(row) * error(row) * error(row)).sum();
        sum / (0..outputs.len()).map(weight).sum::<f64>()
    };
    let worse = finished.teacher.as_ref().map(outputs_of).filter(|&teacher| loss(teacher) > loss(outputs_of(member)));
    let outputs = worse.unwrap_or(outputs_of(member));
    (outputs, (member.verdict.loss / loss(outputs).max(f64::MIN_POSITIVE)).sqrt().clamp(1.0, f32::MAX.into()))
}

/// Like [`load_model`]. A run's model that has no intervals of its own gets them from the run's validation rows.
pub fn load_model_with_intervals(path: &Path) -> Result<Model> {
    let mut model = load_model(path)?;
    if let Target::Number { offset, scale, .. } = model.encoding.target
        && model.intervals.is_empty()
        && path.is_dir()
        && let Some(rows) = Evidence::of(&Folder::open(path, Arc::new(RealDisk))?)?.validation()
    {
        let calibration = Calibration::new(rows, rows.len(), offset, scale, &Helpers::default());
        let mut kernel = Kernel::new(Isa::default());
        let intervals = model.front.iter().map(|member| {
            calibration.intervals(&member.read_inputs(), kernel.apply(member, &rows.features).as_slice(), 1.0)
        });
        model.intervals = intervals.collect();
    }
    Ok(model)
}
