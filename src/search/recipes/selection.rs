//! The ensemble that a search has selected so far. A recipe that loses its weight in it is forgotten, which is what
//! keeps a long run's memory bounded.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{CrossFit, weighing};
use crate::{
    data::Rows,
    kernel::{Ensemble, Weighted},
    search::finish::mean_loss,
};

const MOST_RECIPES: usize = 16;
/// Less would not repay the size of a recipe's networks.
const LEAST_WEIGHT: f32 = 0.02;

#[derive(Clone, Debug, PartialEq)]
pub struct Chosen {
    pub fit: Arc<CrossFit>,
    pub weight: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// Never empty, and the heaviest first.
    pub members: Vec<Chosen>,
    /// Its out-of-fold answers, and their loss.
    pub outputs: DMatrix<f32>,
    pub loss: f32,
}

impl Selection {
    /// From the `fits` that `generations` of recipes have left. Nothing if there are none.
    pub fn of(fits: Vec<Arc<CrossFit>>, rows: &Rows, generations: u64) -> Option<Self> {
        fits.first()?;
        let weights = weighing::weigh(&fits.iter().map(|fit| &fit.outputs).collect::<Vec<_>>(), rows, generations);
        let mut members: Vec<_> = fits.into_iter().zip(weights).map(|(fit, weight)| Chosen { fit, weight }).collect();
        members.sort_by(|a, b| b.weight.total_cmp(&a.weight).then(a.fit.candidate.id.cmp(&b.fit.candidate.id)));
        members.truncate(members.partition_point(|member| member.weight >= LEAST_WEIGHT).clamp(1, MOST_RECIPES));
        let total: f32 = members.iter().map(|member| member.weight).sum();
        members.iter_mut().for_each(|member| member.weight /= total);
        let outputs = Self::outputs_of(&members);
        Some(Self { loss: mean_loss(&outputs, rows, 0), outputs, members })
    }

    pub fn outputs_of(members: &[Chosen]) -> DMatrix<f32> {
        let (outputs, weights): (Vec<_>, Vec<_>) =
            members.iter().map(|member| (&member.fit.outputs, member.weight)).unzip();
        weighing::mix(&outputs, &weights)
    }

    /// The places of the inputs that its recipes read, rising.
    pub fn inputs(&self) -> Vec<u32> {
        self.ensemble(|_| true).read_inputs()
    }

    /// The networks of all its recipes on the folds for which `is_wanted` holds.
    pub fn ensemble(&self, is_wanted: impl Fn(usize) -> bool) -> Ensemble {
        Self::ensemble_of(&self.members, is_wanted)
    }

    pub fn ensemble_of(members: &[Chosen], is_wanted: impl Fn(usize) -> bool) -> Ensemble {
        let parts = members.iter().flat_map(|Chosen { fit, weight }| {
            let networks: Vec<_> = fit.networks.iter().enumerate().filter(|(fold, _)| is_wanted(*fold)).collect();
            let weight = weight / networks.len() as f32;
            networks.into_iter().map(move |(_, network)| Weighted { weight, network: network.clone() })
        });
        Ensemble { parts: parts.collect() }
    }
}
