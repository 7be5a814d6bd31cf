//! The encoded table, kept with the run so that the source may change or vanish.
//!
//! One frame has the encoding as JSON. Then the training, validation and test rows each have a frame
//! of little-endian floats: the targets, then each row's inputs.

use nalgebra::{DMatrix, DVector};
use xxhash_rust::xxh3::Xxh3;

use super::{
    Folder, Manifest, damaged,
    folder::{DATA, append_json, expect_frame, from_json, read},
    frame::{self, Frames},
};
use crate::{
    Result,
    data::{Dataset, Encoding, Rows},
};

fn parts(dataset: &Dataset) -> [&Rows; 3] {
    [&dataset.training, &dataset.validation, &dataset.test]
}

fn append_floats(bytes: &mut Vec<u8>, values: &[f32]) {
    bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
}

/// A hash of the encoded rows and their split, which the spelling of the source file does not change.
pub fn data_hash(dataset: &Dataset) -> String {
    let (mut hasher, mut bytes) = (Xxh3::new(), Vec::new());
    for rows in parts(dataset) {
        hasher.update(&(rows.len() as u64).to_le_bytes());
        for values in rows.targets.as_slice().chunks(4096).chain(rows.features.as_slice().chunks(4096)) {
            bytes.clear();
            append_floats(&mut bytes, values);
            hasher.update(&bytes);
        }
    }
    format!("{:032x}", hasher.digest128())
}

impl Folder {
    pub fn write_dataset(&self, dataset: &Dataset) -> Result<()> {
        let mut bytes = Vec::new();
        append_json(&mut bytes, &dataset.encoding);
        for rows in parts(dataset) {
            frame::append(&mut bytes, |bytes| {
                append_floats(bytes, rows.targets.as_slice());
                append_floats(bytes, rows.features.as_slice());
            });
        }
        self.replace(&self.path(DATA), &[&bytes])
    }

    pub fn dataset(&self, manifest: &Manifest) -> Result<Dataset> {
        let path = self.path(DATA);
        let bytes = read(&path)?;
        let frames = &mut Frames::new(&bytes);
        let encoding: Encoding = expect_frame(&path, frames, from_json)?;
        let inputs = encoding.inputs();
        let mut rows = || {
            expect_frame(&path, frames, |payload| {
                let count = payload.len() / 4 / (inputs + 1);
                let mut values = payload.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
                let targets = DVector::from_iterator(count, values.by_ref().take(count));
                Ok(Rows { targets, features: DMatrix::from_iterator(inputs, count, values) })
            })
        };
        let dataset = Dataset { training: rows()?, validation: rows()?, test: rows()?, encoding };
        match data_hash(&dataset) == manifest.data_hash {
            true => Ok(dataset),
            false => Err(damaged(&path, 0, "it holds the rows of another run")),
        }
    }
}
