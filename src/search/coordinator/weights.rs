//! The parts of a generation that belong to a search of weights: scoring again on new rows, probes and epochs.

use std::sync::Arc;

use super::Coordinator;
use crate::{
    kernel::BLOCK_ROWS,
    search::{
        Evaluators, Fault, Population, Scope,
        messages::{Dispatcher, JobRows, Purpose, Subset, candidates_of},
        scenario::Moment,
    },
};

impl Coordinator {
    /// Moves on to the generation's rows, and returns whether they differ from the last's.
    pub(super) async fn change_subset(
        &mut self,
        progress: f64,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<bool, Fault> {
        let setup = dispatcher.setup;
        let parents = self.population.clone();
        let rows = self.schedule.due_rows(setup, progress);
        let changes = self.schedule.would_change(rows);
        if changes && self.allowance() <= parents.members().len() + self.remembered {
            return Ok(false);
        }
        let was_whole = self.schedule.subset.batch.is_none();
        self.schedule.advance(setup, self.counts, rows);
        if changes {
            let rows = self.schedule.subset.job_rows();
            let after = dispatcher.rescore(evaluators, Purpose::Rescore, rows, parents.members()).await?;
            if was_whole && self.schedule.subset.batch.is_none() {
                self.schedule.note_growth(parents.members(), &after);
            }
            self.population = Arc::new(after.into());
        }
        Ok(changes)
    }

    fn whole_stage(&self) -> JobRows {
        Subset::leading(self.schedule.subset.stage_rows).penalised(self.penalty()).job_rows()
    }

    /// Scores the leader on the training rows beyond the stage, for the adaptive schedule.
    pub(super) async fn probe(
        &mut self,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<(), Fault> {
        let setup = dispatcher.setup;
        let mut leader = vec![self.population.fittest().clone()];
        let stage = self.whole_stage();
        if self.schedule.subset.batch.is_some() {
            leader = dispatcher.rescore(evaluators, Purpose::Rescore, stage.clone(), &leader).await?;
        }
        let scored = Scope::Training(stage.trained / BLOCK_ROWS * BLOCK_ROWS..setup.problem.training.len());
        let beyond = dispatcher.rescore(evaluators, Purpose::Probe, JobRows { scored, ..stage }, &leader).await?;
        self.schedule.note_probe(setup, self.counts.generations, leader[0].score.loss, beyond[0].score.loss);
        Ok(())
    }

    /// Takes the front on the whole stage, refines it in BOHTA-I, and returns its mean validation loss.
    pub(super) async fn end_epoch(
        &mut self,
        dispatcher: &mut Dispatcher<'_>,
        evaluators: &impl Evaluators,
    ) -> Result<f32, Fault> {
        let setup = dispatcher.setup;
        let subset = &self.schedule.subset;
        let refine = &setup.scenario.refine;
        let stage = self.whole_stage();
        let mut front = self.population.front();
        if subset.batch.is_some() {
            let members =
                dispatcher.rescore(evaluators, Purpose::Check, stage.clone(), self.population.members()).await?;
            front = Population::from(members).front();
        }
        if refine.when == Moment::Epoch && front.len() <= self.allowance() {
            let refined =
                dispatcher.send(evaluators, Purpose::Refine, subset.job_rows(), refine.requests(&front)).await?;
            let mut members = self.population.members().to_vec();
            // A network that Adam made diverge keeps its old weights.
            for (old, new) in front.iter_mut().zip(candidates_of(refined)).filter(|(_, new)| new.score.loss.is_finite())
            {
                members.retain(|member| member.id != old.id);
                members.push(new.clone());
                *old = new;
            }
            self.population = Arc::new(members.into());
        }
        let rows = JobRows { scored: Scope::Validation, l2: 0.0, ..stage };
        let validated = dispatcher.rescore(evaluators, Purpose::Validate, rows, &self.watch.unknown(&front)).await?;
        Ok(self.watch.judge(&front, &validated, stage.trained == setup.problem.training.len()))
    }
}
