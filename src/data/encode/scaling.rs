//! How raw numbers become inputs of about unit size.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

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
pub struct Asinh {
    pub centre: f64,
    pub width: f64,
}

impl Asinh {
    /// A column is bent if one value in 200 lies this many of the bulk's spreads from its median.
    const FAR: f64 = 5.0;
    /// So is one in which any value lies this many.
    const FARTHEST: f64 = 20.0;

    #[inline(always)]
    pub fn apply(self, value: f64) -> f64 {
        asinh((value - self.centre) / self.width)
    }

    fn fit(values: &[f64]) -> Option<Self> {
        let quantile = |values: &mut [f64], share: f64| {
            *values.select_nth_unstable_by((share * values.len() as f64) as usize, f64::total_cmp).1
        };
        let mut gaps = values.to_vec();
        let centre = quantile(&mut gaps, 0.5);
        gaps.iter_mut().for_each(|value| *value = (*value - centre).abs());
        let far = quantile(&mut gaps, 0.995);
        let (_, farthest) = ends(&gaps);
        // Where most rows share one value, the others show the scale.
        gaps.retain(|&gap| gap > 0.0);
        let spread = 1.48 * quantile(Some(&mut gaps[..]).filter(|gaps| !gaps.is_empty())?, 0.5);
        (far > Self::FAR * spread || farthest > Self::FARTHEST * spread)
            .then_some(Self { centre, width: (2.0 * spread).max(far * 1e-12) })
    }
}

/// From exactly rounded operations and without branches, so that it has the same bits everywhere and runs on vectors.
/// Its error is below 1e-15 of the larger of 1 and the result.
#[inline(always)]
fn asinh(x: f64) -> f64 {
    const TWO_TO_THE_52: f64 = (1_u64 << 52) as f64;
    let size = x.abs();
    // The square may overflow.
    let sum = size + if size < 1e100 { (size * size + 1.0).sqrt() } else { size };
    // sum = m · 2^exponent with m in [√½, √2), and ln m = 2 artanh((m − 1) ÷ (m + 1)).
    let exponent = sum.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) >> 52;
    let power = f64::from_bits((exponent + 1023) << 52);
    let ratio = (sum - power) / (sum + power);
    let square = ratio * ratio;
    let mut series = 2.0 / 19.0;
    for odd in [17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * square + 2.0 / odd;
    }
    let whole = f64::from_bits(exponent | TWO_TO_THE_52.to_bits()) - TWO_TO_THE_52;
    (whole * LN_2 + series * ratio).copysign(x)
}

impl Scaling {
    /// The offset and scale for these values, or nothing if they do not vary.
    pub(crate) fn fit(self, values: &[f64]) -> Option<(f64, f64)> {
        let (low, high) = ends(values);
        self.fit_within(values, low, high)
    }

    fn fit_within(self, values: &[f64], low: f64, high: f64) -> Option<(f64, f64)> {
        let (offset, scale) = match self {
            Self::Range => (low, high - low),
            Self::Standard | Self::Robust => {
                let count = values.len() as f64;
                let mean = values.iter().sum::<f64>() / count;
                (mean, (values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / count).sqrt())
            }
        };
        (low < high && scale > 0.0).then_some((offset, scale))
    }

    /// The bend, offset and scale for an input.
    pub(crate) fn fit_input(self, values: &[f64]) -> Option<(Option<Asinh>, f64, f64)> {
        let (low, high) = ends(values);
        let (offset, scale) = self.fit_within(values, low, high)?;
        if self != Self::Robust {
            return Some((None, offset, scale));
        }
        if values.iter().fold(true, |all, &value| all & ((value == low) | (value == high))) {
            return Some((None, offset, (high - low) / 2.0));
        }
        let Some(bend) = Asinh::fit(values) else { return Some((None, offset, scale)) };
        let bent: Vec<_> = values.iter().map(|&value| bend.apply(value)).collect();
        self.fit(&bent).map(|(offset, scale)| (Some(bend), offset, scale))
    }

    /// The same for an input that is 1 in `ones` of the `rows` and otherwise 0.
    pub(crate) fn fit_flag(self, ones: usize, rows: usize) -> Option<(f64, f64)> {
        let share = ones as f64 / rows as f64;
        (1..rows).contains(&ones).then(|| match self {
            Self::Range => (0.0, 1.0),
            Self::Standard => (share, (share * (1.0 - share)).sqrt()),
            Self::Robust => (share, 0.5),
        })
    }
}

fn ends(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| {
        (if value < low { value } else { low }, if value > high { value } else { high })
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn asinh_agrees_with_libm_at_every_size() {
        for step in -30_000..30_000 {
            let x = libm::pow(10.0, f64::from(step) / 99.7) * if step % 2 == 0 { 1.0 } else { -1.0 };
            let ours = super::asinh(x);
            let exact = libm::asinh(x);
            assert!((ours - exact).abs() <= 1e-15 * exact.abs().max(1.0), "{x}: {ours} for {exact}");
        }
        assert_eq!(super::asinh(0.0), 0.0);
        assert!(!super::asinh(f64::INFINITY).is_finite());
    }
}
