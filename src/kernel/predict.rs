//! A network's outputs themselves, where the rest of the kernel wants only their loss.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::kernel::dispatch;
use nalgebra::DMatrix;

use super::{
    BLOCK_ROWS, Blocks, Ensemble, Kernel,
    blocks::{Block, Strip, for_each_vector, grow},
    math,
};

/// The first row on which a network's output is not finite.
#[derive(Debug)]
pub struct Overflow(pub usize);

impl Kernel {
    /// The outputs, before any softmax, with one column for each column of `features`.
    pub fn apply(&mut self, ensemble: &Ensemble, features: &DMatrix<f32>) -> DMatrix<f32> {
        self.apply_to(ensemble, features, 0..features.ncols())
    }

    /// The same for some `rows` of the table.
    pub fn apply_to(&mut self, ensemble: &Ensemble, features: &DMatrix<f32>, rows: Range<usize>) -> DMatrix<f32> {
        let scratch = grow(&mut self.strips, ensemble.scratch_strips());
        let mut packed = Blocks::default();
        let mut values = Vec::with_capacity(ensemble.outputs() * rows.len());
        for first in rows.clone().step_by(BLOCK_ROWS) {
            packed.gather(features, first..rows.end.min(first + BLOCK_ROWS), |_| (0.0, 0.0));
            for block in packed.all().blocks() {
                let outputs = dispatch!(self.isa.level(), simd => ensemble.run(simd, block, scratch));
                append_rows(outputs, block.rows, &mut values);
            }
        }
        DMatrix::from_vec(ensemble.outputs(), rows.len(), values)
    }

    /// Appends `in_units` of the output for each of `rows`. `inputs` has all the rows of each input in turn.
    pub fn regress(
        &mut self,
        ensemble: &Ensemble,
        inputs: &[f32],
        rows: usize,
        in_units: impl Fn(f32) -> f64,
        numbers: &mut Vec<f64>,
    ) -> Result<(), Overflow> {
        self.each_block(ensemble, inputs, rows, |outputs, block| {
            numbers.extend(outputs[0].0[..block.rows].iter().map(|&output| in_units(output)));
        })
    }

    /// Appends each row's class. With `logit_offsets` to take off the outputs, it also appends its probabilities.
    pub fn classify(
        &mut self,
        ensemble: &Ensemble,
        inputs: &[f32],
        rows: usize,
        logit_offsets: Option<&[f32]>,
        classes: &mut Vec<u32>,
        probabilities: &mut Vec<f32>,
    ) -> Result<(), Overflow> {
        let level = self.isa.level();
        self.each_block(ensemble, inputs, rows, |outputs, block| {
            let mut best = Strip::ZERO;
            dispatch!(level, simd => choose_classes(simd, outputs, block.lanes(), logit_offsets, &mut best));
            classes.extend(best.0[..block.rows].iter().map(|class| class.to_bits()));
            if logit_offsets.is_some() {
                append_rows(outputs, block.rows, probabilities);
            }
        })
    }

    fn each_block(
        &mut self,
        ensemble: &Ensemble,
        inputs: &[f32],
        rows: usize,
        mut visit: impl FnMut(&mut [Strip], Block<'_>),
    ) -> Result<(), Overflow> {
        let width = inputs.len() / rows;
        let (strips, scratch) = grow(&mut self.strips, width + ensemble.scratch_strips()).split_at_mut(width);
        for first in (0..rows).step_by(BLOCK_ROWS) {
            let count = BLOCK_ROWS.min(rows - first);
            let overflow = dispatch!(self.isa.level(), simd => {
                for (strip, input) in strips.iter_mut().zip(inputs.chunks_exact(rows)) {
                    match input[first..].first_chunk() {
                        Some(whole) => strip.0 = *whole,
                        None => strip.0[..count].copy_from_slice(&input[first..]),
                    }
                }
                let none = &Strip::ZERO;
                let block = Block { inputs: strips, targets: none, weights: none, soft_targets: &[], rows: count };
                let outputs = ensemble.run(simd, block, scratch);
                let overflow = first_overflow(outputs, count);
                visit(outputs, block);
                overflow
            });
            overflow.map_or(Ok(()), |lane| Err(Overflow(first + lane)))?;
        }
        Ok(())
    }
}

#[inline(always)]
fn first_overflow(outputs: &[Strip], rows: usize) -> Option<usize> {
    let mut is_sound = true;
    for strip in outputs {
        // Without an early exit this runs on vectors.
        is_sound &= strip.0[..rows].iter().fold(true, |all, output| all & output.is_finite());
    }
    if is_sound { None } else { (0..rows).find(|&lane| outputs.iter().any(|strip| !strip.0[lane].is_finite())) }
}

/// Leaves the bits of each row's class in `best`, and with `logit_offsets` turns the outputs into probabilities.
#[inline(always)]
fn choose_classes<S: Simd>(
    simd: S,
    outputs: &mut [Strip],
    lanes: usize,
    logit_offsets: Option<&[f32]>,
    best: &mut Strip,
) {
    for_each_vector!(S, lanes, |lane| {
        let mut top = outputs[0].load(simd, lane);
        let mut class = S::f32s::splat(simd, 0.0);
        for (strip, place) in outputs.iter().zip(0..).skip(1) {
            let output = strip.load(simd, lane);
            class = output.simd_gt(top).select(S::f32s::splat(simd, f32::from_bits(place)), class);
            top = top.max(output);
        }
        best.store::<S>(lane, class);
        if let Some(logit_offsets) = logit_offsets {
            let mut top = S::f32s::splat(simd, f32::MIN);
            let mut sum = S::f32s::splat(simd, 0.0);
            for (strip, &offset) in outputs.iter().zip(logit_offsets) {
                top = top.max(strip.load(simd, lane) - offset);
            }
            for (strip, &offset) in outputs.iter_mut().zip(logit_offsets) {
                let power = math::exp_of(simd, strip.load(simd, lane) - offset - top);
                strip.store::<S>(lane, power);
                sum += power;
            }
            for strip in outputs.iter_mut() {
                strip.store::<S>(lane, strip.load(simd, lane) / sum);
            }
        }
    });
}

/// Each row's outputs in turn.
fn append_rows(outputs: &[Strip], rows: usize, values: &mut Vec<f32>) {
    let before = values.len();
    values.resize(before + rows * outputs.len(), 0.0);
    for (place, strip) in outputs.iter().enumerate() {
        let slots = values[before..].chunks_exact_mut(outputs.len());
        slots.zip(&strip.0).for_each(|(row, &output)| row[place] = output);
    }
}
