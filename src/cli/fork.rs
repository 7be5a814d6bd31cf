//! `bohta fork`

use std::path::PathBuf;

use clap::Args;

use super::{
    output::{Done, Out},
    session::Session,
};
use crate::{
    engine::{Changes, fork, replicate},
    search::Registry,
};

#[derive(Args)]
pub struct Fork {
    /// The parent's folder, which is only read
    run: PathBuf,
    /// The last generation to take over from the parent
    #[arg(long, value_name = "N")]
    at: u64,
    /// The folder to save the fork in
    #[arg(long, value_name = "RUN2")]
    out: PathBuf,
    /// Change one key of the scenario, such as portfolio.floor=0.05; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Draw on another seed from there on, to see how much of a difference is luck; the rows stay the same
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    #[command(flatten)]
    session: Session,
}

impl Fork {
    pub fn run(self, registry: Registry, out: Out<'_>) -> Done {
        let changes = Changes { limits: self.session.limits.limits(), settings: self.set };
        let search = |options: &_| match self.seed {
            Some(seed) => replicate(&self.run, self.at, &self.out, seed, &changes, options),
            None => fork(&self.run, self.at, &self.out, &changes, options),
        };
        self.session.run(registry, out, &self.out, None, search)
    }
}
