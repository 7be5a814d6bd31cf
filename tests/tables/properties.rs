//! What holds for any cell and any text.

use bohta::data::*;
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use crate::support::*;

const PIECES: &[&str] = &[
    ",",
    ",",
    ",",
    "\n",
    "\n",
    "\r",
    ";",
    "\t",
    " ",
    "\"",
    "#",
    "1",
    "2",
    "0",
    ".",
    "-",
    ":",
    "/",
    "é",
    "$",
    "%",
    "a",
    "b",
    "NA",
    "1e99",
    "2024-01-02",
    "Total",
    "\u{feff}",
    "1,a\n",
    "2,b\n",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_cell_keeps_its_spelling_and_its_exact_value(cells in vec("-?[0-9]{1,12}(\\.[0-9]{0,12})?|-?0\\.0{0,24}[0-9]{1,9}", 4)) {
        let table = table(lines("x,y", 4, |row| format!("{},a", cells[row]))).unwrap();
        let mut encoding = learnt("x,y\n1.5,a\n2.5,b", Roles::default());
        for (row, cell) in cells.iter().enumerate() {
            prop_assert_eq!(table.cell(0, row), cell);
            let input = &mut encoding.features[0].inputs[0];
            input.offset = cell.parse().unwrap();
            input.scale = 1e-20;
            prop_assert_eq!(encoding.encode(&table).unwrap().0[row], 0.0);
        }
    }

    #[test]
    fn a_number_with_an_exponent_keeps_its_spelling(cell in "-?[0-9]{1,2}(\\.[0-9]{0,13})?[eE][-+]?[0-9]{1,3}") {
        let table = table(format!("x,y\n{cell},a")).unwrap();
        prop_assert_eq!(table.cell(0, 0), cell);
    }

    #[test]
    fn digits_with_a_stray_byte_keep_their_spelling(cell in "[0-9]{1,21}\\.[0-9]{0,17}[/:.eé-]?[0-9]{0,9}") {
        let table = table(format!("x,y\n{cell},a")).unwrap();
        prop_assert_eq!(table.cell(0, 0), cell);
    }

    #[test]
    fn any_text_gives_sound_rows_or_an_error(pieces in vec(select(PIECES), 0..24), body: bool) {
        let text = pieces.concat() + &"3,a\n4,b\n".repeat(usize::from(body) * 4);
        if let Ok((dataset, _)) = prepared(&text, &Roles::default()) {
            prop_assert_eq!(dataset.encoding.check(), Ok(()));
            prop_assert!(dataset.training.features.iter().chain(&dataset.training.targets).all(|value| value.is_finite()));
        }
    }
}
