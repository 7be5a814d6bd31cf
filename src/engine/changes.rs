//! What a resume or a fork is asked to change, and how that enters the manifest.

use super::{REVISION, VERSION, device::is_at_hand};
use crate::{
    Error, Result,
    kernel::gpu::Adapter,
    search::{
        Limits, Registry, Scenario,
        scenario::{RETIRED_METHODS, revision_of},
    },
    store::{Era, Manifest},
};

#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Totals since the run began. If any is set, they replace the stopping rule.
    pub limits: Limits,
    /// `KEY=VALUE` changes to the scenario.
    pub settings: Vec<String>,
}

/// The keys that change nothing that a generation computes or journals. The newest values hold for
/// the whole run.
pub(super) const HOUSEKEEPING: [&str; 3] = ["stop", "journal.limit", "journal.snapshot_every"];

/// Whether the dotted `key` is one of `roots`, or lies under one.
pub(super) fn is_under(key: &str, roots: &[&str]) -> bool {
    roots.iter().any(|root| key.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

impl Changes {
    /// The changed scenario, and the keys whose values differ.
    pub(super) fn apply(&self, old: &Scenario, registry: &Registry) -> Result<(Scenario, Vec<String>)> {
        let new = Scenario::parse(&old.to_table().to_string(), &self.settings, registry)?.limited(self.limits);
        let new = new.checked(registry)?;
        let keys = old.differences(&new);
        Ok((new, keys))
    }

    /// The keys that it sets, even if to the value that they have.
    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.settings.iter().filter_map(|setting| setting.split('=').next()).map(str::trim)
    }
}

/// Why this program cannot recompute an era, as two phrases for a message.
pub(super) struct Foreign {
    /// What computed it.
    pub maker: String,
    /// What could do so again.
    pub means: String,
}

impl Era {
    pub(super) fn new(after: u64, scenario: &Scenario, adapter: Option<Adapter>, registry: &Registry) -> Self {
        Self {
            after,
            revision: REVISION,
            version: VERSION.into(),
            methods: scenario.revisions(registry),
            adapter,
            seed: None,
            scenario: scenario.to_table().to_string(),
        }
    }

    pub(super) fn foreign(&self, registry: &Registry) -> Option<Foreign> {
        let changed = self.methods.iter().find(|&(name, &revision)| revision_of(name, registry) != Some(revision));
        let maker = match &self.adapter {
            _ if self.revision != REVISION => "another engine revision".into(),
            _ if let Some((name, _)) = changed => format!("a version of {name:?} that this program lacks"),
            // No golden digest can watch over every GPU, and each release may translate the shader anew.
            Some(_) if self.version != VERSION => "the shader of another release".into(),
            Some(adapter) if !is_at_hand(adapter) => format!("{adapter}, which is not at hand"),
            _ => return None,
        };
        let gpu =
            self.adapter.as_ref().map_or(String::new(), |adapter| format!(" with GPU support on {}", adapter.name));
        Some(Foreign { maker, means: format!("bohta {}{gpu}", self.version) })
    }
}

impl Manifest {
    /// The settings of each era.
    pub(super) fn scenarios(&self, registry: &Registry) -> Result<Vec<Scenario>> {
        let is_missing =
            |name: &&String| registry.revision(name).is_none() && !RETIRED_METHODS.contains(&name.as_str());
        if let Some(name) = self.roster.iter().find(is_missing) {
            return Err(Error::input(
                format!("the run needs the sub-algorithm {name:?}, which this program lacks"),
                "Use the program that made the run. Commands that recompute nothing, such as `status`, `predict` \
                 and `replay --history`, work without it.",
            ));
        }
        self.eras.iter().map(|era| Scenario::parse(&era.scenario, &[""; 0], registry)).collect()
    }

    /// Whether this engine computes the generations from `first` to `last` as the run did.
    pub(super) fn is_reproducible(&self, first: u64, last: u64, registry: &Registry) -> bool {
        self.foreign(first, last, registry).is_none()
    }

    /// The first reason why it does not.
    pub(super) fn foreign(&self, first: u64, last: u64, registry: &Registry) -> Option<Foreign> {
        (first <= last)
            .then(|| self.eras[self.era_of(first)..=self.era_of(last)].iter().find_map(|era| era.foreign(registry)))?
    }

    /// Lets `era` govern all generations past its `after`. Unless it has a seed, it keeps the one in force there.
    pub(super) fn begin_era(&mut self, mut era: Era, registry: &Registry) -> Result<()> {
        era.seed = era.seed.or_else(|| self.eras.get(self.era_of(era.after + 1))?.seed);
        self.eras.truncate(self.era_of(era.after) + 1);
        // Places in the roster seed the search, so a dropped era must leave no name behind.
        self.roster.retain(|name| self.eras.iter().any(|era| era.methods.contains_key(name)));
        for member in Scenario::parse(&era.scenario, &[""; 0], registry)?.portfolio.members {
            if !self.roster.contains(&member) {
                self.roster.push(member);
            }
        }
        self.eras.push(era);
        Ok(())
    }

    /// Stores new [`HOUSEKEEPING`] values. `scenario` must otherwise be the last era's.
    pub(super) fn amend(&mut self, scenario: &Scenario) {
        let last = self.eras.len() - 1;
        self.eras[last].scenario = scenario.to_table().to_string();
    }
}

/// `scenario` with the [`HOUSEKEEPING`] values of `other`.
pub(super) fn kept_like(mut scenario: Scenario, other: &Scenario) -> Scenario {
    scenario.stop = other.stop;
    scenario.journal.limit = other.journal.limit;
    scenario.journal.snapshot_every = other.journal.snapshot_every;
    scenario
}
