//! A run's `model.json`. It is plain JSON for other programs to read, so its checksum lies in a file beside it.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::{
    Folder, Header, RealDisk,
    folder::{MODEL, append_json, from_json},
    frame::Frames,
};
use crate::{Error, Result, network::Model};

const CHECKSUMS: &str = "checksums.bin";

/// Loads a model file, or the model of a run folder. A run's model must be the one that the run saved.
pub fn load_model(path: &Path) -> Result<Model> {
    let file = Folder::model_path(path);
    let root = file.parent().filter(|_| file.ends_with(MODEL));
    match root.and_then(|root| Folder::open(root, std::sync::Arc::new(RealDisk)).ok()) {
        Some(folder) if folder.has_model() => folder.model(),
        _ => Model::load(&file),
    }
}

impl Folder {
    pub fn has_model(&self) -> bool {
        self.directory.has(&self.path(MODEL))
    }

    pub fn has_model_of(&self, header: &Header) -> bool {
        self.directory.read(&self.path(MODEL)).is_ok_and(|model| xxh3_64(&model) == header.model_hash)
    }

    pub fn model(&self) -> Result<Model> {
        Model::from_json(&self.path(MODEL).display().to_string(), &self.sound_model_json()?)
    }

    /// The checksums go first and name both models, so whichever a crash leaves is known to be sound.
    /// Returns the new model's checksum.
    pub(super) fn write_model(&self, json: &[u8], previous: Option<u64>) -> Result<u64> {
        let checksum = xxh3_64(json);
        let mut bytes = Vec::new();
        append_json(&mut bytes, &previous.into_iter().chain([checksum]).collect::<Vec<_>>());
        self.replace(&self.path(CHECKSUMS), &[&bytes])?;
        self.replace(&self.path(MODEL), &[json])?;
        Ok(checksum)
    }

    pub(super) fn sound_model_json(&self) -> Result<Vec<u8>> {
        let path = self.path(MODEL);
        loop {
            let checksums = self.model_checksums();
            let json = self.directory.read(&path)?;
            if self.vouches_for(xxh3_64(&json), checksums.as_deref())? {
                return Ok(json);
            }
            // Otherwise a live run has saved between the two reads.
            if self.model_checksums() == checksums {
                return Err(Error::failure(
                    format!("{} is not the model that the run saved", path.display()),
                    "`bohta resume` writes it again. To use a model that you have edited, copy it out of the run.",
                ));
            }
        }
    }

    /// Nothing in a folder of release 0.1.0, or if the file is itself damaged.
    fn model_checksums(&self) -> Option<Vec<u64>> {
        let bytes = self.directory.read(&self.path(CHECKSUMS)).ok()?;
        from_json(Frames::new(&bytes).next()?).ok()
    }

    fn vouches_for(&self, checksum: u64, checksums: Option<&[u64]>) -> Result<bool> {
        if checksums.is_some_and(|checksums| checksums.contains(&checksum)) {
            return Ok(true);
        }
        let newest = self.snapshot_generations()?.pop().and_then(|generation| self.snapshot_header(generation).ok());
        let Some(newest) = newest else { return Ok(checksums.is_none()) };
        // A run that is live or has crashed may have replaced its model, and not yet written that snapshot.
        let has_stopped = !newest.summary["stop_reason"].is_null()
            && !self.has_writer()
            && self.last_generation()? == Some(newest.generation);
        Ok(checksum == newest.model_hash || (checksums.is_none() && !has_stopped))
    }
}
