//! Answers about a study, as its folder stands at that moment.

use std::{path::Path, sync::Mutex};

use serde_json::{Value, json};

use super::{page, prometheus, viewer::locked};
use crate::{
    Result,
    study::{Design, Ledger, Results, overview::overview},
};

pub struct StudyViewer {
    ledger: Ledger,
    /// The last overview, with the design and the size of the records that it was made from.
    latest: Mutex<Option<((Design, u64), String)>>,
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
        let now = (self.ledger.design()?, self.ledger.size()?);
        let text = match latest.take() {
            Some((then, text)) if then == now => text,
            _ => overview(&Results::read(&self.ledger)?)?.to_string(),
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
        let recording = json!({ "generations": [], "paths": { "study": 0 }, "texts": [self.overview()?] });
        Ok(page::starting_at("study/main", &recording))
    }
}
