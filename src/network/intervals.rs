//! A member's prediction intervals, as a model stores them. `calibration` learns them.

use serde::{Deserialize, Serialize};

use crate::{Error, Result, kernel::Link};

/// An answer, and the range that holds the true value in the wanted share of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    pub prediction: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Interval {
    /// The ends are moved out to the prediction if they would leave it outside.
    pub(super) fn new(prediction: f64, lower: f64, upper: f64) -> Self {
        Self { prediction, lower: lower.min(prediction), upper: upper.max(prediction) }
    }
}

/// An interval reaches a half-width to each side of the answer, times the product of the row's factors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intervals {
    /// Rising coverages, each with its half-width in the target's own units.
    pub(super) half_widths: Vec<[f64; 2]>,
    pub(super) factors: Vec<Factor>,
    /// Whether every known target is a whole number.
    pub(super) whole: bool,
}

/// How the size of the errors follows one value of a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Factor {
    /// The place of the input that it reads. Without one, it reads the answer.
    pub input: Option<u32>,
    /// Rising. They cut the values into bins.
    pub edges: Vec<f32>,
    /// One for each bin.
    pub values: Vec<f32>,
}

/// [`Intervals`] at one coverage.
pub(super) struct Bracket<'a> {
    intervals: &'a Intervals,
    half_width: f64,
    /// No true value is expected beyond these.
    limits: [f64; 2],
}

pub(super) fn bin_of(edges: &[f32], value: f32) -> usize {
    edges.iter().filter(|&&edge| edge <= value).count()
}

impl Intervals {
    /// The same with each input at its `new_place`.
    pub(super) fn renumbered(&self, new_place: impl Fn(u32) -> u32) -> Self {
        let mut renumbered = self.clone();
        renumbered.factors.iter_mut().for_each(|factor| factor.input = factor.input.map(&new_place));
        renumbered
    }

    /// Whether it fits a member that reads the inputs at the places `read`.
    pub(super) fn is_sound(&self, read: &[u32]) -> bool {
        let fits = |factor: &Factor| {
            factor.values.len() == factor.edges.len() + 1
                && factor.values.iter().all(|&value| value >= 0.0)
                && factor.input.is_none_or(|input| read.contains(&input))
        };
        self.factors.iter().all(fits)
            && self.half_widths.first() == Some(&[0.0; 2])
            && self.half_widths.is_sorted_by(|a, b| a[0] < b[0] && a[1] <= b[1])
    }

    /// For a member whose answers are `in_units` of what passes its `link`.
    pub(super) fn at(&self, coverage: f64, link: Option<Link>, in_units: impl Fn(f32) -> f64) -> Result<Bracket<'_>> {
        if !(coverage > 0.0 && coverage < 1.0) {
            let cause = format!("an interval cannot cover a share of {coverage}");
            return Err(Error::input(cause, "Give a share between 0 and 1, such as 0.9."));
        }
        let Some(&[[below, narrower], [above, wider]]) =
            self.half_widths.windows(2).find(|pair| pair[1][0] >= coverage)
        else {
            let most = self.half_widths[self.half_widths.len() - 1][0];
            let cause = format!("the model was checked on too few rows to promise a coverage of {coverage}");
            return Err(Error::input(cause, format!("Ask for at most {most}.")));
        };
        let half_width = narrower + (wider - narrower) * (coverage - below) / (above - below);
        // A link's ends are rounded, and the rows that pile up at one must still be covered.
        let limits = link.map_or([f64::NEG_INFINITY, f64::INFINITY], |Link { low, high, .. }| {
            let least = in_units(low.next_down());
            let most = in_units(high.next_up());
            [
                if in_units(low) >= 0.0 { least.max(0.0) } else { least },
                if in_units(high) <= 0.0 { most.min(0.0) } else { most },
            ]
        });
        Ok(Bracket { intervals: self, half_width, limits })
    }
}

impl Bracket<'_> {
    /// Nothing is known of the errors on a row that `is_far` from the training rows, so it gets the widest interval.
    pub fn around(&self, prediction: f64, input: impl Fn(usize) -> f32, is_far: bool) -> Interval {
        let factor = |factor: &Factor| {
            let value = factor.input.map_or(prediction as f32, |place| input(place as usize));
            f64::from(factor.values[bin_of(&factor.edges, value)])
        };
        let [least, most] = self.limits;
        let reach = match is_far && most.is_finite() {
            true => f64::INFINITY,
            false => self.half_width * self.intervals.factors.iter().map(factor).product::<f64>(),
        };
        let mut lower = least.max(prediction - reach);
        let mut upper = most.min(prediction + reach);
        if self.intervals.whole {
            lower = lower.ceil() + 0.0;
            upper = upper.floor() + 0.0;
        }
        Interval::new(prediction, lower, upper)
    }
}
