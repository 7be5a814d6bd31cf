//! A member that answers altered rows, in the user's units or as probabilities.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::{
    Error, Result,
    data::{Encoding, Target},
    int8::Quantised,
    kernel::{Ensemble, Isa, Kernel, Network},
    network::{Predictions, in_integers},
};

/// The work that one part of an explanation may take, in weights times rows: a fraction of a second.
const WORK: usize = 10_000_000_000;

pub struct Probe {
    /// Of the columns that the member reads.
    pub encoding: Encoding,
    pub ensemble: Ensemble,
    pub logit_offsets: Vec<f32>,
    /// It answers in the ensemble's place.
    pub quantised: Option<Quantised>,
    /// The places of each column's inputs.
    pub columns: Vec<Range<usize>>,
    kernel: Kernel,
}

/// Encoded rows, laid out so that a column is quickly replaced.
#[derive(Clone)]
pub struct Sample {
    pub rows: usize,
    /// All the rows of each input in turn.
    pub inputs: Vec<f32>,
}

pub struct Answers {
    /// For each row in turn its number, or each class's probability.
    pub values: Vec<f64>,
    /// Each row's predicted class. A regression has none.
    pub classes: Vec<u32>,
}

impl Probe {
    pub fn new(encoding: Encoding, ensemble: Ensemble, logit_offsets: Vec<f32>, quantised: Option<Quantised>) -> Self {
        Self {
            columns: encoding.input_places(),
            encoding,
            ensemble,
            logit_offsets,
            quantised,
            kernel: Kernel::new(Isa::default()),
        }
    }

    pub fn answers(&mut self, sample: &Sample) -> Result<Answers> {
        if let Some(quantised) = &self.quantised {
            return Ok(self.answers_in_integers(quantised, sample));
        }
        let Self { ensemble, kernel, .. } = self;
        let mut values = Vec::new();
        let mut classes = Vec::new();
        let mut probabilities = Vec::new();
        let done = match self.encoding.target {
            Target::Number { offset, scale, .. } => {
                let in_units = |output| offset + scale * f64::from(output);
                kernel.regress(ensemble, &sample.inputs, sample.rows, in_units, &mut values)
            }
            Target::Classes { .. } => {
                let offsets = Some(&self.logit_offsets[..]);
                kernel.classify(ensemble, &sample.inputs, sample.rows, offsets, &mut classes, &mut probabilities)
            }
        };
        let mend = "Look for a value far outside the range of the training rows.";
        done.map_err(|_| Error::input("a row makes the network overflow", mend))?;
        values.extend(probabilities.into_iter().map(f64::from));
        Ok(Answers { values, classes })
    }

    fn answers_in_integers(&self, quantised: &Quantised, sample: &Sample) -> Answers {
        let rows = DMatrix::from_row_slice(self.encoding.inputs(), sample.rows, &sample.inputs);
        let outputs = quantised.run_encoded(&self.encoding, &self.ensemble, &rows);
        match in_integers::from_outputs(quantised, outputs, Some(&self.logit_offsets)) {
            Predictions::Numbers(values) => Answers { values, classes: Vec::new() },
            Predictions::Classes { labels, probabilities } => {
                Answers { values: probabilities.iter().copied().map(f64::from).collect(), classes: labels }
            }
        }
    }

    /// The work of one row with each column altered in turn, in weights.
    pub fn work_per_row(&self) -> usize {
        /// Fetching an input or passing it through a curve costs as much as this many weights.
        const INPUT: usize = 40;
        let of_network = |network: &Network| {
            let weights: usize = network.layers().map(|layer| layer.inputs * layer.outputs).sum();
            weights + INPUT * network.inputs()
        };
        let per_answer = self.ensemble.networks().map(of_network).sum::<usize>() + INPUT * self.encoding.inputs();
        /// Integers go through one row at a time.
        const IN_INTEGERS: usize = 30;
        per_answer * self.columns.len() * if self.quantised.is_some() { IN_INTEGERS } else { 1 }
    }

    /// How many altered rows it can afford to answer for each column.
    pub fn affordable_rows(&self) -> usize {
        WORK / self.work_per_row()
    }
}

impl Sample {
    /// The inputs at `places` of the rows that are `picked` from `features`.
    pub fn new(features: &DMatrix<f32>, picked: &[usize], places: &[usize]) -> Self {
        let mut inputs = vec![0.0; places.len() * picked.len()];
        for (slot, &row) in picked.iter().enumerate() {
            for (input, &place) in places.iter().enumerate() {
                inputs[input * picked.len() + slot] = features[(place, row)];
            }
        }
        Self { rows: picked.len(), inputs }
    }

    /// So many `rows` that all have these `inputs`.
    pub fn repeating(inputs: &[f32], rows: usize) -> Self {
        Self { rows, inputs: inputs.iter().flat_map(|&input| std::iter::repeat_n(input, rows)).collect() }
    }

    pub fn input(&self, place: usize) -> &[f32] {
        &self.inputs[place * self.rows..][..self.rows]
    }

    pub fn input_mut(&mut self, place: usize) -> &mut [f32] {
        &mut self.inputs[place * self.rows..][..self.rows]
    }

    /// Takes one column's inputs from `other`, which has as many rows.
    pub fn copy_column(&mut self, column: &Range<usize>, other: &Self) {
        let values = column.start * self.rows..column.end * self.rows;
        self.inputs[values.clone()].copy_from_slice(&other.inputs[values]);
    }
}
