//! `bohta report`

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use bytesize::ByteSize;
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::{
    flags::MachineFlags,
    output::{Done, Out, typed},
};
use crate::{
    Error, Result, files,
    observe::{Contents, RunsViewer, StudyViewer, Viewer},
    search::Registry,
    study::Ledger,
};

#[derive(Args)]
pub struct Report {
    /// The folder of a run or a study, or those of several runs
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The file to write
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    /// How many evenly spaced generations the slider can stop at
    #[arg(long, value_name = "N", default_value_t = 41, value_parser = clap::value_parser!(u64).range(1..))]
    frames: u64,
    /// Hold the networks of every frame, which may take as long as the run did [default: those last saved]
    #[arg(long)]
    recompute: bool,
    #[command(flatten)]
    machine: MachineFlags,
}

impl Report {
    pub fn run(self, registry: Registry, out: Out<'_>) -> Done {
        let refuse = |why: &str, mend| Error::input(format!("cannot write {}: {why}", self.out.display()), mend);
        // Both are found out before the frames are computed. A slip must not overwrite a table or a part of a run.
        let is_page =
            self.out.extension().is_some_and(|end| ["html", "htm"].iter().any(|html| end.eq_ignore_ascii_case(html)));
        if !is_page && self.out.exists() {
            return Err(refuse("it exists, and is not a page", "Pass a name that ends in .html as --out.").into());
        }
        if self.out.parent().is_some_and(|folder| !PathBuf::from(".").join(folder).is_dir()) {
            return Err(refuse("its folder does not exist", "Make the folder, or pass another --out.").into());
        }

        let (page, frames) = match &self.runs[..] {
            [study] if Ledger::is_study(study) => (StudyViewer::open(study)?.report()?, String::new()),
            [run] => self.of_run(run, registry)?,
            runs => (RunsViewer::open(runs, self.machine.options(registry))?.report()?, String::new()),
        };
        files::replace(&self.out, page.as_bytes()).map_err(|error| Error::unwritable(&self.out, &error))?;
        Ok(writeln!(out, "Wrote {} ({}){frames}.", typed(&self.out), ByteSize(page.len() as u64).display().si())?)
    }

    /// The page, and the words for its number of frames.
    fn of_run(&self, run: &Path, registry: Registry) -> Result<(String, String)> {
        let viewer = Viewer::open(run, self.machine.options(registry))?;
        let style = ProgressStyle::with_template("{spinner} {bar:30} frame {pos} of {len}, {elapsed}")
            .expect("the template is sound");
        let bar = ProgressBar::no_length().with_style(style);
        bar.enable_steady_tick(Duration::from_millis(100));
        let report = viewer.report_with(Contents { frames: self.frames, recompute: self.recompute }, |done, all| {
            bar.set_length(all as u64);
            bar.set_position(done as u64);
        });
        bar.finish_and_clear();
        report.map(|(page, frames)| (page, format!(", with {frames} frame{}", if frames == 1 { "" } else { "s" })))
    }
}
