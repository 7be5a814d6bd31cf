//! What `train`, `resume` and `fork` do around a search: progress, the dashboard, signals, and the front at the end.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use clap::Args;
use signal_hook::{consts, flag};

use super::{
    flags::{DeviceFlags, LimitFlags, MachineFlags},
    front,
    output::{Done, Failure, Out, json, notice, typed},
    watch::{ReachFlags, modest},
};
use crate::{
    Result,
    engine::{Options, Outcome},
    observe::{Board, Monitor, Progress, Server, Viewer},
    search::{Registry, StopReason},
};

#[derive(Args)]
#[command(group = clap::ArgGroup::new("reach").args(["host", "allow_host"]).multiple(true).requires("port"))]
pub struct Session {
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Print no progress or notices
    #[arg(long, short)]
    quiet: bool,
    /// Serve a dashboard and /metrics on this port meanwhile; 0 is any free one
    #[arg(long, value_name = "P")]
    port: Option<u16>,
    #[command(flatten)]
    reach: ReachFlags,
    #[command(flatten)]
    pub limits: LimitFlags,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    machine: MachineFlags,
}

impl Session {
    /// Runs `search`, which saves to `folder`, and prints what it found. `data` is for the closing hint.
    pub fn run(
        &self,
        (registry, out): (Registry, Out<'_>),
        (folder, data): (&Path, Option<&Path>),
        search: impl FnOnce(&Options) -> Result<Outcome>,
    ) -> Done {
        let mut options = Options { device: self.device.device()?, ..self.machine.options(registry.clone()) };
        let server = self.port.map(|port| self.serve(folder, port, registry)).transpose()?;
        let caught = catch_signals(&options)?;
        let board = Board::default();
        // A program that wraps this one may have a recorder of its own.
        _ = metrics::set_global_recorder(board.clone());
        let monitor = Monitor::start(board.clone(), folder);
        let progress = (!self.quiet).then(|| Progress::start(board));
        options.notify = match &progress {
            Some(progress) => Arc::new(progress.printer()),
            None => Arc::new(|_| {}),
        };
        let outcome = search(&options);
        drop((progress, monitor));
        let summary = outcome?.summary;

        let run = typed(folder);
        let interrupted = summary.stop_reason == Some(StopReason::Interrupted);
        let next = match interrupted {
            true => format!("To go on:\n  bohta resume {run}"),
            false => format!("To predict:\n  bohta predict {run} {}", data.map_or("DATA".into(), typed)),
        };
        if self.json {
            json(out, &summary)?;
            if !self.quiet {
                notice(&format!("Saved in {run}. {next}"));
            }
        } else {
            front::print(out, &summary)?;
            writeln!(out, "\nSaved in {run}. {next}")?;
        }
        if interrupted {
            return Err(Failure::Signal(caught.load(Relaxed) as u8));
        }
        if let Some(server) = server {
            out.flush()?;
            if !self.quiet {
                notice(&format!("To go on watching:\n  bohta watch {run}"));
            }
            server.linger();
        }
        Ok(())
    }

    fn serve(&self, folder: &Path, port: u16, registry: Registry) -> Result<Server> {
        let server = Server::start(Viewer::new(folder, modest(registry)), self.reach.address(port))?;
        // There is no other way to learn a port that the system chose.
        if !self.quiet || port == 0 {
            notice(&format!("Dashboard: {}", server.url()));
        }
        Ok(server)
    }
}

/// The first signal asks the search to save and stop, and is noted in the result. A second Ctrl-C ends
/// the program at once, which the run also survives.
pub(super) fn catch_signals(options: &Options) -> Result<Arc<AtomicUsize>> {
    let caught = Arc::new(AtomicUsize::new(0));
    let register = || {
        flag::register_conditional_shutdown(consts::SIGINT, 128 + consts::SIGINT, options.cancel.clone())?;
        for signal in [consts::SIGINT, consts::SIGTERM] {
            flag::register_usize(signal, caught.clone(), signal as usize)?;
            flag::register(signal, options.cancel.clone())?;
        }
        std::io::Result::Ok(())
    };
    register().map_err(|error| crate::Error::failure(format!("cannot catch Ctrl-C: {error}"), "Try again."))?;
    Ok(caught)
}
