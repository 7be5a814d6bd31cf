//! NSDE (Iorio and Li, 2004) as in thesis §4.2.2 and §6.1.4.

use rand::{RngExt, seq::index};
use serde::{Deserialize, Serialize};

use super::rates::Rates;
use crate::{
    Result,
    network::{Genome, Vector},
    random::{Draw, Stream, mask},
    search::{
        Candidate, Request, Scenario, Scored, SubAlgorithm, Turn,
        messages::candidates_of,
        population::scores,
        ranking::standings,
        scenario::{require_within, settings, words},
    },
};

settings!(Settings {
    donor: Donor = Donor::Thesis,
    crossover: Rates = Rates::all(0.3),
    amplification: Rates = Rates::All(Draw::Between([0.6, 1.4])),
});

words!(Donor {
    /// Eq. 4.8: r1 + F ÷ 2 · (r1 − r2 − r3), where r1 is the best of the three.
    Thesis,
    /// Eq. 4.1.
    Rand1,
    /// Eq. 4.4.
    Rand2,
    /// Eq. 4.5.
    Best1,
    /// Eq. 4.6.
    Best2,
    /// Eq. 4.7, with the pull to the best that the thesis leaves out.
    TargetToBest1,
});

impl Donor {
    /// How many distinct parents it draws beside the target.
    fn draws(self) -> usize {
        match self {
            Self::Best1 | Self::TargetToBest1 => 2,
            Self::Thesis | Self::Rand1 => 3,
            Self::Best2 => 4,
            Self::Rand2 => 5,
        }
    }

    /// The donor is `base + F · Σ (plus − minus)`, or eq. 4.8. Returns the places of `base`
    /// and then of each `plus` and `minus`.
    fn terms(self, target: usize, turn: &Turn<'_>, stream: &mut Stream) -> Vec<usize> {
        let parents = turn.parents;
        let drawn = index::sample(stream, parents.members().len() - 1, self.draws());
        let mut terms: Vec<_> = drawn.iter().map(|place| place + usize::from(place >= target)).collect();
        match self {
            Self::Thesis => terms.sort_by(|&a, &b| parents.standings()[a].order(&parents.standings()[b])),
            Self::Rand1 | Self::Rand2 => {}
            Self::Best1 | Self::Best2 => terms.insert(0, parents.leader(stream)),
            Self::TargetToBest1 => drop(terms.splice(0..0, [target, parents.leader(stream), target])),
        }
        terms
    }

    /// The factor of each term.
    fn factors(self, f: f32) -> [f32; 5] {
        if self == Self::Thesis { [1.0 + f / 2.0, -f / 2.0, -f / 2.0, 0.0, 0.0] } else { [1.0, f, -f, f, -f] }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Nsde {
    /// The place of each trial's target, between `ask` and `tell`.
    #[serde(skip)]
    targets: Vec<usize>,
}

impl SubAlgorithm for Nsde {
    const NAME: &'static str = "nsde";
    type Settings = Settings;

    fn check(settings: &Settings, scenario: &Scenario) -> Result<()> {
        require_within(
            "population, from which nsde draws distinct parents,",
            [scenario.population],
            settings.donor.draws() + 1..,
        )?;
        settings.crossover.check("nsde.crossover", 1.0)?;
        settings.amplification.check("nsde.amplification", 100.0)
    }

    fn ask(&mut self, settings: &Settings, turn: &Turn<'_>) -> Vec<Request> {
        let members = turn.parents.members();
        let child = |slot: usize| {
            let stream = &mut turn.stream(slot);
            let target = turn.parent(slot, stream);
            let terms = settings.donor.terms(target, turn, stream);
            let genome = trial(settings, &members[target].genome, &terms, turn, stream);
            let parents = [target].into_iter().chain(terms).map(|place| members[place].id);
            (Request::new(genome, parents), target)
        };
        let requests;
        (requests, self.targets) = turn.each_slot(child).into_iter().unzip();
        requests
    }

    /// A trial must beat its target by the crowded comparison (eq. 4.3).
    fn tell(&mut self, _: &Settings, turn: &Turn<'_>, scored: Vec<Scored>) -> Vec<Candidate> {
        let parents = turn.parents.members();
        let trials = candidates_of(scored);
        let standings = standings(&[scores(parents), scores(&trials)].concat());
        let contests = trials.into_iter().zip(&standings[parents.len()..]).zip(self.targets.drain(..));
        contests
            .filter(|((_, standing), target)| standing.order(&standings[*target]).is_lt())
            .map(|won| won.0.0)
            .collect()
    }
}

/// The target with some genes from the donor (eq. 4.2), which is never built whole.
fn trial(settings: &Settings, target: &Genome, terms: &[usize], turn: &Turn<'_>, stream: &mut Stream) -> Genome {
    let terms: Vec<_> = terms.iter().map(|&place| turn.parents.members()[place].genome.conformed(target)).collect();
    let rates = settings.crossover.draw(stream);
    let amplifications = settings.amplification.draw(stream);
    let forced = stream.random_range(0..target.genes.len());
    let mut trial = target.clone();
    for ((vector, rate), amplification) in Vector::ALL.into_iter().zip(rates).zip(amplifications) {
        let range = target.layout.range(vector);
        let factors = settings.donor.factors(amplification);
        turn.vectorise(
            #[inline(always)]
            || {
                for (start, genes) in range.clone().step_by(64).zip(trial.vector_mut(vector).chunks_mut(64)) {
                    let mut donor = [0.0; 64];
                    for (term, factor) in terms.iter().zip(factors) {
                        let term = &term.as_slice()[start..start + genes.len()];
                        donor.iter_mut().zip(term).for_each(|(sum, gene)| *sum += factor * gene);
                    }
                    let taken = mask(stream, rate)
                        | if forced.wrapping_sub(start) < genes.len() { 1 << (forced - start) } else { 0 };
                    if vector == Vector::Structure {
                        for place in (0..genes.len()).filter(|place| taken >> place & 1 == 1) {
                            donor[place] = turn.switch(donor[place], stream);
                        }
                    }
                    for (place, (gene, donor)) in genes.iter_mut().zip(&donor).enumerate() {
                        *gene = if taken >> place & 1 == 1 { *donor } else { *gene };
                    }
                }
            },
        );
    }
    turn.settle(&mut trial, stream);
    trial
}
