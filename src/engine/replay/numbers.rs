//! Every number that a member stores, each with the names of what it joins.

use serde::Serialize;

use super::portrait::{input_names, neuron_names};
use crate::{
    data::Encoding,
    kernel::{Ensemble, Network},
};

#[derive(Clone, Debug, Serialize)]
pub struct Block {
    /// Its place in the ensemble, from 1.
    network: usize,
    /// A dense layer's number, or the kind of another.
    layer: String,
    from: Vec<String>,
    to: Vec<String>,
    /// All of `from`, for each of `to` in turn.
    values: Vec<f32>,
}

fn numbered(word: &str, count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("{word} {number}")).collect()
}

impl Block {
    pub(super) fn all(ensemble: &Ensemble, encoding: &Encoding) -> Vec<Self> {
        let inputs = input_names(encoding);
        let mut blocks = Vec::new();
        for (place, part) in ensemble.parts.iter().enumerate() {
            let mut add = |layer: &str, from: Vec<String>, to: Vec<String>, values: Vec<f32>| {
                blocks.push(Self { network: place + 1, layer: layer.into(), from, to, values });
            };
            list(&part.network, &inputs, encoding, &mut add);
            if ensemble.lone().is_none() {
                add("ensemble", vec!["(weight)".into()], vec!["answer".into()], vec![part.weight]);
            }
        }
        blocks
    }
}

fn list(
    network: &Network,
    inputs: &[String],
    encoding: &Encoding,
    add: &mut impl FnMut(&str, Vec<String>, Vec<String>, Vec<f32>),
) {
    let mut derived = Vec::new();
    for curve in &network.curves {
        let input = &inputs[curve.input as usize];
        let values = numbered(&format!("{input}: curve"), curve.width());
        let knots = numbered("knot", curve.knots.len());
        add("knots", vec![input.clone()], knots.clone(), curve.knots.clone());
        add("curve", values.clone(), knots, curve.values.clone());
        derived.extend(values);
    }
    for lookup in &network.lookups {
        let values = numbered(&format!("{}: lookup", inputs[lookup.input as usize]), lookup.width);
        add("lookup", values.clone(), numbered("code", lookup.codes()), lookup.values.clone());
        derived.extend(values);
    }
    let passed = network.sources().take(network.inputs() - derived.len());
    let mut before: Vec<_> = passed.map(|input| inputs[input as usize].clone()).chain(derived).collect();
    for (place, layer) in network.layers().enumerate() {
        let neurons = neuron_names(network, place + 1, encoding);
        let free_slopes = layer.activation.free_slopes();
        let slopes = ["(negative slope)", "(positive slope)"].into_iter().take(free_slopes).map(String::from);
        let from = ["(bias)".to_owned()].into_iter().chain(before).chain(slopes).collect();
        let mut values = Vec::new();
        for neuron in 0..neurons.len() {
            values.extend(layer.weights().column(neuron).iter());
            values.extend(layer.slopes().iter().skip(2 * neuron).take(free_slopes));
        }
        add(&(place + 1).to_string(), from, neurons.clone(), values);
        before = neurons;
    }
    if let Some(link) = network.link {
        let exponential = link.exponential.iter().flat_map(|own| [("(floor)", own.floor), ("(unit)", own.unit)]);
        let named = [("(low)", link.low), ("(high)", link.high)].into_iter().chain(exponential);
        let (from, values) = named.map(|(name, value)| (name.to_owned(), value)).unzip();
        add("link", from, before, values);
    }
}
