//! The forward pass of one network over one block, which never leaves the first-level cache.

use fearless_simd::prelude::*;

use super::{
    Network,
    blocks::{Block, Strip},
    layers::curve::Placement,
};

/// The network's outputs. `scratch` must hold its widest layer twice.
#[inline(always)]
pub fn run<'a, S: Simd>(simd: S, network: &Network, block: Block<'_>, scratch: &'a mut [Strip]) -> &'a mut [Strip] {
    let (mut before, mut after) = scratch.split_at_mut(scratch.len() / 2);
    for (depth, layer) in network.layers().enumerate() {
        let inputs = match depth {
            0 if network.selection.is_none() => block.inputs,
            0 => {
                embed(simd, network, block.inputs, before, None);
                &before[..layer.inputs]
            }
            _ => &before[..layer.inputs],
        };
        layer.forward(simd, inputs, &mut after[..layer.outputs], block.lanes());
        std::mem::swap(&mut before, &mut after);
    }
    if let Some(link) = &network.link {
        link.forward(simd, &mut before[0], block.lanes());
    }
    &mut before[..network.outputs()]
}

/// Fills `room` with what the first dense layer receives: the selected inputs, the curves' values, and the lookups'.
/// It keeps where the rows lie on each curve if given `placements`.
pub fn embed<S: Simd>(
    simd: S,
    network: &Network,
    inputs: &[Strip],
    mut room: &mut [Strip],
    mut placements: Option<&mut Vec<Placement>>,
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let mut next = |count: usize| room.split_off_mut(..count).expect("the room fits the first layer");
            let selection = network.selection.as_deref().unwrap_or_default();
            for (strip, &place) in next(selection.len()).iter_mut().zip(selection) {
                *strip = inputs[place as usize];
                if let Some(limit) = network.input_limit {
                    strip.0.iter_mut().for_each(|value| *value = value.min(limit).max(-limit));
                }
            }
            for curve in &network.curves {
                let placement = curve.place(&inputs[curve.input as usize]);
                curve.forward(&placement, next(curve.width()));
                if let Some(placements) = &mut placements {
                    placements.push(placement);
                }
            }
            for lookup in &network.lookups {
                lookup.forward(&inputs[lookup.input as usize], next(lookup.width));
            }
        },
    );
}
