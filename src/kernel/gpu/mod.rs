//! Mean losses on a GPU, through wgpu's compute shaders. It knows nothing of genomes or threads.
//!
//! Every floating-point sum has a fixed order, which depends on nothing but the network and its rows.
//! So one adapter always gives the same bits. A build without the feature `gpu` finds no adapter.

#[cfg(not(feature = "gpu"))]
mod absent;
#[cfg(feature = "gpu")]
mod device;
#[cfg(feature = "gpu")]
mod parcel;
#[cfg(feature = "gpu")]
mod reach;
#[cfg(feature = "gpu")]
mod scorer;
#[cfg(feature = "gpu")]
mod table;

use std::{fmt, ops::Range, sync::Arc};

#[cfg(not(feature = "gpu"))]
pub use absent::{Gpu, Scorer, adapters};
#[cfg(feature = "gpu")]
pub use device::{Gpu, adapters};
#[cfg(feature = "gpu")]
pub use scorer::Scorer;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The shader computes this many neurons together, and reads four inputs at a time.
const TILE: usize = 8;
/// One thread takes its rows through a whole network, so this bounds the shortest possible dispatch.
/// Mesa's software driver also leaves all loops once a thread has made 65,535 turns.
const MOST_TURNS: usize = 60_000;
/// A workgroup counts each class in its shared memory.
const MOST_OUTPUTS: usize = 2048;
/// Gathering a mini-batch takes a workgroup for each column.
const MOST_INPUTS: usize = 60_000;

/// All that tells one GPU's arithmetic from another's. Runs store it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Adapter {
    pub name: String,
    /// Vulkan, Metal or DirectX 12.
    pub api: String,
    /// With its version, where the system tells it.
    pub driver: String,
    /// Whether it only imitates a GPU on the CPU.
    pub software: bool,
}

impl fmt::Display for Adapter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, api, driver, software } = self;
        let kind = if *software { "software adapter" } else { "GPU" };
        let comma = if driver.is_empty() { "" } else { ", " };
        write!(out, "the {kind} {name} ({api}{comma}{driver})")
    }
}

/// How much a GPU is given at once. It changes no score.
#[derive(Clone, Copy, Debug)]
pub struct Portions {
    /// The bytes of one buffer binding. A larger table is kept in pieces.
    pub binding: usize,
    /// The multiply-adds of one submission, which must end before a display's watchdog resets the GPU.
    pub submission: usize,
}

impl Default for Portions {
    /// wgpu's default limit, and a tenth of Windows' two seconds at 43 billion multiply-adds a second.
    fn default() -> Self {
        Self { binding: 128 << 20, submission: 1 << 33 }
    }
}

/// Some rows of a [`Scorer`]'s table, and at least one.
#[derive(Clone, Debug, PartialEq)]
pub enum Rows {
    Range(Range<usize>),
    List(Arc<[u32]>),
}

/// The place among [`adapters`] of the one that `name` gives by its number, or else by part of its description.
pub fn find(name: &str) -> Result<usize> {
    let adapters = adapters()?;
    let words = name.to_lowercase();
    let place = match name.parse::<usize>() {
        Ok(number) if number < adapters.len() => Some(number),
        // Models have such numbers as 4090, while a single digit would match some version.
        Ok(..10) => None,
        _ => adapters.iter().position(|adapter| adapter.to_string().to_lowercase().contains(&words)),
    };
    place.ok_or_else(|| {
        let list: Vec<_> =
            adapters.iter().enumerate().map(|(place, adapter)| format!("{place} for {adapter}")).collect();
        Error::input(format!("no adapter matches {name:?}"), format!("Pass --adapter {}.", list.join(", or ")))
    })
}

/// Refuses a network of these widths, from its inputs to its outputs, if the shader cannot take it.
pub fn check_widths(widths: &[usize]) -> Result<()> {
    let [inputs, .., outputs] = *widths else { panic!("a network has inputs and outputs") };
    let (cause, mend) = if outputs > MOST_OUTPUTS {
        (format!("the target has {outputs} classes, and the GPU's shader takes {MOST_OUTPUTS}"), "Merge some")
    } else if inputs > MOST_INPUTS {
        (format!("the table has {inputs} inputs, and the GPU's shader takes {MOST_INPUTS}"), "Leave out columns")
    } else if turns(widths) > MOST_TURNS {
        let layers = widths.iter().map(usize::to_string).collect::<Vec<_>>().join("-");
        let most = MOST_TURNS * TILE * 4;
        let cause =
            format!("a network of {layers} is too large for the GPU's shader, which takes at most {most} weights");
        (cause, "Lower network.width, network.layers or network.hidden")
    } else {
        return Ok(());
    };
    Err(Error::input(cause, format!("{mend}, or pass --device cpu.")))
}

/// How often a thread goes round the loops of the forward pass and the loss.
fn turns(widths: &[usize]) -> usize {
    let (outputs, earlier) = widths.split_last().expect("a network has outputs");
    let hidden: usize = earlier.windows(2).map(|pair| pair[1].div_ceil(TILE) * (pair[0].div_ceil(4) + 2)).sum();
    hidden + earlier[earlier.len() - 1].div_ceil(TILE) * (outputs + 2) + 4 * outputs
}
