//! `bohta predict`

use std::path::PathBuf;

use clap::Args;

use super::{
    flags::ReadFlags,
    output::{Done, Out, notice},
};
use crate::{
    Error,
    data::{Table, Target, inert},
    network::{Choice, Model, Predictions},
    store::Folder,
};

#[derive(Args)]
pub struct Predict {
    /// A run's folder, or a model's JSON file
    #[arg(value_name = "RUN_OR_MODEL")]
    model: PathBuf,
    /// A table with the columns that the model reads; others are ignored
    data: PathBuf,
    /// chosen, best, or an index into the front
    #[arg(long, value_name = "M", default_value_t)]
    member: Choice,
    /// Add a column with each class's probability
    #[arg(long)]
    probabilities: bool,
    #[command(flatten)]
    reading: ReadFlags,
}

impl Predict {
    pub fn run(self, out: Out<'_>) -> Done {
        let model = Model::load(&Folder::model_path(&self.model))?;
        let classes = match &model.encoding.target {
            Target::Classes { labels, .. } if self.probabilities => &labels[..],
            Target::Number { .. } if self.probabilities => {
                return Err(
                    Error::input("the model predicts a number, not a class", "Leave out --probabilities.").into()
                );
            }
            _ => &[],
        };
        let (predictions, notices) = model.predict(&Table::open(&self.data, &self.reading.options())?, self.member)?;
        notices.iter().for_each(|line| notice(line));

        let mut csv = csv::Writer::from_writer(out);
        let titles = classes.iter().map(|label| format!("probability_{label}"));
        csv.write_record(["prediction".into()].into_iter().chain(titles))?;
        match predictions {
            Predictions::Numbers(numbers) => numbers.into_iter().try_for_each(|number| csv.serialize([number]))?,
            Predictions::Classes { labels, probabilities } => {
                for (label, row) in labels.into_iter().zip(probabilities.column_iter()) {
                    csv.serialize((inert(label), &row.as_slice()[..classes.len()]))?;
                }
            }
        }
        Ok(csv.flush()?)
    }
}
