//! A study as a Slurm job array, in which each task is one shard.

use std::{
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::{
    Ledger,
    ledger::{replace, unwritable},
};
use crate::{Error, Result};

const SCRIPT: &str = "slurm.sh";
const LOGS: &str = "logs";
/// Slurm's default MaxArraySize allows no higher index.
const MOST_TASKS: usize = 1000;
/// A task costs about a second of scheduling, and reads all the tables.
const RUNS_PER_TASK: usize = 100;

pub fn tasks_for(runs: usize) -> usize {
    runs.div_ceil(RUNS_PER_TASK).clamp(1, MOST_TASKS)
}

/// Writes the script that runs `command` in `folder` as `tasks` shards.
pub fn write_script(ledger: &Ledger, folder: &Path, command: &[OsString], tasks: usize) -> Result<PathBuf> {
    let quoted = |word: &OsStr| {
        let quoted = word.to_str().and_then(|word| shlex::try_quote(word).ok());
        quoted.map(String::from).ok_or_else(|| Error::input(format!("{word:?} cannot stand in a script"), "Rename it."))
    };
    let folder = quoted(folder.as_os_str())?;
    let command = command.iter().map(|word| quoted(word)).collect::<Result<Vec<_>>>()?.join(" ");
    // Slurm reads options only up to the first command, so no name of the user's can become one.
    let script = format!(
        "#!/bin/sh
#SBATCH --job-name=bohta-study
#SBATCH --array=1-{tasks}
#SBATCH --output={LOGS}/%A_%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
# Submit this from the folder that holds it. A task that starts again does only what is missing.
set -eu
cd {folder}
exec {command} --shard \"$SLURM_ARRAY_TASK_ID/{tasks}\" --threads \"${{SLURM_CPUS_PER_TASK:-1}}\"
"
    );
    let path = ledger.root().join(SCRIPT);
    let logs = ledger.root().join(LOGS);
    fs::create_dir_all(&logs).map_err(|error| unwritable(&logs, &error))?;
    replace(&path, script.as_bytes())?;
    Ok(path)
}

/// Hands the script to `sbatch` with the user's `options`, and returns what that printed.
pub fn submit(ledger: &Ledger, options: &[String]) -> Result<String> {
    let mend = format!("Mend that and run this again, or run `sbatch {SCRIPT}` in {}.", ledger.root().display());
    let output = Command::new("sbatch").args(options).arg(SCRIPT).current_dir(ledger.root()).output();
    let output = output.map_err(|error| Error::failure(format!("cannot run sbatch: {error}"), &mend))?;
    let [said, complaint] = [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).trim().to_owned());
    if output.status.success() {
        Ok(said)
    } else {
        Err(Error::failure(format!("sbatch failed ({}): {complaint}", output.status), mend))
    }
}
