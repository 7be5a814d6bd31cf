//! `bohta export`

use std::{path::PathBuf, sync::Arc};

use clap::Args;

use super::output::{Done, figure, notice, typed};
use crate::{
    Error, Model, Result,
    data::{Dataset, Rows, Target},
    export::{self, Format, Precision, Rounded},
    int8::{Footprint, Quantised},
    network::Choice,
    store::{Folder, RealDisk, load_model},
};

#[derive(Args)]
pub struct Export {
    /// A run's folder, or a model's JSON file
    #[arg(value_name = "RUN_OR_MODEL")]
    model: PathBuf,
    /// The file to write. In C, its stem starts every name
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// [default: by the file's extension]
    #[arg(long)]
    format: Option<Format>,
    /// The arithmetic to compute in [default: int8 for a run with --max-bytes, else float]
    #[arg(long)]
    precision: Option<Precision>,
    /// chosen, best, or an index into the front
    #[arg(long, value_name = "M", default_value_t)]
    member: Choice,
    /// Of two classes, predict the rarer from this probability on [default: the one that `train` printed]
    #[arg(long, value_name = "P")]
    threshold: Option<f64>,
}

impl Export {
    pub fn run(self) -> Done {
        let source = Folder::model_path(&self.model);
        let model = self.threshold.into_iter().try_fold(load_model(&source)?, Model::with_threshold)?;
        if self.out.canonicalize().is_ok_and(|out| source.canonicalize().is_ok_and(|source| source == out)) {
            let cause = format!("{} is the model to export, and would lose its other members", self.out.display());
            return Err(Error::input(cause, "Pass another --out.").into());
        }
        let was_rounded = model.int8(self.member)?.is_some();
        let precision = self.precision.unwrap_or(if was_rounded { Precision::Int8 } else { Precision::Float });
        let exported = export::in_precision(&model, self.member, precision)?;
        export::write(&exported, Choice::Chosen, self.format, &self.out)?;
        let parameters = exported.front[0].parameters();
        let columns = exported.encoding.features.len();
        notice(&format!("Wrote {}: {parameters} parameters, reading {columns} of the columns.", typed(&self.out)));
        match exported.int8(Choice::Chosen)? {
            Some(quantised) => {
                let Footprint { flash, stack } = quantised.footprint();
                notice(&format!("On a Cortex-M0+ it takes at most {flash} bytes of flash and {stack} of stack."));
                if !was_rounded {
                    notice(&self.cost_of_rounding(&model, quantised)?);
                }
            }
            None if was_rounded => {
                notice("The run's scores and `predict` are those of its integers, so they differ a little.")
            }
            None => {}
        }
        Ok(())
    }

    fn cost_of_rounding(&self, model: &Model, quantised: &Quantised) -> Result<String> {
        let Some((rows, kind)) = self.rows_of_run()? else {
            let rows = export::answered_rows(&model.encoding, model.member(self.member)?);
            let Rounded { int8, .. } = Rounded::on(&rows, model, self.member, quantised)?;
            let change = match model.encoding.target {
                Target::Number { scale, .. } => {
                    format!("moves the answer by {} (RMS)", figure(scale * int8.loss.sqrt()))
                }
                Target::Classes { .. } => {
                    let pairs = int8.outputs.column_iter().zip(&rows.targets);
                    let changed = pairs.filter(|(outputs, class)| outputs.argmax().0 != **class as usize).count();
                    format!("changes {changed} answers")
                }
            };
            return Ok(format!(
                "On {} made-up rows, quantising {change}. Export the run to see its cost on real ones.",
                rows.len()
            ));
        };
        let Rounded { float, int8 } = Rounded::on(&rows, model, self.member, quantised)?;
        let (score, error, errors) = match model.encoding.target {
            Target::Number { scale, .. } => ("R²", "RMSE", [&float, &int8].map(|verdict| scale * verdict.loss.sqrt())),
            Target::Classes { .. } => ("F1", "log loss", [float.loss, int8.loss]),
        };
        let share = 100.0 * (errors[1] / errors[0].max(f64::MIN_POSITIVE) - 1.0);
        let [before, after] = errors.map(figure);
        Ok(format!(
            "On the {kind} rows, quantising takes {score} from {:.4} to {:.4}, and {error} from {before} to {after} ({share:+.2}%).",
            float.score, int8.score
        ))
    }

    /// The test rows, or else the training rows, with which they are. Nothing for a model's file.
    fn rows_of_run(&self) -> Result<Option<(Rows, &'static str)>> {
        let Ok(folder) = Folder::open(&self.model, Arc::new(RealDisk)) else { return Ok(None) };
        let Dataset { training, test, .. } = folder.dataset(&folder.manifest()?)?;
        Ok(Some(if test.is_empty() { (training, "training") } else { (test, "test") }))
    }
}
