//! The built-in sub-algorithms, one to a file.

pub mod cma;
pub mod cuckoo;
mod dice;
pub mod firefly;
pub mod gradient;
pub mod nsde;
pub mod nsga2;
pub mod omopso;
pub mod perturb;
pub mod pso;
mod rates;
mod swarm;
