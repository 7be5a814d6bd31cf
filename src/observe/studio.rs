//! The slow half of a viewer: fronts and networks, which may have to be rebuilt from a snapshot or recomputed.

use std::{path::Path, sync::Arc, time::Duration};

use serde::Serialize;

use crate::{
    Error, Result,
    engine::{
        Options, Summary,
        replay::{Block, Dot, Frames, Portrait, Records, Scene, Subject},
        summary::{Ingredient, Member, Scores},
    },
    explain::Explanation,
    search::{Id, recipes::Recipe},
    store::Folder,
};

/// A long run's lines have thousands. `bohta replay --ancestry` prints them all.
const MOST_ANCESTORS: usize = 100;
/// A page shows the result, and the generation at its slider.
const MOST_SCENES: usize = 2;

pub struct Studio {
    pub frames: Frames,
    folder: Folder,
    records: Records,
    /// The last ones asked for, each with the model hash of its generation's snapshot, which changes if the run stops there.
    scenes: Vec<(Option<u64>, Arc<Scene>)>,
}

#[derive(Clone, Copy)]
pub enum Pick {
    Front(usize),
    Population(Id),
}

#[derive(Serialize)]
pub struct Front {
    pub generation: u64,
    /// Whether the run stopped here, so that this is its result.
    is_final: bool,
    pub members: Vec<Member>,
    chosen: usize,
    best: usize,
    baseline: Scores,
    linear_baseline: Option<Scores>,
    recipes: Vec<Ingredient>,
    /// For a generation whose journal is thinned.
    population: Option<Vec<Dot>>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Recomputed {
    Ready(Box<Front>),
    /// Recomputed up to this generation so far.
    Underway {
        reached: u64,
    },
}

/// A recipe of the population has no network, and a network no recipe.
#[derive(Serialize)]
pub struct Profile {
    portrait: Option<Portrait>,
    recipe: Option<Recipe>,
    ancestry: Vec<Dot>,
    is_whole_line: bool,
}

impl Front {
    fn of(summary: &Summary) -> Self {
        Self {
            generation: summary.generations,
            is_final: summary.stop_reason.is_some(),
            members: summary.front.clone(),
            chosen: summary.chosen,
            best: summary.best,
            baseline: summary.baseline,
            linear_baseline: summary.linear_baseline,
            recipes: summary.recipes.clone(),
            population: None,
        }
    }
}

fn no_such_network(generation: u64) -> Error {
    Error::input(format!("generation {generation} has no such network"), "Pick one of its members.")
}

impl Studio {
    pub fn open(root: &Path, options: &Options) -> Result<Self> {
        let folder = Folder::open(root, options.disk.clone())?;
        Ok(Self {
            frames: Frames::open(root, options)?,
            records: Records::new(folder.clone()),
            folder,
            scenes: Vec::new(),
        })
    }

    /// The front of the newest snapshot up to `generation`, which costs no recomputing.
    pub fn saved_front(&mut self, generation: u64) -> Result<Option<Front>> {
        let Some(summary) = self.frames.replay().saved_summary(generation)? else { return Ok(None) };
        // Where a run stopped and later went on, only the networks from before the last polish are left.
        let is_replaced =
            summary.stop_reason.is_some() && self.folder.snapshot_generations()?.last() != Some(&summary.generations);
        let scene = is_replaced.then(|| self.scene(summary.generations, false).ok()).flatten();
        Ok(Some(Front::of(scene.as_ref().map_or(&summary, |scene| &scene.summary))))
    }

    pub fn front(&mut self, generation: u64, patience: Duration) -> Result<Recomputed> {
        Ok(match self.frames.scene(generation, patience)? {
            Ok(scene) => {
                let scene = self.keep(scene);
                Recomputed::Ready(Box::new(Front { population: scene.population(), ..Front::of(&scene.summary) }))
            }
            Err(reached) => Recomputed::Underway { reached },
        })
    }

