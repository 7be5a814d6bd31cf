//! A recipe worked out for one table: the network's shape, and the steps that train it.

use std::sync::Arc;

use super::{
    CrossValidation, Recipe,
    inputs::{InputKind, Profile},
};
use crate::{
    kernel::{
        Activation, BLOCK_ROWS, Basis, Curve, CurveSettings, Extras, Link, Lookup, LookupSettings, Network, Rule,
        ScaleSettings,
    },
    random::{Stream, normal},
    search::scenario::{Scenario, Width},
};

/// A recipe's epochs and batch are those for a table of this many rows.
const USUAL_ROWS: f64 = 4000.0;
/// However few the rows, each of a recipe's epochs has this many steps.
const LEAST_STEPS_PER_EPOCH: f64 = 5.0;
/// On a wide table, the curves and then the layers narrow until the dense layers have about this many weights.
pub const MOST_WEIGHTS: usize = 1 << 18;
/// Inputs have a spread of about 1. The few beyond this would otherwise get answers that nothing supports.
const INPUT_LIMIT: f32 = 5.0;
/// Fetching one input of a row costs as much as copying this many.
const FEW: usize = 8;
/// With more codes than this, how common a category is becomes an input too.
const MOST_CODES_WITHOUT_COUNT: usize = 100;

#[derive(Clone, Debug)]
pub struct Blueprint {
    profiles: Arc<[Profile]>,
    /// The places of the inputs that it reads, rising.
    inputs: Vec<u32>,
    recipe: Recipe,
    curve_width: usize,
    hidden: Vec<usize>,
    activation: Activation,
    /// The outputs of the best answer that ignores the inputs.
    pub constant: Vec<f32>,
    link: Option<Link>,
    pub batch: usize,
    pub steps: usize,
    pub rule: Rule,
    pub rate: f32,
    pub l2: f32,
    pub extras: Extras,
}

impl Blueprint {
    /// For a network that reads `inputs`, and trains on `rows` rows.
    pub fn new(recipe: Recipe, inputs: Vec<u32>, rows: usize, table: &CrossValidation, scenario: &Scenario) -> Self {
        let size_factor = libm::pow(rows as f64 / USUAL_ROWS, 0.25);
        let blocks = (recipe.batch * size_factor / BLOCK_ROWS as f64).round() as usize;
        let batch = (blocks * BLOCK_ROWS).max(BLOCK_ROWS).min(rows);
        let steps_per_epoch = (rows as f64 / size_factor / batch as f64).max(LEAST_STEPS_PER_EPOCH);
        let activation = if recipe.smooth > 0.0 { Activation::HardSwish } else { scenario.network.activation };
        let is_exponential = recipe.tweedie_power >= 1.0;
        let is_code = |&&input: &&u32| matches!(table.profiles[input as usize].kind, InputKind::Code(_));
        let extras = Extras {
            weight_decay: 0.0,
            // Their derivatives are read off their outputs, which dropout changes.
            dropout: if matches!(activation, Activation::Sigmoid | Activation::Tanh) {
                0.0
            } else {
                recipe.dropout as f32
            },
            curves: CurveSettings {
                basis: if recipe.steps > 0.0 { Basis::Steps } else { Basis::Cosines { fading: recipe.fading as f32 } },
                rate: recipe.curve_rate as f32,
                spread: recipe.curve_spread as f32,
                starts_rising: recipe.passes_numbers == 0.0,
            },
            lookups: LookupSettings {
                learnt: inputs.iter().filter(is_code).count(),
                rate: recipe.lookup_rate as f32,
                dropout: recipe.lookup_dropout as f32,
                l2: (recipe.lookup_l2 / rows as f64) as f32,
            },
            scales: ScaleSettings {
                rate: recipe.scale_rate as f32,
                l1: (recipe.scale_l1 / (rows as f64).sqrt()) as f32,
            },
            tweedie_power: recipe.tweedie_power as f32,
        };
        let beta1 = 0.9;
        let beta2 = 0.99;
        let mut blueprint = Self {
            profiles: table.profiles.clone(),
            inputs,
            recipe,
            curve_width: recipe.curve_width as usize,
            hidden: hidden_widths(&recipe, scenario),
            activation,
            constant: table.constant.clone(),
            link: table.link.map(|link| Link { exponential: link.exponential.filter(|_| is_exponential), ..link }),
            batch,
            steps: 0,
            rule: if recipe.muon > 0.0 { Rule::Muon { beta1, beta2 } } else { Rule::Adam { beta1, beta2 } },
            rate: recipe.rate as f32,
            l2: (recipe.l2 / rows as f64) as f32,
            extras,
        };
        blueprint.narrow(scenario);
        blueprint.steady();
        blueprint.with_steps((recipe.epochs * steps_per_epoch) as usize)
    }

