//! `bohta predict`

use std::{num::NonZero, path::PathBuf};

use clap::Args;

use super::{
    flags::ReadFlags,
    output::{Done, Out, notice},
    status::note_age_of_model,
};
use crate::{
    Error,
    data::{Reader, Target, inert},
    engine::{Options, load_model_with_intervals},
    network::{Choice, Interval, Model, Predictions},
    store::load_model,
};

#[derive(Args)]
pub struct Predict {
    /// A run's folder, or a model's JSON file
    #[arg(value_name = "RUN_OR_MODEL")]
    model: PathBuf,
    /// A table with the columns that the model reads; others are ignored. - is standard input
    data: PathBuf,
    /// chosen, best, or an index into the front
    #[arg(long, value_name = "M", default_value_t)]
    member: Choice,
    /// Add a column with each class's probability
    #[arg(long)]
    probabilities: bool,
    /// Of two classes, predict the rarer from this probability on [default: the one that `train` printed]
    #[arg(long, value_name = "P")]
    threshold: Option<f64>,
    /// Add the columns lower and upper, which hold the true number in this share of the rows, such as 0.9
    #[arg(long, value_name = "SHARE")]
    interval: Option<f64>,
    /// Columns of the table to copy in front of each prediction, such as an identifier
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    keep: Vec<String>,
    /// Answer even if nearly every cell of a column is a gap, or a category that training did not see
    #[arg(long)]
    allow_unseen: bool,
    /// The most threads for a large member, such as an ensemble [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    #[command(flatten)]
    reading: ReadFlags,
}

/// For one batch.
enum Answers {
    Points(Predictions<u32>),
    Intervals(Vec<Interval>),
}

impl Predict {
    pub fn run(self, out: Out<'_>) -> Done {
        let model =
            if self.interval.is_some() { load_model_with_intervals(&self.model) } else { load_model(&self.model) }?;
        note_age_of_model(&self.model);
        let model = self.threshold.into_iter().try_fold(model, Model::with_threshold)?;
        let classes = match &model.encoding.target {
            Target::Classes { labels, .. } if self.probabilities => &labels[..],
            Target::Number { .. } if self.probabilities => {
                return Err(
                    Error::input("the model predicts a number, not a class", "Leave out --probabilities.").into()
                );
            }
            _ => &[],
        };
        let mut predictor = model.predictor(self.member)?;
        let reader = Reader::open(&self.data, &self.reading.options())?;
        predictor.gives_probabilities = self.probabilities;
        predictor.threads = self.threads.unwrap_or_else(|| Options::default().threads);
        predictor.allow_unseen(self.allow_unseen);
        let labels: Vec<_> = model.encoding.target.labels().iter().map(|label| inert(label)).collect();
        reader.heading().notices().iter().for_each(|line| notice(line));
        let names: Vec<_> = reader.heading().column_names().collect();
        let kept = self.keep.iter().map(|name| reader.heading().require(name, "to keep"));
        let kept: Vec<usize> = kept.collect::<Result<_, _>>()?;
        let own = ["prediction".into()].into_iter().chain(classes.iter().map(|label| format!("probability_{label}")));
        let ends = self.interval.iter().flat_map(|_| ["lower", "upper"].map(String::from));
        let own: Vec<String> = own.chain(ends).collect();
        let blanks = vec![""; own.len()];
        let mut titles =
            Some(kept.iter().map(|&column| inert(names[column]).into()).chain(own).collect::<Vec<String>>());

        let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
        for batch in reader {
            let batch = batch?;
            let predictions = match self.interval {
                _ if model.encoding.takes_for_summary(&batch) => None,
                Some(coverage) => Some(Answers::Intervals(predictor.predict_intervals(&batch, coverage)?)),
                None => Some(Answers::Points(predictor.predict(&batch)?)),
            };
            // A sorted file may have a long stretch of one new category, so the first batch speaks for all.
            predictor.allow_unseen(true);
            // Only now, so that a table that lacks a column prints nothing.
            titles.take().map(|titles| csv.write_record(titles)).transpose()?;
            for row in 0..batch.rows() {
                let cells: Vec<_> = kept.iter().map(|&column| inert(batch.cell(column, row))).collect();
                match &predictions {
                    None => csv.serialize((cells, &blanks))?,
                    Some(Answers::Intervals(intervals)) => csv.serialize((cells, intervals[row]))?,
                    Some(Answers::Points(Predictions::Numbers(numbers))) => csv.serialize((cells, numbers[row]))?,
                    Some(Answers::Points(Predictions::Classes { labels: places, probabilities })) => {
                        let shares = &probabilities.as_slice()[row * classes.len()..][..classes.len()];
                        csv.serialize((cells, &labels[places[row] as usize], shares))?;
                    }
                }
            }
            if predictions.is_none() {
                batch.summary_notice("not answered").iter().for_each(|line| notice(line));
            }
        }
        predictor.notices().iter().for_each(|line| notice(line));
        Ok(csv.flush()?)
    }
}
