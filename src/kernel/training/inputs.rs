//! All that learns before the first dense layer: curves, lookups and the inputs' scales.

use fearless_simd::prelude::*;

use super::{Extras, curves::CurveTraining, lookups::LookupTraining, rules::Update, scales::Scales};
use crate::{
    kernel::{
        Curve, Network,
        blocks::{Block, Strip},
        forward::embed,
        layers::curve::Placement,
    },
    random::Stream,
};

pub struct InputTraining {
    pub scales: Scales,
    curves: Option<CurveTraining>,
    lookups: LookupTraining,
    placements: Vec<Placement>,
    /// Where the curves' values, and the lookups', begin among the first layer's inputs.
    pub first_curve: usize,
    first_lookup: usize,
}

impl InputTraining {
    /// Gives the network's curves their starting values.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, network: &mut Network, extras: &Extras, stream: &mut Stream) -> Self {
        let first_curve = network.selection.as_ref().expect("a recipe's network selects its inputs").len();
        let mut curves = CurveTraining::new(&network.curves, extras.curves, stream);
        if let Some(curves) = &mut curves {
            curves.write(simd, &mut network.curves);
        }
        Self {
            scales: Scales::new(network, extras.scales),
            curves,
            lookups: LookupTraining::new(&network.lookups, extras.lookups, stream),
            placements: Vec::new(),
            first_curve,
            first_lookup: first_curve + network.curves.iter().map(Curve::width).sum::<usize>(),
        }
    }

    /// Fills `values` with the first layer's inputs.
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, network: &Network, block: Block<'_>, values: &mut [Strip]) {
        self.placements.clear();
        embed(simd, network, block.inputs, values, Some(&mut self.placements));
        self.lookups.forward(&network.lookups, &mut values[self.first_lookup..]);
        self.scales.apply(0, values);
    }

    /// Adds to the gradients of the curves and lookups, from the `deltas` of the first layer's inputs.
    pub fn backward<S: Simd>(&mut self, simd: S, network: &Network, block: Block<'_>, deltas: &mut [Strip]) {
        simd.vectorize(
            #[inline(always)]
            || {
                self.scales.apply(self.first_curve, deltas);
                if let Some(curves) = &mut self.curves {
                    let deltas = deltas[self.first_curve..].chunks(network.curves[0].width());
                    let gradients = curves.gradient.chunks_exact_mut(network.curves[0].values.len());
                    for ((placement, deltas), gradient) in self.placements.iter().zip(deltas).zip(gradients) {
                        placement.backward(deltas, block.rows, gradient);
                    }
                }
                self.lookups.backward(&network.lookups, block, &mut deltas[self.first_lookup..]);
            },
        );
    }

    /// `gradient` is that of the dense layers, which must not have moved yet.
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        network: &mut Network,
        gradient: &[f32],
        update: Update,
        l2: f32,
        kept: f32,
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                self.scales.step(simd, network.layers().next().expect("a network has a layer"), gradient, update);
                if let Some(curves) = &mut self.curves {
                    curves.step(simd, update, l2, kept);
                    curves.write(simd, &mut network.curves);
                }
                self.lookups.step(simd, &mut network.lookups, update);
            },
        );
    }
}
