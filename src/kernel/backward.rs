//! Backpropagation over one block, for weights, biases and both slopes.

use fearless_simd::{f32x16, prelude::*};

use super::{
    Activation, Layer, Loss, Network,
    blocks::{BLOCK_ROWS, Block, Strip, for_each_vector, grow},
    forward::{select, squash},
    loss::differentiate,
    product::{FusedActivation, Product, two_slope},
    sums::{Partial, SUM_WIDTH, Sums, add_weight_gradient, parts},
};

/// What the backward pass keeps from the forward pass, and its working space.
#[derive(Default)]
pub struct Tape {
    /// Each neuron's net input in a layer with free slopes, where its output does not show the sign.
    nets: Vec<Strip>,
    outputs: Vec<Strip>,
    deltas: Vec<Strip>,
    partials: Vec<Partial>,
    selected: Vec<Strip>,
}

impl Tape {
    /// Adds `scale` times the block's gradient to `gradient`, which is laid out like the network's
    /// values with [`SUM_WIDTH`] spare places at the end.
    #[inline(always)]
    pub fn add_gradient<S: Simd>(
        &mut self,
        simd: S,
        network: &Network,
        (block, loss, scale): (Block<'_>, Loss, f32),
        gradient: &mut [f32],
    ) {
        let inputs = select(network, block.inputs, grow(&mut self.selected, network.widest()));
        let block = Block { inputs, ..block };
        let mut end = Self::record(simd, network, block, [&mut self.nets, &mut self.outputs]);
        let (mut deltas, mut earlier) = grow(&mut self.deltas, 2 * network.widest()).split_at_mut(network.widest());
        deltas[..network.outputs()].copy_from_slice(&self.outputs[end - network.outputs()..end]);
        differentiate(simd, loss, &mut deltas[..network.outputs()], block, scale);

        let lanes = block.lanes();
        for layer in network.layers().rev() {
            let start = end - layer.outputs;
            let inputs = if start == 0 { block.inputs } else { &self.outputs[start - layer.inputs..start] };
            let own = &mut deltas[..layer.outputs];
            let gradient = &mut gradient[layer.start..];
            let pass = Pass { layer, inputs, nets: &self.nets[start..end], outputs: &self.outputs[start..end] };
            if lanes == BLOCK_ROWS {
                pass.back::<S, 4>(simd, own, &mut self.partials, gradient);
            } else {
                pass.back::<S, 2>(simd, own, &mut self.partials, gradient);
            }
            if start > 0 {
                let product =
                    Product::<true> { weights: layer.weights, activation: FusedActivation::Linear, inputs: own, lanes };
                product.write(simd, &mut earlier[..layer.inputs]);
                std::mem::swap(&mut deltas, &mut earlier);
            }
            end = start;
        }
    }

    /// The forward pass, keeping every layer. Returns the number of neurons.
    #[inline(always)]
    fn record<S: Simd>(simd: S, network: &Network, block: Block<'_>, kept: [&mut Vec<Strip>; 2]) -> usize {
        let neurons = network.layers().map(|layer| layer.outputs).sum();
        let lanes = block.lanes();
        let [nets, outputs] = kept.map(|strips| grow(strips, neurons));
        let mut start = 0;
        for layer in network.layers() {
            let (before, after) = outputs.split_at_mut(start);
            let inputs = if start == 0 { block.inputs } else { &before[start - layer.inputs..] };
            let nets = &mut nets[start..][..layer.outputs];
            let after = &mut after[..layer.outputs];
            let product =
                Product::<false> { weights: layer.weights, activation: FusedActivation::of(&layer), inputs, lanes };
            if layer.activation.free_slopes() > 0 {
                Product { activation: FusedActivation::Linear, ..product }.write(simd, nets);
                for ((net, output), slopes) in nets.iter().zip(after).zip(layer.slopes.chunks_exact(2)) {
                    for_each_vector!(S, lanes, |lane| {
                        output.store::<S>(lane, two_slope(simd, net.load(simd, lane), slopes));
                    });
                }
            } else {
                product.write(simd, after);
                squash(simd, layer.activation, after, lanes);
            }
            start += layer.outputs;
        }
        neurons
    }
}

/// One layer, with what passed through it.
struct Pass<'a> {
    layer: Layer<'a>,
    inputs: &'a [Strip],
    nets: &'a [Strip],
    outputs: &'a [Strip],
}

impl Pass<'_> {
    /// Takes `deltas` from the layer's outputs to its net inputs, and adds the layer's gradient.
    #[inline(always)]
    fn back<S: Simd, const PARTS: usize>(
        &self,
        simd: S,
        deltas: &mut [Strip],
        partials: &mut Vec<Partial>,
        gradient: &mut [f32],
    ) {
        if self.layer.activation.free_slopes() > 0 {
            let mut sums = Sums::new(partials, 2, &mut gradient[self.layer.weights.len()..]);
            let zero = f32x16::splat(simd, 0.0);
            let both = self.layer.activation.free_slopes() == 2;
            for (delta, net) in deltas.iter().zip(self.nets) {
                let mut below = zero;
                let mut above = zero;
                for (delta, net) in parts::<S, PARTS>(simd, delta).into_iter().zip(parts::<S, PARTS>(simd, net)) {
                    below = delta.mul_add_precise(net.simd_lt(0.0).select(net, zero), below);
                    above = delta.mul_add_precise(net.simd_lt(0.0).select(zero, net), above);
                }
                let pair = sums.next(simd, 2);
                pair[0].0 = below.to_array();
                pair[1].0 = if both { above } else { zero }.to_array();
            }
            sums.finish(simd);
        }
        self.through_activation(simd, deltas, PARTS * SUM_WIDTH);

        add_weight_gradient::<S, PARTS>(simd, (deltas, self.inputs), partials, gradient);
    }

    #[inline(always)]
    fn through_activation<S: Simd>(&self, simd: S, deltas: &mut [Strip], lanes: usize) {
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
        match self.layer.activation {
            Activation::Linear => {}
            Activation::Relu => scale!(self.outputs, |_, output| output.simd_gt(0.0).select(one, zero)),
            Activation::Sigmoid => scale!(self.outputs, |_, output| output * (one - output)),
            Activation::Tanh => scale!(self.outputs, |_, output| one - output * output),
            Activation::TwoSlope | Activation::Prelu => {
                scale!(self.nets, |neuron, net| {
                    let below = self.layer.slopes[2 * neuron];
                    let above = self.layer.slopes[2 * neuron + 1];
                    net.simd_lt(0.0).select(S::f32s::splat(simd, below), S::f32s::splat(simd, above))
                });
            }
        }
    }
}
