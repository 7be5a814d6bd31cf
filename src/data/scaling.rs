//! How raw numbers become inputs of about unit size.

use serde::{Deserialize, Serialize};

/// How every input, and a regression target, is scaled on the training rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scaling {
    /// Mean 0 and standard deviation 1.
    Standard,
    /// From 0 to 1.
    Range,
    /// The same as `Standard`, but an input's long tails are bent in first, and the two values of a
    /// yes-or-no input lie 2 apart however rare one is.
    Robust,
}

/// asinh((x − `centre`) ÷ `width`): straight near the centre, and logarithmic far from it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bend {
    pub centre: f64,
    pub width: f64,
}

impl Bend {
    /// A column is bent if one value in 200 lies this many of the bulk's spreads from its median.
    const FAR: f64 = 5.0;

    pub fn apply(self, value: f64) -> f64 {
        libm::asinh((value - self.centre) / self.width)
    }

    fn fit(values: &[f64]) -> Option<Self> {
        let quantile = |values: &mut [f64], share: f64| {
            *values.select_nth_unstable_by((share * values.len() as f64) as usize, f64::total_cmp).1
        };
        let mut gaps = values.to_vec();
        let centre = quantile(&mut gaps, 0.5);
        gaps.iter_mut().for_each(|value| *value = (*value - centre).abs());
        let far = quantile(&mut gaps, 0.995);
        // Where most rows share one value, the others show the scale.
        gaps.retain(|&gap| gap > 0.0);
        let spread = 1.48 * quantile(Some(&mut gaps[..]).filter(|gaps| !gaps.is_empty())?, 0.5);
        (far > Self::FAR * spread).then_some(Self { centre, width: (2.0 * spread).max(far * 1e-12) })
    }
}

impl Scaling {
    /// The offset and scale for these values, or nothing if they do not vary.
    pub(super) fn fit(self, values: impl Iterator<Item = f64> + Clone) -> Option<(f64, f64)> {
        let (low, high) = ends(values.clone());
        let (offset, scale) = match self {
            Self::Range => (low, high - low),
            Self::Standard | Self::Robust => {
                let count = values.clone().count() as f64;
                let mean = values.clone().sum::<f64>() / count;
                (mean, (values.map(|value| (value - mean) * (value - mean)).sum::<f64>() / count).sqrt())
            }
        };
        (low < high && scale > 0.0).then_some((offset, scale))
    }

    /// The bend, offset and scale for an input.
    pub(super) fn fit_input(self, values: &[f64]) -> Option<(Option<Bend>, f64, f64)> {
        let ((offset, scale), (low, high)) = (self.fit(values.iter().copied())?, ends(values.iter().copied()));
        if self != Self::Robust {
            return Some((None, offset, scale));
        }
        if values.iter().all(|&value| value == low || value == high) {
            return Some((None, offset, (high - low) / 2.0));
        }
        let Some(bend) = Bend::fit(values) else { return Some((None, offset, scale)) };
        let bent: Vec<_> = values.iter().map(|&value| bend.apply(value)).collect();
        self.fit(bent.iter().copied()).map(|(offset, scale)| (Some(bend), offset, scale))
    }
}

fn ends(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
}
