//! Networks and genomes as files hold them: readable in a model's JSON, and packed in a snapshot.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{Genome, Layout};
use crate::kernel::{Activation, Curve, Ensemble, Exponential, Link, Lookup, Network, Weighted};

/// A member of a model: one network, or only an `ensemble` of networks that each have a `weight`.
#[derive(Default, Serialize, Deserialize)]
struct JsonNetwork {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ensemble: Vec<JsonNetwork>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    weight: Option<f32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inputs: Option<Arc<[u32]>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    input_limit: Option<f32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    curves: Vec<Curve>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lookups: Vec<Lookup>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    layers: Vec<JsonLayer>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    link: Option<Link>,
}

/// One list of weights, and one of free slopes, for each neuron.
#[derive(Serialize, Deserialize)]
struct JsonLayer {
    activation: Activation,
    biases: Vec<f32>,
    weights: Vec<Vec<f32>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    slopes: Vec<Vec<f32>>,
}

impl JsonNetwork {
    fn new(network: &Network) -> Self {
        let layers = network.layers().map(|layer| {
            let weights = layer.weights();
            let slopes = layer.slopes();
            let free = layer.activation.free_slopes();
            let slopes = slopes.column_iter().filter(|_| free > 0).map(|pair| pair.as_slice()[..free].to_vec());
            JsonLayer {
                activation: layer.activation,
                biases: weights.row(0).iter().copied().collect(),
                weights: weights.column_iter().map(|neuron| neuron.as_slice()[1..].to_vec()).collect(),
                slopes: slopes.collect(),
            }
        });
        Self {
            inputs: network.selection.clone(),
            input_limit: network.input_limit,
            curves: network.curves.clone(),
            lookups: network.lookups.clone(),
            layers: layers.collect(),
            link: network.link,
            ..Self::default()
        }
    }

    fn into_network(self) -> Result<Network, String> {
        let mut network = Network::default();
        for (depth, layer) in self.layers.into_iter().enumerate() {
            let inputs = if depth == 0 { layer.weights.first().map_or(0, Vec::len) } else { network.outputs() };
            let outputs = layer.biases.len();
            let slopes = layer.slopes.concat();
            if inputs * outputs == 0
                || layer.weights.len() != outputs
                || layer.weights.iter().any(|weights| weights.len() != inputs)
                || slopes.len() != outputs * layer.activation.free_slopes()
            {
                return Err(format!("the lists of layer {depth} do not fit together"));
            }
            let neurons = layer.biases.iter().zip(&layer.weights);
            let columns = neurons.flat_map(|(bias, weights)| [bias].into_iter().chain(weights));
            network.push(inputs, outputs, layer.activation, |values| values.extend(columns), slopes);
        }
        if !self.curves.iter().all(Curve::is_sound) || !self.lookups.iter().all(Lookup::is_sound) {
            return Err("a curve needs rising knots, and a curve or lookup as many values for each knot or code".into());
        }
        let is_plain = self.curves.is_empty() && self.lookups.is_empty() && self.input_limit.is_none();
        network.selection = self.inputs;
        network.input_limit = self.input_limit;
        network.curves = self.curves;
        network.lookups = self.lookups;
        network.link = self.link;
        let fits = match &network.selection {
            Some(places) => places.is_sorted_by(|a, b| a < b) && network.sources().count() == network.inputs(),
            None => is_plain,
        };
        if !fits {
            return Err(
                "`inputs` must rise, and with the curves and lookups give a value for each first-layer weight".into()
            );
        }
        Ok(network)
    }
}

