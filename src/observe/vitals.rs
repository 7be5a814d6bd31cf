//! What only the searching process can measure: its pace, timings and memory. It leaves them in the run
//! folder each second, so that any other process can show them. No run reads them back into its search.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
    time::{Duration, Instant, SystemTime},
};

use serde::{Deserialize, Serialize};

use super::{Board, Timing};
use crate::{
    engine::{Condition, Status},
    memory::resident_memory,
    store::{Folder, RealDisk},
    ticker::Ticker,
};

const BETWEEN_WRITES: Duration = Duration::from_secs(1);
/// A writer that has left no sign for this long is suspended or stuck.
const LONGEST_SILENCE_SECONDS: f64 = 8.0;
const MOST_LAPS: usize = 128;

/// Apart from the laps, these are of the last process that searched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Vitals {
    pub evaluators: u64,
    pub evaluator_busy_seconds: f64,
    pub jobs_in_flight: u64,
    pub restarts: u64,
    pub memory_bytes: Option<u64>,
    pub generation_seconds: Option<Timing>,
    pub evaluation_seconds: Option<Timing>,
    pub snapshot_seconds: Option<Timing>,
    /// The last second or so, or the last generation if that took longer.
    pub recent: Option<Lap>,
    /// The whole run over all its resumes, in parts of about equal time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub laps: Vec<Lap>,
    /// Nothing once the process has ended in good order.
    pub heartbeat: Option<Heartbeat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heartbeat {
    /// The Unix time of writing.
    pub at: f64,
    /// How long the generation at work had taken by then.
    pub generation_age_seconds: f64,
}

fn unix_time() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// The work of some consecutive generations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lap {
    pub last_generation: u64,
    pub seconds: f64,
    pub generations: f64,
    pub evaluations: f64,
    pub rows_scored: f64,
    /// The mean over the evaluators.
    pub busy_seconds: f64,
}

impl Lap {
    /// Generations, evaluations and rows in a second.
    pub fn rates(&self) -> [f64; 3] {
        [self.generations, self.evaluations, self.rows_scored].map(|amount| amount / self.seconds)
    }

    /// The share of the evaluators' time that went into scoring.
    pub fn evaluator_use(&self) -> f64 {
        (self.busy_seconds / self.seconds).min(1.0)
    }

    fn plus(self, other: Self, sign: f64) -> Self {
        Self {
            last_generation: self.last_generation.max(other.last_generation),
            seconds: self.seconds + sign * other.seconds,
            generations: self.generations + sign * other.generations,
            evaluations: self.evaluations + sign * other.evaluations,
            rows_scored: self.rows_scored + sign * other.rows_scored,
            busy_seconds: self.busy_seconds + sign * other.busy_seconds,
        }
    }
}

impl Vitals {
    /// Nothing for a run that another program made through the library.
    pub fn read(root: &Path) -> Option<Self> {
        Self::of(&Folder::open(root, Arc::new(RealDisk)).ok()?)
    }

    /// Brings the times of a live run up to the last heartbeat. If that is long ago, it returns how long, in seconds.
    pub fn update(&self, status: &mut Status) -> Option<f64> {
        let heartbeat = self.heartbeat.filter(|_| status.state == Condition::Running)?;
        status.pass(heartbeat.generation_age_seconds);
        Some(unix_time() - heartbeat.at).filter(|&silence| silence > LONGEST_SILENCE_SECONDS)
    }

    fn of(folder: &Folder) -> Option<Self> {
        serde_json::from_slice(&folder.vitals()?).ok()
    }

    fn add(&mut self, lap: Lap) {
        self.laps.push(lap);
        if self.laps.len() > MOST_LAPS {
            let length = |second: &usize| self.laps[second - 1].seconds + self.laps[*second].seconds;
            let second = (1..self.laps.len()).min_by(|a, b| length(a).total_cmp(&length(b))).unwrap_or(1);
            let merged = self.laps.remove(second).plus(self.laps[second - 1], 1.0);
            self.laps[second - 1] = merged;
        }
    }
}

