//! What a run's id takes from its scenario. It stays the same when a release adds or removes keys.
//!
//! A key that came after the first release counts only where it differs from its default, so that default must do
//! what was done before there was such a key. A key that has gone still counts, with the default that it had.

use std::sync::LazyLock;

use serde::Deserialize;
use toml::{Table, Value};

use crate::search::{Registry, Scenario};

#[derive(Deserialize)]
struct FirstKeys {
    common: Table,
    /// A scenario has the tables of only the sub-algorithms that it names.
    methods: Table,
}

static FIRST_KEYS: LazyLock<FirstKeys> =
    LazyLock::new(|| toml::from_str(include_str!("first_keys.toml")).expect("the file is sound"));

/// Another program may change its sub-algorithms' defaults at any time, so those are not here, and always count.
static DEFAULTS: LazyLock<Table> = LazyLock::new(|| {
    let registry = Registry::default();
    let methods = registry.names().into_iter().map(|name| (name.to_owned(), Table::new().into())).collect();
    Scenario { methods, ..Scenario::default() }.checked(&registry).expect("the defaults are sound").to_table()
});

pub fn identity(scenario: &Scenario) -> Table {
    let mut first = FIRST_KEYS.common.clone();
    first.extend(FIRST_KEYS.methods.clone().into_iter().filter(|(name, _)| scenario.methods.contains_key(name)));
    in_first_terms(&scenario.to_table(), &DEFAULTS, &first)
}

fn in_first_terms(settings: &Table, defaults: &Table, first: &Table) -> Table {
    let gone = first.iter().filter(|(key, _)| !defaults.contains_key(*key));
    let mut counted: Table = gone.map(|(key, value)| (key.clone(), value.clone())).collect();
    for (key, value) in settings {
        let default = defaults.get(key);
        let (value, is_default) = match (value, default) {
            (Value::Table(inner), Some(Value::Table(inner_defaults))) => {
                let inner_first = first.get(key).and_then(Value::as_table).cloned().unwrap_or_default();
                let inner = in_first_terms(inner, inner_defaults, &inner_first);
                let is_default = inner.is_empty();
                (inner.into(), is_default)
            }
            _ => (value.clone(), default == Some(value)),
        };
        if first.contains_key(key) || !is_default {
            counted.insert(key.clone(), value);
        }
    }
    counted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_came_or_went_change_nothing_unless_a_new_one_is_set() {
        let table = |text: &str| text.parse::<Table>().unwrap();
        let first = table("kept = 1\ndata = { kept = 1, gone = 2 }\ngone = { rate = 3 }");
        let defaults = table("kept = 9\ndata = { kept = 1, new = 4 }\nnew = { rate = 5 }");
        let identity = |text: &str| in_first_terms(&table(text), &defaults, &first);
        assert_eq!(identity("kept = 1\ndata = { kept = 1, new = 4 }\nnew = { rate = 5 }"), first);
        assert_eq!(
            identity("kept = 9\ndata = { kept = 1, new = 6 }\nnew = { rate = 7 }\nforeign = {}"),
            table("kept = 9\ndata = { kept = 1, gone = 2, new = 6 }\ngone.rate = 3\nnew.rate = 7\nforeign = {}")
        );
    }
}
