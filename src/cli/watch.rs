//! `bohta watch`

use std::{net::IpAddr, num::NonZero, path::PathBuf};

use clap::Args;

use super::output::{Done, Out, notice};
use crate::{
    engine::Options,
    observe::{Address, RunsViewer, Server, StudyViewer, Viewer},
    search::Registry,
    study::Ledger,
};

#[derive(Args)]
pub struct Watch {
    /// The folder of a run or a study, or those of several runs
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The port to serve on; 0 is any free one
    #[arg(long, value_name = "P", default_value_t = 7460)]
    port: u16,
    #[command(flatten)]
    reach: ReachFlags,
}

#[derive(Args)]
pub struct ReachFlags {
    /// The address to listen on; 0.0.0.0 lets the whole network read the run
    #[arg(long, value_name = "ADDRESS", default_value_t = Address::loopback(0).host)]
    host: IpAddr,
    /// A host name to answer to, beside localhost; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
}

impl ReachFlags {
    pub fn address(&self, port: u16) -> Address {
        Address { host: self.host, port, names: self.allow_host.clone() }
    }
}

/// A viewer recomputes on one thread, to leave the others to a live run.
pub fn modest(registry: Registry) -> Options {
    Options { threads: NonZero::<usize>::MIN, registry, ..Options::default() }
}

impl Watch {
    pub fn run(self, registry: Registry, out: Out<'_>) -> Done {
        let address = self.reach.address(self.port);
        let server = match &self.runs[..] {
            [study] if Ledger::is_study(study) => Server::of_study(StudyViewer::open(study)?, address)?,
            [run] => Server::start(Viewer::open(run, modest(registry))?, address)?,
            runs => Server::of_runs(RunsViewer::open(runs, modest(registry))?, address)?,
        };
        writeln!(out, "{}", server.url())?;
        out.flush()?;
        let scraping = if self.runs.len() == 1 { " Prometheus can scrape /metrics there." } else { "" };
        notice(&format!("Open that address in a browser.{scraping} Ctrl-C stops watching."));
        loop {
            std::thread::park();
        }
    }
}
