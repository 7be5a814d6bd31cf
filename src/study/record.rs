//! How one run of a study ended, as a line of JSON: its id, its record, and a checksum of the text before that.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Measures;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Record {
    Done(Box<Measures>),
    Failed(String),
}

impl Record {
    pub(super) fn to_line(&self, id: u64) -> String {
        let checked = format!("[{id},{}", serde_json::to_string(self).expect("a record is plain data"));
        format!("{checked},{}]\n", crc32fast::hash(checked.as_bytes()))
    }

    /// The id and the record, unless the line is torn or damaged.
    pub(super) fn from_line(line: &str) -> Option<(u64, Self)> {
        let Ok((id, record, checksum)) = serde_json::from_str::<(u64, Self, u32)>(line) else {
            // Format 1 had no checksum.
            return serde_json::from_str(line).ok();
        };
        let (checked, _) = line.rsplit_once(',')?;
        (crc32fast::hash(checked.as_bytes()) == checksum).then_some((id, record))
    }
}

/// By the runs' ids.
#[derive(Default)]
pub struct Records(pub HashMap<u64, Record>);

impl Records {
    pub fn measures(&self, id: u64) -> Option<&Measures> {
        if let Record::Done(measures) = self.0.get(&id)? { Some(measures) } else { None }
    }

    /// The first success stands.
    pub fn note(&mut self, id: u64, record: Record) {
        if self.measures(id).is_none() {
            self.0.insert(id, record);
        }
    }
}
