//! The encoded table, kept with the run so that the source may change or vanish.
//!
//! One frame has the encoding as JSON. Then the training, validation and test rows each have a frame
//! of little-endian floats: the targets, then each row's inputs.
//!
//! Unless the rows are independent and weigh the same, a frame with their `Sampling` as JSON follows. Then each of the
//! three parts has four more: its weights, groups, times and suspected times. A frame is empty where it has none.

use nalgebra::{DMatrix, DVector};
use xxhash_rust::xxh3::Xxh3;

use super::{
    Folder, Manifest, damaged,
    folder::{DATA, append_json, expect_frame, from_json},
    frame::{self, Frames},
};
use crate::{
    Result,
    data::{Dataset, Encoding, Rows, Sampling},
    memory::require_memory,
};

fn parts(dataset: &Dataset) -> [&Rows; 3] {
    [&dataset.training, &dataset.validation, &dataset.test]
}

const _: () = assert!(cfg!(target_endian = "little"), "floats are written as they lie in memory");

fn payload(rows: &Rows) -> [&[u8]; 2] {
    [rows.targets.as_slice(), rows.features.as_slice()].map(bytemuck::cast_slice)
}

/// The weights, groups, times and suspected times.
fn extras(rows: &Rows) -> [&[u8]; 4] {
    let weights = rows.weights.as_ref().map_or(&[][..], DVector::as_slice);
    let [groups, times, suspected_times] = [&rows.groups, &rows.times, &rows.suspected_times]
        .map(|numbers| bytemuck::cast_slice(numbers.as_deref().unwrap_or_default()));
    [bytemuck::cast_slice(weights), groups, times, suspected_times]
}

/// A hash of the encoded rows and their split, which the spelling of the source file does not change.
pub fn data_hash(dataset: &Dataset) -> String {
    let mut hasher = Xxh3::new();
    for rows in parts(dataset) {
        hasher.update(&(rows.len() as u64).to_le_bytes());
        payload(rows).iter().for_each(|bytes| hasher.update(bytes));
        // A suspicion changes no search.
        let [weights, groups, times, _] = extras(rows);
        for (mark, bytes) in [(b"w", weights), (b"g", groups), (b"t", times)] {
            if !bytes.is_empty() {
                hasher.update(mark);
                hasher.update(bytes);
            }
        }
    }
    format!("{:032x}", hasher.digest128())
}

fn one_for_each(payload: &[u8], rows: usize) -> Result<Option<Vec<u32>>, String> {
    match payload.len() {
        0 => Ok(None),
        length if length == 4 * rows => {
            Ok(Some(payload.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()))
        }
        _ => Err("a list does not have one number for each row".into()),
    }
}

impl Folder {
    pub fn write_dataset(&self, dataset: &Dataset) -> Result<()> {
        let mut encoding = Vec::new();
        append_json(&mut encoding, &dataset.encoding);
        let frames = parts(dataset).map(payload).map(|payload| (frame::header_of_pieces(&payload), payload));
        let pieces = frames.iter().flat_map(|(header, [targets, features])| [&header[..], targets, features]);
        let mut sampling = Vec::new();
        if dataset.sampling != Sampling::default() {
            append_json(&mut sampling, &dataset.sampling);
            for extra in parts(dataset).into_iter().flat_map(extras) {
                frame::append(&mut sampling, |bytes| bytes.extend(extra));
            }
        }
        let mut pieces: Vec<_> = [&encoding[..]].into_iter().chain(pieces).collect();
        pieces.extend((!sampling.is_empty()).then_some(&sampling[..]));
        self.replace(&self.path(DATA), &pieces)
    }

    pub fn dataset(&self, manifest: &Manifest) -> Result<Dataset> {
        let path = self.path(DATA);
        // The file's bytes and the rows made of them are in memory together.
        let needed = 2 * self.directory.length(&path).unwrap_or(0);
        require_memory(needed, &format!("the rows in {}", path.display()), "Give bohta more memory.")?;
        let bytes = self.directory.read(&path)?;
        let frames = &mut Frames::new(&bytes);
        let encoding: Encoding = expect_frame(&path, frames, from_json)?;
        let inputs = encoding.inputs();
        let mut rows = || {
            expect_frame(&path, frames, |payload| {
                let count = payload.len() / 4 / (inputs + 1);
                let floats = |skipped: usize, count: usize| {
                    payload.as_chunks().0[skipped..][..count].iter().map(|bytes| f32::from_le_bytes(*bytes)).collect()
                };
                let features = DMatrix::from_vec(inputs, count, floats(count, count * inputs));
                Ok(Rows::new(features, DVector::from_vec(floats(0, count))))
            })
        };
        let mut parts = [rows()?, rows()?, rows()?];
        let mut sampling = Sampling::default();
        if frames.offset < bytes.len() {
            sampling = expect_frame(&path, frames, from_json)?;
            for rows in &mut parts {
                let count = rows.len();
                let mut numbers = || expect_frame(&path, frames, |payload| one_for_each(payload, count));
                rows.weights = numbers()?.map(|bits| Vec::from_iter(bits.into_iter().map(f32::from_bits)).into());
                rows.groups = numbers()?;
                rows.times = numbers()?;
                rows.suspected_times = numbers()?;
            }
        }
        let [training, validation, test] = parts;
        let dataset = Dataset { encoding, sampling, training, validation, test };
        match data_hash(&dataset) == manifest.data_hash {
            true => Ok(dataset),
            false => Err(damaged(&path, 0, "it holds the rows of another run")),
        }
    }
}