    pub fn member(&mut self, generation: u64, pick: Pick) -> Result<Profile> {
        if let Pick::Population(id) = pick
            && let Some(recipe) = self.records.recipe(id)?
        {
            return self.profile(id, None, Some(Recipe::of(&recipe.genome)));
        }
        let (id, subject, scene) = self.find(generation, pick)?;
        let portrait = self.frames.portrait(&subject, &scene)?;
        self.profile(id, Some(portrait), None)
    }

    pub fn numbers(&mut self, generation: u64, pick: Pick) -> Result<Vec<Block>> {
        let (_, subject, _) = self.find(generation, pick)?;
        self.frames.numbers(&subject)
    }

    pub fn explanation(&mut self, generation: u64) -> Result<Option<Explanation>> {
        let scene = self.scene(generation, false)?;
        self.frames.explanation(&scene)
    }

    /// The population of `generation`, unless it is thinned.
    pub fn survivors(&mut self, generation: u64) -> Result<Vec<Id>> {
        Ok(self.records.transcript(generation)?.map(|transcript| transcript.survivors.clone()).unwrap_or_default())
    }

    fn profile(&mut self, id: Id, portrait: Option<Portrait>, recipe: Option<Recipe>) -> Result<Profile> {
        let (ancestry, is_whole_line) = self.records.ancestry(id, MOST_ANCESTORS)?;
        Ok(Profile { portrait, recipe, ancestry, is_whole_line })
    }

    fn find(&mut self, generation: u64, pick: Pick) -> Result<(Id, Subject, Arc<Scene>)> {
        let scene = self.scene(generation, matches!(pick, Pick::Population(_)))?;
        let found = match pick {
            Pick::Front(place) => scene.summary.front.get(place).map(|member| member.id).zip(scene.member(place)),
            Pick::Population(id) => Some(id).zip(scene.network_of(id)),
        };
        found.map(|(id, subject)| (id, subject, scene)).ok_or_else(|| no_such_network(generation))
    }

    fn scene(&mut self, generation: u64, with_population: bool) -> Result<Arc<Scene>> {
        let hash = self.model_hash(generation);
        let suits = |scene: &Scene| {
            scene.summary.generations == generation && (!with_population || scene.population().is_some())
        };
        if let Some((_, scene)) = self.scenes.iter().find(|(known, scene)| *known == hash && suits(scene)) {
            return Ok(scene.clone());
        }
        let scene = match (!with_population).then(|| self.frames.saved(generation)).flatten() {
            Some(scene) => scene,
            None => self.frames.scene(generation, Duration::MAX)?.map_err(|_| no_such_network(generation))?,
        };
        self.check_is_as_saved(&scene)?;
        Ok(self.keep(scene))
    }

    /// Another release may make another front of a snapshot than the one that its header lists.
    fn check_is_as_saved(&self, Scene { summary, .. }: &Scene) -> Result<()> {
        let sizes = |summary: &Summary| summary.front.iter().map(|own| (own.id, own.parameters)).collect::<Vec<_>>();
        match self.frames.replay().saved_summary(summary.generations)? {
            Some(saved)
                if saved.generations == summary.generations
                    && saved.stop_reason.is_none()
                    && sizes(&saved) != sizes(summary) =>
            {
                let cause = format!("the networks of generation {} cannot be rebuilt", saved.generations);
                Err(Error::input(cause, format!("Use bohta {}.", saved.version)))
            }
            _ => Ok(()),
        }
    }

    fn keep(&mut self, scene: Scene) -> Arc<Scene> {
        let scene = Arc::new(scene);
        self.scenes.insert(0, (self.model_hash(scene.summary.generations), scene.clone()));
        self.scenes.truncate(MOST_SCENES);
        scene
    }

    fn model_hash(&self, generation: u64) -> Option<u64> {
        self.folder.snapshot_header(generation).ok().map(|header| header.model_hash)
    }
}
