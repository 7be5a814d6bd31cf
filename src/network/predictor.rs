//! One member of a model at work: raw columns in, labels or numbers out.

use std::ops::Range;

use nalgebra::DMatrix;

use super::{Interval, Intervals, Ranges, in_integers, ranges::RangeWatch};
use crate::{
    Error, Result,
    data::{Encoder, Encoding, Table, Target, View},
    int8::Quantised,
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
    intervals: Option<Intervals>,
    /// It answers in the member's place.
    quantised: Option<Quantised>,
}

struct Member {
    target: Target,
    logit_offsets: Vec<f32>,
    ensemble: Ensemble,
    kernel: Kernel,
    watch: RangeWatch,
}

/// Predictions so far.
struct Answers {
    numbers: Vec<f64>,
    classes: Vec<u32>,
    probabilities: Option<Vec<f32>>,
}

impl Predictor {
    pub(super) fn new(
        encoding: Encoding,
        ensemble: Ensemble,
        logit_offsets: Vec<f32>,
        ranges: &Ranges,
        intervals: Option<Intervals>,
        quantised: Option<Quantised>,
    ) -> Self {
        let target = encoding.target.clone();
        let read = ensemble.read_inputs();
        let watch = RangeWatch::new(&encoding, &read, ranges);
        let encoder = Encoder::selecting(encoding, Some(&read));
        let ensemble = ensemble.renumbered(&(0..read.len() as u32).collect::<Vec<_>>(), read.len());
        let member = Member { target, logit_offsets, ensemble, kernel: Kernel::new(Isa::default()), watch };
        Self { gives_probabilities: true, encoder, member, intervals, quantised }
    }

    /// The columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.encoder.encoding().features.iter().map(|feature| feature.column.as_str())
    }

    /// Its predictions give a label as a place among these. A regression has none.
    pub fn labels(&self) -> &[String] {
        self.member.target.labels()
    }

    /// The gaps, unseen categories and rows far outside the training range in all that it has predicted.
    pub fn notices(&self) -> Vec<String> {
        let are_bounded = self.member.ensemble.networks().all(|network| network.input_limit.is_some());
        [self.encoder.notices(), self.member.watch.notices(are_bounded)].concat()
    }

    /// Whether to answer even if nearly every cell of a column is a gap or a new category. At first that is an error.
    pub fn allow_unseen(&mut self, allowed: bool) {
        self.encoder.allows_unseen = allowed;
    }

    /// Forgets those, and how the batches so far spelled numbers and dates.
    pub fn restart(&mut self) {
        self.encoder.restart();
        self.member.watch.restart();
    }

    /// Columns are found by name, and others are ignored.
    pub fn predict(&mut self, table: &Table) -> Result<Predictions<u32>> {
        let place = |row| table.place_of_row(row);
        self.answer(table.rows(), |encoder, member, answers| {
            encoder.chunks(table, |rows, inputs| member.answer(rows, inputs, answers, place))
        })
    }

    /// Takes a view of each of [`Self::columns`], in that order. Messages call them `name`, and count rows from 1.
    pub fn predict_views(&mut self, name: &str, views: &[View]) -> Result<Predictions<u32>> {
        let place = |row: usize| format!("{name}, row {}", row + 1);
        self.answer(views.first().map_or(0, View::rows), |encoder, member, answers| {
            encoder.chunks_of_views(name, views, |rows, inputs| member.answer(rows, inputs, answers, place))
        })
    }

    /// Like [`Self::predict`], with an interval that holds the true number in the share `coverage` of such rows.
    pub fn predict_intervals(&mut self, table: &Table, coverage: f64) -> Result<Vec<Interval>> {
        let Target::Number { offset, scale, .. } = self.member.target else {
            return Err(Error::input("the model predicts a class, not a number", "Ask for probabilities instead."));
        };
        let intervals = self.intervals.clone().ok_or_else(|| {
            let mend = "Train with the default scenario, or give the folder of a run that held validation rows out.";
            Error::input("the model has no record of its errors on held-out rows, which intervals need", mend)
        })?;
        let link = self.member.ensemble.leader().link;
        let bracket = intervals.at(coverage, link, |output| offset + scale * f64::from(output))?;
        let mut found = Vec::with_capacity(table.rows());
        let predictions = self.answer(table.rows(), |encoder, member, answers| {
            encoder.chunks(table, |rows, inputs| {
                member.answer(rows.clone(), inputs, answers, |row| table.place_of_row(row))?;
                found.extend(answers.numbers[rows.clone()].iter().enumerate().map(|(row, &prediction)| {
                    bracket.around(prediction, |input| inputs[input * rows.len() + row], member.watch.is_far(row))
                }));
                Ok(())
            })
        })?;
        // The ends were learnt from the float network's errors, and stay where they are if integers give the answer.
        let Predictions::Numbers(numbers) = predictions else { unreachable!("the target is a number") };
        Ok(found.into_iter().zip(numbers).map(|(ends, number)| Interval::new(number, ends.lower, ends.upper)).collect())
    }

    /// `read` takes that many `rows` through the float network. A member in integers then answers them again.
    fn answer(
        &mut self,
        rows: usize,
        read: impl FnOnce(&mut Encoder, &mut Member, &mut Answers) -> Result<()>,
    ) -> Result<Predictions<u32>> {
        let mut answers = self.room_for(rows);
        let Some(quantised) = &self.quantised else {
            read(&mut self.encoder, &mut self.member, &mut answers)?;
            return Ok(answers.into());
        };
        let values = self.encoder.keeping_values(|encoder| read(encoder, &mut self.member, &mut answers))?;
        Ok(in_integers::predict(quantised, &values, self.gives_probabilities.then_some(&self.member.logit_offsets)))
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
        let Self { target, logit_offsets, ensemble, kernel, watch } = self;
        watch.look(rows.clone(), inputs, &place_of_row);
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
