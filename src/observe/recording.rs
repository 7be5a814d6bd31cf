//! A viewer's answers for some generations, from which the page works without a server.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};

use super::{
    Viewer, page,
    studio::{Front, Pick, Recomputed},
    viewer::{Occasion, to_json},
};
use crate::Result;

/// A run of networks that took no longer than this is recomputed, so that every frame has its own front.
const QUICK_SECONDS: f64 = 1.0;
/// The parameters of a larger member would be most of the file.
const MOST_LISTED: usize = 20_000;

/// What a report holds.
#[derive(Clone, Copy, Debug)]
pub struct Contents {
    /// The most generations that the slider stops at.
    pub frames: u64,
    /// Whether each has its own front even if that takes as long as the run did, and not the last one saved.
    pub recompute: bool,
}

impl Default for Contents {
    fn default() -> Self {
        Self { frames: 41, recompute: false }
    }
}

/// Answers by their paths under `/api`.
#[derive(Default)]
pub(super) struct Recording {
    generations: Vec<u64>,
    answers: BTreeMap<String, String>,
}

impl Recording {
    pub fn of_one(path: &str, answer: String) -> Self {
        Self { generations: Vec::new(), answers: [(path.into(), answer)].into() }
    }

    /// What another engine revision or another program computed is left out, and the rest is still worth having.
    fn note(&mut self, path: String, answer: Result<impl serde::Serialize>) -> Result<()> {
        match answer {
            Ok(answer) => _ = self.answers.insert(path, to_json(&answer)),
            Err(error) if error.is_input() => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// An answer that several paths share, such as a network that stays on the front, is held once.
    pub fn to_value(&self) -> Value {
        let mut texts = Vec::new();
        let mut places = BTreeMap::new();
        let paths = self.answers.iter().map(|(path, text)| {
            let place = *places.entry(text).or_insert_with(|| {
                texts.push(text);
                texts.len() - 1
            });
            (path, place)
        });
        let paths: BTreeMap<_, _> = paths.collect();
        json!({ "generations": self.generations, "paths": paths, "texts": texts })
    }
}

impl Viewer {
    /// The page with the answers for up to `frames` generations inside it, and their number.
    /// `advance` hears how many are done, of how many.
    pub fn report(&self, frames: u64, advance: impl FnMut(usize, usize)) -> Result<(String, usize)> {
        self.report_with(Contents { frames, ..Contents::default() }, advance)
    }

    pub fn report_with(&self, contents: Contents, advance: impl FnMut(usize, usize)) -> Result<(String, usize)> {
        let recording = self.record(Occasion::Report, contents, advance)?;
        Ok((page::starting_at("main", &recording.to_value()), recording.generations.len()))
    }

    pub(super) fn record(
        &self,
        occasion: Occasion,
        contents: Contents,
        mut advance: impl FnMut(usize, usize),
    ) -> Result<Recording> {
        advance(0, contents.frames as usize);
        let mut recording = Recording::of_one("run", self.overview_for(occasion)?);
        let Some(status) = self.status() else { return Ok(recording) };
        let summary = &status.summary;
        // The result comes first, since a live run may soon replace it.
        let newest = summary.generations;
        recording.note(format!("explanation/{newest}"), self.in_studio(|studio| studio.explanation(newest)))?;
        for (place, member) in summary.front.iter().enumerate() {
            self.note_member(&mut recording, newest, place)?;
            if member.parameters <= MOST_LISTED {
                let numbers = self.in_studio(|studio| studio.numbers(newest, Pick::Front(place)));
                recording.note(format!("numbers/{newest}/{place}"), numbers)?;
            }
        }

        let recomputes = !summary.out_of_fold && (contents.recompute || status.seconds_used <= QUICK_SECONDS);
        let generations = self.in_studio(|studio| studio.frames.spread(status.last_generation, contents.frames))?;
        for (done, &generation) in generations.iter().enumerate() {
            advance(done, generations.len());
            recording.answers.insert(format!("frame/{generation}"), self.frame(generation)?);
            if summary.out_of_fold {
                self.note_recipes(&mut recording, generation)?;
            }
            let own = if recomputes { self.recomputed(generation)? } else { None };
            let front = if own.is_some() { own } else { self.in_studio(|studio| studio.saved_front(generation))? };
            // Rebuilding each earlier ensemble and judging it again would take most of the time.
            if let Some(front) = front.as_ref().filter(|_| !summary.out_of_fold || contents.recompute) {
                (0..front.members.len())
                    .try_for_each(|place| self.note_member(&mut recording, front.generation, place))?;
            }
            recording.note(format!("saved/{generation}"), Ok(front))?;
        }
        Ok(Recording { generations, ..recording })
    }

    fn recomputed(&self, generation: u64) -> Result<Option<Front>> {
        match self.in_studio(|studio| studio.front(generation, Duration::MAX)) {
            Ok(Recomputed::Ready(front)) => Ok(Some(*front)),
            Err(error) if !error.is_input() => Err(error),
            _ => Ok(None),
        }
    }

    /// A recipe is the same in every generation, and the page asks for it in that of its birth.
    fn note_recipes(&self, recording: &mut Recording, generation: u64) -> Result<()> {
        self.in_studio(|studio| {
            studio.survivors(generation)?.into_iter().try_for_each(|id| {
                let path = format!("member/{}/{id}", id.generation);
                match recording.answers.contains_key(&path) {
                    true => Ok(()),
                    false => recording.note(path, studio.member(id.generation, Pick::Population(id))),
                }
            })
        })
    }

    fn note_member(&self, recording: &mut Recording, generation: u64, place: usize) -> Result<()> {
        let path = format!("member/{generation}/{place}");
        if recording.answers.contains_key(&path) {
            return Ok(());
        }
        recording.note(path, self.in_studio(|studio| studio.member(generation, Pick::Front(place))))
    }
}
