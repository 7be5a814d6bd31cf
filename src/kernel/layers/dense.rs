//! A dense layer: each neuron's bias and weights, and an activation. Its products are in `product` and `sums`.

use fearless_simd::prelude::*;
use nalgebra::{DMatrixView, Dyn, MatrixView, U2};
use serde::{Deserialize, Serialize};

use crate::kernel::{
    blocks::{Strip, for_each_vector},
    lockstep::in_lockstep,
    math,
    product::{FusedActivation, Product, two_slope},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    Linear,
    /// One slope for negative input and another for the rest, both free (thesis eq. 5.7).
    TwoSlope,
    /// A free slope for negative input, and 1 for the rest.
    Prelu,
    Relu,
    Sigmoid,
    Tanh,
    /// x times x ÷ 4 + ½ held between 0 and 1. It is shaped like SiLU, and needs no exponential.
    HardSwish,
}

impl Activation {
    /// How many of a neuron's slopes are parameters. The negative one comes first.
    pub fn free_slopes(self) -> usize {
        match self {
            Self::TwoSlope => 2,
            Self::Prelu => 1,
            _ => 0,
        }
    }

    pub fn is_piecewise(self) -> bool {
        matches!(self, Self::TwoSlope | Self::Prelu | Self::Relu)
    }

    /// Whether the derivative needs the net input, because the output does not show it.
    fn needs_net(self) -> bool {
        matches!(self, Self::TwoSlope | Self::Prelu | Self::HardSwish)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Layer<'a> {
    pub inputs: usize,
    pub outputs: usize,
    pub activation: Activation,
    /// Where the layer begins in its network's values.
    pub(in crate::kernel) start: usize,
    pub(in crate::kernel) weights: &'a [f32],
    pub(in crate::kernel) slopes: &'a [f32],
}

impl<'a> Layer<'a> {
    /// One column for each neuron: its bias, then a weight for each input.
    pub fn weights(&self) -> DMatrixView<'a, f32> {
        DMatrixView::from_slice(self.weights, self.inputs + 1, self.outputs)
    }

    /// One column for each neuron of a piecewise layer: the slopes below and above zero.
    pub fn slopes(&self) -> MatrixView<'a, f32, U2, Dyn> {
        MatrixView::<f32, U2, Dyn>::from_slice(self.slopes, self.slopes.len() / 2)
    }

    #[inline(always)]
    pub(in crate::kernel) fn forward<S: Simd>(&self, simd: S, inputs: &[Strip], outputs: &mut [Strip], lanes: usize) {
        Product::<false> { weights: self.weights, activation: FusedActivation::of(self), inputs, lanes }
            .write(simd, outputs);
        match self.activation {
            Activation::Sigmoid | Activation::Tanh => in_lockstep!(lanes, squash(simd, self.activation, outputs)),
            Activation::HardSwish => {
                for strip in outputs {
                    for_each_vector!(S, lanes, |lane| strip.store::<S>(lane, hard_swish(simd, strip.load(simd, lane))));
                }
            }
            _ => {}
        }
    }

    /// The same, and fills `nets` if the backward pass will need them.
    #[inline(always)]
    pub(in crate::kernel) fn forward_keeping<S: Simd>(
        &self,
        simd: S,
        inputs: &[Strip],
        nets: &mut [Strip],
        outputs: &mut [Strip],
        lanes: usize,
    ) {
        if !self.activation.needs_net() {
            return self.forward(simd, inputs, outputs, lanes);
        }
        Product::<false> { weights: self.weights, activation: FusedActivation::Linear, inputs, lanes }
            .write(simd, nets);
        if self.activation == Activation::HardSwish {
            for (net, output) in nets.iter().zip(outputs) {
                for_each_vector!(S, lanes, |lane| output.store::<S>(lane, hard_swish(simd, net.load(simd, lane))));
            }
        } else {
            for ((net, output), slopes) in nets.iter().zip(outputs).zip(self.slopes.as_chunks::<2>().0) {
                for_each_vector!(S, lanes, |lane| {
                    output.store::<S>(lane, two_slope(simd, net.load(simd, lane), slopes));
                });
            }
        }
    }

    /// Takes `deltas` from the layer's outputs to its net inputs.
    #[inline(always)]
    pub(in crate::kernel) fn backward<S: Simd>(
        &self,
        simd: S,
        nets: &[Strip],
        outputs: &[Strip],
        deltas: &mut [Strip],
        lanes: usize,
    ) {
        let zero = S::f32s::splat(simd, 0.0);
        let one = S::f32s::splat(simd, 1.0);
        // With the choice outside, each loop is a few instructions.
        macro_rules! scale {
            ($strips:expr, |$neuron:pat_param, $value:ident| $derivative:expr) => {
                for ($neuron, (delta, strip)) in deltas.iter_mut().zip($strips).enumerate() {
                    for_each_vector!(S, lanes, |lane| {
                        let $value = strip.load(simd, lane);
                        delta.store::<S>(lane, delta.load(simd, lane) * $derivative);
                    });
                }
            };
        }
        match self.activation {
            Activation::Linear => {}
            Activation::Relu => scale!(outputs, |_, output| output.simd_gt(0.0).select(one, zero)),
            Activation::Sigmoid => scale!(outputs, |_, output| output * (one - output)),
            Activation::Tanh => scale!(outputs, |_, output| one - output * output),
            Activation::HardSwish => scale!(nets, |_, net| {
                net.abs().simd_lt(2.0).select(net.mul_add_precise(0.5, 0.5), net.simd_gt(0.0).select(one, zero))
            }),
            Activation::TwoSlope | Activation::Prelu => scale!(nets, |neuron, net| {
                let below = S::f32s::splat(simd, self.slopes[2 * neuron]);
                let above = S::f32s::splat(simd, self.slopes[2 * neuron + 1]);
                net.simd_lt(0.0).select(below, above)
            }),
        }
    }
}

#[inline(always)]
fn hard_swish<S: Simd>(simd: S, net: S::f32s) -> S::f32s {
    let gate = S::f32s::splat(simd, 0.0).max(net.mul_add_precise(0.25, 0.5));
    net * S::f32s::splat(simd, 1.0).min(gate)
}

#[inline(always)]
fn squash<S: Simd, const N: usize>(lane: usize, simd: S, activation: Activation, strips: &mut [Strip]) {
    if activation == Activation::Sigmoid {
        for strip in strips {
            strip.store_each::<S, N>(lane, math::sigmoid(simd, strip.load_each(simd, lane)));
        }
    } else {
        for strip in strips {
            strip.store_each::<S, N>(lane, math::tanh(simd, strip.load_each(simd, lane)));
        }
    }
}
