//! The promises of a run folder: an interrupted run ends with the same bits as an unbroken one, and
//! the past can be looked at and forked. `docs/run-folder.md` lists the environment variables.

#[path = "../common/mod.rs"]
mod common;

mod damage;
mod devices;
mod disks;
mod fork;
mod golden;
mod kept;
mod models;
mod outages;
mod released;
mod replay;
mod resume;
mod revisions;
mod scenarios;
#[cfg(unix)]
mod signals;
mod supervision;
mod support;
mod thinning;
#[cfg(unix)]
mod writers;
