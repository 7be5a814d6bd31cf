//! The rows that a run keeps, as evidence about its model.

use std::{path::Path, sync::Arc};

use crate::{
    Result,
    data::{Dataset, Rows},
    explain::{Explainer, Explanation, Importances},
    network::Choice,
    store::{Folder, RealDisk},
};

pub(super) struct Evidence {
    dataset: Dataset,
    /// Whether the saved networks have learnt from the validation rows too.
    trained_on_all: bool,
}

impl Evidence {
    pub fn of(folder: &Folder) -> Result<Self> {
        let dataset = folder.dataset(&folder.manifest()?)?;
        let newest = folder.snapshot_generations()?.pop().map(|generation| folder.snapshot_header(generation));
        let trained_on_all = newest.transpose()?.is_none_or(|header| {
            ["validated_before_last_fit", "out_of_fold"].iter().any(|&key| header.summary[key] == true)
        });
        Ok(Self { dataset, trained_on_all })
    }

    /// The validation rows, if there are any and no network has trained on them.
    pub fn validation(&self) -> Option<&Rows> {
        Some(&self.dataset.validation).filter(|rows| !rows.is_empty() && !self.trained_on_all)
    }

    /// The rows that say most about new ones, and their name. It takes two to shuffle.
    fn fairest(&self) -> (&'static str, &Rows) {
        match self.validation() {
            _ if self.dataset.test.len() > 1 => ("test", &self.dataset.test),
            Some(rows) if rows.len() > 1 => ("validation", rows),
            _ => ("training", &self.dataset.training),
        }
    }
}

/// Explains a member of the run in the folder `run`, on its test rows, or else its validation or training rows.
pub fn explain(run: &Path, member: Choice) -> Result<Explanation> {
    let folder = Folder::open(run, Arc::new(RealDisk))?;
    let evidence = Evidence::of(&folder)?;
    let (name, rows) = evidence.fairest();
    Explainer::new(&folder.model()?, member)?.explain_encoded(name, rows, &evidence.dataset.training)
}

/// The first part of [`explain`] alone.
pub(crate) fn importances(folder: &Folder, member: Choice) -> Result<Importances> {
    let evidence = Evidence::of(folder)?;
    let (name, rows) = evidence.fairest();
    Explainer::new(&folder.model()?, member)?.importances_encoded(name, rows)
}
