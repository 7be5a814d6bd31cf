//! One actor for each sub-algorithm, and the crew that they form with the evaluators.

use std::sync::Arc;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot;

use super::{
    Site,
    evaluators::{Access, Pool},
    gpu::{Awaited, GpuEvaluator, Route},
};
use crate::{
    Error,
    engine::{Seen, run::State},
    helpers::Helpers,
    search::{
        Breeder, Crew, Evaluators, Fault, Scored,
        messages::{Brood, Job, Order},
    },
};

/// Breeding one gene takes about this long.
const NANOSECONDS_PER_GENE: f64 = 1.5;
/// One sub-algorithm's breeding is split up once it is worth waking this many threads.
const SHARES_TO_SPLIT: f64 = 4.0;

/// The answer carries a copy of the sub-algorithm's state, from which it can be restarted or saved.
struct Breed(Order, Option<Awaited>, oneshot::Sender<(Brood, Breeder)>);

struct BreederActor {
    maker: u16,
    evaluators: Access,
    helpers: Helpers,
}

impl Actor for BreederActor {
    type Msg = Breed;
    type State = Breeder;
    type Arguments = Breeder;

    async fn pre_start(&self, _: ActorRef<Breed>, breeder: Breeder) -> Result<Breeder, ActorProcessingErr> {
        Ok(breeder)
    }

    async fn handle(
        &self,
        _: ActorRef<Breed>,
        message: Breed,
        breeder: &mut Breeder,
    ) -> Result<(), ActorProcessingErr> {
        let Breed(mut order, awaited, reply) = message;
        order.helpers = self.helpers.clone();
        let Pool { setup, site, .. } = &*self.evaluators.pool;
        let maker = self.maker;
        site.options.show(Seen::Order { maker, order: &order });
        // After an evaluator's fault, the dropped reply passes it on.
        let brood = breeder.breed(&order, setup, &Route::new(&self.evaluators, awaited)).await;
        if let Ok(brood) = brood {
            site.options.show(Seen::Brood { maker, generation: order.generation, brood: &brood });
            drop(order);
            _ = reply.send((brood, breeder.clone()));
        }
        Ok(())
    }
}

/// All the actors under the coordinator. They are restarted together, since a lost answer leaves the
/// others in the middle of a generation.
pub(super) struct Team {
    evaluators: Access,
    gpu: Option<GpuEvaluator>,
    breeders: Vec<ActorRef<Breed>>,
    /// The sub-algorithms as their last broods left them.
    pub bred: Vec<Breeder>,
}

impl Team {
    pub fn hire(
        state: &State,
        gpu: Option<GpuEvaluator>,
        site: &Arc<Site>,
        supervisor: ActorCell,
    ) -> Result<Self, Fault> {
        let setup = &state.setup;
        let pool = Arc::new(Pool::new(setup.clone(), site.clone(), supervisor.clone()));
        let genes = setup.scenario.population * setup.problem.space.layout.genes() / state.breeders.len();
        let spread = genes as f64 * NANOSECONDS_PER_GENE >= site.options.least_share.as_nanos() as f64;
        let threads = site.threads.count();
        let shares =
            genes as f64 * NANOSECONDS_PER_GENE >= SHARES_TO_SPLIT * site.options.least_share.as_nanos() as f64;
        let helpers = if shares { setup.helpers.clone() } else { Helpers::default() };
        let hire = |(place, (breeder, maker)): (usize, (&Breeder, u16))| {
            let home = if spread { place % threads } else { 0 };
            let actor =
                BreederActor { maker, evaluators: Access { pool: pool.clone(), home }, helpers: helpers.clone() };
            site.threads.spawn(home, actor, breeder.clone(), &supervisor)
        };
        let breeders = state.breeders.iter().zip(setup.makers()).enumerate().map(hire).collect::<Result<_, _>>()?;
        Ok(Self { evaluators: Access { pool, home: 0 }, gpu, breeders, bred: Vec::new() })
    }

    fn cells(&self) -> impl Iterator<Item = ActorCell> {
        self.breeders.iter().map(|breeder| breeder.get_cell()).chain(self.evaluators.pool.cells())
    }

    /// The cause of a fault that no restart can mend.
    pub fn failure(&self) -> Option<Error> {
        self.gpu.as_ref()?.failure()
    }

    fn expect(&self) -> Option<Awaited> {
        self.gpu.as_ref().map(GpuEvaluator::expect)
    }

    /// What to call `actor` in a message, if it is one of this team.
    pub fn describe(&self, actor: &ActorCell) -> Option<String> {
        let place = self.cells().position(|cell| cell.get_id() == actor.get_id())?;
        let name = self.evaluators.pool.setup.scenario.portfolio.members.get(place);
        Some(name.map_or("an evaluator".into(), |name| format!("the sub-algorithm {name}")))
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.evaluators.pool.fits.close();
        self.cells().for_each(|actor| actor.kill());
    }
}

impl Evaluators for Team {
    async fn evaluate(&self, job: Arc<Job>) -> Result<Vec<Scored>, Fault> {
        Route::new(&self.evaluators, self.expect()).evaluate(job).await
    }
}

impl Crew for Team {
    async fn breed(&mut self, orders: Vec<Order>) -> Result<Vec<Brood>, Fault> {
        // The first sub-algorithm may have its job ready before the last has its order.
        let mut replies = Vec::with_capacity(orders.len());
        let all = self.expect();
        for (breeder, order) in self.breeders.iter().zip(orders) {
            let (reply, answer) = oneshot::channel();
            breeder.cast(Breed(order, self.expect(), reply)).map_err(|_| Fault)?;
            replies.push(answer);
        }
        drop(all);
        let mut broods = Vec::with_capacity(replies.len());
        for answer in replies {
            let (brood, breeder) = answer.await.map_err(|_| Fault)?;
            broods.push(brood);
            self.bred.push(breeder);
        }
        Ok(broods)
    }
}
