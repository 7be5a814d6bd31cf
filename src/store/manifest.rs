//! What a run is: its seed, its table, and the settings and engine of each stretch of generations.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Folder,
    folder::{MANIFEST, append_json, expect_frame, from_json},
    frame::Frames,
};
use crate::{
    Error, Result,
    kernel::gpu::Adapter,
    search::scenario::{Migrated, migrate},
};

/// Covers the manifest, the data, the frames of the logs, and the snapshots apart from their parts.
/// Format 2 added the revisions of the methods, changed some keys of the scenarios, and has two more purposes of jobs.
const FORMAT: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub seed: u64,
    pub table: String,
    pub scenario_name: String,
    pub data_hash: String,
    /// Every sub-algorithm that has taken part. A network's id refers to its maker by place in this list.
    pub roster: Vec<String>,
    /// Never empty. A fork, or a resume under another engine revision or on another device, adds one.
    pub eras: Vec<Era>,
    /// Nothing unless it is a fork.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

/// Where a fork branched off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The name that the parent's folder had, without the path to it.
    pub parent: String,
    /// The last generation that the two share.
    pub at: u64,
    /// What the fork was given that its parent had not, as `KEY=VALUE`.
    pub changes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Era {
    /// It governs the generations after this one. The first era also governs generation 0.
    pub after: u64,
    /// The engine revision and the release that computed it.
    pub revision: u32,
    pub version: String,
    /// The revision of each sub-algorithm and part of the search that it used.
    #[serde(default)]
    pub methods: BTreeMap<String, u32>,
    /// The GPU that scored its networks, unless the CPU did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adapter: Option<Adapter>,
    /// The seed of its random streams, if a fork has replaced the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// TOML, with every default written out.
    pub scenario: String,
}

impl Era {
    /// Each setting under its dotted key, as `--set` takes it. This needs none of the sub-algorithms that they name.
    pub fn settings(&self) -> BTreeMap<String, String> {
        fn walk(path: &str, table: &toml::Table, settings: &mut BTreeMap<String, String>) {
            for (key, value) in table {
                match value {
                    toml::Value::Table(inner) => walk(&format!("{path}{key}."), inner, settings),
                    _ => _ = settings.insert(format!("{path}{key}"), value.to_string()),
                }
            }
        }
        let mut settings = BTreeMap::new();
        walk("", &self.scenario.parse().unwrap_or_default(), &mut settings);
        settings
    }

    /// One key or table of the scenario, or its default.
    pub fn part<T: DeserializeOwned + Default>(&self, key: &str) -> T {
        let mut table: toml::Table = self.scenario.parse().unwrap_or_default();
        table.remove(key).and_then(|part| part.try_into().ok()).unwrap_or_default()
    }
}

impl Manifest {
    pub fn last_era(&self) -> &Era {
        &self.eras[self.eras.len() - 1]
    }

    /// The seed that its newest generations draw on.
    pub fn last_seed(&self) -> u64 {
        self.last_era().seed.unwrap_or(self.seed)
    }

    /// The place of the era that computed `generation`.
    pub fn era_of(&self, generation: u64) -> usize {
        self.eras.partition_point(|era| era.after < generation).max(1) - 1
    }
}

impl Folder {
    pub fn manifest(&self) -> Result<Manifest> {
        let path = self.path(MANIFEST);
        let bytes = self.directory.read(&path)?;
        let frames = &mut Frames::new(&bytes);
        let format: u32 = expect_frame(&path, frames, from_json)?;
        if format > FORMAT {
            let cause = format!(
                "{} has format {format}, from a newer bohta; this one reads up to {FORMAT}",
                self.root().display()
            );
            return Err(Error::input(cause, "Upgrade bohta to open it."));
        }
        let has_era =
            |manifest: Manifest| if manifest.eras.is_empty() { Err("it has no settings".into()) } else { Ok(manifest) };
        let mut manifest = expect_frame(&path, frames, |payload| from_json(payload).and_then(has_era))?;
        for era in manifest.eras.iter_mut().filter(|_| format == 1) {
            let Migrated { text, methods } = migrate(&era.scenario);
            era.scenario = text;
            era.methods = methods.into_iter().map(|name| (name, 1)).collect();
        }
        Ok(manifest)
    }

    pub fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        let note =
            "# The settings of this run, for reading or for `bohta train --scenario`. The run never reads this copy.";
        let copy = format!("{note}\n\n{}", manifest.last_era().scenario);
        self.replace(&self.path("scenario.toml"), &[copy.as_bytes()])?;
        let mut bytes = Vec::new();
        append_json(&mut bytes, &FORMAT);
        append_json(&mut bytes, manifest);
        self.replace(&self.path(MANIFEST), &[&bytes])
    }
}
