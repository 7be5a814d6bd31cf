//! The saved model: a front of networks with the encoding that takes raw columns to them.

use std::{fmt, path::Path, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Predictions, Predictor};
use crate::{
    Error, Result,
    data::{Encoding, Table},
    kernel::{Activation, Network},
};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    format: u32,
    pub encoding: Encoding,
    /// For each member, how far each output leans from its class's log-probability in favour of rare classes.
    #[serde(rename = "skews")]
    pub logit_offsets: Vec<Vec<f32>>,
    /// From small to large.
    pub front: Vec<Network>,
    pub chosen: usize,
    pub best: usize,
}

/// Which member of the front to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    #[default]
    Chosen,
    Best,
    Index(usize),
}

impl Model {
    pub fn new(
        encoding: Encoding,
        logit_offsets: Vec<Vec<f32>>,
        front: Vec<Network>,
        chosen: usize,
        best: usize,
    ) -> Self {
        Self { format: FORMAT, encoding, logit_offsets, front, chosen, best }
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a model is plain data")
    }

    pub fn load(path: &Path) -> Result<Self> {
        let json = std::fs::read(path).map_err(|error| Error::unreadable(path, &error))?;
        Self::from_json(&path.display().to_string(), &json)
    }

    /// Messages call the model `name`.
    pub fn from_json(name: &str, json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let model = serde_json::from_slice::<Self>(json).map_err(|error| error.to_string());
        let format = model.as_ref().map(|model| model.format).ok();
        if let Some(format) = format.or_else(|| serde_json::from_slice(json).ok().map(|Header { format }| format))
            && format > FORMAT
        {
            let cause = format!("{name} is a model of format {format}, from a newer bohta");
            return Err(Error::input(cause, "Upgrade bohta to use it."));
        }
        model.and_then(Self::checked).map_err(|why| {
            Error::input(
                format!("{name} is not a sound bohta model: {why}"),
                "Give a run folder or its model.json. `bohta resume` writes a run's model again.",
            )
        })
    }

    fn checked(self) -> Result<Self, String> {
        self.encoding.check()?;
        let shape = (self.encoding.inputs(), self.encoding.outputs());
        let reads = |network: &Network| match &network.selection {
            None => network.inputs() == shape.0,
            Some(places) => places.iter().all(|&place| (place as usize) < shape.0),
        };
        if !self.front.iter().all(|network| reads(network) && network.outputs() == shape.1) {
            return Err("a network does not fit the encoding".into());
        }
        if self.chosen.max(self.best) >= self.front.len() {
            return Err("`chosen` or `best` is not in the front".into());
        }
        if self.logit_offsets.len() != self.front.len()
            || self.logit_offsets.iter().any(|logit_offsets| logit_offsets.len() != shape.1)
        {
            return Err("each output of each member needs a skew".into());
        }
        Ok(self)
    }

    pub fn member(&self, choice: Choice) -> Result<&Network> {
        Ok(&self.front[choice.place(self.chosen, self.best, self.front.len())?])
    }

    /// A member with the encoding of only the columns that it reads.
    pub fn alone(&self, choice: Choice) -> Result<(Encoding, Network)> {
        let mut network = self.member(choice)?.clone();
        let (encoding, places) = self.encoding.narrowed(&network.read_inputs());
        network.selection = (places.len() < encoding.inputs()).then(|| places.into());
        Ok((encoding, network))
    }

    /// A model of one member, which names only the columns that it reads.
    pub fn only(&self, choice: Choice) -> Result<Self> {
        let (encoding, network) = self.alone(choice)?;
        Ok(Self::new(encoding, vec![self.logit_offsets_of(choice)?.to_vec()], vec![network], 0, 0))
    }

    fn logit_offsets_of(&self, choice: Choice) -> Result<&[f32]> {
        Ok(&self.logit_offsets[choice.place(self.chosen, self.best, self.front.len())?])
    }

