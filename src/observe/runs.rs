//! Answers about several runs at once, for the page that draws them together.

use std::path::PathBuf;

use super::{
    RunComparison, Viewer, page,
    recording::Recording,
    viewer::{Occasion, to_json},
};
use crate::{Result, engine::Options};

const MODULE: &str = "runs/main";

pub struct RunsViewer {
    roots: Vec<PathBuf>,
    viewers: Vec<Viewer>,
    options: Options,
}

impl RunsViewer {
    pub fn open(roots: &[PathBuf], options: Options) -> Result<Self> {
        let viewers = roots.iter().map(|root| Viewer::open(root, options.clone())).collect::<Result<_>>()?;
        Ok(Self { roots: roots.into(), viewers, options })
    }

    /// As JSON: the comparison, and each run's own overview.
    pub fn overview(&self) -> Result<String> {
        let comparison = to_json(&RunComparison::new(&self.roots, &self.options)?);
        let runs: Vec<_> = self.viewers.iter().map(|run| run.overview_for(Occasion::Report)).collect::<Result<_>>()?;
        Ok(format!(r#"{{"comparison":{comparison},"runs":[{}]}}"#, runs.join(",")))
    }

    /// The page that asks its server.
    pub(super) fn page() -> String {
        page::starting_at(MODULE, &serde_json::Value::Null)
    }

    /// The page with its one answer inside.
    pub fn report(&self) -> Result<String> {
        Ok(page::starting_at(MODULE, &Recording::of_one("runs", self.overview()?).to_value()))
    }
}
