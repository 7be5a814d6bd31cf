//! One network in integers. Its weight in an ensemble is folded into its last layer.

use std::f64::consts::LN_2;

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::{
    Column, Sources, Unit,
    arithmetic::exp2,
    channel::{Channel, channels},
    dense::{Dense, NetStep, Rows, Transfer, Wanted},
    rounding::Rounding,
    table::Table,
};
use crate::{
    data::Target,
    kernel::{Activation, Layer, Weighted, plain},
};

/// The steps in 1 of a class's output.
pub const LOGIT_STEPS: i32 = 1024;
/// The record after a network's last neuron.
const END: i32 = -1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IntegerNetwork {
    pub channels: Vec<Channel>,
    pub layers: Vec<Dense>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bounds: Option<Bounds>,
}

/// A regression's answer is `low + gain × net + base`, with the last two terms held between 0 and `range`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// 0 for an exponential link, whose net is a logarithm to base 2.
    pub gain: i16,
    pub base: i32,
    pub range: i32,
    pub low: i32,
}

impl IntegerNetwork {
    pub(super) fn outline(part: &Weighted, sources: &Sources) -> Self {
        let network = &part.network;
        let hidden = hidden_layers(part)
            .map(|layer| Dense::outline(layer.inputs, layer.outputs, Transfer::of(layer.activation)));
        let mut layers: Vec<_> = hidden.collect();
        let inputs = layers.last().map_or(network.inputs(), |layer| layer.biases.len());
        layers.push(Dense::outline(
            inputs,
            if network.outputs() == 2 { 1 } else { network.outputs() },
            Transfer::Output,
        ));
        Self {
            channels: channels(network, sources).into_iter().map(|scaled| scaled.channel).collect(),
            layers,
            bounds: sources.answer.map(|unit| Bounds::outline(part, &sources.target, unit)),
        }
    }

    pub(super) fn channels_of(&self, sources: &Sources, row: &[f32]) -> Vec<i32> {
        self.channels.iter().map(|channel| channel.of_encoded(sources, row)).collect()
    }

    /// Fills in the outline, layer by layer, to follow `part` on `rows`.
    pub(super) fn round(&mut self, part: &Weighted, sources: &Sources, rows: &DMatrix<f32>) {
        let network = &part.network;
        let mut values: Vec<_> = rows.column_iter().map(|row| self.channels_of(sources, row.as_slice())).collect();
        let mut steps: Vec<_> = channels(network, sources).iter().map(|scaled| scaled.step).collect();
        let mut floats =
            network.selection.as_ref().map_or_else(|| rows.clone(), |places| plain::embedded(network, places, rows));
        let (last, hidden) = self.layers.split_last_mut().expect("a network has a layer");
        for (dense, layer) in hidden.iter_mut().zip(hidden_layers(part)) {
            let neurons = wanted_neurons(layer, &steps, &floats);
            let rows = Rows { values: &values, rounding: &Rounding::new(&values) };
            let round = |(neuron, wanted)| dense.round_hidden(neuron, layer.activation, wanted, rows);
            steps = neurons.iter().enumerate().map(round).collect();
            values = values.iter().map(|row| dense.run(row)).collect();
            floats = DMatrix::from_fn(layer.outputs, values.len(), |neuron, row| {
                plain::activated(&layer, neuron, neurons[neuron].nets[row] as f32)
            });
        }

        let mut outputs = match network.layers().nth(hidden.len()) {
            Some(layer) => wanted_neurons(layer, &steps, &floats),
            None => (0..steps.len()).map(|neuron| passed_on(neuron, &steps, &floats)).collect(),
        };
        if let [first, second] = &mut outputs[..] {
            second.weights -= &first.weights;
            second.nets.iter_mut().zip(&first.nets).for_each(|(net, first)| *net -= first);
            outputs.remove(0);
        }
        let rows = Rows { values: &values, rounding: &Rounding::new(&values) };
        let weight = f64::from(part.weight);
        for (neuron, wanted) in outputs.into_iter().enumerate() {
            let (Some(bounds), Some(unit), &Target::Number { scale, .. }) =
                (&mut self.bounds, sources.answer, &sources.target)
            else {
                last.round(neuron, &wanted.times(weight, 0.0), NetStep::Fixed(1.0 / f64::from(LOGIT_STEPS)), rows);
                continue;
            };
            let in_units = weight * scale * unit.factor;
            if let Some(exponential) = network.link.and_then(|link| link.exponential) {
                let wanted = wanted.times(1.0, libm::log(in_units * f64::from(exponential.unit)));
                last.round(neuron, &wanted, NetStep::Fixed(LN_2 / 4096.0), rows);
            } else {
                bounds.gain = last.round(neuron, &wanted.times(in_units, 0.0), NetStep::Whole, rows) as i16;
            }
        }
    }

