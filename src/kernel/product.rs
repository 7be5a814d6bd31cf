//! The innermost loop: a weight matrix times a block of rows, in tiles that stay in registers.
//!
//! Each output is its bias plus one multiply-add for each input, in order. The size of a tile
//! therefore changes no bit, and each instruction set takes the one that suits it.

use fearless_simd::prelude::*;

use super::blocks::{BLOCK_ROWS, Strip};

/// With 4 vectors this takes 24 of 32 registers, and with 2 vectors 12 of AVX2's 16.
const MOST_NEURONS: usize = 6;

/// How many of the neurons that are `left` go into the next tile.
#[inline(always)]
pub fn next_tile(left: usize) -> usize {
    // Two middling tiles hide latency better than a full one and a sliver.
    if left <= MOST_NEURONS { left } else { left.div_ceil(2).min(MOST_NEURONS) }
}

#[derive(Clone, Copy)]
pub struct Product<'a, const BACKWARDS: bool> {
    /// Each neuron's bias and weights. Going backwards, the neurons are the inputs and have no bias.
    pub weights: &'a [f32],
    /// Each neuron's two slopes, or nothing to leave the sums as they are.
    pub slopes: &'a [f32],
    pub inputs: &'a [Strip],
    pub lanes: usize,
}

impl<const BACKWARDS: bool> Product<'_, BACKWARDS> {
    pub fn write<S: Simd>(mut self, simd: S, mut outputs: &mut [Strip]) {
        let stride = 1 + if BACKWARDS { outputs.len() } else { self.inputs.len() };
        simd.vectorize(
            #[inline(always)]
            || {
                while !outputs.is_empty() {
                    let count = next_tile(outputs.len());
                    let now;
                    (now, outputs) = std::mem::take(&mut outputs).split_at_mut(count);
                    match count {
                        1 => self.neurons::<S, 1>(simd, stride, now),
                        2 => self.neurons::<S, 2>(simd, stride, now),
                        3 => self.neurons::<S, 3>(simd, stride, now),
                        4 => self.neurons::<S, 4>(simd, stride, now),
                        5 => self.neurons::<S, 5>(simd, stride, now),
                        _ => self.neurons::<S, 6>(simd, stride, now),
                    }
                    self.weights = &self.weights[if BACKWARDS { count } else { count * stride }..];
                    self.slopes = self.slopes.get(2 * count..).unwrap_or_default();
                }
            },
        );
    }

    #[inline(always)]
    fn neurons<S: Simd, const NEURONS: usize>(self, simd: S, stride: usize, outputs: &mut [Strip]) {
        let few_registers = cfg!(not(target_arch = "aarch64")) && S::f32s::LEN < 16;
        if (few_registers && NEURONS > 2) || (S::f32s::LEN == 16 && self.lanes < BLOCK_ROWS) {
            self.tiles::<S, NEURONS, 2>(simd, stride, outputs);
        } else {
            self.tiles::<S, NEURONS, 4>(simd, stride, outputs);
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "counted loops over arrays unroll into registers")]
    fn tiles<S: Simd, const NEURONS: usize, const VECTORS: usize>(self, simd: S, stride: usize, outputs: &mut [Strip]) {
        let (width, fan_in) = (S::f32s::LEN, self.inputs.len());
        let outputs = &mut outputs[..NEURONS];
        let (mut biases, mut weights) = ([0.0; NEURONS], [&self.weights[..fan_in]; NEURONS]);
        for neuron in 0..if BACKWARDS { 0 } else { NEURONS } {
            let column = &self.weights[neuron * stride..];
            (biases[neuron], weights[neuron]) = (column[0], &column[1..][..fan_in]);
        }
        for tile in 0..self.lanes.min(BLOCK_ROWS) / (VECTORS * width) {
            let lane = tile * VECTORS * width;
            let zero = S::f32s::splat(simd, 0.0);
            let mut sums = [[zero; VECTORS]; NEURONS];
            for neuron in 0..NEURONS {
                sums[neuron] = [S::f32s::splat(simd, biases[neuron]); VECTORS];
            }
            for input in 0..fan_in {
                let mut values = [zero; VECTORS];
                for vector in 0..VECTORS {
                    values[vector] = self.inputs[input].load(simd, lane + vector * width);
                }
                let outgoing = if BACKWARDS { &self.weights[input * stride + 1..][..NEURONS] } else { &[] };
                for neuron in 0..NEURONS {
                    let weight =
                        S::f32s::splat(simd, if BACKWARDS { outgoing[neuron] } else { weights[neuron][input] });
                    for vector in 0..VECTORS {
                        sums[neuron][vector] = values[vector].mul_add_precise(weight, sums[neuron][vector]);
                    }
                }
            }
            let slopes = self.slopes.get(..2 * NEURONS);
            for neuron in 0..NEURONS {
                if let Some(slopes) = slopes {
                    for vector in 0..VECTORS {
                        let sum = sums[neuron][vector];
                        sums[neuron][vector] = sum * slope_at(simd, sum, &slopes[2 * neuron..]);
                    }
                }
                for vector in 0..VECTORS {
                    outputs[neuron].store::<S>(lane + vector * width, sums[neuron][vector]);
                }
            }
        }
    }
}

/// The first of `slopes` where the net input is negative, and the second elsewhere.
#[inline(always)]
pub fn slope_at<S: Simd>(simd: S, net: S::f32s, slopes: &[f32]) -> S::f32s {
    net.simd_lt(0.0).select(S::f32s::splat(simd, slopes[0]), S::f32s::splat(simd, slopes[1]))
}
