//! Backpropagation over one block, for weights, biases and both slopes.
//!
//! A parameter's gradient is a sum across lanes. It is always taken 16 lanes wide and folded in
//! one fixed tree, whatever the machine's own width.

use fearless_simd::{f32x16, prelude::*};

use super::{
    Activation, Layer, Loss, Network,
    blocks::{BLOCK_ROWS, Block, Strip, for_each_vector, grow},
    forward::squash,
    loss::differentiate,
    product::{Product, slope_at},
};

pub const SUM_WIDTH: usize = 16;

/// What the backward pass keeps from the forward pass, and its working space.
#[derive(Default)]
pub struct Tape {
    /// Each neuron's net input in a piecewise layer, where its output does not show the sign.
    nets: Vec<Strip>,
    outputs: Vec<Strip>,
    deltas: Vec<Strip>,
    /// Every layer but the first, turned round so that the forward product carries deltas back.
    transposed: Vec<f32>,
    partials: Vec<Partial>,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Partial([f32; SUM_WIDTH]);

impl Tape {
    /// Call this whenever the weights have changed.
    #[inline(always)]
    pub fn load(&mut self, network: &Network) {
        self.transposed.resize(network.layers().skip(1).map(|layer| (layer.outputs + 1) * layer.inputs).sum(), 0.0);
        let mut rest = &mut self.transposed[..];
        for layer in network.layers().skip(1) {
            for input in 1..=layer.inputs {
                let column;
                (column, rest) = rest.split_at_mut(layer.outputs + 1);
                column[0] = 0.0;
                for (neuron, weight) in column[1..].iter_mut().enumerate() {
                    *weight = layer.weights[neuron * (layer.inputs + 1) + input];
                }
            }
        }
    }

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
        let mut end = self.record(simd, network, block);
        let (mut deltas, mut earlier) = grow(&mut self.deltas, 2 * network.widest()).split_at_mut(network.widest());
        deltas[..network.outputs()].copy_from_slice(&self.outputs[end - network.outputs()..end]);
        differentiate(simd, loss, &mut deltas[..network.outputs()], block, scale);

        let (lanes, mut transposed) = (block.lanes(), &self.transposed[..]);
        for layer in network.layers().rev() {
            let start = end - layer.outputs;
            let inputs = if start == 0 { block.inputs } else { &self.outputs[start - layer.inputs..start] };
            let (own, gradient) = (&mut deltas[..layer.outputs], &mut gradient[layer.start..]);
            let pass = Pass { layer, inputs, nets: &self.nets[start..end], outputs: &self.outputs[start..end] };
            if lanes == BLOCK_ROWS {
                pass.back::<S, 4>(simd, own, &mut self.partials, gradient);
            } else {
                pass.back::<S, 2>(simd, own, &mut self.partials, gradient);
            }
            if start > 0 {
                let weights;
                (transposed, weights) = transposed.split_at(transposed.len() - (layer.outputs + 1) * layer.inputs);
                Product { weights, slopes: &[], inputs: own, lanes }.write(simd, &mut earlier[..layer.inputs]);
                std::mem::swap(&mut deltas, &mut earlier);
            }
            end = start;
        }
    }

