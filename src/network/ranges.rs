//! The range of each column in training, and a watch for rows that lie far outside it.

use std::{collections::BTreeMap, ops::Range};

use fearless_simd::Level;

use crate::kernel::dispatch;
use nalgebra::DMatrix;

use crate::data::{Encoding, Feature, Input, Kind, Measure, counted, power_of_ten_within, quoted, rounded};

/// The least and the greatest value of each column of numbers or dates.
pub type Ranges = BTreeMap<String, [f64; 2]>;

/// A value is far out if it passes an end of its range by this share of the range.
const MARGIN: f64 = 0.5;
/// In a model that has no ranges, it is far out if its scaled input is this large.
const FAR_INPUT: f32 = 20.0;
/// The notices name this many rows, and this many columns.
const NAMED: usize = 5;

/// The ends are rounded outwards, so that they give away no row's cell.
pub fn ranges_of(encoding: &Encoding, features: &DMatrix<f32>) -> Ranges {
    let mut least = vec![f32::MAX; features.nrows()];
    let mut greatest = vec![f32::MIN; features.nrows()];
    for row in features.as_slice().chunks_exact(features.nrows()) {
        for ((least, greatest), &value) in least.iter_mut().zip(&mut greatest).zip(row) {
            *least = least.min(value);
            *greatest = greatest.max(value);
        }
    }
    let amounts = encoding.each_input().enumerate().filter(|(_, (_, input))| input.measure == Measure::Value);
    let ranges = amounts.filter_map(|(place, (feature, input))| {
        let low = input.unscaled(least[place]);
        let high = input.unscaled(greatest[place]);
        let step = power_of_ten_within((high - low) / 20.0);
        let step = if matches!(feature.kind, Kind::Date { .. }) { step.min(1.0) } else { step };
        // A quotient such as 2.9999999999999996 is meant to be whole.
        let steps = |end: f64| rounded(end / step, 14);
        let ends = [steps(low).floor(), steps(high).ceil()].map(|steps| rounded(steps * step, 14));
        ends.iter().all(|end| end.is_finite()).then(|| (feature.column.clone(), ends))
    });
    ranges.collect()
}

/// Counts the rows that lie far outside the training range, over all batches.
pub(super) struct RangeWatch {
    columns: Vec<Watched>,
    rows: usize,
    /// Of the first few of those rows.
    named: Vec<String>,
    /// Their places in the last chunk.
    far_rows: Vec<usize>,
    level: Level,
}

struct Watched {
    /// Among the inputs of a chunk.
    place: usize,
    /// Of the scaled input.
    low: f32,
    high: f32,
    feature: Feature,
    input: Input,
    range: Option<[f64; 2]>,
    far_cells: usize,
}

impl RangeWatch {
    /// For chunks that hold the inputs at the places `read`.
    pub fn new(encoding: &Encoding, read: &[u32], ranges: &Ranges) -> Self {
        let inputs: Vec<_> = encoding.each_input().collect();
        let watched = read.iter().enumerate().filter_map(|(place, &input)| {
            let (feature, input) = Some(inputs[input as usize]).filter(|(_, input)| input.measure == Measure::Value)?;
            let range = ranges.get(&feature.column).copied();
            let [low, high] = range.map_or([-FAR_INPUT, FAR_INPUT], |[low, high]| {
                let margin = MARGIN * (high - low);
                [input.scaled(low - margin), input.scaled(high + margin)]
            });
            Some(Watched { place, low, high, feature: feature.clone(), input: input.clone(), range, far_cells: 0 })
        });
        Self { columns: watched.collect(), rows: 0, named: Vec::new(), far_rows: Vec::new(), level: Level::new() }
    }

    /// Looks through a chunk, whose `inputs` have all its `rows` of each input in turn.
    pub fn look(&mut self, rows: Range<usize>, inputs: &[f32], place_of_row: impl Fn(usize) -> String) {
        let count = rows.len();
        let has_far_cells = dispatch!(self.level, _ => any_far(&self.columns, inputs, count));
        let far_rows = &mut self.far_rows;
        far_rows.clear();
        for row in (0..count).take_while(|_| has_far_cells) {
            for column in &mut self.columns {
                let value = inputs[column.place * count + row];
                if !column.is_far(value) {
                    continue;
                }
                column.far_cells += 1;
                if far_rows.last() != Some(&row) {
                    far_rows.push(row);
                    if self.named.len() < NAMED {
                        self.named.push(column.notice(&place_of_row(rows.start + row), value));
                    }
                }
            }
        }
        self.rows += far_rows.len();
    }

    /// Whether the row at this place of the last chunk is far out.
    pub fn is_far(&self, row: usize) -> bool {
        self.far_rows.binary_search(&row).is_ok()
    }

    /// `are_bounded` says whether the model keeps such rows' answers near those of the training rows.
    pub fn notices(&self, are_bounded: bool) -> Vec<String> {
        if self.rows == 0 {
            return Vec::new();
        }
        let mut columns: Vec<_> = self.columns.iter().filter(|column| column.far_cells > 0).collect();
        columns.sort_by_key(|column| std::cmp::Reverse(column.far_cells));
        let name = |column: &&Watched| format!("{} ({})", quoted(&column.feature.column), column.far_cells);
        let mut names = columns.iter().take(NAMED).map(name).collect::<Vec<_>>().join(", ");
        if columns.len() > NAMED {
            names += &format!(" and {}", counted(columns.len() - NAMED, "more column"));
        }
        let answers = match are_bounded {
            true => "Such answers are guesses, held near what training saw.",
            false => "Such answers are guesses, and this model does not bound them.",
        };
        let total = format!("{} far outside the training range, in {names}. {answers}", counted(self.rows, "row"));
        self.named.iter().cloned().chain([total]).collect()
    }

    pub fn restart(&mut self) {
        if self.rows > 0 {
            self.columns.iter_mut().for_each(|column| column.far_cells = 0);
            self.named.clear();
            self.rows = 0;
        }
    }
}

/// Without an early exit this runs on vectors.
#[inline(always)]
fn any_far(columns: &[Watched], inputs: &[f32], rows: usize) -> bool {
    let mut found = false;
    for column in columns {
        for &value in &inputs[column.place * rows..][..rows] {
            found |= column.is_far(value);
        }
    }
    found
}

impl Watched {
    #[inline(always)]
    fn is_far(&self, scaled: f32) -> bool {
        (scaled < self.low) | (scaled > self.high)
    }

    fn notice(&self, place: &str, scaled: f32) -> String {
        let feature = &self.feature;
        let known = match self.range.map(|ends| ends.map(|end| feature.written(end))) {
            Some([low, high]) => format!("outside the training range, {low} to {high}"),
            None => format!("from the training median, {}", feature.typical_value()),
        };
        let value = feature.written(self.input.unscaled(scaled));
        format!("{place}, column {}: {value} is far {known}", quoted(&feature.column))
    }
}
