//! Any bytes as a table and as ARFF: the layout, numbers and dates, and learning an encoding from them.
#![no_main]

use bohta::data::{Preparation, ReadOptions, Reader, Roles, Scaling, Table, prepare};

/// Changes at random would seldom spell a whole header, so the bytes also follow parts of this one.
const ARFF: [&str; 3] = [
    "@relation r\n",
    "@attribute x numeric\n@attribute t date 'dd/MM/yyyy'\n@attribute s string\n@attribute y {a,'b c',1}\n",
    "@data\n1,?,u,a\n2.5,01/02/2024,v,'b c'\n{0 3, 3 1}\n4,?,u,a\n",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for parts in 0..=ARFF.len() {
        check(&[ARFF[..parts].concat().as_bytes(), bytes].concat());
    }
});

fn check(bytes: &[u8]) {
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
}
