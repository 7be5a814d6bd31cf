//! Flags that several commands share.

use std::{num::NonZero, time::Duration};

use clap::{Args, builder::TypedValueParser};

use crate::{
    Error, Result,
    data::{DateOrder, DecimalMark, Delimiter, ReadOptions, Roles, Task, TextEncoding},
    engine::{Device, Options},
    kernel::{
        Isa,
        gpu::{self, Gpu, Portions},
    },
    search::{Limits, Registry, scenario::FrontLimits},
};

#[derive(Args)]
#[command(
    next_help_heading = "Limits (any one replaces the scenario's stopping rule, and counts from the run's start)"
)]
pub struct LimitFlags {
    /// Stop after this many generations
    #[arg(long, value_name = "N")]
    generations: Option<u64>,
    /// Stop after this many networks have been scored
    #[arg(long, value_name = "N")]
    evaluations: Option<u64>,
    /// Stop after this long, such as 90s or 2h
    #[arg(long, value_parser = humantime::parse_duration)]
    time: Option<Duration>,
}

impl LimitFlags {
    pub fn limits(&self) -> Limits {
        Limits { generations: self.generations, evaluations: self.evaluations, time: self.time, ..Limits::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Size (these hold for every member of the front)")]
pub struct FrontFlags {
    /// The most numbers that a member stores
    #[arg(long, value_name = "N")]
    max_parameters: Option<usize>,
    /// The most columns that a member reads
    #[arg(long, value_name = "N")]
    max_columns: Option<usize>,
    /// The most flash that a member's int8 header links to on a Cortex-M0+; members then predict in integers
    #[arg(long, value_name = "N")]
    max_bytes: Option<usize>,
}

impl FrontFlags {
    pub fn limits(&self) -> FrontLimits {
        let Self { max_parameters, max_columns, max_bytes } = *self;
        FrontLimits { max_parameters, max_columns, max_bytes }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Machine (these never change a result)")]
pub struct MachineFlags {
    /// The most threads to compute on [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// The vector instructions to use, such as avx2 [default: the widest]
    #[arg(long, value_name = "SET", env = "BOHTA_SIMD")]
    simd: Option<Isa>,
}

impl MachineFlags {
    pub fn options(&self, registry: Registry) -> Options {
        let usual = Options::default();
        let notify = std::sync::Arc::new(super::output::notice);
        Options {
            threads: self.threads.unwrap_or(usual.threads),
            isa: self.simd.unwrap_or(usual.isa),
            registry,
            notify,
            ..usual
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Device (each rounds in its own way, so the run records it)")]
pub struct DeviceFlags {
    /// Where to score networks [default: the CPU for a new run, and else the run's own device]
    #[arg(long)]
    device: Option<DeviceKind>,
    /// Which GPU, by its number in `bohta adapters` or by part of its name; implies --device gpu
    #[arg(long, value_name = "N|NAME")]
    adapter: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DeviceKind {
    Cpu,
    Gpu,
}

impl DeviceFlags {
    pub fn device(&self) -> Result<Option<Device>> {
        Ok(match (self.device, &self.adapter) {
            (None, None) => None,
            (Some(DeviceKind::Cpu), None) => Some(Device::Cpu),
            (Some(DeviceKind::Gpu), None) => Some(Device::Gpu),
            (Some(DeviceKind::Cpu), Some(_)) => {
                return Err(Error::input("--adapter chooses a GPU, but --device is cpu", "Leave out one of the two."));
            }
            (_, Some(name)) => Some(Device::Opened(Gpu::open(gpu::find(name)?, Portions::default())?)),
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading the file (needed only where it is ambiguous)")]
pub struct ReadFlags {
    /// A workbook's sheet, by name or by number from 1 [default: the first with a table]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The text's encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<TextEncoding>,
    /// Further marks of a gap, such as -1,n.d.
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// comma, semicolon, tab, space or one character
    #[arg(long)]
    delimiter: Option<Delimiter>,
    /// point or comma
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
    /// day-first or month-first
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// The first row has the columns' names
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data
    #[arg(long)]
    no_header: bool,
}

impl ReadFlags {
    pub fn options(&self) -> ReadOptions {
        let header = (self.header || self.no_header).then_some(self.header);
        ReadOptions {
            delimiter: self.delimiter,
            decimal: self.decimal,
            date_order: self.date_order,
            header,
            sheet: self.sheet.clone(),
            encoding: self.encoding,
            missing: self.missing.clone(),
        }
    }
}

#[derive(Args)]
pub struct RoleFlags {
    /// The column to predict [default: the last]
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore: Vec<String>,
    /// [default: inferred from the target]
    #[arg(long, value_parser = tasks())]
    task: Option<Task>,
    /// Columns to read as categories, whatever they look like
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
    /// Columns to read as numbers, even if they look like identifiers or codes
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    numeric: Vec<String>,
    /// Columns to read as dates, even if they were saved as 45356 or 20240305
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    dates: Vec<String>,
    /// Let letter case tell categories and labels apart
    #[arg(long)]
    keep_case: bool,
    /// Take every number as it stands: look for no wild values, and no gap codes such as -999
    #[arg(long)]
    keep_wild: bool,
    /// Keep rows that share this column's value, such as a patient's, on one side of every split. It is no input
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// Test on rows that come after those trained on: by a column, by several such as year,month, or by `rows`
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    ordered_by: Vec<String>,
    /// Each row's weight in losses and scores. It is no input
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
}

fn tasks() -> impl TypedValueParser<Value = Task> {
    let names = clap::builder::PossibleValuesParser::new(["classification", "regression"]);
    names.map(|name| if name == "regression" { Task::Regression } else { Task::Classification })
}

impl RoleFlags {
    pub fn roles(self, test_fraction: f64) -> Roles {
        Roles {
            target: self.target,
            ignore: self.ignore,
            categorical: self.categorical,
            numeric: self.numeric,
            dates: self.dates,
            keep_case: self.keep_case,
            keep_wild: self.keep_wild,
            group: self.group,
            ordered_by: self.ordered_by,
            weight: self.weight,
            task: self.task,
            test_fraction,
            ..Roles::default()
        }
    }
}
