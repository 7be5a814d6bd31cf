//! `bohta status`

use std::{path::PathBuf, sync::Arc};

use bytesize::ByteSize;
use clap::Args;
use indicatif::HumanCount;

use super::{
    front,
    output::{Done, Out, json, notice, typed},
};
use crate::engine::{Condition, Options, status};

#[derive(Args)]
pub struct Status {
    /// The run's folder
    run: PathBuf,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self, out: Out<'_>) -> Done {
        let status = status(&self.run, &Options { notify: Arc::new(notice), ..Options::default() })?;
        if self.json {
            return json(out, &status);
        }
        let (run, generation) = (typed(&self.run), HumanCount(status.last_generation));
        let (state, resumable) = match status.state {
            Condition::Running => ("is running, at", false),
            Condition::Finished => ("finished at", false),
            Condition::Interrupted => ("was interrupted at", true),
            Condition::Crashed => ("ended without saving, at", true),
        };
        writeln!(out, "{run} {state} generation {generation}.")?;
        let [size, growth] =
            [status.disk_bytes, status.disk_bytes_per_hour].map(|bytes| ByteSize(bytes).display().si());
        writeln!(out, "It takes {size} on disk, and an hour of running adds about {growth} until thinning begins.")?;
        if status.last_generation > status.summary.generations {
            writeln!(out, "What follows is from its newest snapshot.")?;
        }
        front::print(out, &status.summary)?;
        if resumable {
            writeln!(out, "\nTo go on:\n  bohta resume {run}")?;
        }
        Ok(())
    }
}