    /// The same with another number of steps, over which the weight decay is spread.
    pub fn with_steps(mut self, steps: usize) -> Self {
        const FEWEST_STEPS: usize = 15;
        const MOST_DECAY_PER_STEP: f64 = 0.2;
        self.steps = steps.max(FEWEST_STEPS);
        let per_step = (self.recipe.weight_decay / self.steps as f64).min(MOST_DECAY_PER_STEP);
        self.extras.weight_decay = per_step as f32 / self.rate;
        self
    }

    /// The same with no more steps than `work` pays for.
    pub fn within(self, work: f64) -> Self {
        let steps = (work / self.work_per_step()) as usize;
        if steps < self.steps { self.with_steps(steps) } else { self }
    }

    /// The time that its training takes, in units of one weight's share of one row.
    pub fn work(&self) -> f64 {
        self.steps as f64 * self.work_per_step()
    }

    fn work_per_step(&self) -> f64 {
        const ROW: usize = 200;
        const INPUT: usize = 12;
        /// A block of more inputs than this does not stay in the cache.
        const CACHED_INPUTS: usize = 1000;
        const UNCACHED_INPUT: usize = 50;
        const EMBEDDED_VALUE: usize = 50;
        /// Moving a weight costs as much as this many rows through it.
        const UPDATE: usize = 16;
        const MUON_UPDATE: usize = 64;
        let embedded = self.first_layer_inputs() - self.selection().len();
        let gathered = self.few_inputs().map_or(self.profiles.len(), |few| FEW * few.len());
        let uncached = UNCACHED_INPUT * gathered.saturating_sub(CACHED_INPUTS);
        let per_row = self.dense_weights() + ROW + INPUT * gathered + uncached + EMBEDDED_VALUE * embedded;
        let update = if matches!(self.rule, Rule::Muon { .. }) { MUON_UPDATE } else { UPDATE };
        let codes: usize = self.codes().map(|(_, counts)| counts.len()).sum();
        (self.batch * per_row + update * self.dense_weights() + UPDATE * codes * self.recipe.lookup_width as usize)
            as f64
    }

    /// The inputs that it reads, if fetching them one by one is quicker than copying whole rows.
    pub fn few_inputs(&self) -> Option<&[u32]> {
        (FEW * self.inputs.len() < self.profiles.len()).then_some(&self.inputs)
    }

    fn narrow(&mut self, scenario: &Scenario) {
        const NARROWEST: usize = 16;
        while self.dense_weights() > MOST_WEIGHTS {
            if self.curve_width > 0 && self.first_layer_inputs() > 2 * self.hidden.first().unwrap_or(&0) {
                self.curve_width /= 2;
            } else if scenario.network.hidden.is_none() && self.hidden.iter().any(|&width| width > NARROWEST) {
                self.hidden.iter_mut().for_each(|width| *width = NARROWEST.max(*width / 2));
            } else {
                break;
            }
        }
    }

    /// A step moves every weight about equally far, so together very many inputs would throw a neuron about.
    fn steady(&mut self) {
        const MOST_INPUTS_AT_FULL_RATE: f32 = 600.0;
        let share = (MOST_INPUTS_AT_FULL_RATE / self.first_layer_inputs() as f32).min(1.0);
        self.rate *= share;
        // Useless inputs must still fade in time.
        self.extras.scales.rate /= share;
    }

    fn kinds(&self) -> impl Iterator<Item = (u32, &InputKind)> {
        self.inputs.iter().map(|&input| (input, &self.profiles[input as usize].kind))
    }

    fn codes(&self) -> impl Iterator<Item = (u32, &[u32])> {
        self.kinds().filter_map(
            |(input, kind)| if let InputKind::Code(counts) = kind { Some((input, &counts[..])) } else { None },
        )
    }

    /// The inputs that pass as they are.
    fn selection(&self) -> Vec<u32> {
        let passes = |(_, kind): &(u32, &InputKind)| match kind {
            InputKind::Flag => true,
            InputKind::Number(_) => self.curve_width == 0 || self.recipe.passes_numbers > 0.0,
            InputKind::Code(_) => false,
        };
        self.kinds().filter(passes).map(|(input, _)| input).collect()
    }

