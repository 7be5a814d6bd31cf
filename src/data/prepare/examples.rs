//! A later table's rows with their targets, as a saved encoding reads them.

use super::settle_target;
use crate::{
    Result,
    data::{Encoder, Encoding, Rows, Table, learn::target::Answers, parse::source::Purpose},
};

impl Encoding {
    /// The rows of `table` that have a target, and notices about its cells.
    pub fn examples(&self, table: &Table) -> Result<(Rows, Vec<String>)> {
        let mut notices = table.notices().to_vec();
        let target = table.require(self.target.column(), "to test against")?;
        let (source, _) = settle_target(table, target, &self.columns_in(table)?, Purpose::Model, self.notation);
        let answers = Answers::read_as(source, &self.target, self.keep_case, &mut notices)?;
        let rows = answers.rows();
        let mut encoder = Encoder::new(self.clone());
        encoder.allows_unseen = true;
        let features = encoder.encode_rows(table, &rows)?;
        notices.extend(encoder.notices());
        Ok((Rows::new(features, self.target.encode(&answers, &rows)?), notices))
    }
}
