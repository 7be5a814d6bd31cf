//! The rows that students learn from: real and made-up ones, each with the ensemble's answer.

use std::ops::Range;

use nalgebra::DMatrix;
use rand::RngExt;

use super::Selection;
use crate::{
    data::Rows,
    kernel::Kernel,
    random::Stream,
    search::{Setup, finish::softmax, outputs::side_by_side},
};

/// Made-up rows that no student trains on, and by which all are judged.
const PROBE_ROWS: usize = 2048;
const MOST_ROWS: usize = 200_000;
/// Bounds the memory that a wide table's rows take.
const MOST_VALUES: usize = 1 << 25;

pub struct Transfer {
    pub rows: Rows,
    pub probe: Range<usize>,
    pub lessons: Range<usize>,
}

impl Transfer {
    /// `made_up` rows are wanted beside the real ones.
    pub fn new(teacher: &Selection, made_up: usize, setup: &Setup, stream: &mut Stream) -> Self {
        let table = setup.problem.cross_validation();
        let known = &table.rows;
        let inputs = known.features.nrows();
        let room = (MOST_VALUES / (inputs + table.outputs())).clamp(2 * PROBE_ROWS, MOST_ROWS);
        let probe = 0..PROBE_ROWS.min(made_up / 4);
        let real = known.len().min(room * 3 / 4);
        let lessons = probe.end..probe.end + room.min(real + made_up);

        let mut features = Vec::with_capacity(inputs * lessons.end);
        let mut bases = Vec::with_capacity(lessons.end);
        let row_of = |row: usize| &known.features.as_slice()[row * inputs..][..inputs];
        for place in 0..lessons.end {
            let is_real = (lessons.start..lessons.start + real).contains(&place);
            let base = if is_real {
                (place - lessons.start) * known.len() / real
            } else {
                stream.random_range(0..known.len())
            };
            let swaps = match is_real {
                true => 0,
                false if probe.contains(&place) => 1,
                false => stream.random_range(1..(table.columns.len() / 2).max(4)),
            };
            features.extend_from_slice(row_of(base));
            for _ in 0..swaps {
                let column = table.columns[stream.random_range(0..table.columns.len())].clone();
                let other = row_of(stream.random_range(0..known.len()));
                features[place * inputs..][column.clone()].copy_from_slice(&other[column]);
            }
            bases.push(base);
        }
        let features = DMatrix::from_vec(inputs, lessons.end, features);

        // Each fold's networks answer a share of the lessons, for a fraction of the work. A student learns their mean.
        let folds = table.folds.len();
        let teachers: Vec<_> = (0..folds).map(|own| teacher.ensemble(|fold| fold == own)).collect();
        const ROWS_TOGETHER: usize = 64;
        let mut outputs = setup.helpers.each(lessons.len().div_ceil(ROWS_TOGETHER), |part| {
            let first = lessons.start + part * ROWS_TOGETHER;
            let rows = first..lessons.end.min(first + ROWS_TOGETHER);
            Kernel::new(setup.isa).apply_to(&teachers[part % folds], &features, rows)
        });
        outputs.insert(0, setup.outputs(&teacher.ensemble(|_| true), &features, probe.clone()));
        let mut rows = taught(features, side_by_side(table.outputs(), &outputs));
        rows.weights = known.weights.as_ref().map(|weights| weights.select_rows(&bases));
        Self { rows, probe, lessons }
    }
}

/// Rows with `features`, whose targets are a teacher's `outputs`.
pub(super) fn taught(features: DMatrix<f32>, outputs: DMatrix<f32>) -> Rows {
    match outputs.nrows() {
        1 => Rows::new(features, outputs.as_slice().to_vec()),
        _ => {
            let classes = vec![0.0; outputs.ncols()];
            Rows { soft_targets: Some(softmax(outputs)), ..Rows::new(features, classes) }
        }
    }
}