impl Serialize for Ensemble {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let part = |part: &Weighted| JsonNetwork { weight: Some(part.weight), ..JsonNetwork::new(&part.network) };
        match self.lone() {
            Some(network) => JsonNetwork::new(network),
            None => JsonNetwork { ensemble: self.parts.iter().map(part).collect(), ..JsonNetwork::default() },
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Ensemble {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = JsonNetwork::deserialize(deserializer)?;
        if stored.ensemble.is_empty() {
            return stored.into_network().map(Self::from).map_err(Error::custom);
        }
        let part = |part: JsonNetwork| {
            let weight = part.weight.ok_or("each network of an ensemble needs a weight")?;
            Ok::<_, String>(Weighted { weight, network: part.into_network()?.into() })
        };
        Ok(Self { parts: stored.ensemble.into_iter().map(part).collect::<Result<_, _>>().map_err(Error::custom)? })
    }
}

/// A network in a snapshot. Its fields are a stored format.
#[derive(Serialize, Deserialize)]
pub struct PackedNetwork {
    inputs: Option<Arc<[u32]>>,
    input_limit: Option<f32>,
    /// Each with its input, its knots and its values.
    curves: Vec<(u32, Vec<f32>, Vec<f32>)>,
    /// Each with its input, its width and its values.
    lookups: Vec<(u32, usize, Vec<f32>)>,
    layers: Vec<PackedLayer>,
    link: Option<PackedLink>,
}

/// The two bounds, and any exponential's floor and unit.
type PackedLink = (f32, f32, Option<(f32, f32)>);

#[derive(Serialize, Deserialize)]
struct PackedLayer {
    /// As the JSON names it.
    activation: String,
    biases: Vec<f32>,
    weights: Vec<Vec<f32>>,
    slopes: Vec<Vec<f32>>,
}

impl PackedNetwork {
    pub fn new(network: &Network) -> Self {
        let JsonNetwork { inputs, input_limit, curves, lookups, layers, link, .. } = JsonNetwork::new(network);
        let layer = |JsonLayer { activation, biases, weights, slopes }| {
            let activation = serde_json::to_string(&activation).expect("an activation is a word");
            PackedLayer { activation, biases, weights, slopes }
        };
        Self {
            inputs,
            input_limit,
            curves: curves.into_iter().map(|curve| (curve.input, curve.knots, curve.values)).collect(),
            lookups: lookups.into_iter().map(|lookup| (lookup.input, lookup.width, lookup.values)).collect(),
            layers: layers.into_iter().map(layer).collect(),
            link: link.map(|link| (link.low, link.high, link.exponential.map(|grown| (grown.floor, grown.unit)))),
        }
    }

    /// Nothing if its parts do not fit together.
    pub fn unpack(self) -> Option<Network> {
        let layer = |PackedLayer { activation, biases, weights, slopes }| {
            Some(JsonLayer { activation: serde_json::from_str(&activation).ok()?, biases, weights, slopes })
        };
        let exponential = |(floor, unit)| Exponential { floor, unit };
        let stored = JsonNetwork {
            inputs: self.inputs,
            input_limit: self.input_limit,
            curves: self.curves.into_iter().map(|(input, knots, values)| Curve { input, knots, values }).collect(),
            lookups: self.lookups.into_iter().map(|(input, width, values)| Lookup { input, width, values }).collect(),
            layers: self.layers.into_iter().map(layer).collect::<Option<_>>()?,
            link: self.link.map(|(low, high, grown)| Link { low, high, exponential: grown.map(exponential) }),
            ..JsonNetwork::default()
        };
        stored.into_network().ok()
    }
}

/// A genome in a snapshot. Its fields are a stored format.
#[derive(Serialize, Deserialize)]
struct PackedGenome<'a> {
    widths: Cow<'a, [usize]>,
    slopes_per_neuron: usize,
    switchable: bool,
    selection: Option<Arc<[u32]>>,
    genes: Cow<'a, [f32]>,
    gene_count: usize,
}

impl Serialize for Genome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let layout = &self.layout;
        PackedGenome {
            widths: (&layout.widths).into(),
            slopes_per_neuron: layout.slopes_per_neuron,
            switchable: layout.switchable,
            selection: layout.selection.clone(),
            genes: self.genes.as_slice().into(),
            gene_count: self.genes.len(),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Genome {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let PackedGenome { widths, slopes_per_neuron, switchable, selection, genes, .. } =
            PackedGenome::deserialize(deserializer)?;
        let layout = Layout { widths: widths.into_owned(), slopes_per_neuron, switchable, selection };
        Ok(Self { layout: layout.into(), genes: genes.into_owned().into() })
    }
}
