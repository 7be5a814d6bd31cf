//! One member of a model at work: raw columns in, labels or numbers out.

use std::{num::NonZero, ops::Range};

use nalgebra::DMatrix;

use super::{Interval, Intervals, Ranges, in_integers, ranges::RangeWatch};
use crate::{
    Error, Result,
    data::{Encoder, Encoding, Table, Target, View},
    helpers::Helpers,
    int8::Quantised,
    kernel::{BLOCK_ROWS, Ensemble, Isa, Kernel, Overflow},
};

/// A member shares rows between threads from this many parameters. A smaller one is quicker than reading them.
const LEAST_PARAMETERS_TO_SHARE: usize = 10_000;
/// It does so for this many multiply-adds, which take some milliseconds, so that starting the threads pays.
const LEAST_WORK_TO_SHARE: usize = 1 << 26;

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
    /// The most threads that a large member answers on, which is at first one. They end with each call.
    pub threads: NonZero<usize>,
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
    /// For the call under way, if it is worth them.
    helpers: Option<Helpers>,
}

/// Predictions so far.
#[derive(Default)]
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
        let member =
            Member { target, logit_offsets, ensemble, kernel: Kernel::new(Isa::default()), watch, helpers: None };
        Self { gives_probabilities: true, threads: NonZero::<usize>::MIN, encoder, member, intervals, quantised }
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
        self.member.helpers = self.helpers_for(rows);
        self.encoder.has_long_chunks = self.member.helpers.is_some();
        let read = |encoder: &mut Encoder| read(encoder, &mut self.member, &mut answers);
        let predictions = match &self.quantised {
            None => read(&mut self.encoder).map(|()| answers.into()),
            Some(quantised) => self.encoder.keeping_values(read).map(|values| {
                in_integers::predict(quantised, &values, self.gives_probabilities.then_some(&self.member.logit_offsets))
            }),
        };
        // Threads that outlived the call would be missing from a forked process.
        self.member.helpers = None;
        predictions
    }

    fn helpers_for(&self, rows: usize) -> Option<Helpers> {
        let is_worthwhile = || {
            let parameters = self.member.ensemble.parameters();
            parameters >= LEAST_PARAMETERS_TO_SHARE && rows * parameters >= LEAST_WORK_TO_SHARE
        };
        (self.threads.get() > 1 && is_worthwhile()).then(|| Helpers::new(self.threads))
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
        answers: &mut Answers,
        place_of_row: impl Fn(usize) -> String,
    ) -> Result<()> {
        self.watch.look(rows.clone(), inputs, &place_of_row);
        let function = Function { target: &self.target, logit_offsets: &self.logit_offsets, ensemble: &self.ensemble };
        let done = match &self.helpers {
            Some(helpers) => function.apply_in_parts(helpers, inputs, rows.len(), answers),
            None => function.apply(&mut self.kernel, inputs, rows.len(), answers),
        };
        done.map_err(|Overflow(row)| {
            let cause = format!("{} makes the network overflow", place_of_row(rows.start + row));
            Error::input(cause, "Look for a value far outside the range of the training rows.")
        })
    }
}

/// From inputs, which have all the rows of each in turn, to answers.
struct Function<'a> {
    target: &'a Target,
    logit_offsets: &'a [f32],
    ensemble: &'a Ensemble,
}

impl Function<'_> {
    fn apply(&self, kernel: &mut Kernel, inputs: &[f32], rows: usize, answers: &mut Answers) -> Result<(), Overflow> {
        let Self { target, logit_offsets, ensemble } = *self;
        let Answers { numbers, classes, probabilities } = answers;
        match (target, probabilities) {
            (&Target::Number { offset, scale, .. }, _) => {
                kernel.regress(ensemble, inputs, rows, |output| offset + scale * f64::from(output), numbers)
            }
            (_, Some(shares)) => kernel.classify(ensemble, inputs, rows, Some(logit_offsets), classes, shares),
            (_, None) => kernel.classify(ensemble, inputs, rows, None, classes, &mut Vec::new()),
        }
    }

    fn apply_in_parts(
        &self,
        helpers: &Helpers,
        inputs: &[f32],
        rows: usize,
        answers: &mut Answers,
    ) -> Result<(), Overflow> {
        let parts = helpers.each(rows.div_ceil(BLOCK_ROWS), |block| {
            let own = block * BLOCK_ROWS..rows.min((block + 1) * BLOCK_ROWS);
            let inputs = Vec::from_iter(inputs.chunks_exact(rows).map(|input| &input[own.clone()])).concat();
            let mut part =
                Answers { probabilities: answers.probabilities.as_ref().map(|_| Vec::new()), ..Answers::default() };
            let done = self.apply(&mut Kernel::new(Isa::default()), &inputs, own.len(), &mut part);
            done.map(|()| part).map_err(|Overflow(row)| Overflow(own.start + row))
        });
        for part in parts {
            let Answers { numbers, classes, probabilities } = part?;
            answers.numbers.extend(numbers);
            answers.classes.extend(classes);
            answers.probabilities.iter_mut().zip(probabilities).for_each(|(all, own)| all.extend(own));
        }
        Ok(())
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
