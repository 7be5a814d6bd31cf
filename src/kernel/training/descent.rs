//! A network on its way down the gradient.

use fearless_simd::prelude::*;

use crate::kernel::dispatch;

use super::{
    CurveSettings, LookupSettings, Moments, Rule, ScaleSettings,
    backward::{Tape, Weighed},
    dropout::Dropout,
    flushed,
    inputs::InputTraining,
    learner::{BlockGradient, Learner, Trace},
    orthogonal::Orthogonaliser,
    rules::{Group, Update},
    sums::SUM_WIDTH,
};
use crate::{
    kernel::{Isa, Loss, Network, Span},
    random::Stream,
};

/// What a recipe adds to plain gradient steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extras {
    /// Each step shrinks the weights by this times its rate, as AdamW does.
    pub weight_decay: f32,
    pub dropout: f32,
    pub curves: CurveSettings,
    pub lookups: LookupSettings,
    pub scales: ScaleSettings,
    pub tweedie_power: f32,
}

/// One value can serve many networks in turn.
pub struct Descent {
    isa: Isa,
    tape: Tape,
    trace: Trace,
    learner: Learner,
    moments: Moments,
    gradient: Vec<f32>,
    l2: f32,
    weight_decay: f32,
    /// Each value's L2 strength, which is zero for biases and slopes.
    strengths: Vec<f32>,
    /// One for each hidden layer, under Muon.
    orthogonalisers: Vec<Orthogonaliser>,
    /// Muon's step for one layer, before it is orthogonalised.
    lookahead: Vec<f32>,
}

