//! What a recipe needs to know of each input: whether it is a flag, a number or a code, and how its values lie.

use crate::data::{Encoding, Rows};
use crate::helpers::Helpers;

/// Unless they are in the order of time, this many of the first rows are a fair sample.
const SAMPLE_ROWS: usize = 16_384;
const MOST_POINTS: usize = 256;

#[derive(Debug)]
pub struct Profile {
    pub variance: f32,
    pub kind: InputKind,
}

#[derive(Debug)]
pub enum InputKind {
    /// It has at most two values, so a curve could add nothing.
    Flag,
    Number(Quantiles),
    /// The number of rows that have each code.
    Code(Vec<u32>),
}

/// Some distinct values, rising, each with the share of the rows below the middle of its own.
#[derive(Debug)]
pub struct Quantiles(Vec<(f32, f32)>);

impl Profile {
    pub fn all(encoding: &Encoding, rows: &Rows, helpers: &Helpers) -> Vec<Self> {
        let inputs: Vec<_> = encoding.features.iter().flat_map(|feature| &feature.inputs).collect();
        let stride = if rows.times.is_some() { rows.len().div_ceil(SAMPLE_ROWS) } else { 1 };
        helpers.each(inputs.len(), |place| {
            let values = rows.features.row(place);
            let mut sample: Vec<f32> = values.iter().step_by(stride).take(SAMPLE_ROWS).copied().collect();
            let count = sample.len() as f32;
            let mean = sample.iter().sum::<f32>() / count;
            let variance = sample.iter().map(|value| (value - mean) * (value - mean)).sum::<f32>() / count;
            let kind = match inputs[place].measure.codes() {
                Some(codes) => {
                    let mut counts = vec![0; codes];
                    values.iter().for_each(|&code| counts[code as usize] += 1);
                    InputKind::Code(counts)
                }
                None => Quantiles::of(&mut sample).map_or(InputKind::Flag, InputKind::Number),
            };
            Self { variance, kind }
        })
    }
}

impl Quantiles {
    /// Nothing if there are under three distinct values.
    fn of(sample: &mut [f32]) -> Option<Self> {
        sample.sort_unstable_by(f32::total_cmp);
        let mut points: Vec<(f32, f32)> = Vec::new();
        let mut below = 0;
        for equals in sample.chunk_by(|a, b| a == b) {
            let rank = (below as f32 + equals.len() as f32 / 2.0) / sample.len() as f32;
            below += equals.len();
            let is_far = points.last().is_none_or(|last| rank - last.1 >= 1.0 / MOST_POINTS as f32);
            if is_far || below == sample.len() || points.len() < 2 {
                points.push((equals[0], rank));
            }
        }
        (points.len() > 2).then_some(Self(points))
    }

    /// `count` rising knots at even steps of a blend of the values' ranks and of the values with their tails pulled in.
    pub fn knots(&self, count: usize, quantile_share: f32) -> Vec<f32> {
        let points = &self.0;
        let measures = |&(value, rank): &(f32, f32)| [rank, value / (1.0 + value * value / 9.0).sqrt()];
        let first = measures(&points[0]);
        let last = measures(&points[points.len() - 1]);
        let position = |point: &(f32, f32)| {
            let [by_rank, by_value] =
                [0, 1].map(|kind| (measures(point)[kind] - first[kind]) / (last[kind] - first[kind]).max(1e-30));
            quantile_share * by_rank + (1.0 - quantile_share) * by_value
        };
        let positions: Vec<_> = points.iter().map(position).collect();
        let mut knots: Vec<f32> = Vec::with_capacity(count);
        for knot in 0..count {
            let wanted = knot as f32 / (count - 1) as f32;
            let after = positions.partition_point(|&position| position < wanted).clamp(1, points.len() - 1);
            let fraction = (wanted - positions[after - 1]) / (positions[after] - positions[after - 1]).max(1e-30);
            let value = points[after - 1].0 + fraction.clamp(0.0, 1.0) * (points[after].0 - points[after - 1].0);
            // Knots that meet would leave a segment without a length to divide by.
            let least = knots.last().map_or(f32::MIN, |&last: &f32| last + 1e-6 * (1.0 + last.abs()));
            knots.push(value.max(least));
        }
        knots
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knots_span_the_values_and_crowd_where_the_rows_do() {
        let mut sample: Vec<f32> = (0..=1000).map(|row| (row * row) as f32 / 1e6).collect();
        let quantiles = Quantiles::of(&mut sample).unwrap();
        for (share, middle) in [(1.0, 0.25), (0.0, 0.48)] {
            let knots = quantiles.knots(5, share);
            assert!(knots[0] == 0.0 && knots[4] == 1.0 && (knots[2] - middle).abs() < 0.01, "{knots:?}");
        }
        assert!(Quantiles::of(&mut [0.0, 1.0, 1.0, 0.0]).is_none());
        let crowded = Quantiles::of(&mut [1.0, 1.0_f32.next_up(), 1.0_f32.next_up().next_up()]).unwrap();
        assert!(crowded.knots(128, 0.5).is_sorted_by(|a, b| a < b));
    }
}
