//! The flash and the stack that a rounded member takes on a Cortex-M0+.
//!
//! The figures for the code are upper bounds on what arm-none-eabi-gcc 12 makes of `routines.h` with `-Os`, over
//! every combination of needs. `tests/cortex-m/run` holds them to the linker's.

use super::{
    Quantised,
    channel::{Amount, Form, Shape},
    dense::Transfer,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// Of a whole program that only calls `NAME_answer`, without the C library's start-up code.
    pub flash: usize,
    /// The most that the call takes.
    pub stack: usize,
}

/// The parts of the routines that a member runs. The compiler drops the others.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub gap_codes: bool,
    flags: bool,
    lookups: bool,
    dates: bool,
    bends: bool,
    curves: bool,
    relu: bool,
    hard_swish: bool,
    slopes: bool,
    sigmoid: bool,
    exponential: bool,
}

/// An optional part of the routines.
pub struct Routine {
    /// As in `NAME_HAS_CURVES`.
    pub name: &'static str,
    pub is_needed: bool,
    bytes: usize,
}

impl Needs {
    pub fn routines(self) -> [Routine; 11] {
        let routine = |name, is_needed, bytes| Routine { name, is_needed, bytes };
        [
            routine("GAP_CODES", self.gap_codes, 30),
            routine("FLAGS", self.flags, 14),
            routine("LOOKUPS", self.lookups, 22),
            routine("DATES", self.dates, 182),
            routine("BENDS", self.bends, 146),
            routine("CURVES", self.curves, 116),
            routine("RELU", self.relu, 0),
            routine("HARD_SWISH", self.hard_swish, 24),
            routine("SLOPES", self.slopes, 28),
            routine("SIGMOID", self.sigmoid, 32),
            routine("EXPONENTIAL", self.exponential, 16),
        ]
    }
}

impl Quantised {
    pub(crate) fn needs(&self) -> Needs {
        let forms = || self.networks.iter().flat_map(|network| &network.channels).map(|channel| &channel.form);
        let any_amount =
            |holds: fn(&Amount) -> bool| forms().any(|form| matches!(form, Form::Amount(amount) if holds(amount)));
        let has =
            |transfer| self.networks.iter().flat_map(|network| &network.layers).any(|layer| layer.transfer == transfer);
        Needs {
            gap_codes: self.columns.iter().any(|column| !column.gap_codes.is_empty()),
            flags: forms().any(|form| matches!(form, Form::Flag(_))),
            lookups: forms().any(|form| matches!(form, Form::Lookup(_))),
            dates: any_amount(|amount| amount.part.is_some()),
            bends: any_amount(|amount| amount.bend.is_some()),
            curves: any_amount(|amount| matches!(amount.shape, Shape::Curve { .. })),
            relu: has(Transfer::Relu),
            hard_swish: has(Transfer::HardSwish),
            slopes: has(Transfer::Slopes),
            sigmoid: has(Transfer::Sigmoid),
            exponential: self.networks.iter().any(|network| network.bounds.is_some_and(|bounds| bounds.gain == 0)),
        }
    }

    /// How many integers it works in: one network's channels and neurons, and the sums of an ensemble.
    pub(crate) fn values(&self) -> usize {
        let sums = if self.networks.len() > 1 { self.outputs() } else { 0 };
        sums + self.networks.iter().map(|network| network.values()).max().unwrap_or(0)
    }

    pub fn footprint(&self) -> Footprint {
        /// Of the deepest chain of calls.
        const FRAMES: usize = 160;
        let own = (self.code_bytes() + self.table().len()).next_multiple_of(4);
        // For the vector table and the caller.
        let allowance = (own / 16).clamp(32, 64);
        Footprint { flash: own + allowance, stack: FRAMES + size_of::<i32>() * self.values() }
    }

    fn code_bytes(&self) -> usize {
        let needs = self.needs();
        let has_hidden = needs.relu || needs.hard_swish || needs.slopes || needs.sigmoid;
        let is_ensemble = self.networks.len() > 1;
        let parts = [
            // Reading numbers, bounds, a plain channel, a linear layer, and the answer.
            (true, 242),
            (has_hidden, 52),
            (self.answer.is_some(), 48),
            (self.answer.is_none(), 8),
            (self.outputs() > 1, 28),
            (is_ensemble, 32),
            (is_ensemble && self.outputs() > 1, 32),
            // A large frame takes longer instructions.
            (self.values() > 120, 12),
            (needs.dates || needs.sigmoid, 32),
            (needs.exponential || needs.sigmoid, 68),
        ];
        let optional = needs.routines().map(|routine| (routine.is_needed, routine.bytes));
        parts.iter().chain(&optional).filter(|(is_needed, _)| *is_needed).map(|(_, bytes)| bytes).sum()
    }
}