    /// A small network spends its few numbers on the lookups alone.
    fn counted_codes(&self) -> impl Iterator<Item = (u32, &[u32])> {
        self.codes().filter(|(_, counts)| counts.len() > MOST_CODES_WITHOUT_COUNT && self.recipe.lookup_width > 1.0)
    }

    fn first_layer_inputs(&self) -> usize {
        let numbers = self.kinds().filter(|(_, kind)| matches!(kind, InputKind::Number(_))).count();
        let looked_up = self.codes().count() * self.recipe.lookup_width as usize + self.counted_codes().count();
        self.selection().len() + numbers * self.curve_width + looked_up
    }

    fn widths(&self) -> Vec<usize> {
        [&[self.first_layer_inputs()], &self.hidden[..], &[self.constant.len()]].concat()
    }

    fn dense_weights(&self) -> usize {
        self.widths().windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum()
    }

    /// Untrained, and answering about as a constant would. The descent gives the curves their values.
    pub fn network(&self, stream: &mut Stream) -> Network {
        let mut network = Network::default();
        network.selection = Some(self.selection().into());
        network.input_limit = Some(INPUT_LIMIT);
        network.link = self.link;
        for (input, kind) in self.kinds().filter(|_| self.curve_width > 0) {
            if let InputKind::Number(quantiles) = kind {
                let knots = quantiles.knots(self.recipe.knots as usize, self.recipe.quantile_share as f32);
                network.curves.push(Curve { input, values: vec![0.0; knots.len() * self.curve_width], knots });
            }
        }
        let width = self.recipe.lookup_width as usize;
        let learnt = self.codes().map(|(input, counts)| Lookup {
            input,
            width,
            values: (0..counts.len() * width).map(|_| self.recipe.lookup_spread as f32 * normal(stream)).collect(),
        });
        let counts = self.counted_codes().map(|(input, counts)| Lookup { input, width: 1, values: log_counts(counts) });
        network.lookups = learnt.chain(counts).collect();

        let widths = self.widths();
        let is_exponential = self.link.is_some_and(|link| link.exponential.is_some());
        for (depth, pair) in widths.windows(2).enumerate() {
            let is_last = depth == self.hidden.len();
            let spread = if is_last { 0.3 } else { 1.0 } / (pair[0] as f32).sqrt();
            let weights = |values: &mut Vec<f32>| {
                for neuron in 0..pair[1] {
                    values.push(match self.constant.get(neuron).filter(|_| is_last) {
                        Some(_) if is_exponential => 0.0,
                        Some(&constant) => constant,
                        None => 0.2 * normal(stream),
                    });
                    values.extend((0..pair[0]).map(|_| spread * normal(stream)));
                }
            };
            let activation = if is_last { Activation::Linear } else { self.activation };
            let slopes = [0.1, 1.0][..activation.free_slopes()].iter().copied().cycle();
            network.push(pair[0], pair[1], activation, weights, slopes);
        }
        network
    }
}

/// The recipe's layers, within what the scenario allows.
fn hidden_widths(recipe: &Recipe, scenario: &Scenario) -> Vec<usize> {
    let network = &scenario.network;
    let widest = if let Width::Neurons(widest) = network.width { widest } else { usize::MAX };
    match &network.hidden {
        Some(fixed) if recipe.layers > 0.0 => fixed.clone(),
        _ => vec![widest.min(recipe.width as usize); network.layers.min(recipe.layers as usize)],
    }
}

/// Standardised over the rows. The pooled rare categories each have a row or so, however many they have together.
fn log_counts(counts: &[u32]) -> Vec<f32> {
    let mut logs: Vec<_> = counts.iter().map(|&count| libm::log(f64::from(count.max(1)))).collect();
    logs[crate::data::Measure::UNLISTED_CODE] = 0.0;
    let rows: f64 = counts.iter().copied().map(f64::from).sum();
    let mean_of = |value: &dyn Fn(f64) -> f64| {
        logs.iter().zip(counts).map(|(&log, &count)| value(log) * f64::from(count)).sum::<f64>() / rows
    };
    let mean = mean_of(&|log| log);
    let spread = mean_of(&|log| (log - mean) * (log - mean)).sqrt().max(0.5);
    logs.iter().map(|log| ((log - mean) / spread) as f32).collect()
}
