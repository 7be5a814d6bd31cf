//! The saved model: a front of networks with the encoding that takes raw columns to them.

use std::{fmt, path::Path, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Intervals, Predictions, Predictor, Ranges};
use crate::{
    Error, Result,
    data::{Encoding, Table},
    int8::Quantised,
    kernel::{Activation, Ensemble, Network},
};

/// Format 1 has only lone dense networks. A model that needs no more is written in it, so that older programs read it.
const FORMAT: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    format: u32,
    pub encoding: Encoding,
    /// For each member, how far each output leans from its class's log-probability in favour of rare classes.
    #[serde(rename = "skews")]
    pub logit_offsets: Vec<Vec<f32>>,
    /// From small to large.
    pub front: Vec<Ensemble>,
    /// Empty, or each member in the integers that it was trained for, and in which it then predicts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) int8: Vec<Quantised>,
    pub chosen: usize,
    pub best: usize,
    /// Of two classes, the one that had fewer training rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rarer_class: Option<usize>,
    /// Of the training rows. Only a search of recipes saves them.
    #[serde(default, skip_serializing_if = "Ranges::is_empty")]
    pub ranges: Ranges,
    /// One for each member, or none. Only a search of recipes for a number saves them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub intervals: Vec<Intervals>,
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
        front: Vec<Ensemble>,
        chosen: usize,
        best: usize,
    ) -> Self {
        let is_dense = |network: &Network| {
            let has_more = network.input_limit.is_some() || network.link.is_some();
            let has_swish = network.layers().any(|layer| layer.activation == Activation::HardSwish);
            network.curves.is_empty() && network.lookups.is_empty() && !has_more && !has_swish
        };
        let has_codes =
            encoding.features.iter().flat_map(|feature| &feature.inputs).any(|input| input.measure.codes().is_some());
        let format =
            if !has_codes && front.iter().all(|member| member.lone().is_some_and(is_dense)) { 1 } else { FORMAT };
        Self {
            format,
            encoding,
            logit_offsets,
            front,
            int8: Vec::new(),
            chosen,
            best,
            rarer_class: None,
            ranges: Ranges::new(),
            intervals: Vec::new(),
        }
    }

    /// The same with each member's form in integers, if they have one.
    pub fn with_int8(self, int8: Vec<Quantised>) -> Self {
        Self { format: if int8.is_empty() { self.format } else { FORMAT }, int8, ..self }
    }

    /// Nothing unless the member was trained for integers.
    pub fn int8(&self, choice: Choice) -> Result<Option<&Quantised>> {
        Ok(self.int8.get(choice.place(self.chosen, self.best, self.front.len())?))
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
            Some(_) => network.sources().all(|place| (place as usize) < shape.0),
        };
        if !self.front.iter().flat_map(Ensemble::networks).all(|network| reads(network) && network.outputs() == shape.1)
        {
            return Err("a network does not fit the encoding".into());
        }
        if self.chosen.max(self.best) >= self.front.len() {
            return Err("`chosen` or `best` is not in the front".into());
        }
        if self.rarer_class.is_some_and(|class| class > 1 || shape.1 != 2) {
            return Err("`rarer_class` is not one of two classes".into());
        }
        if self.logit_offsets.len() != self.front.len()
            || self.logit_offsets.iter().any(|logit_offsets| logit_offsets.len() != shape.1)
        {
            return Err("each output of each member needs a skew".into());
        }
        let fits = |(intervals, member): (&Intervals, &Ensemble)| intervals.is_sound(&member.read_inputs());
        if ![0, self.front.len()].contains(&self.intervals.len()) || !self.intervals.iter().zip(&self.front).all(fits) {
            return Err("the intervals do not fit the members".into());
        }
        let fits =
            |(int8, member): (&Quantised, &Ensemble)| int8.fits(&self.encoding.narrowed(&member.read_inputs()).0);
        if ![0, self.front.len()].contains(&self.int8.len()) || !self.int8.iter().zip(&self.front).all(fits) {
            return Err("`int8` does not fit the front".into());
        }
        Ok(self)
    }

    pub fn member(&self, choice: Choice) -> Result<&Ensemble> {
        Ok(&self.front[choice.place(self.chosen, self.best, self.front.len())?])
    }

    /// A member with the encoding of only the columns that it reads.
    pub fn alone(&self, choice: Choice) -> Result<(Encoding, Ensemble)> {
        let member = self.member(choice)?;
        let (encoding, places) = self.encoding.narrowed(&member.read_inputs());
        let member = member.renumbered(&places, encoding.inputs());
        Ok((encoding, member))
    }

    /// A model of one member, which names only the columns that it reads.
    pub fn only(&self, choice: Choice) -> Result<Self> {
        let (encoding, member) = self.alone(choice)?;
        let known = encoding.features.iter().filter_map(|feature| self.ranges.get_key_value(&feature.column));
        let ranges = known.map(|(column, range)| (column.clone(), *range)).collect();
        let places = member.read_inputs();
        let intervals =
            self.intervals_of(choice)?.map(|intervals| intervals.renumbered(|input| places[input as usize]));
        let model = Self::new(encoding, vec![self.logit_offsets_of(choice)?.to_vec()], vec![member], 0, 0)
            .with_int8(self.int8(choice)?.into_iter().cloned().collect());
        Ok(Self { rarer_class: self.rarer_class, ranges, intervals: intervals.into_iter().collect(), ..model })
    }

    /// A member's intervals, with each input at its place among those that the member reads.
    fn intervals_of(&self, choice: Choice) -> Result<Option<Intervals>> {
        let place = choice.place(self.chosen, self.best, self.front.len())?;
        Ok(self.intervals.get(place).map(|intervals| {
            let read = self.front[place].read_inputs();
            intervals.renumbered(|input| read.partition_point(|&other| other < input) as u32)
        }))
    }

    fn logit_offsets_of(&self, choice: Choice) -> Result<&[f32]> {
        Ok(&self.logit_offsets[choice.place(self.chosen, self.best, self.front.len())?])
    }

    pub fn predictor(&self, choice: Choice) -> Result<Predictor> {
        let (encoding, member) = self.alone(choice)?;
        let logit_offsets = self.logit_offsets_of(choice)?.to_vec();
        Ok(Predictor::new(
            encoding,
            member,
            logit_offsets,
            &self.ranges,
            self.intervals_of(choice)?,
            self.int8(choice)?.cloned(),
        ))
    }

    /// One prediction for each row of `table`, and notices about gaps, unseen categories and far values.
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