/// Keeps a run's vitals up to date until it is dropped.
pub struct Monitor(#[expect(dead_code, reason = "held until dropped")] Ticker);

impl Monitor {
    /// It writes nothing until `folder` is set to the one that the search has locked.
    pub fn start(board: Board, folder: Arc<OnceLock<Folder>>) -> Self {
        let mut gauge = Gauge { board, folder, vitals: None, marks: None, generation_began: Instant::now() };
        // Short pauses at first, so that a run of a second has laps too.
        let pause = |elapsed: Duration| (elapsed / 20).clamp(Duration::from_millis(10), BETWEEN_WRITES / 4);
        let mut written = Duration::ZERO;
        Self(Ticker::start(pause, move |elapsed| {
            gauge.sample();
            if elapsed - written >= BETWEEN_WRITES {
                written = elapsed;
                let generation_age_seconds = gauge.generation_began.elapsed().as_secs_f64();
                gauge.write(Some(Heartbeat { at: unix_time(), generation_age_seconds }));
            }
        }))
    }
}

struct Gauge {
    board: Board,
    folder: Arc<OnceLock<Folder>>,
    /// Nothing until a generation is done.
    vitals: Option<Vitals>,
    /// The totals at the last sample and at the last write.
    marks: Option<(Lap, Lap)>,
    generation_began: Instant,
}

impl Drop for Gauge {
    fn drop(&mut self) {
        self.sample();
        self.write(None);
    }
}

impl Gauge {
    fn busy_seconds(&self) -> f64 {
        self.board.count("bohta_evaluator_busy_nanoseconds_total") as f64 / 1e9
    }

    fn sample(&mut self) {
        let Some(timing) = self.board.timing("bohta_generation_seconds") else { return };
        let last_generation = self.board.count("bohta_generations_total");
        // The generations' own time, which unlike the clock does not depend on when the sample falls.
        let totals = Lap {
            last_generation,
            seconds: timing.sum,
            generations: last_generation as f64,
            evaluations: self.board.count("bohta_evaluations_total") as f64,
            rows_scored: self.board.count("bohta_rows_scored_total") as f64,
            busy_seconds: self.busy_seconds() / self.board.level("bohta_evaluators").max(1.0),
        };
        let vitals = self.vitals.get_or_insert_with(|| {
            let mut laps = self.folder.get().and_then(Vitals::of).unwrap_or_default().laps;
            laps.retain(|lap| lap.last_generation <= last_generation);
            Vitals { laps, ..Vitals::default() }
        });
        if self.marks.is_none_or(|(sampled, _)| totals.last_generation > sampled.last_generation) {
            self.generation_began = Instant::now();
        }
        let (sampled, _) = self.marks.get_or_insert((totals, totals));
        if totals.last_generation > sampled.last_generation && totals.seconds > sampled.seconds {
            vitals.add(totals.plus(std::mem::replace(sampled, totals), -1.0));
        }
    }

    fn write(&mut self, heartbeat: Option<Heartbeat>) {
        // A run that is refused, or has nothing left to do, hires no evaluators and must not be changed.
        let has_begun = self.vitals.is_some() || self.board.level("bohta_evaluators") > 0.0;
        let Some(folder) = self.folder.get().filter(|_| has_begun).cloned() else { return };
        let vitals = Vitals { heartbeat, ..self.reading().or_else(|| Vitals::of(&folder)).unwrap_or_default() };
        // The search itself reports a disk that fails.
        _ = folder.write_vitals(&serde_json::to_vec(&vitals).expect("vitals are plain data"));
    }

    /// Nothing until a generation is done.
    fn reading(&mut self) -> Option<Vitals> {
        let evaluator_busy_seconds = self.busy_seconds();
        let vitals = self.vitals.as_mut()?;
        let (sampled, written) = self.marks.as_mut()?;
        let board = &self.board;
        let recent = sampled.plus(std::mem::replace(written, *sampled), -1.0);
        *vitals = Vitals {
            evaluators: board.level("bohta_evaluators") as u64,
            evaluator_busy_seconds,
            jobs_in_flight: board.level("bohta_jobs_in_flight") as u64,
            restarts: board.count("bohta_restarts_total"),
            memory_bytes: resident_memory(),
            generation_seconds: board.timing("bohta_generation_seconds"),
            evaluation_seconds: board.timing("bohta_evaluation_seconds"),
            snapshot_seconds: board.timing("bohta_snapshot_seconds"),
            recent: Some(recent).filter(|lap| lap.seconds > 0.0).or(vitals.recent),
            laps: std::mem::take(&mut vitals.laps),
            heartbeat: None,
        };
        Some(vitals.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn laps_merge_to_about_equal_times_and_lose_no_work() {
        let mut vitals = Vitals::default();
        for last_generation in 1..=10_000 {
            vitals.add(Lap { last_generation, seconds: 0.5, generations: 1.0, evaluations: 65.0, ..Lap::default() });
        }
        let settled = &vitals.laps[..MOST_LAPS - 1];
        let whole = 5000.0;
        assert_eq!(vitals.laps.len(), MOST_LAPS);
        assert_eq!(vitals.laps.iter().map(|lap| lap.seconds).sum::<f64>(), whole);
        assert!(vitals.laps.iter().all(|lap| lap.rates() == [2.0, 130.0, 0.0]));
        assert!(vitals.laps.is_sorted_by_key(|lap| lap.last_generation));
        assert!(settled.iter().all(|lap| lap.seconds <= 2.0 * whole / MOST_LAPS as f64));
    }
}
