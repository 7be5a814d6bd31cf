//! `bohta adapters`

use clap::Args;

use super::output::{Done, Out, json, row, table};
use crate::kernel::gpu::adapters;

#[derive(Args)]
pub struct Adapters {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Adapters {
    pub fn run(self, out: Out<'_>) -> Done {
        let adapters = adapters()?;
        if self.json {
            return json(out, &adapters);
        }
        let rows = adapters.iter().enumerate().map(|(place, adapter)| {
            row![place, adapter.name, if adapter.software { "software" } else { "GPU" }, adapter.api, adapter.driver]
        });
        table(out, &[vec![row!["adapter", "name", "kind", "API", "driver"]], rows.collect()].concat(), &[1, 2, 3, 4])
    }
}
