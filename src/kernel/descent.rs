//! Gradient steps: SGD with Nesterov momentum, RMSProp and Adam (thesis §3.7.3), and Muon.

use fearless_simd::{dispatch, prelude::*};
use serde::{Deserialize, Serialize};

use super::{Isa, Loss, Network, Span, backward::Tape, orthogonal::Orthogonaliser, sums::SUM_WIDTH};

/// Smaller values become zero before they, or their squares, can turn subnormal and slow.
const NEGLIGIBLE: f32 = 1e-17;

/// The same for one value that would otherwise shrink for ever.
#[inline(always)]
pub fn flushed(value: f32) -> f32 {
    if value.abs() < NEGLIGIBLE { 0.0 } else { value }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    Nesterov {
        momentum: f32,
    },
    RmsProp {
        decay: f32,
    },
    Adam {
        beta1: f32,
        beta2: f32,
    },
    /// Orthogonalised Nesterov momentum for the hidden layers' weights, and Adam for the rest.
    Muon {
        beta1: f32,
        beta2: f32,
    },
}

/// What a rule remembers between steps. The default is the state before the first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    first: Vec<f32>,
    second: Vec<f32>,
    /// The weight that all gradients so far have in each moment, by which Adam corrects its bias.
    filled: (f32, f32),
}

/// A network on its way down the gradient. One value can serve many networks in turn.
pub struct Descent {
    isa: Isa,
    tape: Tape,
    network: Network,
    moments: Moments,
    gradient: Vec<f32>,
    /// Each value's L2 strength, which is zero for biases and slopes.
    decay: Vec<f32>,
    orthogonaliser: Orthogonaliser,
    /// Muon's step for each value, before it is orthogonalised.
    leads: Vec<f32>,
}

impl Descent {
    pub fn new(isa: Isa) -> Self {
        let (tape, network, moments, gradient, decay, orthogonaliser, leads) = Default::default();
        Self { isa, tape, network, moments, gradient, decay, orthogonaliser, leads }
    }

