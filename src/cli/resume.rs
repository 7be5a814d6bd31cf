//! `bohta resume`

use std::path::PathBuf;

use clap::Args;

use super::{
    output::{Done, Out},
    session::Session,
};
use crate::{
    engine::{Changes, resume},
    search::Registry,
};

#[derive(Args)]
pub struct Resume {
    /// The run's folder
    run: PathBuf,
    /// Change journal.limit, journal.snapshot_every or a key under stop
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    session: Session,
}

impl Resume {
    pub fn run(self, registry: Registry, out: Out<'_>) -> Done {
        let changes = Changes { limits: self.session.limits.limits(), settings: self.set };
        self.session.run(registry, out, &self.run, None, |options| resume(&self.run, &changes, options))
    }
}
