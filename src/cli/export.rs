//! `bohta export`

use std::path::PathBuf;

use clap::Args;

use super::output::{Done, notice, typed};
use crate::{
    Error,
    export::{self, Format},
    network::Choice,
    store::{Folder, load_model},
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
    /// chosen, best, or an index into the front
    #[arg(long, value_name = "M", default_value_t)]
    member: Choice,
}

impl Export {
    pub fn run(self) -> Done {
        let source = Folder::model_path(&self.model);
        let model = load_model(&source)?;
        if self.out.canonicalize().is_ok_and(|out| source.canonicalize().is_ok_and(|source| source == out)) {
            let cause = format!("{} is the model to export, and would lose its other members", self.out.display());
            return Err(Error::input(cause, "Pass another --out.").into());
        }
        export::write(&model, self.member, self.format, &self.out)?;
        let (encoding, network) = model.alone(self.member)?;
        let parameters = network.parameters();
        let columns = encoding.features.len();
        notice(&format!("Wrote {}: {parameters} parameters, reading {columns} of the columns.", typed(&self.out)));
        Ok(())
    }
}