    /// Takes up a network, whose loss gains `l2` ÷ 2 times its squared weights.
    pub fn begin(&mut self, network: Network, moments: Moments, l2: f32) {
        let padded = network.values.len().next_multiple_of(SUM_WIDTH);
        self.decay.clear();
        self.decay.resize(padded, 0.0);
        for layer in network.layers() {
            for neuron in self.decay[layer.start..][..layer.weights.len()].chunks_exact_mut(layer.inputs + 1) {
                neuron[1..].fill(l2);
            }
        }
        self.network = network;
        self.moments = moments;
        self.gradient.resize(padded + SUM_WIDTH, 0.0);
        self.moments.first.resize(padded, 0.0);
        self.moments.second.resize(padded, 0.0);
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    /// Gives the network back, with the moments from which a later descent can carry on.
    pub fn end(&mut self) -> (Network, Moments) {
        (std::mem::take(&mut self.network), std::mem::take(&mut self.moments))
    }

    /// The gradient of the mean loss, without L2, in the order of each layer's weights and slopes.
    pub fn gradient(&mut self, batch: Span<'_>, loss: Loss) -> &[f32] {
        self.gradient.fill(0.0);
        dispatch!(self.isa.level(), simd => {
            for block in batch.blocks() {
                self.tape.add_gradient(simd, &self.network, (block, loss, 1.0 / batch.len() as f32), &mut self.gradient);
            }
        });
        &self.gradient[..self.network.values.len()]
    }

    pub fn step(&mut self, batch: Span<'_>, loss: Loss, rule: Rule, rate: f32) {
        let count = self.gradient(batch, loss).len();
        self.network.values.resize(self.decay.len(), 0.0);
        dispatch!(self.isa.level(), simd => match rule {
            Rule::Muon { beta1, beta2 } => self.muon(simd, (beta1, beta2), rate),
            _ => self.update(simd, rule, rate),
        });
        self.network.values.truncate(count);
    }

    /// Adam moves everything, and the hidden weights then take their own step from where they were.
    #[inline(always)]
    fn muon<S: Simd>(&mut self, simd: S, (beta1, beta2): (f32, f32), rate: f32) {
        let Self { network, moments, gradient, decay, orthogonaliser, leads, .. } = self;
        let hidden = network.layers().len() - 1;
        leads.clear();
        for layer in network.layers().take(hidden) {
            let start = leads.len();
            let places = layer.start..layer.start + layer.weights.len();
            let terms = gradient[places.clone()].iter().zip(&decay[places.clone()]).zip(&moments.first[places]);
            leads.extend(terms.zip(layer.weights).map(|(((gradient, decay), first), value)| {
                beta1 * beta1 * first + (1.0 - beta1 * beta1) * (gradient + decay * value)
            }));
            orthogonaliser.apply(simd, &mut leads[start..], layer.inputs + 1);
            leads[start..].iter_mut().zip(layer.weights).for_each(|(lead, value)| *lead = value - rate * *lead);
        }
        self.update(simd, Rule::Adam { beta1, beta2 }, rate);
        let mut moved = &self.leads[..];
        for weights in self.network.weights_mut().take(hidden) {
            let own;
            (own, moved) = moved.split_at(weights.len());
            weights.iter_mut().zip(own).for_each(|(weight, own)| *weight = flushed(*own));
        }
    }

    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, rule: Rule, rate: f32) {
        let Moments { first, second, filled } = &mut self.moments;
        if let Rule::Adam { beta1, beta2 } = rule {
            *filled = (beta1 * filled.0 + (1.0 - beta1), beta2 * filled.1 + (1.0 - beta2));
        }
        let width = S::f32s::LEN;
        let correction = (1.0 / filled.0, 1.0 / filled.1);
        let fixed = self.gradient.chunks_exact(width).zip(self.decay.chunks_exact(width));
        let moments = first.chunks_exact_mut(width).zip(second.chunks_exact_mut(width));
        for ((values, (gradient, decay)), (firsts, seconds)) in
            self.network.values.chunks_exact_mut(width).zip(fixed).zip(moments)
        {
            let value = S::f32s::from_slice(simd, values);
            let gradient = value.mul_add_precise(S::f32s::from_slice(simd, decay), S::f32s::from_slice(simd, gradient));
            let gradient = flush(simd, gradient, NEGLIGIBLE);
            let mut first = S::f32s::from_slice(simd, firsts);
            let mut second = S::f32s::from_slice(simd, seconds);
            let change = match rule {
                // Nesterov's rule with the weights kept at the look-ahead point, where the gradient is taken.
                Rule::Nesterov { momentum } => {
                    first = first.mul_add_precise(momentum, gradient * -rate);
                    first.mul_add_precise(momentum, gradient * -rate)
                }
                Rule::RmsProp { decay } => {
                    second = second.mul_add_precise(decay, gradient * gradient * (1.0 - decay));
                    gradient * -rate / (second + 1e-6).sqrt()
                }
                Rule::Adam { beta1, beta2 } | Rule::Muon { beta1, beta2 } => {
                    first = first.mul_add_precise(beta1, gradient * (1.0 - beta1));
                    second = second.mul_add_precise(beta2, gradient * gradient * (1.0 - beta2));
                    first * (-rate * correction.0) / ((second * correction.1).sqrt() + 1e-8)
                }
            };
            flush(simd, value + change, NEGLIGIBLE).store_slice(values);
            flush(simd, first, NEGLIGIBLE).store_slice(firsts);
            flush(simd, second, NEGLIGIBLE * NEGLIGIBLE).store_slice(seconds);
        }
    }
}

#[inline(always)]
fn flush<S: Simd>(simd: S, values: S::f32s, below: f32) -> S::f32s {
    values.abs().simd_lt(below).select(S::f32s::splat(simd, 0.0), values)
}
