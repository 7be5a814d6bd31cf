//! All that learns before the first dense layer: curves, lookups and the inputs' scales.

use fearless_simd::prelude::*;

use super::{Extras, curves::CurveTraining, dropout::Mask, lookups::LookupTraining, rules::Update, scales::Scales};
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
    /// Where the curves' values, and the lookups', begin among the first layer's inputs.
    pub first_curve: usize,
    first_lookup: usize,
}

/// What one block's passes need of it, and leave for it.
#[derive(Default)]
pub struct InputTrace {
    masks: Vec<Mask>,
    placements: Vec<Placement>,
    /// One for each of the first layer's inputs.
    pub deltas: Vec<Strip>,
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
            first_curve,
            first_lookup: first_curve + network.curves.iter().map(Curve::width).sum::<usize>(),
        }
    }

    pub fn draw(&mut self, trace: &mut InputTrace) {
        self.lookups.draw(&mut trace.masks);
    }

    /// Fills `values` with the first layer's inputs.
    #[inline(always)]
    pub fn forward<S: Simd>(
        &self,
        simd: S,
        network: &Network,
        block: Block<'_>,
        trace: &mut InputTrace,
        values: &mut [Strip],
    ) {
        trace.placements.clear();
        embed(simd, network, block.inputs, values, Some(&mut trace.placements));
        self.lookups.mask(&network.lookups, &trace.masks, &mut values[self.first_lookup..]);
        self.scales.apply(0, values);
    }

    /// Takes the deltas back through the scales and the dropout.
    #[inline(always)]
    pub fn backward(&self, network: &Network, trace: &mut InputTrace) {
        self.scales.apply(self.first_curve, &mut trace.deltas);
        self.lookups.mask(&network.lookups, &trace.masks, &mut trace.deltas[self.first_lookup..]);
    }

    /// Adds those deltas to the gradients of the curves and lookups.
    #[inline(always)]
    pub fn add_gradient(&mut self, network: &Network, block: Block<'_>, trace: &InputTrace) {
        if let Some(curves) = &mut self.curves {
            let deltas = trace.deltas[self.first_curve..].chunks(network.curves[0].width());
            let gradients = curves.gradient.chunks_exact_mut(network.curves[0].values.len());
            for ((placement, deltas), gradient) in trace.placements.iter().zip(deltas).zip(gradients) {
                placement.backward(deltas, block.rows, gradient);
            }
        }
        self.lookups.backward(&network.lookups, block, &trace.deltas[self.first_lookup..]);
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
