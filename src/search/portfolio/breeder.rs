//! A sub-algorithm at work: it spends each order's budget in rounds of asking and being told.

use crate::Result;
use crate::search::{
    Candidate, Evaluators, Fault, Setup, Turn,
    messages::{Brood, Dispatcher, Order, Purpose},
    portfolio::registry::{Method, Saved},
};

pub struct Breeder {
    maker: u16,
    method: Box<dyn Method>,
}

impl Clone for Breeder {
    fn clone(&self) -> Self {
        Self { maker: self.maker, method: self.method.copy() }
    }
}

impl Breeder {
    /// One for each member of the portfolio, carrying on from the state that `saved` has for its name.
    pub fn portfolio<'a>(setup: &Setup, saved: impl Fn(&str) -> Option<Saved<'a>>) -> Result<Vec<Self>> {
        let members = setup.scenario.portfolio.members.iter().zip(setup.makers());
        let build = |(name, maker): (&String, u16)| {
            Ok(Self { maker, method: (setup.registry.get(name)?.build)(&setup.scenario, saved(name))? })
        };
        members.map(build).collect()
    }

    pub fn name(&self) -> &'static str {
        self.method.name()
    }

    /// The version of its state, and that state.
    pub fn save(&self) -> (u32, Vec<u8>) {
        self.method.save()
    }

    /// The candidates whose scores it keeps.
    pub fn remembered(&self) -> Vec<Candidate> {
        self.method.copy().remembered().into_iter().map(|candidate| candidate.clone()).collect()
    }

    pub async fn breed(&mut self, order: &Order, setup: &Setup, evaluators: &impl Evaluators) -> Result<Brood, Fault> {
        let mut dispatcher = Dispatcher::new(setup, order.generation, self.maker);
        let mut offered = Vec::new();
        self.method.begin(&order.parents);
        if order.subset_changed {
            self.refresh(order, &mut dispatcher, evaluators).await?;
        }
        let parents = &*order.parents;
        let space = &setup.problem.space;
        let name = self.name();
        let mut turn = Turn { parents, space, budget: order.budget, round: 0, name, order, setup };
        while turn.budget > 0 {
            let requests = self.method.ask(&turn);
            let made = requests.len();
            assert!((1..=turn.budget).contains(&made), "{name} asked for {made} with a budget of {}", turn.budget);
            let scored = match &order.race {
                Some(race) => race.run(&mut dispatcher, evaluators, Purpose::Breed, requests, 0).await?,
                None => dispatcher.send(evaluators, Purpose::Breed, order.subset.job_rows(), requests).await?,
            };
            offered.extend(self.method.tell(&turn, scored));
            turn.budget -= made;
            turn.round += 1;
        }
        // Only a network of this generation may enter the merge, and only once.
        offered.retain(|offspring| (offspring.id.generation, offspring.id.maker) == (order.generation, self.maker));
        offered.sort_by_key(|offspring| offspring.id);
        offered.dedup_by_key(|offspring| offspring.id);
        let Dispatcher { exchanges, cross_fits, .. } = dispatcher;
        Ok(Brood { offered, remembered: self.method.remembered().len(), exchanges, cross_fits })
    }

    /// Only scores taken on the same rows can be compared. The parents have theirs already.
    async fn refresh(
        &mut self,
        order: &Order,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<(), Fault> {
        let remembered = self.method.remembered();
        let strangers = remembered.iter().filter(|candidate| order.parents.find(candidate.id).is_none());
        let mut strangers: Vec<_> = strangers.map(|candidate| (**candidate).clone()).collect();
        strangers.sort_by_key(|candidate| candidate.id);
        strangers.dedup_by_key(|candidate| candidate.id);
        let strangers = dispatcher.rescore(evaluators, Purpose::Rescore, order.subset.job_rows(), &strangers).await?;
        for candidate in remembered {
            let stranger = || &strangers[strangers.partition_point(|other| other.id < candidate.id)];
            candidate.score = order.parents.find(candidate.id).unwrap_or_else(stranger).score;
        }
        Ok(())
    }
}
