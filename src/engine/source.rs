//! The text of a scenario, from a file or built in.

use std::path::Path;

use crate::{
    Error, Result,
    search::{Registry, Scenario, scenario::built_in},
};

pub struct Source {
    name: String,
    text: String,
    file: Option<String>,
}

impl Source {
    /// A file is relative to `folder`. A built-in scenario wins over a file of its name, which may well be the program.
    pub fn read(name: &Path, folder: &Path) -> Result<Self> {
        let path = folder.join(name);
        let stem = name.file_stem().unwrap_or_default().to_string_lossy().into();
        let looks_like_file = name.extension().is_some() || name.components().count() > 1;
        if built_in(&name.to_string_lossy()).is_ok() || !(path.is_file() || looks_like_file) {
            return Ok(Self { name: stem, text: built_in(&name.to_string_lossy())?.into(), file: None });
        }
        let text = Self::text_of(&path)?;
        if text.trim().is_empty() {
            let mend = "Fill it with `bohta scenario NAME > FILE`, and edit that.";
            return Err(Error::input(format!("{} is empty", path.display()), mend));
        }
        Ok(Self { name: stem, text, file: Some(path.display().to_string()) })
    }

    /// What summaries call the scenario.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// PowerShell writes UTF-16 for `bohta scenario NAME > FILE`.
    pub(crate) fn text_of(path: &Path) -> Result<String> {
        let bytes = std::fs::read(path).map_err(|error| Error::unreadable(path, &error))?;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// The scenario after each `KEY=VALUE` of `changes`.
    pub fn parse(&self, changes: &[String], registry: &Registry) -> Result<Scenario> {
        Scenario::parse(&self.text, changes, registry).map_err(|error| self.file.iter().fold(error, Error::within))
    }
}
