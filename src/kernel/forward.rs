//! The forward pass of one network over one block, which never leaves the first-level cache.

use fearless_simd::prelude::*;

use super::{
    Activation, Network,
    blocks::{Block, Strip},
    lockstep::in_lockstep,
    math,
    product::{FusedActivation, Product},
};

/// The network's outputs. `scratch` must hold its widest layer twice.
#[inline(always)]
pub fn run<'a, S: Simd>(simd: S, network: &Network, block: Block<'_>, scratch: &'a mut [Strip]) -> &'a mut [Strip] {
    let (mut before, mut after) = scratch.split_at_mut(scratch.len() / 2);
    for (depth, layer) in network.layers().enumerate() {
        let inputs = if depth == 0 { select(network, block.inputs, before) } else { &before[..layer.inputs] };
        let outputs = &mut after[..layer.outputs];
        Product::<false> {
            weights: layer.weights,
            activation: FusedActivation::of(&layer),
            inputs,
            lanes: block.lanes(),
        }
        .write(simd, outputs);
        squash(simd, layer.activation, outputs, block.lanes());
        std::mem::swap(&mut before, &mut after);
    }
    &mut before[..network.outputs()]
}

/// The inputs that the network reads, copied to `room` if they are not all.
#[inline(always)]
pub fn select<'a>(network: &Network, inputs: &'a [Strip], room: &'a mut [Strip]) -> &'a [Strip] {
    let Some(selection) = &network.selection else { return inputs };
    room.iter_mut().zip(selection.iter()).for_each(|(strip, &place)| *strip = inputs[place as usize]);
    &room[..selection.len()]
}

/// Applies a smooth activation in place. The piecewise ones are part of the product.
#[inline(always)]
pub fn squash<S: Simd>(simd: S, activation: Activation, strips: &mut [Strip], lanes: usize) {
    if matches!(activation, Activation::Sigmoid | Activation::Tanh) {
        in_lockstep!(lanes, squash_lanes(simd, activation, strips));
    }
}

#[inline(always)]
fn squash_lanes<S: Simd, const N: usize>(lane: usize, simd: S, activation: Activation, strips: &mut [Strip]) {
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
