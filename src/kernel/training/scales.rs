//! A learned scale for each input, which lets useless ones fade. It ends up in the first layer's weights.

use fearless_simd::prelude::*;

use super::{
    rules::{Group, Moments, Update},
    sums::SUM_WIDTH,
};
use crate::kernel::{Layer, Network, blocks::Strip};

/// A scale's gradient is found by dividing by it, and one that reached zero could never come back.
const LEAST_SCALE: f32 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScaleSettings {
    /// As a multiple of the network's rate.
    pub rate: f32,
    /// The loss gains this times each scale.
    pub l1: f32,
}

pub struct Scales {
    settings: ScaleSettings,
    /// For each value that the first layer receives, the place of its input's scale.
    owners: Vec<usize>,
    scales: Vec<f32>,
    moments: Moments,
    gradient: Vec<f32>,
    products: Vec<f32>,
}

impl Scales {
    pub fn new(network: &Network, settings: ScaleSettings) -> Self {
        let read = network.read_inputs();
        let owners = network.sources().map(|input| read.partition_point(|&other| other < input)).collect();
        let padded = read.len().next_multiple_of(SUM_WIDTH);
        Self {
            settings,
            owners,
            scales: vec![1.0; padded],
            moments: Moments::for_values(padded),
            gradient: vec![0.0; padded],
            products: vec![0.0; network.inputs()],
        }
    }

    /// Scales the first layer's inputs from the `first` on, or their deltas.
    #[inline(always)]
    pub fn apply(&self, first: usize, strips: &mut [Strip]) {
        for (strip, &owner) in strips.iter_mut().zip(&self.owners).skip(first) {
            let scale = self.scales[owner];
            strip.0.iter_mut().for_each(|value| *value *= scale);
        }
    }

    /// Scaling an input does what scaling its weights would, so the first layer's `gradient` gives the scales'.
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, layer: Layer<'_>, gradient: &[f32], update: Update) {
        self.products.fill(0.0);
        for (weights, gradient) in layer.weights.chunks_exact(layer.inputs + 1).zip(gradient.chunks(layer.inputs + 1)) {
            for ((sum, weight), gradient) in self.products.iter_mut().zip(&weights[1..]).zip(&gradient[1..]) {
                *sum += weight * gradient;
            }
        }
        self.gradient.fill(self.settings.l1);
        for (product, &owner) in self.products.iter().zip(&self.owners) {
            self.gradient[owner] += product / self.scales[owner];
        }
        let group = Group { values: &mut self.scales, gradient: &self.gradient, moments: &mut self.moments, start: 0 };
        update.at_times_the_rate(self.settings.rate).apply_evenly(simd, group, 0.0);
        self.scales.iter_mut().for_each(|scale| *scale = scale.max(LEAST_SCALE));
    }

    pub fn fold_into(&self, network: &mut Network) {
        let scales: Vec<_> = self.owners.iter().map(|&owner| self.scales[owner]).collect();
        for neuron in network.weights_mut().take(1).flat_map(|weights| weights.chunks_exact_mut(scales.len() + 1)) {
            neuron[1..].iter_mut().zip(&scales).for_each(|(weight, scale)| *weight *= scale);
        }
    }
}