    pub fn predictor(&self, choice: Choice) -> Result<Predictor> {
        let (encoding, network) = self.alone(choice)?;
        Ok(Predictor::new(encoding, network, self.logit_offsets_of(choice)?.to_vec()))
    }

    /// One prediction for each row of `table`, and notices about gaps and unseen categories.
    pub fn predict(&self, table: &Table, choice: Choice) -> Result<(Predictions<&str>, Vec<String>)> {
        let mut predictor = self.predictor(choice)?;
        let names = self.encoding.target.labels();
        let predictions = match predictor.predict(table)? {
            Predictions::Numbers(numbers) => Predictions::Numbers(numbers),
            Predictions::Classes { labels, probabilities } => Predictions::Classes {
                labels: labels.iter().map(|&place| &*names[place as usize]).collect(),
                probabilities,
            },
        };
        Ok((predictions, [table.notices(), &predictor.notices()].concat()))
    }
}

impl Choice {
    /// Its place in a front of `members`.
    pub fn place(self, chosen: usize, best: usize, members: usize) -> Result<usize> {
        match self {
            Self::Chosen => Ok(chosen),
            Self::Best => Ok(best),
            Self::Index(index) if index < members => Ok(index),
            Self::Index(index) => Err(Error::input(
                format!("the front has no member {index}"),
                format!("Pass chosen, best, or a number from 0 to {}.", members - 1),
            )),
        }
    }
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "chosen" => Ok(Self::Chosen),
            "best" => Ok(Self::Best),
            _ => text.parse().map(Self::Index).map_err(|_| "expected chosen, best, or an index into the front"),
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chosen => out.write_str("chosen"),
            Self::Best => out.write_str("best"),
            Self::Index(index) => index.fmt(out),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredNetwork {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inputs: Option<Arc<[u32]>>,
    layers: Vec<StoredLayer>,
}

/// A layer as the JSON holds it: one list of weights, and one of free slopes, for each neuron.
#[derive(Serialize, Deserialize)]
struct StoredLayer {
    activation: Activation,
    biases: Vec<f32>,
    weights: Vec<Vec<f32>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    slopes: Vec<Vec<f32>>,
}

impl Serialize for Network {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let layers = self.layers().map(|layer| {
            let weights = layer.weights();
            let slopes = layer.slopes();
            let free = layer.activation.free_slopes();
            StoredLayer {
                activation: layer.activation,
                biases: weights.row(0).iter().copied().collect(),
                weights: weights.column_iter().map(|neuron| neuron.as_slice()[1..].to_vec()).collect(),
                slopes: slopes
                    .column_iter()
                    .filter(|_| free > 0)
                    .map(|pair| pair.as_slice()[..free].to_vec())
                    .collect(),
            }
        });
        StoredNetwork { inputs: self.selection.clone(), layers: layers.collect() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Network {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut network = Self::default();
        let stored = StoredNetwork::deserialize(deserializer)?;
        for (depth, layer) in stored.layers.into_iter().enumerate() {
            let inputs = if depth == 0 { layer.weights.first().map_or(0, Vec::len) } else { network.outputs() };
            let outputs = layer.biases.len();
            let slopes = layer.slopes.concat();
            if inputs * outputs == 0
                || layer.weights.len() != outputs
                || layer.weights.iter().any(|weights| weights.len() != inputs)
                || slopes.len() != outputs * layer.activation.free_slopes()
            {
                return Err(serde::de::Error::custom(format!("the lists of layer {depth} do not fit together")));
            }
            let neurons = layer.biases.iter().zip(&layer.weights);
            let columns = neurons.flat_map(|(bias, weights)| [bias].into_iter().chain(weights));
            network.push((inputs, outputs), layer.activation, |values| values.extend(columns), slopes);
        }
        if stored
            .inputs
            .as_ref()
            .is_some_and(|places| places.len() != network.inputs() || !places.is_sorted_by(|a, b| a < b))
        {
            return Err(serde::de::Error::custom(
                "`inputs` must rise, with one for each weight of a first-layer neuron",
            ));
        }
        network.selection = stored.inputs;
        Ok(network)
    }
}
