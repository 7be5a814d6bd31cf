//! How lookup tables learn. A row's values are sometimes dropped, which is what a category never seen looks like.

use fearless_simd::prelude::*;

use super::{
    dropout::{Dropout, Mask},
    rules::{Group, Moments, Update},
    sums::SUM_WIDTH,
};
use crate::{
    kernel::{
        Lookup,
        blocks::{Block, Strip},
    },
    random::Stream,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LookupSettings {
    /// How many of the network's first lookups learn. The others hold facts, such as how common a category is.
    pub learnt: usize,
    /// As a multiple of the network's rate.
    pub rate: f32,
    pub dropout: f32,
    /// In place of the network's L2 and weight decay, which would erase a rare category between two of its rows.
    pub l2: f32,
}

pub struct LookupTraining {
    settings: LookupSettings,
    dropout: Dropout,
    tables: Vec<Table>,
}

struct Table {
    gradient: Vec<f32>,
    moments: Moments,
}

impl LookupTraining {
    pub fn new(lookups: &[Lookup], settings: LookupSettings, stream: &mut Stream) -> Self {
        let table = |lookup: &Lookup| {
            let padded = lookup.values.len().next_multiple_of(SUM_WIDTH);
            Table { gradient: vec![0.0; padded], moments: Moments::for_values(padded) }
        };
        let tables = lookups[..settings.learnt].iter().map(table).collect();
        Self { settings, dropout: Dropout::new(settings.dropout, 1.0 / (1.0 - settings.dropout), stream), tables }
    }

    pub fn draw(&mut self, masks: &mut Vec<Mask>) {
        self.dropout.draw(self.tables.len(), masks);
    }

    /// Drops some rows of the lookups' values, or of their deltas.
    #[inline(always)]
    pub fn mask(&self, lookups: &[Lookup], masks: &[Mask], strips: &mut [Strip]) {
        let mut strips = strips.iter_mut();
        for (&mask, lookup) in masks.iter().zip(&lookups[..self.tables.len()]) {
            for strip in strips.by_ref().take(lookup.width) {
                self.dropout.apply(mask, strip);
            }
        }
    }

    #[inline(always)]
    pub fn backward(&mut self, lookups: &[Lookup], block: Block<'_>, deltas: &[Strip]) {
        let mut start = 0;
        for (lookup, table) in lookups.iter().zip(&mut self.tables) {
            let deltas = &deltas[start..start + lookup.width];
            lookup.backward(&block.inputs[lookup.input as usize], deltas, block.rows, &mut table.gradient);
            start += lookup.width;
        }
    }

    /// Moves the values against the gradient, which it then clears.
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, lookups: &mut [Lookup], update: Update) {
        let update = update.at_times_the_rate(self.settings.rate);
        for (Lookup { values, .. }, Table { gradient, moments }) in lookups.iter_mut().zip(&mut self.tables) {
            let count = values.len();
            values.resize(gradient.len(), 0.0);
            update.apply_evenly(simd, Group { values, gradient, moments, start: 0 }, self.settings.l2);
            values.truncate(count);
            gradient.fill(0.0);
        }
    }
}
