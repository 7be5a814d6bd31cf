//! The innermost loop: a weight matrix times a block of rows, in tiles that stay in registers.
//!
//! Each output is its bias plus one multiply-add for each input, in order. The size of a tile
//! therefore changes no bit, and each instruction set takes the one that suits it.

use fearless_simd::prelude::*;

use super::{
    Activation, Layer,
    blocks::{BLOCK_ROWS, Strip},
};

/// With 4 vectors this takes 24 of 32 registers, and with 2 vectors 12 of AVX2's 16.
const MOST_NEURONS: usize = 6;

/// How many of the neurons that are `left` go into the next tile.
#[inline(always)]
pub fn next_tile(left: usize) -> usize {
    // Two middling tiles hide latency better than a full one and a sliver.
    if left <= MOST_NEURONS { left } else { left.div_ceil(2).min(MOST_NEURONS) }
}

/// What happens to the sums while they are still in registers.
#[derive(Clone, Copy)]
pub enum FusedActivation<'a> {
    Linear,
    Relu,
    /// Each neuron's two.
    Slopes(&'a [f32]),
}

impl<'a> FusedActivation<'a> {
    #[inline(always)]
    pub fn of(layer: &Layer<'a>) -> Self {
        match layer.activation {
            Activation::Relu => Self::Relu,
            Activation::TwoSlope | Activation::Prelu => Self::Slopes(layer.slopes),
            Activation::Linear | Activation::Sigmoid | Activation::Tanh | Activation::HardSwish => Self::Linear,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Product<'a, const BACKWARDS: bool> {
    /// Each neuron's bias and weights. Going backwards, the neurons are the inputs and have no bias.
    pub weights: &'a [f32],
    pub activation: FusedActivation<'a>,
    pub inputs: &'a [Strip],
    pub lanes: usize,
}

impl<const BACKWARDS: bool> Product<'_, BACKWARDS> {
    #[inline(always)]
    pub fn write<S: Simd>(self, simd: S, outputs: &mut [Strip]) {
        self.write_from(simd, 0, outputs);
    }

    /// Leaves the outputs before `first` alone.
    pub fn write_from<S: Simd>(self, simd: S, mut first: usize, outputs: &mut [Strip]) {
        simd.vectorize(
            #[inline(always)]
            || {
                while first < outputs.len() {
                    first += match next_tile(outputs.len() - first) {
                        1 => self.neurons::<S, 1>(simd, first, outputs),
                        2 => self.neurons::<S, 2>(simd, first, outputs),
                        3 => self.neurons::<S, 3>(simd, first, outputs),
                        4 => self.neurons::<S, 4>(simd, first, outputs),
                        5 => self.neurons::<S, 5>(simd, first, outputs),
                        _ => self.neurons::<S, 6>(simd, first, outputs),
                    };
                }
            },
        );
    }

    #[inline(always)]
    fn neurons<S: Simd, const NEURONS: usize>(&self, simd: S, first: usize, outputs: &mut [Strip]) -> usize {
        let few_registers = cfg!(not(target_arch = "aarch64")) && S::f32s::LEN < 16;
        if (few_registers && NEURONS > 2) || (S::f32s::LEN == 16 && self.lanes < BLOCK_ROWS) {
            self.tiles::<S, NEURONS, 2>(simd, first, outputs);
        } else {
            self.tiles::<S, NEURONS, 4>(simd, first, outputs);
        }
        NEURONS
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "counted loops over arrays unroll into registers")]
    fn tiles<S: Simd, const NEURONS: usize, const VECTORS: usize>(&self, simd: S, first: usize, outputs: &mut [Strip]) {
        let width = S::f32s::LEN;
        let inputs = self.inputs;
        let fan_in = self.inputs.len();
        let all = outputs.len();
        let mut biases = [&0.0; NEURONS];
        let mut weights = [&self.weights[..fan_in]; NEURONS];
        if !BACKWARDS {
            let mut rest = &self.weights[first * (fan_in + 1)..];
            for neuron in 0..NEURONS {
                (biases[neuron], rest) = rest.split_first().expect("a neuron has its bias");
                (weights[neuron], rest) = rest.split_at(fan_in);
            }
        }
        let outputs = &mut outputs[first..][..NEURONS];
        for tile in 0..self.lanes.min(BLOCK_ROWS) / (VECTORS * width) {
            let lane = tile * VECTORS * width;
            let zero = S::f32s::splat(simd, 0.0);
            let mut sums = [[zero; VECTORS]; NEURONS];
            for neuron in 0..NEURONS {
                sums[neuron] = [S::f32s::splat(simd, *biases[neuron]); VECTORS];
            }
            for input in 0..fan_in {
                let mut values = [zero; VECTORS];
                for vector in 0..VECTORS {
                    values[vector] = inputs[input].load(simd, lane + vector * width);
                }
                let outgoing = if BACKWARDS { &self.weights[input * (all + 1) + 1 + first..][..NEURONS] } else { &[] };
                for neuron in 0..NEURONS {
                    let weight =
                        S::f32s::splat(simd, if BACKWARDS { outgoing[neuron] } else { weights[neuron][input] });
                    for vector in 0..VECTORS {
                        sums[neuron][vector] = values[vector].mul_add_precise(weight, sums[neuron][vector]);
                    }
                }
            }
            macro_rules! store {
                (|$neuron:ident, $sum:ident| $value:expr) => {
                    for $neuron in 0..NEURONS {
                        for vector in 0..VECTORS {
                            let $sum = sums[$neuron][vector];
                            outputs[$neuron].store::<S>(lane + vector * width, $value);
                        }
                    }
                };
            }
            match self.activation {
                FusedActivation::Relu if !BACKWARDS => store!(|neuron, sum| zero.max(sum)),
                FusedActivation::Slopes(slopes) if !BACKWARDS => {
                    let slopes = &slopes[2 * first..][..2 * NEURONS];
                    store!(|neuron, sum| two_slope(simd, sum, &slopes[2 * neuron..]));
                }
                _ => store!(|neuron, sum| sum),
            }
        }
    }
}

/// `net` times its slope. Comparing and selecting would take twice as long.
#[inline(always)]
pub fn two_slope<S: Simd>(simd: S, net: S::f32s, slopes: &[f32]) -> S::f32s {
    let zero = S::f32s::splat(simd, 0.0);
    zero.min(net).mul_add_precise(slopes[0], zero.max(net) * slopes[1])
}
