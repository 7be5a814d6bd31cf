//! How curves learn. Their values are a basis times coefficients, and the steps move the coefficients, so that a
//! row teaches the knots near it too. One product serves 64 values of each knot, whichever curves they belong to.

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use nalgebra::DMatrix;

use super::rules::{Group, Moments, Update};
use crate::{
    kernel::{
        Curve,
        blocks::{BLOCK_ROWS, Strip},
        product::{FusedActivation, Product},
    },
    random::{Stream, normal},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// One step at each knot, which suits sharp thresholds.
    Steps,
    /// Cosines whose size is their frequency to the power of minus `fading`, which suit smooth effects.
    Cosines { fading: f32 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurveSettings {
    pub basis: Basis,
    /// As a multiple of the network's rate.
    pub rate: f32,
    /// The size of a curve's random start.
    pub spread: f32,
    /// Whether each curve's first value also starts out rising with its input.
    pub starts_rising: bool,
}

impl Basis {
    /// As a dense layer without biases: a column for each knot. Unit coefficients give a centred curve of unit size.
    fn matrix(self, knots: usize) -> DMatrix<f32> {
        let half_turn = knots - 1;
        let cosines: Vec<_> = (0..2 * half_turn).map(|turn| libm::cosf(PI * turn as f32 / half_turn as f32)).collect();
        let mut matrix = DMatrix::zeros(knots + 1, knots);
        for (term, mut row) in matrix.row_iter_mut().enumerate().skip(1).take(knots - 1) {
            let size = if let Self::Cosines { fading } = self { libm::powf(term as f32, -fading) } else { 1.0 };
            for (knot, value) in row.iter_mut().enumerate() {
                let shape =
                    if self == Self::Steps { f32::from(knot >= term) } else { cosines[term * knot % cosines.len()] };
                *value = size * shape;
            }
            let mean = row.iter().sum::<f32>() / knots as f32;
            row.add_scalar_mut(-mean);
        }
        let size = (matrix.iter().map(|value| value * value).sum::<f32>() / knots as f32).sqrt();
        matrix / size
    }
}

/// For curves that all have the same number of knots and the same width.
pub struct CurveTraining {
    settings: CurveSettings,
    knots: usize,
    width: usize,
    basis: DMatrix<f32>,
    /// For each 64 values, a strip for each term of the basis.
    coefficients: Vec<Strip>,
    moments: Moments,
    /// Laid out like the values of each curve in turn.
    pub gradient: Vec<f32>,
    by_knot: Vec<Strip>,
    by_term: Vec<Strip>,
}

impl CurveTraining {
    pub fn new(curves: &[Curve], settings: CurveSettings, stream: &mut Stream) -> Option<Self> {
        let knots = curves.first()?.knots.len();
        let width = curves[0].width();
        let basis = settings.basis.matrix(knots);
        let rising = rising_coefficients(&basis);
        let mut coefficients = vec![Strip::ZERO; (curves.len() * width).div_ceil(BLOCK_ROWS) * knots];
        for value in 0..curves.len() * width {
            let rises = f32::from(settings.starts_rising && value % width == 0);
            for (strip, rising) in coefficients[value / BLOCK_ROWS * knots..].iter_mut().zip(&rising) {
                strip.0[value % BLOCK_ROWS] = settings.spread * normal(stream) + rises * rising;
            }
        }
        Some(Self {
            settings,
            knots,
            width,
            basis,
            moments: Moments::for_values(coefficients.len() * BLOCK_ROWS),
            coefficients,
            gradient: vec![0.0; curves.len() * knots * width],
            by_knot: vec![Strip::ZERO; knots],
            by_term: vec![Strip::ZERO; knots],
        })
    }

    /// Moves the coefficients against the gradient, which it then clears, after shrinking them by `kept`.
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, update: Update, l2: f32, kept: f32) {
        let update = update.at_times_the_rate(self.settings.rate);
        let gradients = self.gradient.chunks(BLOCK_ROWS * self.knots);
        for (batch, (gradient, coefficients)) in gradients.zip(self.coefficients.chunks_mut(self.knots)).enumerate() {
            let lanes = lanes_for(gradient.len() / self.knots);
            self.by_knot.fill(Strip::ZERO);
            for (curve, gradient) in gradient.chunks_exact(self.knots * self.width).enumerate() {
                for (strip, values) in self.by_knot.iter_mut().zip(gradient.chunks_exact(self.width)) {
                    copy_few(values, &mut strip.0[curve * self.width..]);
                }
            }
            let weights = self.basis.as_slice();
            Product::<true> { weights, activation: FusedActivation::Linear, inputs: &self.by_knot, lanes }
                .write(simd, &mut self.by_term);
            for (term, (strip, gradient)) in coefficients.iter_mut().zip(&self.by_term).enumerate() {
                let values = &mut strip.0[..lanes];
                values.iter_mut().for_each(|value| *value *= kept);
                let start = (batch * self.knots + term) * BLOCK_ROWS;
                update.apply_evenly(
                    simd,
                    Group { values, gradient: &gradient.0, moments: &mut self.moments, start },
                    l2,
                );
            }
        }
        self.gradient.fill(0.0);
    }

    /// Gives the curves the values that the coefficients stand for.
    #[inline(always)]
    pub fn write<S: Simd>(&mut self, simd: S, curves: &mut [Curve]) {
        for (curves, inputs) in curves.chunks_mut(BLOCK_ROWS / self.width).zip(self.coefficients.chunks(self.knots)) {
            let lanes = lanes_for(curves.len() * self.width);
            Product::<false> { weights: self.basis.as_slice(), activation: FusedActivation::Linear, inputs, lanes }
                .write(simd, &mut self.by_knot);
            for (place, curve) in curves.iter_mut().enumerate() {
                for (strip, values) in self.by_knot.iter().zip(curve.values.chunks_exact_mut(self.width)) {
                    copy_few(&strip.0[place * self.width..][..self.width], values);
                }
            }
        }
    }
}

fn lanes_for(values: usize) -> usize {
    values.next_multiple_of(BLOCK_ROWS / 2)
}

/// A copy of unknown length would be a library call.
#[inline(always)]
fn copy_few(from: &[f32], to: &mut [f32]) {
    match from.len() {
        1 => to[0] = from[0],
        2 => to[..2].copy_from_slice(from),
        _ => to[..4].copy_from_slice(&from[..4]),
    }
}

/// The coefficients of a rising curve of unit size.
fn rising_coefficients(basis: &DMatrix<f32>) -> Vec<f32> {
    let knots = basis.ncols();
    let terms = basis.rows(1, knots);
    let weighted = |row: usize| terms.row(row).iter().zip(0..).map(|(value, knot)| value * knot as f32).sum::<f32>();
    let coefficients: Vec<_> = (0..knots).map(weighted).collect();
    let value = |knot: usize| terms.column(knot).iter().zip(&coefficients).map(|(a, b)| a * b).sum::<f32>();
    let size = ((0..knots).map(|knot| value(knot) * value(knot)).sum::<f32>() / knots as f32).sqrt();
    coefficients.iter().map(|coefficient| coefficient / size).collect()
}
