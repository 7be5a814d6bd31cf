//! A regression's last step: from the last neuron's value to an answer in the target's scaled units.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::kernel::{
    blocks::{Block, Strip, for_each_vector},
    math,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub exponential: Option<Exponential>,
    /// The answer is then held between these.
    pub low: f32,
    pub high: f32,
}

/// `floor + unit × e^value`, for a target that is never negative and whose causes multiply.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exponential {
    pub floor: f32,
    pub unit: f32,
}

impl Link {
    pub fn parameters(&self) -> usize {
        if self.exponential.is_some() { 4 } else { 2 }
    }

    #[inline(always)]
    pub(in crate::kernel) fn forward<S: Simd>(&self, simd: S, output: &mut Strip, lanes: usize) {
        for_each_vector!(S, lanes, |lane| {
            let mut answer = output.load(simd, lane);
            if let Some(Exponential { floor, unit }) = self.exponential {
                answer = exp(simd, answer).mul_add_precise(unit, floor);
            }
            // With the bounds first, a NaN is passed on.
            answer = S::f32s::splat(simd, self.high).min(S::f32s::splat(simd, self.low).max(answer));
            output.store::<S>(lane, answer);
        });
    }
}

impl Exponential {
    /// The value is held within plus or minus this, so that nothing overflows.
    pub const LIMIT: f32 = 15.0;

    /// Replaces the values with the derivatives of `scale` times the rows' Tweedie deviance. Its `power` runs from 1
    /// for Poisson to 2 for gamma. Unlike the squared error of logarithms, it is least at the target's mean.
    #[inline(always)]
    pub(in crate::kernel) fn differentiate<S: Simd>(
        &self,
        simd: S,
        power: f32,
        output: &mut Strip,
        block: Block<'_>,
        scale: f32,
    ) {
        for_each_vector!(S, block.lanes(), |lane| {
            let value = output.load(simd, lane);
            let target = (block.targets.load(simd, lane) - self.floor) * (1.0 / self.unit);
            let slope = (exp(simd, value) - target) * exp(simd, value * (1.0 - power));
            let derivative = slope * block.weights.load(simd, lane) * (2.0 * scale);
            output.store::<S>(lane, block.holds_rows(simd, lane).select(derivative, S::f32s::splat(simd, 0.0)));
        });
    }
}

#[inline(always)]
fn exp<S: Simd>(simd: S, value: S::f32s) -> S::f32s {
    let floor = S::f32s::splat(simd, -Exponential::LIMIT);
    math::exp_of(simd, S::f32s::splat(simd, Exponential::LIMIT).min(floor.max(value)))
}
