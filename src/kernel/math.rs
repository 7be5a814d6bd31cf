//! Exponentials and logarithms from exactly rounded operations alone. All of them pass a NaN on.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use crate::kernel::dispatch;

use super::{
    BLOCK_ROWS, Isa,
    blocks::{Strip, for_each_vector},
    lockstep::{Vectors, each},
};

/// Keeps results and their squares clear of subnormal numbers, which many cores handle a hundred times slower.
const EXP_LIMIT: f32 = 40.0;
/// Adding this rounds to a whole number and leaves a biased exponent in the low bits.
const ROUNDER: f32 = 12_582_912.0 + 127.0;
/// (2^f − 1) ÷ f on [−½, ½], highest power first. The relative error of 2^f is below 1e-7.
#[expect(clippy::approx_constant, reason = "fitted together, so the last is only near ln 2")]
const EXP2: [f32; 5] = [0.001_326_472_7, 0.009_671_513, 0.055_507_336, 0.240_222_42, 0.693_147];
/// c and k in 2^f ≈ (c + f² + k f) ÷ (c + f² − k f) on [−½, ½]. The relative error is below 5e-7.
const EXP2_RATIO: [f32; 2] = [25.039_106, 8.677_839];

/// e^(`factor` · x) as 2^fraction times a power of two, for x already within the limit.
#[inline(always)]
fn reduce<S: Simd, const N: usize>(simd: S, x: Vectors<S, N>, factor: f32) -> [Vectors<S, N>; 2] {
    let rounded = each!(simd, |v| x[v].mul_add_precise(factor * LOG2_E, ROUNDER));
    let whole = each!(simd, |v| S::f32s::splat(simd, ROUNDER) - rounded[v]);
    let fraction = each!(simd, |v| x[v].mul_add_precise(factor * LOG2_E, whole[v]));
    [fraction, each!(simd, |v| S::f32s::from_bits(rounded[v].to_bits() << 23))]
}

/// With the constant first, both x86 and Arm return the NaN.
#[inline(always)]
fn at_least<S: Simd>(simd: S, x: S::f32s, floor: f32) -> S::f32s {
    S::f32s::splat(simd, floor).max(x)
}

/// e^x for x up to the limit, as two factors.
#[inline(always)]
pub fn exp<S: Simd, const N: usize>(simd: S, x: Vectors<S, N>) -> [Vectors<S, N>; 2] {
    let [fraction, power] = reduce(simd, each!(simd, |v| at_least(simd, x[v], -EXP_LIMIT)), 1.0);
    // Estrin's scheme has half the delay of Horner's.
    let square = each!(simd, |v| fraction[v] * fraction[v]);
    let mut mantissa = each!(simd, |v| fraction[v].mul_add_precise(EXP2[0], EXP2[1]));
    for [odd, even] in [[EXP2[2], EXP2[3]], [EXP2[4], 1.0]] {
        mantissa = each!(simd, |v| mantissa[v].mul_add_precise(square[v], fraction[v].mul_add_precise(odd, even)));
    }
    [mantissa, power]
}

/// The same for one vector, multiplied out.
#[inline(always)]
pub fn exp_of<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let [[mantissa], [power]] = exp(simd, [x]);
    mantissa * power
}

/// Replaces each x ≤ 0 with e^x.
pub fn exponentiate(isa: Isa, values: &mut [f32]) {
    dispatch!(isa.level(), simd => {
        for part in values.chunks_mut(BLOCK_ROWS) {
            let mut strip = Strip::ZERO;
            strip.0[..part.len()].copy_from_slice(part);
            exponentiate_strip(simd, &mut strip);
            part.copy_from_slice(&strip.0[..part.len()]);
        }
    });
}

#[inline(always)]
fn exponentiate_strip<S: Simd>(simd: S, strip: &mut Strip) {
    for_each_vector!(S, BLOCK_ROWS, |lane| strip.store::<S>(lane, exp_of(simd, strip.load(simd, lane))));
}

/// e^(−`steepness` · x) as a power of two times a numerator over a denominator. A sigmoid has to divide
/// anyway, so the ratio is free, and is as close as a polynomial twice as long.
#[inline(always)]
fn exp_ratio<S: Simd, const N: usize>(simd: S, x: Vectors<S, N>, steepness: f32) -> [Vectors<S, N>; 3] {
    let limit = EXP_LIMIT / steepness;
    let [c, k] = EXP2_RATIO;
    let x = each!(simd, |v| S::f32s::splat(simd, limit).min(at_least(simd, x[v], -limit)));
    let [f, power] = reduce(simd, x, -steepness);
    let even = each!(simd, |v| f[v].mul_add_precise(f[v], c));
    [power, each!(simd, |v| f[v].mul_add_precise(k, even[v])), each!(simd, |v| f[v].mul_add_precise(-k, even[v]))]
}

#[inline(always)]
pub fn sigmoid<S: Simd, const N: usize>(simd: S, x: Vectors<S, N>) -> Vectors<S, N> {
    let [power, above, below] = exp_ratio(simd, x, 1.0);
    let sum = each!(simd, |v| above[v].mul_add_precise(power[v], below[v]));
    each!(simd, |v| below[v] / sum[v])
}

#[inline(always)]
pub fn tanh<S: Simd, const N: usize>(simd: S, x: Vectors<S, N>) -> Vectors<S, N> {
    let [power, above, below] = exp_ratio(simd, x, 2.0);
    let sum = each!(simd, |v| above[v].mul_add_precise(power[v], below[v]));
    each!(simd, |v| (-above[v]).mul_add_precise(power[v], below[v]) / sum[v])
}

/// The natural logarithm of x ≥ 1.
#[inline(always)]
pub fn ln<S: Simd, const N: usize>(simd: S, x: Vectors<S, N>) -> Vectors<S, N> {
    // x = m · 2^exponent with m in [√½, √2), and ln m = 2 artanh((m − 1) ÷ (m + 1)).
    let exponent = each!(simd, |v| S::f32s::from_bits((x[v].to_bits() - FRAC_1_SQRT_2.to_bits()) >> 23));
    let power = each!(simd, |v| S::f32s::from_bits((exponent[v].to_bits() + 127) << 23));
    let ratio = each!(simd, |v| (x[v] - power[v]) / (x[v] + power[v]));
    let mut series = [S::f32s::splat(simd, 2.0 / 9.0); N];
    for coefficient in [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0] {
        series = each!(simd, |v| series[v].mul_add_precise(ratio[v] * ratio[v], coefficient));
    }
    let whole = each!(simd, |v| S::f32s::from_bits(exponent[v].to_bits() | 0x4b00_0000) - 8_388_608.0);
    each!(simd, |v| whole[v].mul_add_precise(LN_2, series[v] * ratio[v]))
}
