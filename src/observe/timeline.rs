//! A history of any length in a few hundred spans. Each keeps its extremes, so that no spike is lost.

use serde::Serialize;

use crate::{
    engine::replay::Period,
    search::{Counts, Step},
};

const MOST_SPANS: usize = 512;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Timeline {
    /// Each span but the last has two to the power of this many generations.
    #[serde(skip)]
    doublings: u32,
    pub spans: Vec<Span>,
    /// The first generation of each continuation stage.
    pub stages: Vec<u64>,
    #[serde(skip)]
    pub latest: Option<Step>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Span {
    pub first: u64,
    pub last: u64,
    pub best_loss: Option<Levels>,
    pub validation_loss: Option<Levels>,
    pub hypervolume: Option<Levels>,
    pub diversity: Option<Levels>,
    #[serde(flatten, serialize_with = "briefly")]
    pub period: Period,
    /// The totals after its last generation.
    #[serde(skip)]
    counts: Counts,
}

/// The lowest, the highest and the last of some finite values.
type Levels = [f32; 3];

/// A page asks for hundreds of spans every few seconds, so each gives only what is drawn over time.
fn briefly<S: serde::Serializer>(period: &Period, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Brief {
        /// These two are by maker.
        offspring: Vec<u64>,
        gains: Vec<f32>,
        seconds: Option<f32>,
    }
    let makers = || [&period.coordinator].into_iter().chain(&period.tallies);
    let offspring = makers().map(|tally| tally.offspring).collect();
    let gains = makers().map(|tally| tally.gain as f32).collect();
    Brief { offspring, gains, seconds: period.seconds }.serialize(serializer)
}

fn extend(levels: &mut Option<Levels>, later: Option<Levels>) {
    if let Some([low, high, last]) = later {
        *levels = Some(levels.map_or([low, high, last], |own| [own[0].min(low), own[1].max(high), last]));
    }
}

impl Span {
    /// Takes in the generation after its last.
    pub fn add(&mut self, step: &Step) {
        let levels = [Some(step.best_loss), step.validation_loss, Some(step.hypervolume), step.diversity];
        self.absorb(step.counts, levels.map(|level| level.filter(|level| level.is_finite()).map(|level| [level; 3])));
        self.period.add(step);
    }

    fn join(&mut self, later: &Self) {
        self.absorb(later.counts, [later.best_loss, later.validation_loss, later.hypervolume, later.diversity]);
        self.period.join(&later.period);
    }

    fn absorb(&mut self, counts: Counts, levels: [Option<Levels>; 4]) {
        self.last = counts.generations;
        self.counts = counts;
        let own = [&mut self.best_loss, &mut self.validation_loss, &mut self.hypervolume, &mut self.diversity];
        own.into_iter().zip(levels).for_each(|(own, later)| extend(own, later));
    }
}

impl Timeline {
    /// Takes in the next generation.
    pub fn push(&mut self, step: Step) {
        let generation = step.counts.generations;
        if generation >> self.doublings == MOST_SPANS as u64 {
            self.spans = self.spans.chunks(2).map(joined).collect();
            self.doublings += 1;
        }
        let place = (generation >> self.doublings) as usize;
        if place == self.spans.len() {
            self.spans.push(Span { first: generation, ..Span::default() });
        }
        self.spans[place].add(&step);
        if self.stages.len() < step.stage as usize {
            self.stages.push(generation);
        }
        self.latest = Some(step);
    }

    /// All the spans that end before `generation` as one, and the totals there if there are any.
    pub fn before(&self, generation: u64) -> (Span, Option<Counts>) {
        let earlier = &self.spans[..self.spans.partition_point(|span| span.last < generation)];
        (joined(earlier), earlier.last().map(|span| span.counts))
    }

    pub fn whole(&self) -> Span {
        joined(&self.spans)
    }

    pub fn stage_start(&self, generation: u64) -> u64 {
        self.stages.iter().copied().rfind(|&first| first <= generation).unwrap_or(0)
    }
}

fn joined(spans: &[Span]) -> Span {
    let mut whole = Span { first: spans.first().map_or(0, |span| span.first), ..Span::default() };
    spans.iter().for_each(|span| whole.join(span));
    whole
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::Share;

    #[test]
    fn a_million_generations_keep_their_spikes_and_their_totals() {
        let mut timeline = Timeline::default();
        for generations in 0..=1_000_000 {
            let best_loss = match generations {
                123_457 => 9.0,
                765_431 => 0.125,
                800_001 => f32::INFINITY,
                _ => 1.0,
            };
            let shares = vec![Share { offspring: 3, survivors: 1 }, Share { offspring: 2, survivors: 0 }];
            let counts = Counts { generations, ..Counts::default() };
            let stage = 1 + u32::from(generations >= 777);
            timeline.push(Step { counts, shares, stage, best_loss, ..Step::default() });
        }
        assert!((MOST_SPANS / 2..=MOST_SPANS).contains(&timeline.spans.len()));
        assert!(timeline.spans.windows(2).all(|pair| pair[0].last + 1 == pair[1].first));
        let spiked = timeline.spans.iter().filter(|span| span.best_loss != Some([1.0; 3]));
        let spiked: Vec<_> = spiked.map(|span| (span.first, span.last, span.best_loss)).collect();
        assert_eq!(spiked, [(122_880, 124_927, Some([1.0, 9.0, 1.0])), (763_904, 765_951, Some([0.125, 1.0, 1.0]))]);
        let leader = timeline.whole().period.tallies[0];
        assert_eq!((leader.offspring, leader.survivors, leader.superiority), (3_000_003, 1_000_001, 1_000_001.0));
        assert_eq!([776, 777].map(|generation| timeline.stage_start(generation)), [0, 777]);
    }
}
