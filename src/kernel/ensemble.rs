//! Networks whose outputs are weighed together. A lone network is an ensemble of one.

use std::{collections::BTreeSet, sync::Arc};

use fearless_simd::prelude::*;

use super::{
    Link, Network,
    blocks::{Block, Strip, for_each_vector},
    forward,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Ensemble {
    /// Never empty. Their weights sum to 1.
    pub parts: Vec<Weighted>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Weighted {
    pub weight: f32,
    pub network: Arc<Network>,
}

impl From<Network> for Ensemble {
    fn from(network: Network) -> Self {
        Self { parts: vec![Weighted { weight: 1.0, network: network.into() }] }
    }
}

impl Ensemble {
    pub fn networks(&self) -> impl Iterator<Item = &Network> + Clone {
        self.parts.iter().map(|part| &*part.network)
    }

    pub fn networks_mut(&mut self) -> impl Iterator<Item = &mut Network> {
        self.parts.iter_mut().map(|part| Arc::make_mut(&mut part.network))
    }

    /// The network, if there is only one.
    pub fn lone(&self) -> Option<&Network> {
        if let [only] = &self.parts[..] { Some(&only.network) } else { None }
    }

    /// The first of those with the most weight.
    pub fn leader(&self) -> &Network {
        let heaviest = self.parts.iter().rev().max_by(|a, b| a.weight.total_cmp(&b.weight));
        &heaviest.expect("an ensemble has a network").network
    }

    pub fn outputs(&self) -> usize {
        self.parts[0].network.outputs()
    }

    /// Every number that it stores.
    pub fn parameters(&self) -> usize {
        let weights = if self.lone().is_some() { 0 } else { self.parts.len() };
        self.networks().map(Network::parameters).sum::<usize>() + weights
    }

    /// The places of the inputs that any of its networks reads, rising.
    pub fn read_inputs(&self) -> Vec<u32> {
        self.networks().flat_map(Network::read_inputs).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The same function of `inputs` inputs, among which those that it reads lie at `places`.
    pub fn renumbered(&self, places: &[u32], inputs: usize) -> Self {
        let read = self.read_inputs();
        let mut renumbered = self.clone();
        for network in renumbered.networks_mut() {
            network.renumber(|input| places[read.partition_point(|&other| other < input)], inputs);
        }
        renumbered
    }

    /// What holds the mean of its networks within their bounds, which rounding could take it past.
    pub fn bounds(&self) -> Option<Link> {
        let widen = |all: Link, own: Link| Link { low: all.low.min(own.low), high: all.high.max(own.high), ..all };
        let first = Link { exponential: None, ..self.parts[0].network.link? };
        self.networks().try_fold(first, |all, network| Some(widen(all, network.link?)))
    }

    /// The strips that [`Self::run`] needs.
    pub(super) fn scratch_strips(&self) -> usize {
        self.outputs() + 2 * self.networks().map(Network::widest).fold(1, usize::max)
    }

    #[inline(always)]
    pub(super) fn run<'a, S: Simd>(&self, simd: S, block: Block<'_>, scratch: &'a mut [Strip]) -> &'a mut [Strip] {
        let (sums, scratch) = scratch.split_at_mut(self.outputs());
        if let Some(network) = self.lone() {
            return forward::run(simd, network, block, scratch);
        }
        sums.fill(Strip::ZERO);
        for part in &self.parts {
            for (sum, output) in sums.iter_mut().zip(forward::run(simd, &part.network, block, scratch)) {
                for_each_vector!(S, block.lanes(), |lane| {
                    sum.store::<S>(lane, output.load(simd, lane).mul_add_precise(part.weight, sum.load(simd, lane)));
                });
            }
        }
        if let Some(bounds) = self.bounds() {
            bounds.forward(simd, &mut sums[0], block.lanes());
        }
        sums
    }
}
