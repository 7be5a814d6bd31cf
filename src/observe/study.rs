//! Answers about a study, as its folder stands at that moment.

use std::{path::Path, sync::Mutex};

use serde_json::{Value, json};

use super::{page, prometheus, recording::Recording, viewer::locked};
use crate::{
    Result,
    study::{Design, Ledger, Results, overview::overview},
};

pub struct StudyViewer {
    ledger: Ledger,
    /// The last overview, with what it was made from.
    latest: Mutex<Option<(Version, String)>>,
}

#[derive(PartialEq)]
struct Version {
    design: Design,
    record_bytes: u64,
    is_running: bool,
}

impl StudyViewer {
    pub fn open(root: &Path) -> Result<Self> {
        let ledger = Ledger::open(root)?;
        ledger.design()?;
        Ok(Self { ledger, latest: Mutex::default() })
    }

    /// As JSON.
    pub fn overview(&self) -> Result<String> {
        let mut latest = locked(&self.latest);
        // In this order, so that a study which ends meanwhile is not taken for one that stopped short.
        let is_running = self.ledger.is_running();
        let now = Version { design: self.ledger.design()?, record_bytes: self.ledger.size()?, is_running };
        let text = match latest.take() {
            Some((then, text)) if then == now => text,
            _ => {
                let mut overview = overview(&Results::read(&self.ledger)?)?;
                overview["is_running"] = json!(is_running);
                overview.to_string()
            }
        };
        Ok(latest.insert((now, text)).1.clone())
    }

    pub fn metrics(&self) -> Result<String> {
        Ok(prometheus::of_study(&Results::read(&self.ledger)?))
    }

    /// The page that asks its server.
    pub(super) fn page() -> String {
        page::starting_at("study/main", &Value::Null)
    }

    /// The page with its one answer inside.
    pub fn report(&self) -> Result<String> {
        Ok(page::starting_at("study/main", &Recording::of_one("study", self.overview()?).to_value()))
    }
}
