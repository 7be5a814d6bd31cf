//! One member of a model at work: raw columns in, labels or numbers out.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::{
    Error, Result,
    data::{Encoder, Encoding, Table, Target, View},
    kernel::{Ensemble, Isa, Kernel, Overflow},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Predictions<Label> {
    /// `probabilities` has a row for each of the model's labels and a column for each row of the table.
    Classes {
        labels: Vec<Label>,
        probabilities: DMatrix<f32>,
    },
    Numbers(Vec<f64>),
}

/// It takes a table, one batch of it after another, or borrowed columns. Making one costs more than predicting a row.
pub struct Predictor {
    /// Whether to work out probabilities, as it does at first. Without them, their matrix has no rows.
    pub gives_probabilities: bool,
    encoder: Encoder,
    member: Member,
}

struct Member {
    target: Target,
    logit_offsets: Vec<f32>,
    ensemble: Ensemble,
    kernel: Kernel,
}

/// Predictions so far.
struct Answers {
    numbers: Vec<f64>,
    classes: Vec<u32>,
    probabilities: Option<Vec<f32>>,
}

impl Predictor {
    pub(super) fn new(encoding: Encoding, ensemble: Ensemble, logit_offsets: Vec<f32>) -> Self {
        let target = encoding.target.clone();
        let read = ensemble.read_inputs();
        let encoder = Encoder::selecting(encoding, Some(&read));
        let ensemble = ensemble.renumbered(&(0..read.len() as u32).collect::<Vec<_>>(), read.len());
        let member = Member { target, logit_offsets, ensemble, kernel: Kernel::new(Isa::default()) };
        Self { gives_probabilities: true, encoder, member }
    }

    /// The columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.encoder.encoding().features.iter().map(|feature| feature.column.as_str())
    }

    /// Its predictions give a label as a place among these. A regression has none.
    pub fn labels(&self) -> &[String] {
        self.member.target.labels()
    }

    /// The gaps and unseen categories in all that it has predicted.
    pub fn notices(&self) -> Vec<String> {
        self.encoder.notices()
    }

    /// Whether to answer even if nearly every cell of a column is a gap or a new category. At first that is an error.
    pub fn allow_unseen(&mut self, allowed: bool) {
        self.encoder.allows_unseen = allowed;
    }

    /// Forgets those, and how the batches so far spelled numbers and dates.
    pub fn restart(&mut self) {
        self.encoder.restart();
    }

    /// Columns are found by name, and others are ignored.
    pub fn predict(&mut self, table: &Table) -> Result<Predictions<u32>> {
        let mut answers = self.room_for(table.rows());
        let place = |row| table.place_of_row(row);
        self.encoder.chunks(table, |rows, inputs| self.member.answer(rows, inputs, &mut answers, place))?;
        Ok(answers.into())
    }

    /// Takes a view of each of [`Self::columns`], in that order. Messages call them `name`, and count rows from 1.
    pub fn predict_views(&mut self, name: &str, views: &[View]) -> Result<Predictions<u32>> {
        let mut answers = self.room_for(views.first().map_or(0, View::rows));
        let place = |row: usize| format!("{name}, row {}", row + 1);
        self.encoder
            .chunks_of_views(name, views, |rows, inputs| self.member.answer(rows, inputs, &mut answers, place))?;
        Ok(answers.into())
    }

    fn room_for(&self, rows: usize) -> Answers {
        let labels = self.labels().len();
        Answers {
            numbers: Vec::with_capacity(if labels == 0 { rows } else { 0 }),
            classes: Vec::with_capacity(if labels == 0 { 0 } else { rows }),
            probabilities: self.gives_probabilities.then(|| Vec::with_capacity(labels * rows)),
        }
    }
}

impl Member {
    fn answer(
        &mut self,
        rows: Range<usize>,
        inputs: &[f32],
        Answers { numbers, classes, probabilities }: &mut Answers,
        place_of_row: impl Fn(usize) -> String,
    ) -> Result<()> {
        let Self { target, logit_offsets, ensemble, kernel } = self;
        let count = rows.len();
        let done = match (&*target, probabilities) {
            (&Target::Number { offset, scale, .. }, _) => {
                kernel.regress(ensemble, inputs, count, |output| offset + scale * f64::from(output), numbers)
            }
            (_, Some(shares)) => kernel.classify(ensemble, inputs, count, Some(logit_offsets), classes, shares),
            (_, None) => kernel.classify(ensemble, inputs, count, None, classes, &mut Vec::new()),
        };
        done.map_err(|Overflow(row)| {
            let cause = format!("{} makes the network overflow", place_of_row(rows.start + row));
            Error::input(cause, "Look for a value far outside the range of the training rows.")
        })
    }
}

impl From<Answers> for Predictions<u32> {
    fn from(Answers { numbers, classes, probabilities }: Answers) -> Self {
        if classes.is_empty() {
            return Self::Numbers(numbers);
        }
        let shares = probabilities.unwrap_or_default();
        let rows = classes.len();
        Self::Classes { labels: classes, probabilities: DMatrix::from_vec(shares.len() / rows, rows, shares) }
    }
}