    /// The forward pass, keeping every layer. Returns the number of neurons.
    #[inline(always)]
    fn record<S: Simd>(&mut self, simd: S, network: &Network, block: Block<'_>) -> usize {
        let (neurons, lanes) = (network.layers().map(|layer| layer.outputs).sum(), block.lanes());
        let (nets, outputs) = (grow(&mut self.nets, neurons), grow(&mut self.outputs, neurons));
        let mut start = 0;
        for layer in network.layers() {
            let (before, after) = outputs.split_at_mut(start);
            let inputs = if start == 0 { block.inputs } else { &before[start - layer.inputs..] };
            let (nets, after) = (&mut nets[start..][..layer.outputs], &mut after[..layer.outputs]);
            let product = Product { weights: layer.weights, slopes: &[], inputs, lanes };
            if layer.activation.is_piecewise() {
                product.write(simd, nets);
                for ((net, output), slopes) in nets.iter().zip(after).zip(layer.slopes.chunks_exact(2)) {
                    for_each_vector!(S, lanes, |lane| {
                        let net = net.load(simd, lane);
                        output.store::<S>(lane, net * slope_at(simd, net, slopes));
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
            let (zero, both) = (f32x16::splat(simd, 0.0), self.layer.activation.free_slopes() == 2);
            for (delta, net) in deltas.iter().zip(self.nets) {
                let (mut below, mut above) = (zero, zero);
                for (delta, net) in parts::<S, PARTS>(simd, delta).into_iter().zip(parts::<S, PARTS>(simd, net)) {
                    below = delta.mul_add_precise(net.simd_lt(0.0).select(net, zero), below);
                    above = delta.mul_add_precise(net.simd_lt(0.0).select(zero, net), above);
                }
                let pair = sums.next(simd, 2);
                (pair[0].0, pair[1].0) = (below.to_array(), if both { above } else { zero }.to_array());
            }
            sums.finish(simd);
        }
        self.through_activation(simd, deltas, PARTS * SUM_WIDTH);

        let mut sums = Sums::new(partials, self.inputs.len() + 1, gradient);
        for delta in deltas.iter() {
            let delta = parts::<S, PARTS>(simd, delta);
            let (bias, weights) = sums.next(simd, self.inputs.len() + 1).split_at_mut(1);
            let mut sum = delta[0];
            for part in &delta[1..] {
                sum += *part;
            }
            bias[0].0 = sum.to_array();
            for (partial, input) in weights.iter_mut().zip(self.inputs) {
                let input = parts::<S, PARTS>(simd, input);
                let mut sum = delta[0] * input[0];
                for part in 1..PARTS {
                    sum = delta[part].mul_add_precise(input[part], sum);
                }
                partial.0 = sum.to_array();
            }
        }
        sums.finish(simd);
    }

    #[inline(always)]
    fn through_activation<S: Simd>(&self, simd: S, deltas: &mut [Strip], lanes: usize) {
        let one = S::f32s::splat(simd, 1.0);
        for (neuron, (delta, (net, output))) in deltas.iter_mut().zip(self.nets.iter().zip(self.outputs)).enumerate() {
            for_each_vector!(S, lanes, |lane| {
                let output = output.load(simd, lane);
                let derivative = match self.layer.activation {
                    Activation::Linear => return,
                    Activation::Sigmoid => output * (one - output),
                    Activation::Tanh => one - output * output,
                    _ => slope_at(simd, net.load(simd, lane), &self.layer.slopes[2 * neuron..]),
                };
                delta.store::<S>(lane, delta.load(simd, lane) * derivative);
            });
        }
    }
}

#[inline(always)]
fn parts<S: Simd, const PARTS: usize>(simd: S, strip: &Strip) -> [f32x16<S>; PARTS] {
    let mut parts = [f32x16::splat(simd, 0.0); PARTS];
    for (part, lanes) in parts.iter_mut().zip(strip.0.as_chunks::<SUM_WIDTH>().0) {
        *part = f32x16::load_array_ref(simd, lanes);
    }
    parts
}

/// Sums the lanes of consecutive parameters' partial gradients, 16 parameters at once.
struct Sums<'a> {
    partials: &'a mut [Partial],
    waiting: usize,
    gradient: &'a mut [f32],
}

impl<'a> Sums<'a> {
    /// Few enough to stay in the first-level cache beside the block.
    const HELD: usize = 64;

    #[inline(always)]
    fn new(partials: &'a mut Vec<Partial>, most_at_once: usize, gradient: &'a mut [f32]) -> Self {
        let room = Self::HELD + most_at_once + SUM_WIDTH;
        if partials.len() < room {
            partials.resize(room, Partial([0.0; SUM_WIDTH]));
        }
        Self { partials, waiting: 0, gradient }
    }

    /// Places for the next `count` parameters, all of which the caller must fill.
    #[inline(always)]
    fn next<S: Simd>(&mut self, simd: S, count: usize) -> &mut [Partial] {
        if self.waiting > Self::HELD {
            self.fold(simd);
        }
        self.waiting += count;
        &mut self.partials[self.waiting - count..self.waiting]
    }

    #[inline(always)]
    fn finish<S: Simd>(mut self, simd: S) {
        let padded = self.waiting.next_multiple_of(SUM_WIDTH);
        self.partials[self.waiting..padded].fill(Partial([0.0; SUM_WIDTH]));
        self.waiting = padded;
        self.fold(simd);
    }

    fn fold<S: Simd>(&mut self, simd: S) {
        let whole = self.waiting / SUM_WIDTH * SUM_WIDTH;
        let totals;
        (totals, self.gradient) = std::mem::take(&mut self.gradient).split_at_mut(whole);
        simd.vectorize(
            #[inline(always)]
            || {
                for (total, group) in totals.as_chunks_mut().0.iter_mut().zip(self.partials.as_chunks::<SUM_WIDTH>().0)
                {
                    let low = halve(fold_four(simd, &group[..4]), fold_four(simd, &group[4..8]));
                    let high = halve(fold_four(simd, &group[8..12]), fold_four(simd, &group[12..]));
                    (f32x16::load_array_ref(simd, total) + halve(low, high)).store_array(total);
                }
            },
        );
        self.partials.copy_within(whole..self.waiting, 0);
        self.waiting -= whole;
    }
}

#[inline(always)]
fn fold_four<S: Simd>(simd: S, four: &[Partial]) -> f32x16<S> {
    let first = halve(f32x16::load_array_ref(simd, &four[0].0), f32x16::load_array_ref(simd, &four[1].0));
    halve(first, halve(f32x16::load_array_ref(simd, &four[2].0), f32x16::load_array_ref(simd, &four[3].0)))
}

/// The sums of neighbouring lanes of `low`, then those of `high`.
#[inline(always)]
fn halve<S: Simd>(low: f32x16<S>, high: f32x16<S>) -> f32x16<S> {
    let (even, odd) = low.deinterleave(high);
    even + odd
}
