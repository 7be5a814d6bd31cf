//! Chooses the columns that do best together, by training small networks on them.
//!
//! Going backwards keeps the columns that only matter together. While there are many, those that a network leans on
//! least go in batches. Then each goes whose loss the held-out rows miss least, and last, swaps are tried.

use std::{ops::Range, sync::Arc};

use rand::Rng;

use crate::search::{
    Evaluators, Fault, Request, Scored,
    evaluation::CHECKPOINTS,
    messages::{Dispatcher, Purpose},
    recipes::{CrossValidation, Fit, Recipe, blueprint::Blueprint, folds::Fold, importance},
};

pub const MOST_RACED_ROWS: usize = 1 << 16;
/// From this many down, each column's removal is tried.
const MOST_TRIED: usize = 16;
/// A chosen column may be swapped for one of this many.
const MOST_RESERVES: usize = 24;
/// A trial's rows to train on, and to be judged on over all its folds.
const MOST_TRAINED_ROWS: usize = 6000;
const MOST_JUDGED_ROWS: usize = 4000;

pub struct Chooser<'a, 'b, E> {
    pub dispatcher: &'a mut Dispatcher<'b>,
    pub evaluators: &'a E,
}

impl<E: Evaluators> Chooser<'_, '_, E> {
    /// For each of the falling `counts`, that many of `columns`.
    pub async fn best(&mut self, mut columns: Vec<usize>, counts: &[usize]) -> Result<Vec<Vec<usize>>, Fault> {
        // The last to go come last.
        let mut reserves = Vec::new();
        let mut chosen = Vec::new();
        for &count in counts {
            while columns.len() > count.max(MOST_TRIED) {
                columns = self.ranked(columns).await?;
                let share = if columns.len() > 4 * MOST_TRIED { 2 } else { 5 };
                let kept = (columns.len() - columns.len() / share).max(count).max(MOST_TRIED);
                reserves.extend(columns.drain(kept..).rev());
            }
            while columns.len() > count {
                let place = self.least_missed(&columns).await?;
                reserves.push(columns.remove(place));
            }
            // A whole front of sets cannot afford them for each.
            if count < MOST_TRIED && (counts.len() == 1 || count <= 3) {
                self.swap(&mut columns, &mut reserves).await?;
            }
            chosen.push(columns.clone());
        }
        Ok(chosen)
    }

    /// The most important first.
    async fn ranked(&mut self, mut columns: Vec<usize>) -> Result<Vec<usize>, Fault> {
        let table = self.dispatcher.setup.problem.cross_validation();
        let sparse = Recipe { width: 32.0, epochs: 30.0, l2: 3.0, scale_l1: 0.06, ..trial_recipe() };
        let mut sums = vec![0.0; table.columns.len()];
        for answer in self.train(sparse, std::slice::from_ref(&columns)).await? {
            let Some(last) = answer.checkpoints.last() else { continue };
            let importance = importance::by_weights(&last.network, table);
            for (sum, inputs) in sums.iter_mut().zip(&table.columns) {
                *sum += importance[inputs.clone()].iter().sum::<f32>();
            }
        }
        columns.sort_by(|&a, &b| sums[b].total_cmp(&sums[a]));
        Ok(columns)
    }

    async fn least_missed(&mut self, columns: &[usize]) -> Result<usize, Fault> {
        let without = |place: usize| [&columns[..place], &columns[place + 1..]].concat();
        self.fittest(&(0..columns.len()).map(without).collect::<Vec<_>>()).await
    }

    /// Takes in the reserve that adds most and drops the column that is then missed least, until they are the same.
    async fn swap(&mut self, columns: &mut Vec<usize>, reserves: &mut Vec<usize>) -> Result<(), Fault> {
        for _ in 0..columns.len().min(4) {
            let first = reserves.len().saturating_sub(MOST_RESERVES);
            let sets: Vec<_> = reserves[first..].iter().map(|&reserve| [&columns[..], &[reserve]].concat()).collect();
            let newcomer = reserves.remove(first + self.fittest(&sets).await?);
            columns.push(newcomer);
            let dropped = columns.remove(self.least_missed(columns).await?);
            reserves.push(dropped);
            if dropped == newcomer {
                break;
            }
        }
        Ok(())
    }

    /// The place of the set with the least held-out loss.
    async fn fittest(&mut self, sets: &[Vec<usize>]) -> Result<usize, Fault> {
        let answers = self.train(trial_recipe(), sets).await?;
        let loss = |folds: &[Scored]| {
            let sum =
                |place: usize| folds.iter().map(|fold| Some(fold.checkpoints.get(place)?.loss)).sum::<Option<f32>>();
            (CHECKPOINTS - 2..CHECKPOINTS).filter_map(sum).fold(f32::INFINITY, f32::min)
        };
        let losses: Vec<_> = answers.chunks(answers.len() / sets.len()).map(loss).collect();
        Ok((0..sets.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0))
    }

    /// Each set's networks in turn, one for each fold. All sets get the same batches, which makes their losses comparable.
    async fn train(&mut self, recipe: Recipe, sets: &[Vec<usize>]) -> Result<Vec<Scored>, Fault> {
        let setup = self.dispatcher.setup;
        let table = setup.problem.cross_validation();
        let folds = trial_folds(table);
        let seed = setup.stream(self.dispatcher.generation(), 0, "columns").next_u64();
        let mut requests = Vec::new();
        for (columns, fold) in sets.iter().flat_map(|columns| folds.iter().map(move |fold| (columns, fold))) {
            let rows = fold.trained.iter().map(Range::len).sum();
            let blueprint = Blueprint::new(recipe, table.inputs_of(columns), rows, table, &setup.scenario);
            requests.push(Request::new(recipe.genome(), []).fitted(Fit {
                blueprint: Arc::new(blueprint),
                rows: table.rows.clone(),
                trained: fold.trained.clone(),
                scored: fold.held_out.clone(),
                checkpoints: CHECKPOINTS,
                partner: None,
                stops_early: false,
                seed,
            }));
        }
        self.dispatcher.fit(self.evaluators, Purpose::Fold, folds[0].held_out.len(), requests).await
    }
}

fn trial_recipe() -> Recipe {
    Recipe {
        epochs: 16.0,
        layers: 1.0,
        width: 16.0,
        rate: 0.03,
        l2: 1.0,
        dropout: 0.0,
        curve_width: 1.0,
        knots: 16.0,
        curve_rate: 1.0,
        lookup_width: 1.0,
        ..Recipe::default()
    }
}

/// The search's folds joined into thirds, which keeps groups whole, and as few of those as give enough rows.
/// Folds in time stay as they are, since each may train only on what came before it.
fn trial_folds(table: &CrossValidation) -> Vec<Fold> {
    let mut room = MOST_JUDGED_ROWS;
    let together = if table.rows.times.is_some() { 1 } else { table.folds.len().div_ceil(3) };
    let joined = table.folds.chunks(together).map_while(|folds| {
        let start = folds[0].held_out.start;
        let end = folds[folds.len() - 1].held_out.end;
        let whole = match folds {
            [fold] => fold.clone(),
            _ => Fold { trained: vec![end..table.rows.len(), 0..start], held_out: start..end },
        };
        let judged = room.min(end - start);
        room -= judged;
        (2 * judged >= (end - start).min(MOST_JUDGED_ROWS))
            .then(|| Fold { trained: whole.leading(MOST_TRAINED_ROWS), held_out: start..start + judged })
    });
    joined.collect()
}