    pub(super) fn run(&self, channels: Vec<i32>) -> Vec<i32> {
        let mut outputs = self.layers.iter().fold(channels, |values, layer| layer.run(&values));
        if let Some(Bounds { gain, base, range, low }) = self.bounds {
            let grown = if gain == 0 { exp2(outputs[0]) } else { outputs[0].wrapping_mul(gain.into()) };
            outputs[0] = grown.wrapping_add(base).clamp(0, range).wrapping_add(low);
        }
        outputs
    }

    pub(super) fn write(&self, table: &mut Table, columns: &[Column]) {
        self.channels.iter().for_each(|channel| channel.write(table, columns));
        self.layers.iter().for_each(|layer| layer.write(table));
        table.number(END);
        if let Some(Bounds { gain, base, range, low }) = self.bounds {
            table.padded(gain.into(), 2);
            [base, range, low].into_iter().for_each(|number| table.number(number));
        }
    }

    /// The channels and the neurons, which all lie in one array.
    pub(super) fn values(&self) -> usize {
        self.channels.len() + self.layers.iter().map(|layer| layer.biases.len()).sum::<usize>()
    }

    pub(super) fn is_sound(&self, columns: usize, outputs: usize) -> bool {
        let widths = self
            .layers
            .iter()
            .try_fold(self.channels.len(), |inputs, layer| layer.is_sound(inputs).then_some(layer.biases.len()));
        let first_output = self.layers.iter().position(|layer| layer.transfer == Transfer::Output);
        widths == Some(outputs)
            && first_output.is_some_and(|place| place + 1 == self.layers.len())
            && self.channels.iter().all(|channel| channel.is_sound(columns))
            && self.bounds.is_none_or(|bounds| bounds.range >= 0)
    }
}

/// All but the last, and that too if it has an activation. A layer that passes its values on then follows.
fn hidden_layers(part: &Weighted) -> impl Iterator<Item = Layer<'_>> {
    let ends_plainly = part.network.layers().last().is_some_and(|last| last.activation == Activation::Linear);
    part.network.layers().take(part.network.layers().len() - usize::from(ends_plainly))
}

/// `floats` has a column for each row. The sums are plain loops, whose bits are the same on every machine.
fn wanted_neurons(layer: Layer, steps: &[f64], floats: &DMatrix<f32>) -> Vec<Wanted> {
    let floats = floats.map(f64::from);
    let neuron = |neuron: usize| {
        let all = layer.weights().column(neuron).map(f64::from);
        let weights = all.rows(1, layer.inputs);
        let slopes = layer.slopes();
        Wanted {
            nets: floats.column_iter().map(|row| all[0] + row.dot(&weights)).collect(),
            weights: weights.component_mul(&DVector::from_column_slice(steps)),
            slopes: [0, 1].map(|side| slopes.get((side, neuron)).copied().unwrap_or(1.0)),
        }
    };
    (0..layer.outputs).map(neuron).collect()
}

fn passed_on(neuron: usize, steps: &[f64], floats: &DMatrix<f32>) -> Wanted {
    Wanted {
        weights: DVector::from_fn(steps.len(), |input, _| if input == neuron { steps[input] } else { 0.0 }),
        nets: floats.row(neuron).iter().copied().map(f64::from).collect(),
        slopes: [1.0; 2],
    }
}

impl Wanted {
    fn times(mut self, factor: f64, addend: f64) -> Self {
        self.weights *= factor;
        self.nets.iter_mut().for_each(|net| *net = *net * factor + addend);
        self
    }
}

impl Bounds {
    fn outline(part: &Weighted, target: &Target, unit: Unit) -> Self {
        /// Without a link, an answer may lie this many spreads from the mean.
        const FARTHEST: f32 = 2000.0;
        let &Target::Number { offset, scale, .. } = target else { unreachable!("only a number has a unit") };
        let link = part.network.link;
        let in_units = |scaled: f32| {
            f64::from(part.weight) * unit.exact(offset + scale * f64::from(scaled.clamp(-FARTHEST, FARTHEST)))
        };
        // Rounding inwards keeps an answer that may not be negative from being so.
        let low = in_units(link.map_or(-FARTHEST, |link| link.low)).ceil();
        let high = in_units(link.map_or(FARTHEST, |link| link.high)).floor();
        let exponential = link.and_then(|link| link.exponential);
        Self {
            gain: exponential.is_none().into(),
            base: (in_units(exponential.map_or(0.0, |exponential| exponential.floor)) - low).round() as i32,
            range: (high - low).max(0.0) as i32,
            low: low as i32,
        }
    }
}
