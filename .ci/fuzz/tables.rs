//! Any bytes as a table: the layout, numbers and dates, and learning an encoding from them.
#![no_main]

use bohta::data::{ReadOptions, Reader, Preparation, Roles, Scaling, Table, prepare};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = ReadOptions::default();
    let Ok(table) = Table::parse("t", bytes, &options) else { return };

    // Batches hold the same cells as the whole, and after them only empty rows.
    let mut rows = 0..table.rows();
    for batch in Reader::new("t", bytes, &options).unwrap() {
        let batch = batch.unwrap();
        for (row, whole_row) in (0..batch.rows()).map(|row| (row, rows.next())) {
            for column in 0..table.column_names().count() {
                assert_eq!(batch.cell(column, row), whole_row.map_or("", |row| table.cell(column, row)));
            }
        }
    }
    assert!(rows.is_empty());

    let preparation = Preparation { scaling: Scaling::Robust, ..Preparation::default() };
    match prepare(&table, None, &Roles::default(), &preparation) {
        Ok((dataset, _)) => {
            assert_eq!(dataset.encoding.check(), Ok(()));
            assert!(dataset.training.features.iter().chain(&dataset.training.targets).all(|value| value.is_finite()));
            _ = dataset.encoding.encode(&table);
        }
        Err(error) => assert!(error.is_input()),
    }
});
