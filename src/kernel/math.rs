//! Exponentials and logarithms from exactly rounded operations alone. All of them pass a NaN on.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

/// Keeps results clear of subnormal numbers, which many cores handle a hundred times slower.
const EXP_LIMIT: f32 = 60.0;
/// Adding this rounds to a whole number and leaves a biased exponent in the low bits.
const ROUNDER: f32 = 12_582_912.0 + 127.0;
/// (2^f − 1) ÷ f on [−½, ½], highest power first. The relative error of 2^f is below 1e-7.
#[expect(clippy::approx_constant, reason = "fitted together, so the last is only near ln 2")]
const EXP2: [f32; 5] = [0.001_326_472_7, 0.009_671_513, 0.055_507_336, 0.240_222_42, 0.693_147];

/// e^(`factor` · x) as a mantissa and a power of two, for x already within the limit.
#[inline(always)]
fn exp_parts<S: Simd>(simd: S, x: S::f32s, factor: f32) -> (S::f32s, S::f32s) {
    let rounded = x.mul_add_precise(factor * LOG2_E, ROUNDER);
    let fraction = x.mul_add_precise(factor * LOG2_E, S::f32s::splat(simd, ROUNDER) - rounded);
    let mut mantissa = S::f32s::splat(simd, EXP2[0]);
    for coefficient in [EXP2[1], EXP2[2], EXP2[3], EXP2[4], 1.0] {
        mantissa = mantissa.mul_add_precise(fraction, coefficient);
    }
    (mantissa, S::f32s::from_bits(rounded.to_bits() << 23))
}

/// With the constant first, both x86 and Arm return the NaN.
#[inline(always)]
fn at_least<S: Simd>(simd: S, x: S::f32s, floor: f32) -> S::f32s {
    S::f32s::splat(simd, floor).max(x)
}

/// e^x for x ≤ 0.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let (mantissa, power) = exp_parts(simd, at_least(simd, x, -EXP_LIMIT), 1.0);
    mantissa * power
}

/// `height` ÷ (1 + e^(−`steepness` · x))
#[inline(always)]
fn logistic<S: Simd>(simd: S, x: S::f32s, steepness: f32, height: f32) -> S::f32s {
    let limit = EXP_LIMIT / steepness;
    let (mantissa, power) = exp_parts(simd, S::f32s::splat(simd, limit).min(at_least(simd, x, -limit)), -steepness);
    S::f32s::splat(simd, height) / mantissa.mul_add_precise(power, 1.0)
}

#[inline(always)]
pub fn sigmoid<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    logistic(simd, x, 1.0, 1.0)
}

#[inline(always)]
pub fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    logistic(simd, x, 2.0, 2.0) - 1.0
}

/// The natural logarithm of x ≥ 1.
#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // x = m · 2^exponent with m in [√½, √2), and ln m = 2 artanh((m − 1) ÷ (m + 1)).
    let exponent = (x.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 23;
    let power = S::f32s::from_bits((exponent + 127) << 23);
    let ratio = (x - power) / (x + power);
    let mut series = S::f32s::splat(simd, 2.0 / 9.0);
    for coefficient in [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0] {
        series = series.mul_add_precise(ratio * ratio, coefficient);
    }
    let whole = S::f32s::from_bits(exponent | 0x4b00_0000) - 8_388_608.0;
    whole.mul_add_precise(LN_2, series * ratio)
}
