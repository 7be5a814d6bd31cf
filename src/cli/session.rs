//! What `train`, `resume` and `fork` do around a search: progress, the dashboard, signals, and the front at the end.

use std::{
    io::{self, IsTerminal},
    path::Path,
    sync::{Arc, OnceLock, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use clap::Args;

use super::{
    explanation::print_top_columns,
    flags::{DeviceFlags, LimitFlags, MachineFlags},
    front,
    output::{Done, Failure, Out, json, notice, typed},
    signals::catch_signals,
    watch::{ReachFlags, modest},
};
use crate::{
    Result,
    engine::{Options, Outcome, importances},
    network::Choice,
    observe::{Board, Monitor, Progress, Server, Viewer},
    search::{Registry, StopReason},
    store::Folder,
};

/// At a terminal, a dashboard that nobody has opened yet is served for at least this long.
const TIME_TO_OPEN: Duration = Duration::from_secs(60);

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
    #[arg(skip = Instant::now())]
    began: Instant,
}

impl Session {
    /// Shows that the program is alive while `read` runs.
    pub fn reading<T>(&self, read: impl FnOnce() -> T) -> T {
        let _progress = (!self.quiet).then(|| Progress::start(Board::default(), self.began, Arc::default()));
        read()
    }

    /// Runs `search`, which saves to `folder`, and prints what it found. `data` is for the closing hint.
    pub fn run(
        &self,
        registry: Registry,
        out: Out<'_>,
        folder: &Path,
        data: Option<&Path>,
        search: impl FnOnce(&Options) -> Result<Outcome>,
    ) -> Done {
        let options = Options { device: self.device.device()?, ..self.machine.options(registry.clone()) };
        let Some(port) = self.port else { return self.search(options, out, folder, data, search) };
        let server = self.serve(folder, port, registry)?;
        let closing = Instant::now() + TIME_TO_OPEN;
        let cancel = options.cancel.clone();
        let done = self.search(options, out, folder, data, search);
        // After SIGHUP there is no terminal left, and the page must still hear of the end.
        _ = out.flush();
        if done.is_ok() && !self.quiet {
            notice(&format!("To go on watching:\n  bohta watch {} --port {}", typed(folder), server.port()));
            let is_attended = !self.json && io::stdin().is_terminal() && io::stderr().is_terminal();
            let is_awaited = || is_attended && !server.was_seen() && Instant::now() < closing && !cancel.load(Relaxed);
            if is_awaited() {
                notice(&format!("Waiting up to a minute for you to open {} (Ctrl-C ends that).", server.url()));
            }
            while is_awaited() {
                std::thread::sleep(Duration::from_millis(50));
            }
        }
        server.linger();
        done
    }

    fn search(
        &self,
        mut options: Options,
        out: Out<'_>,
        folder: &Path,
        data: Option<&Path>,
        search: impl FnOnce(&Options) -> Result<Outcome>,
    ) -> Done {
        options.began = Some(self.began);
        let caught = catch_signals(&options)?;
        let board = Board::default();
        // A program that wraps this one may have a recorder of its own.
        _ = metrics::set_global_recorder(board.clone());
        let locked = Arc::new(OnceLock::new());
        let monitor = Monitor::start(board.clone(), locked.clone());
        let slot = Arc::downgrade(&locked);
        options.locked = Some(Arc::new(move |folder| _ = slot.upgrade().map(|slot| slot.set(folder.clone()))));
        let progress = (!self.quiet).then(|| Progress::start(board, self.began, options.cancel.clone()));
        options.notify = match &progress {
            Some(progress) => Arc::new(progress.printer()),
            None => Arc::new(|_| {}),
        };
        let outcome = search(&options);
        drop((progress, monitor));
        let has_moved = locked.get().is_some_and(Folder::has_moved);
        let summary = outcome?.summary;
        let interrupted = summary.stop_reason == Some(StopReason::Interrupted);
        let explained = locked.get().filter(|_| !self.json && !interrupted);
        let top_columns = explained.map(|folder| importances(folder, Choice::Chosen));
        drop(locked);

        let run = if has_moved { "RUN".into() } else { typed(folder) };
        let saved = match has_moved {
            true => format!("{} was moved meanwhile, and the run is saved in its new place.", typed(folder)),
            false => format!("Saved in {run}."),
        };
        let port = self.port.map(|port| format!(" --port {port}"));
        let next = match interrupted {
            true => format!("To go on:\n  bohta resume {run}{}", port.unwrap_or_default()),
            false => format!("To predict:\n  bohta predict {run} {}", data.map_or("DATA".into(), typed)),
        };
        if self.json {
            json(out, &summary)?;
            if !self.quiet {
                notice(&format!("{saved} {next}"));
            }
        } else {
            front::print(out, &summary)?;
            match top_columns {
                Some(Ok(importances)) => print_top_columns(out, &importances, &run)?,
                Some(Err(error)) => notice(&format!("The columns could not be ranked: {}", error.cause())),
                None => {}
            }
            writeln!(out, "\n{saved} {next}")?;
        }
        if interrupted {
            return Err(Failure::Signal(caught.load(Relaxed) as u8));
        }
        Ok(())
    }

    fn serve(&self, folder: &Path, port: u16, registry: Registry) -> Result<Server> {
        let server = Server::of_search(Viewer::new(folder, modest(registry)), self.reach.address(port))?;
        // There is no other way to learn a port that the system chose.
        if !self.quiet || port == 0 {
            notice(&format!("Dashboard: {}", server.url()));
        }
        Ok(server)
    }
}
