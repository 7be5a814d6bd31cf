//! The adaptive continuation schedule: the stage doubles when it stops being a fair stand-in for all rows.
//!
//! Its evidence is the leader's loss inside the stage and on the training rows beyond it. The search has
//! not seen those, so they cannot flatter it.

use crate::kernel::BLOCK_ROWS;

const MOST_HALVINGS: u32 = 4;
const FEWEST_ROWS: usize = 256;
/// The share of the loss below which a gain does not matter.
const TOLERANCE: f32 = 0.02;
/// The share of a gain that the rows beyond the stage must see too.
const CONFIRMED_SHARE: f32 = 1.0 / 3.0;
/// A mean loss over n rows errs by about 2 ÷ √n of itself, so this many ÷ √n is not chance.
const WIDEST_GAP: f32 = 8.0;

/// The leader's loss at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub generation: u64,
    pub inside: f32,
    pub beyond: f32,
}

/// What is known of the current stage. Each `length` is the run's horizon in generations.
#[derive(Clone, Debug, Default)]
pub struct Trend {
    /// The stage's first probe, or the last one that confirmed a gain.
    pub anchor: Option<Probe>,
    pub next_probe: u64,
    pub exhausted: bool,
}

impl Trend {
    /// How many of `all` rows the next generation's stage has. Before the first, `rows` is 0.
    pub fn due_rows(&self, rows: usize, all: usize, length: u64, progress: f64) -> usize {
        // Whatever the probes say, the stage doubles in time for the last tenth of the run to see all rows.
        let left = (1.0 - progress) * length as f64;
        let each = (length as f64 / 20.0).max(2.0);
        let halvings = (((left / each - 1e-9).ceil() - 2.0) as u32).min(MOST_HALVINGS);
        // Whole blocks, so that a probe can start where the stage ends.
        let mut sizes = (0..=halvings).rev().map(|times| (all >> times).next_multiple_of(BLOCK_ROWS).min(all));
        let least = (rows + usize::from(self.exhausted)).max(FEWEST_ROWS);
        sizes.find(|&size| size >= least).unwrap_or(all)
    }

    pub fn wants_probe(&self, generation: u64) -> bool {
        generation >= self.next_probe
    }

    pub fn note(&mut self, now: Probe, rows: usize, length: u64) {
        self.next_probe = now.generation + 1 + now.generation / 16;
        let anchor = *self.anchor.get_or_insert(now);
        let claimed = anchor.inside - now.inside;
        let real = anchor.beyond - now.beyond;
        let waited = now.generation - anchor.generation;
        let tolerance = TOLERANCE * anchor.inside;
        // Growth is for good, so one unlucky change of leader must not decide it.
        let matters = claimed > tolerance && waited >= (anchor.generation / 4).min(length / 16);
        let confirmed = matters && real > CONFIRMED_SHARE * claimed;

        let overfitted = now.inside < now.beyond * (1.0 - WIDEST_GAP / (rows as f32).sqrt());
        // At this pace the whole horizon would bring no gain that matters.
        let slow = claimed * length as f32 <= tolerance * waited as f32;
        let patience = anchor.generation.clamp((length / 8).min(16), length / 4).max(2);
        let stalled = slow && waited >= patience;
        self.exhausted = overfitted || stalled || (matters && !confirmed);
        if confirmed || !(anchor.inside + anchor.beyond).is_finite() {
            self.anchor = Some(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The generation in which a stage of 1,024 rows is given up, with the losses inside and beyond it as given.
    fn given_up(length: u64, losses: impl Fn(f32) -> (f32, f32)) -> Option<u64> {
        let mut trend = Trend::default();
        (1..=length).find(|&generation| {
            if trend.wants_probe(generation) {
                let (inside, beyond) = losses(generation as f32);
                trend.note(Probe { generation, inside, beyond }, 1024, length);
            }
            trend.exhausted
        })
    }

    #[test]
    fn a_stage_is_kept_while_its_gains_are_real() {
        assert_eq!(given_up(1000, |time| (1.0 / time.sqrt(), 1.1 / time.sqrt())), None);
    }

    #[test]
    fn a_stage_is_given_up_when_overfitted_misleading_or_stalled() {
        assert_eq!(given_up(1000, |_| (0.5, 1.0)), Some(1));
        assert_eq!(given_up(1000, |time| (1.0 - 0.03 * time, 0.97)), Some(2));
        assert_eq!(given_up(1000, |_| (1.0, 1.0)), Some(18));
        assert_eq!(given_up(24, |_| (1.0, 1.0)), Some(4));
    }

    #[test]
    fn a_failed_first_leader_does_not_blind_the_stage() {
        let losses = |time: f32| if time < 2.0 { (f32::INFINITY, f32::INFINITY) } else { (1.0 - 0.03 * time, 0.94) };
        assert_eq!(given_up(1000, losses), Some(3));
    }

    #[test]
    fn a_run_of_any_length_ends_on_all_rows() {
        let sizes = |length: u64| -> Vec<_> {
            (0..length).map(|done| Trend::default().due_rows(0, 32_768, length, done as f64 / length as f64)).collect()
        };
        assert_eq!(sizes(4), [32_768; 4]);
        assert_eq!(sizes(9), [4096, 8192, 8192, 16_384, 16_384, 32_768, 32_768, 32_768, 32_768]);
        assert_eq!([0, 749, 750, 899, 900].map(|done| sizes(1000)[done]), [2048, 2048, 4096, 16_384, 32_768]);
    }
}
