//! The coordinator's part of a snapshot. These types are the format, so the search's own may change freely.
//! To change one, raise [`VERSION`] and keep the old layout here to migrate from.

use std::{borrow::Cow, sync::Arc};

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::{
    Coordinator, Counts,
    recipes::{Linear, RecipeSearch},
    stopping::Watch,
};
use crate::{
    codec,
    network::PackedNetwork,
    search::{
        Candidate, Stage,
        continuation::{Probe, Schedule, Trend},
        messages::Subset,
        population::StoredId,
        recipes::{Chosen, CrossFit, Selection, Student, Temperature},
    },
};

/// Version 1 is [`Common`] alone.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Version2<'a> {
    common: Common,
    recipes: Option<StoredRecipes<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Common {
    counts: StoredCounts,
    population: Vec<Candidate>,
    budgets: Vec<usize>,
    remembered: usize,
    stages: Vec<StoredStage>,
    stage_rows: usize,
    batch: Option<Arc<[u32]>>,
    penalty: f32,
    all_rows: usize,
    unused: Option<u64>,
    epoch: (u64, usize),
    /// Its generation, and the losses inside and beyond the stage.
    anchor: Option<(u64, f32, f32)>,
    next_probe: u64,
    exhausted: bool,
    lowest: Option<f32>,
    stale_epochs: u64,
    validation_losses: Vec<(StoredId, f32)>,
    fallen: f32,
    stalled_generations: u64,
    record: Option<(f32, u64)>,
}

/// Generations, evaluations, rows scored and non-finite scores.
#[derive(Serialize, Deserialize)]
struct StoredCounts([u64; 4]);

