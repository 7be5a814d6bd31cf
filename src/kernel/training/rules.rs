//! The update rules: SGD with Nesterov momentum, RMSProp and Adam (thesis §3.7.3).

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::sums::SUM_WIDTH;

/// Smaller values become zero before they, or their squares, can turn subnormal and slow.
const NEGLIGIBLE: f32 = 1e-17;

/// The same for one value that would otherwise shrink for ever.
#[inline(always)]
pub fn flushed(value: f32) -> f32 {
    if value.abs() < NEGLIGIBLE { 0.0 } else { value }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    Nesterov {
        momentum: f32,
    },
    RmsProp {
        decay: f32,
    },
    Adam {
        beta1: f32,
        beta2: f32,
    },
    /// Orthogonalised Nesterov momentum for the hidden layers' weights, and Adam for the rest.
    Muon {
        beta1: f32,
        beta2: f32,
    },
}

/// What a rule remembers between steps. The default is the state before the first.
/// Sub-algorithms save it, so its fields are a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub(super) first: Vec<f32>,
    pub(super) second: Vec<f32>,
    /// The weight that all gradients so far have in each moment, by which Adam corrects its bias.
    filled: [f32; 2],
}

impl Moments {
    pub(super) fn resize(&mut self, values: usize) {
        self.first.resize(values, 0.0);
        self.second.resize(values, 0.0);
    }

    pub(super) fn for_values(values: usize) -> Self {
        let mut moments = Self::default();
        moments.resize(values);
        moments
    }

    /// Counts one more step, and returns what it does to each value.
    pub(super) fn begin_step(&mut self, rule: Rule, rate: f32) -> Update {
        if let Rule::Adam { beta1, beta2 } | Rule::Muon { beta1, beta2 } = rule {
            self.filled = [beta1 * self.filled[0] + (1.0 - beta1), beta2 * self.filled[1] + (1.0 - beta2)];
        }
        Update { rule, rate, corrections: self.filled.map(|filled| 1.0 / filled) }
    }
}

/// One step of a rule.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub rule: Rule,
    pub rate: f32,
    corrections: [f32; 2],
}

/// Values that move together, in a whole number of [`SUM_WIDTH`].
pub(super) struct Group<'a> {
    pub values: &'a mut [f32],
    pub gradient: &'a [f32],
    pub moments: &'a mut Moments,
    /// Where the values' own moments begin.
    pub start: usize,
}

impl Update {
    pub fn at_times_the_rate(self, factor: f32) -> Self {
        Self { rate: self.rate * factor, ..self }
    }

    /// The same L2 strength for every value.
    #[inline(always)]
    pub fn apply_evenly<S: Simd>(self, simd: S, group: Group<'_>, l2: f32) {
        self.apply(simd, group, std::iter::repeat(&[l2; SUM_WIDTH][..S::f32s::LEN]));
    }

    /// `l2` has the L2 strengths of each vector of values.
    #[inline(always)]
    pub fn apply<'a, S: Simd>(self, simd: S, group: Group<'_>, l2: impl Iterator<Item = &'a [f32]>) {
        let Self { rule, rate, corrections } = self;
        let width = S::f32s::LEN;
        let fixed = group.gradient.chunks_exact(width).zip(l2);
        let firsts = group.moments.first[group.start..].chunks_exact_mut(width);
        let seconds = group.moments.second[group.start..].chunks_exact_mut(width);
        for ((values, (gradient, l2)), (firsts, seconds)) in
            group.values.chunks_exact_mut(width).zip(fixed).zip(firsts.zip(seconds))
        {
            let value = S::f32s::from_slice(simd, values);
            let gradient = value.mul_add_precise(S::f32s::from_slice(simd, l2), S::f32s::from_slice(simd, gradient));
            let gradient = flush(simd, gradient, NEGLIGIBLE);
            let mut first = S::f32s::from_slice(simd, firsts);
            let mut second = S::f32s::from_slice(simd, seconds);
            let change = match rule {
                // Nesterov's rule with the weights kept at the look-ahead point, where the gradient is taken.
                Rule::Nesterov { momentum } => {
                    first = first.mul_add_precise(momentum, gradient * -rate);
                    first.mul_add_precise(momentum, gradient * -rate)
                }
                Rule::RmsProp { decay } => {
                    second = second.mul_add_precise(decay, gradient * gradient * (1.0 - decay));
                    gradient * -rate / (second + 1e-6).sqrt()
                }
                Rule::Adam { beta1, beta2 } | Rule::Muon { beta1, beta2 } => {
                    first = first.mul_add_precise(beta1, gradient * (1.0 - beta1));
                    second = second.mul_add_precise(beta2, gradient * gradient * (1.0 - beta2));
                    first * (-rate * corrections[0]) / ((second * corrections[1]).sqrt() + 1e-8)
                }
            };
            flush(simd, value + change, NEGLIGIBLE).store_slice(values);
            flush(simd, first, NEGLIGIBLE).store_slice(firsts);
            flush(simd, second, NEGLIGIBLE * NEGLIGIBLE).store_slice(seconds);
        }
    }
}

#[inline(always)]
fn flush<S: Simd>(simd: S, values: S::f32s, below: f32) -> S::f32s {
    values.abs().simd_lt(below).select(S::f32s::splat(simd, 0.0), values)
}
