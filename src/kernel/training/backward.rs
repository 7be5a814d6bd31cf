//! Backpropagation over one block.

use fearless_simd::{f32x16, prelude::*};

use super::{
    learner::{Learner, Trace},
    sums::{Partial, SUM_WIDTH, Sums, add_weight_gradient, parts},
};
use crate::kernel::{
    Isa, Layer, Loss,
    blocks::{BLOCK_ROWS, Block, Strip, grow},
    dispatch,
    forward::embed,
    loss::differentiate,
    product::{FusedActivation, Product},
};

/// What the backward pass keeps from the forward pass, and its working space.
#[derive(Default)]
pub struct Tape {
    /// Each neuron's net input, in the layers whose derivative needs it.
    nets: Vec<Strip>,
    outputs: Vec<Strip>,
    deltas: Vec<Strip>,
    partials: Vec<Partial>,
    embedded: Vec<Strip>,
}

/// A block whose summed loss counts `scale` times.
#[derive(Clone, Copy)]
pub(super) struct Weighed<'a> {
    pub block: Block<'a>,
    pub loss: Loss,
    pub scale: f32,
}

impl Tape {
    /// Adds the block's gradient to `gradient`, which is laid out like the network's
    /// values with [`SUM_WIDTH`] spare places at the end.
    pub(super) fn add_gradient(
        &mut self,
        isa: Isa,
        learner: &Learner,
        rows: Weighed<'_>,
        trace: &mut Trace,
        gradient: &mut [f32],
    ) {
        dispatch!(isa.level(), simd => self.both_ways(simd, learner, rows, trace, gradient));
    }

    #[inline(always)]
    fn both_ways<S: Simd>(
        &mut self,
        simd: S,
        learner: &Learner,
        rows: Weighed<'_>,
        trace: &mut Trace,
        gradient: &mut [f32],
    ) {
        let Weighed { block, loss, scale } = rows;
        let network = &learner.network;
        let lanes = block.lanes();
        let mut end = self.record(simd, learner, block, trace);
        let hidden = end - network.outputs();
        let first_inputs = if network.selection.is_some() { &self.embedded[..network.inputs()] } else { block.inputs };
        let (mut deltas, mut earlier) = grow(&mut self.deltas, 2 * network.widest()).split_at_mut(network.widest());
        deltas[..network.outputs()].copy_from_slice(&self.outputs[hidden..end]);
        match network.link.and_then(|link| link.exponential) {
            Some(link) => link.differentiate(simd, learner.tweedie_power, &mut deltas[0], block, scale),
            None => differentiate(simd, loss, &mut deltas[..network.outputs()], block, scale),
        }

        for layer in network.layers().rev() {
            let start = end - layer.outputs;
            let own = &mut deltas[..layer.outputs];
            if let Some(dropout) = learner.dropout.as_ref().filter(|_| start < hidden) {
                for (&mask, delta) in trace.masks[start..].iter().zip(own.iter_mut()) {
                    dropout.apply(mask, delta);
                }
            }
            let inputs = if start == 0 { first_inputs } else { &self.outputs[start - layer.inputs..start] };
            let pass = Pass { layer, inputs, nets: &self.nets[start..end], outputs: &self.outputs[start..end] };
            if lanes == BLOCK_ROWS {
                pass.back::<S, 4>(simd, own, &mut self.partials, &mut gradient[layer.start..]);
            } else {
                pass.back::<S, 2>(simd, own, &mut self.partials, &mut gradient[layer.start..]);
            }
            let product =
                Product::<true> { weights: layer.weights, activation: FusedActivation::Linear, inputs: own, lanes };
            if start > 0 {
                product.write(simd, &mut earlier[..layer.inputs]);
                std::mem::swap(&mut deltas, &mut earlier);
            } else if let Some(training) = &learner.inputs {
                product.write_from(simd, training.first_curve, grow(&mut trace.inputs.deltas, layer.inputs));
                training.backward(network, &mut trace.inputs);
            }
            end = start;
        }
    }

    /// The forward pass, keeping every layer. Returns the number of neurons.
    #[inline(always)]
    fn record<S: Simd>(&mut self, simd: S, learner: &Learner, block: Block<'_>, trace: &mut Trace) -> usize {
        let network = &learner.network;
        let mut first_inputs = block.inputs;
        if network.selection.is_some() {
            let embedded = grow(&mut self.embedded, network.inputs());
            match &learner.inputs {
                Some(training) => training.forward(simd, network, block, &mut trace.inputs, embedded),
                None => embed(simd, network, block.inputs, embedded, None),
            }
            first_inputs = embedded;
        }
        let neurons = network.layers().map(|layer| layer.outputs).sum();
        let hidden = neurons - network.outputs();
        let nets = grow(&mut self.nets, neurons);
        let outputs = grow(&mut self.outputs, neurons);
        let mut start = 0;
        for layer in network.layers() {
            let (before, after) = outputs.split_at_mut(start);
            let inputs = if start == 0 { first_inputs } else { &before[start - layer.inputs..] };
            let own = &mut after[..layer.outputs];
            layer.forward_keeping(simd, inputs, &mut nets[start..][..layer.outputs], own, block.lanes());
            if let Some(dropout) = learner.dropout.as_ref().filter(|_| start < hidden) {
                for (&mask, output) in trace.masks[start..].iter().zip(own) {
                    dropout.apply(mask, output);
                }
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
        self.layer.backward(simd, self.nets, self.outputs, deltas, PARTS * SUM_WIDTH);
        add_weight_gradient::<S, PARTS>(simd, deltas, self.inputs, partials, gradient);
    }
}