#[derive(Serialize, Deserialize)]
struct StoredStage(#[serde(with = "StageFields")] Stage);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Stage")]
struct StageFields {
    rows: usize,
    first_generation: u64,
    rows_scored_before: u64,
    work_on_all_rows: u64,
    intolerance: Option<f32>,
    flipped_pairs: Option<f32>,
}

#[derive(Serialize, Deserialize)]
struct StoredRecipes<'a> {
    start: StoredCounts,
    /// With their weights, the heaviest first.
    members: Vec<(StoredFit<'a>, f32)>,
    loss: f32,
    linear: Option<(StoredFit<'a>, PackedNetwork)>,
    /// With its teacher's loss and its divergence.
    students: Vec<(PackedNetwork, f32, f32)>,
    distilled_at: u64,
    improved_in: u64,
    improved_to: f32,
    credits: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
struct StoredFit<'a> {
    candidate: Candidate,
    checkpoint: usize,
    gain: f32,
    lean: f32,
    networks: Vec<PackedNetwork>,
    outputs_per_row: usize,
    outputs: Cow<'a, [f32]>,
}

impl Coordinator {
    /// The version of its state, and that state.
    pub fn save(&self) -> (u32, Vec<u8>) {
        (VERSION, codec::encode(&Version2 { common: self.into(), recipes: self.recipes.as_ref().map(Into::into) }))
    }

    /// Nothing if the version is unknown, or the bytes are not of it.
    pub fn load(version: u32, bytes: &[u8]) -> Option<Self> {
        let Version2 { common, recipes } = match version {
            1 => Version2 { common: codec::decode(bytes).ok()?, recipes: None },
            VERSION => codec::decode(bytes).ok()?,
            _ => return None,
        };
        let recipes = match recipes {
            Some(stored) => Some(stored.load()?),
            None => None,
        };
        Some(Self { recipes, ..common.into() })
    }
}

impl From<&Coordinator> for Common {
    fn from(coordinator: &Coordinator) -> Self {
        let Coordinator { schedule, watch, .. } = coordinator;
        Self {
            counts: coordinator.counts.into(),
            population: coordinator.population.members().to_vec(),
            budgets: coordinator.budgets.clone(),
            remembered: coordinator.remembered,
            stages: schedule.stages.iter().copied().map(StoredStage).collect(),
            stage_rows: schedule.subset.stage_rows,
            batch: schedule.subset.batch.clone(),
            penalty: schedule.subset.penalty,
            all_rows: schedule.all_rows,
            unused: None,
            epoch: schedule.epoch,
            anchor: schedule.trend.anchor.map(|probe| (probe.generation, probe.inside, probe.beyond)),
            next_probe: schedule.trend.next_probe,
            exhausted: schedule.trend.exhausted,
            lowest: watch.lowest,
            stale_epochs: watch.stale_epochs,
            validation_losses: watch.known.iter().map(|&(id, loss)| (id.into(), loss)).collect(),
            fallen: watch.fallen,
            stalled_generations: watch.stalled_generations,
            record: watch.record,
        }
    }
}

impl From<Common> for Coordinator {
    fn from(stored: Common) -> Self {
        let anchor = stored.anchor.map(|(generation, inside, beyond)| Probe { generation, inside, beyond });
        let schedule = Schedule {
            stages: stored.stages.into_iter().map(|stage| stage.0).collect(),
            subset: Subset { stage_rows: stored.stage_rows, batch: stored.batch, penalty: stored.penalty },
            all_rows: stored.all_rows,
            epoch: stored.epoch,
            trend: Trend { anchor, next_probe: stored.next_probe, exhausted: stored.exhausted },
            order: None,
        };
        let watch = Watch {
            lowest: stored.lowest,
            stale_epochs: stored.stale_epochs,
            known: stored.validation_losses.into_iter().map(|(id, loss)| (id.into(), loss)).collect(),
            fallen: stored.fallen,
            stalled_generations: stored.stalled_generations,
            record: stored.record,
        };
        Self {
            counts: stored.counts.into(),
            population: Arc::new(stored.population.into()),
            budgets: stored.budgets,
            remembered: stored.remembered,
            schedule,
            watch,
            recipes: None,
            ceiling: None,
        }
    }
}

impl From<Counts> for StoredCounts {
    fn from(counts: Counts) -> Self {
        Self([counts.generations, counts.evaluations, counts.rows_scored, counts.non_finite])
    }
}

impl From<StoredCounts> for Counts {
    fn from(StoredCounts([generations, evaluations, rows_scored, non_finite]): StoredCounts) -> Self {
        Self { generations, evaluations, rows_scored, non_finite }
    }
}

impl<'a> From<&'a RecipeSearch> for StoredRecipes<'a> {
    fn from(search: &'a RecipeSearch) -> Self {
        let members = search.selection.iter().flat_map(|selection| &selection.members);
        let student = |one: &Student| (PackedNetwork::new(&one.network), one.teacher_loss, one.divergence);
        Self {
            start: search.start.into(),
            members: members.map(|member| (StoredFit::new(&member.fit), member.weight)).collect(),
            loss: search.loss(),
            linear: search
                .linear
                .as_ref()
                .map(|linear| (StoredFit::new(&linear.fit), PackedNetwork::new(&linear.network))),
            students: search.students.iter().map(student).collect(),
            distilled_at: search.distilled_at,
            improved_in: search.improved_in,
            improved_to: search.improved_to,
            credits: search.credits.clone(),
        }
    }
}

impl StoredRecipes<'_> {
    fn load(self) -> Option<RecipeSearch> {
        let members = self.members.into_iter().map(|(fit, weight)| Some(Chosen { fit: fit.load()?, weight }));
        let members: Vec<_> = members.collect::<Option<_>>()?;
        let students = self.students.into_iter().map(|(network, teacher_loss, divergence)| {
            Some(Student { network: network.unpack()?.into(), teacher_loss, divergence })
        });
        let linear = match self.linear {
            Some((fit, network)) => Some(Linear { fit: fit.load()?, network: network.unpack()?.into() }),
            None => None,
        };
        let selection =
            |members: Vec<Chosen>| Selection { outputs: Selection::outputs_of(&members), members, loss: self.loss };
        Some(RecipeSearch {
            start: self.start.into(),
            selection: (!members.is_empty()).then(|| selection(members).into()),
            linear,
            students: students.collect::<Option<_>>()?,
            distilled_at: self.distilled_at,
            improved_in: self.improved_in,
            improved_to: self.improved_to,
            credits: self.credits,
        })
    }
}

impl<'a> StoredFit<'a> {
    fn new(fit: &'a CrossFit) -> Self {
        Self {
            candidate: fit.candidate.clone(),
            checkpoint: fit.checkpoint,
            gain: fit.temperature.gain,
            lean: fit.temperature.lean,
            networks: fit.networks.iter().map(|network| PackedNetwork::new(network)).collect(),
            outputs_per_row: fit.outputs.nrows(),
            outputs: fit.outputs.as_slice().into(),
        }
    }

    fn load(self) -> Option<Arc<CrossFit>> {
        let rows = self.outputs.len().checked_div(self.outputs_per_row)?;
        Some(Arc::new(CrossFit {
            candidate: self.candidate,
            checkpoint: self.checkpoint,
            temperature: Temperature { gain: self.gain, lean: self.lean },
            networks: self.networks.into_iter().map(|network| Some(network.unpack()?.into())).collect::<Option<_>>()?,
            outputs: DMatrix::from_column_slice(
                self.outputs_per_row,
                rows,
                &self.outputs[..rows * self.outputs_per_row],
            ),
        }))
    }
}
