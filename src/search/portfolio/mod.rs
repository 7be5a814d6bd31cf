//! The sub-algorithms' common face, how each spends its budget, and how budgets are shared out.

pub(super) mod allocation;
pub(super) mod breeder;
pub(super) mod registry;
pub(super) mod sub_algorithm;