impl Descent {
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            tape: Tape::default(),
            trace: Trace::default(),
            learner: Learner::default(),
            moments: Moments::default(),
            gradient: Vec::new(),
            l2: 0.0,
            weight_decay: 0.0,
            strengths: Vec::new(),
            orthogonalisers: Vec::new(),
            lookahead: Vec::new(),
        }
    }

    /// Takes up a network, whose loss gains `l2` ÷ 2 times its squared weights.
    pub fn begin(&mut self, network: Network, moments: Moments, l2: f32) {
        let padded = network.values.len().next_multiple_of(SUM_WIDTH);
        self.strengths.clear();
        self.strengths.resize(padded, 0.0);
        for layer in network.layers() {
            for neuron in self.strengths[layer.start..][..layer.weights.len()].chunks_exact_mut(layer.inputs + 1) {
                neuron[1..].fill(l2);
            }
        }
        self.learner = Learner { network, ..Learner::default() };
        self.moments = moments;
        self.moments.resize(padded);
        self.gradient.resize(padded + SUM_WIDTH, 0.0);
        self.l2 = l2;
        self.weight_decay = 0.0;
        self.orthogonalisers.clear();
    }

    /// The same for a recipe's network, whose curves get their starting values.
    pub fn begin_with(&mut self, network: Network, l2: f32, extras: &Extras, stream: &mut Stream) {
        self.begin(network, Moments::default(), l2);
        self.weight_decay = extras.weight_decay;
        self.learner.tweedie_power = extras.tweedie_power;
        self.learner.dropout =
            (extras.dropout > 0.0).then(|| Dropout::new(extras.dropout, 1.0 / (1.0 - extras.dropout), stream));
        let network = &mut self.learner.network;
        self.learner.inputs =
            Some(dispatch!(self.isa.level(), simd => InputTraining::new(simd, network, extras, stream)));
    }

    /// The network as it stands.
    pub fn network(&self) -> Network {
        let mut network = self.learner.network.clone();
        if let Some(training) = &self.learner.inputs {
            training.scales.fold_into(&mut network);
        }
        network
    }

    /// The moments, from which a later descent can carry on.
    pub fn end(&mut self) -> Moments {
        std::mem::take(&mut self.moments)
    }

    /// The gradient of the mean loss, without L2, in the order of each layer's weights and slopes.
    pub fn gradient(&mut self, batch: Span<'_>, loss: Loss) -> &[f32] {
        self.gradient.fill(0.0);
        for block in batch.blocks() {
            let rows = Weighed { block, loss, scale: 1.0 / batch.len() as f32 };
            self.learner.draw(&mut self.trace);
            self.tape.add_gradient(self.isa, &self.learner, rows, &mut self.trace, &mut self.gradient);
            self.learner.absorb(self.isa, block, &self.trace);
        }
        &self.gradient[..self.learner.network.values.len()]
    }

    pub fn step(&mut self, batch: Span<'_>, loss: Loss, rule: Rule, rate: f32) {
        self.gradient(batch, loss);
        self.descend(rule, rate);
    }

    /// Begins a step whose `blocks` are worked out elsewhere. Nothing else may be called before [`Self::end_step`].
    pub fn begin_step(&mut self, blocks: &mut [BlockGradient]) -> Learner {
        blocks.iter_mut().for_each(|block| self.learner.draw(&mut block.trace));
        std::mem::take(&mut self.learner)
    }

    pub fn end_step(&mut self, learner: Learner, blocks: &[BlockGradient], rule: Rule, rate: f32) {
        self.learner = learner;
        self.gradient.fill(0.0);
        for BlockGradient { rows, trace, dense } in blocks {
            self.gradient.iter_mut().zip(dense).for_each(|(sum, part)| *sum += part);
            rows.all().blocks().for_each(|block| self.learner.absorb(self.isa, block, trace));
        }
        self.descend(rule, rate);
    }

    fn descend(&mut self, rule: Rule, rate: f32) {
        let count = self.learner.network.values.len();
        let update = self.moments.begin_step(rule, rate);
        self.learner.network.values.resize(self.strengths.len(), 0.0);
        dispatch!(self.isa.level(), simd => self.update(simd, update));
        self.learner.network.values.truncate(count);
    }

    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, update: Update) {
        let kept = 1.0 - update.rate * self.weight_decay;
        if let Some(training) = &mut self.learner.inputs {
            training.step(simd, &mut self.learner.network, &self.gradient, update, self.l2, kept);
        }
        if kept < 1.0 {
            self.learner.network.shrink_weights(kept);
        }
        let mut start = 0;
        if let Rule::Muon { beta1, .. } = update.rule {
            start = self.muon(simd, beta1, update.rate);
        }
        let group = Group {
            values: &mut self.learner.network.values[start..],
            gradient: &self.gradient[start..],
            moments: &mut self.moments,
            start,
        };
        update.apply(simd, group, self.strengths[start..].chunks_exact(S::f32s::LEN));
    }

    /// Moves the hidden layers' weights, and returns the place from which Adam is to move the rest.
    #[inline(always)]
    fn muon<S: Simd>(&mut self, simd: S, beta: f32, rate: f32) -> usize {
        let hidden = self.learner.network.layers().len() - 1;
        let first_free_slopes = self.learner.network.layers().find(|layer| layer.activation.free_slopes() > 0);
        let others = match first_free_slopes {
            Some(layer) => layer.start + layer.weights.len(),
            None => self.learner.network.layers().next_back().map_or(0, |last| last.start),
        };
        // Adam works on whole vectors, so it takes over the last few hidden weights too.
        let handover = others / SUM_WIDTH * SUM_WIDTH;
        self.orthogonalisers.resize_with(hidden, Orthogonaliser::default);
        for (depth, orthogonaliser) in self.orthogonalisers.iter_mut().enumerate() {
            let layer = self.learner.network.layers().nth(depth).expect("a hidden layer");
            let columns = layer.inputs + 1;
            let places = layer.start..layer.start + layer.weights.len();
            let own = places.start.min(handover)..places.end.min(handover);
            let terms = self.gradient[places.clone()].iter().zip(&self.strengths[places.clone()]).zip(layer.weights);
            self.lookahead.clear();
            self.lookahead.extend(terms.map(|((gradient, l2), value)| gradient + l2 * value));
            for (first, lookahead) in self.moments.first[own.clone()].iter_mut().zip(&mut self.lookahead) {
                *first = flushed(beta * *first + (1.0 - beta) * *lookahead);
                *lookahead = beta * *first + (1.0 - beta) * *lookahead;
            }
            self.lookahead[own.len()..].fill(0.0);
            orthogonaliser.apply(simd, &mut self.lookahead, columns);
            for (value, step) in self.learner.network.values[own].iter_mut().zip(&self.lookahead) {
                *value = flushed(*value - rate * step);
            }
        }
        handover
    }
}
