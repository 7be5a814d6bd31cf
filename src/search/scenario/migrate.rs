//! Keys and sub-algorithms that are gone. A stored scenario is migrated, and a user's is refused with the upgrade step.

use toml::{Table, Value};

use super::{DEFAULT, built_in};
use crate::{Error, Result};

pub const RETIRED_METHODS: [&str; 3] = ["tune", "prune", "grow"];

/// A scenario of run-folder format 1 in today's keys.
pub struct Migrated {
    pub text: String,
    /// The sub-algorithms and the parts of the search that it used. This program lacks some if it has changed.
    pub methods: Vec<String>,
}

fn value<'a>(table: &'a Table, section: &str, key: &str) -> Option<&'a Value> {
    table.get(section)?.get(key)
}

fn section<'a>(table: &'a mut Table, name: &str) -> &'a mut Table {
    let entry = table.entry(name).or_insert_with(|| Table::new().into());
    if !entry.is_table() {
        *entry = Table::new().into();
    }
    entry.as_table_mut().expect("it is a table now")
}

fn members(table: &Table) -> Vec<String> {
    let members = value(table, "portfolio", "members").and_then(Value::as_array).into_iter().flatten();
    members.filter_map(Value::as_str).map(String::from).collect()
}

/// Text that is no TOML is left for the parser to refuse.
pub fn migrate(text: &str) -> Migrated {
    let Ok(mut table) = text.parse::<Table>() else { return Migrated { text: text.into(), methods: Vec::new() } };
    let is_on = |section, key| value(&table, section, key).and_then(Value::as_bool) == Some(true);
    let grows = is_on("network", "growing");
    let penalty = value(&table, "objective", "penalty").cloned();
    let calibrates = penalty.as_ref().is_some_and(Value::is_str);
    let retired_parts = [("growing", grows), ("last-fit", is_on("descent", "last_fit")), ("calibration", calibrates)];
    let mut methods = members(&table);
    methods.extend(retired_parts.iter().filter(|part| part.1).map(|part| part.0.to_owned()));

    table.retain(|key, _| key != "descent" && !RETIRED_METHODS.contains(&key));
    section(&mut table, "network").remove("growing");
    if calibrates {
        section(&mut table, "objective").remove("penalty");
    }
    if grows {
        table = into_default(table);
    } else {
        without_retired_members(&mut table);
        if penalty.is_some_and(|penalty| penalty.as_float() != Some(0.0)) {
            section(&mut table, "policy").insert("choice".into(), "loss".into());
        }
    }
    Migrated { text: table.to_string(), methods }
}

/// Today's default search, with the old one's rows, networks and limits.
fn into_default(mut old: Table) -> Table {
    let mut new: Table = built_in(DEFAULT).ok().and_then(|text| text.parse().ok()).expect("the default is sound");
    for name in ["network", "stop", "journal"] {
        new.insert(name.into(), section(&mut old, name).clone().into());
    }
    for (name, key) in [("data", "validation"), ("data", "scaling"), ("objective", "class_weighting")] {
        section(&mut new, name).extend(section(&mut old, name).remove_entry(key));
    }
    new
}

fn without_retired_members(table: &mut Table) {
    let all = members(table);
    let mut kept: Vec<_> = all.iter().filter(|member| !RETIRED_METHODS.contains(&member.as_str())).cloned().collect();
    if kept.len() == all.len() {
        return;
    }
    // Each of them took gradient steps.
    if kept.is_empty() {
        kept.push("adam".into());
    }
    let portfolio = section(table, "portfolio");
    portfolio.insert("members".into(), kept.into());
    if let Some(floors) = portfolio.get_mut("floor").and_then(Value::as_table_mut) {
        floors.retain(|name, _| !RETIRED_METHODS.contains(&name));
    }
}

pub fn refuse_retired(table: &Table) -> Result<()> {
    let member = members(table).into_iter().find(|member| RETIRED_METHODS.contains(&member.as_str()));
    let retired = [
        value(table, "network", "growing").map(|_| "the key network.growing".to_owned()),
        table.get("descent").map(|_| "the table [descent]".into()),
        value(table, "objective", "penalty")
            .filter(|penalty| penalty.as_str() == Some("calibrated"))
            .map(|_| "a calibrated penalty".into()),
        member
            .or(RETIRED_METHODS.into_iter().find(|name| table.contains_key(*name)).map(String::from))
            .map(|name| format!("the sub-algorithm {name}")),
    ];
    match retired.into_iter().flatten().next() {
        None => Ok(()),
        Some(what) => Err(Error::input(
            format!("the scenario has {what}, which belonged to the default search of bohta 0.1"),
            "Remove it. If the scenario came from auto, print today's with `bohta scenario auto`, and change that.",
        )),
    }
}
