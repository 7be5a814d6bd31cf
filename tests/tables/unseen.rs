//! Columns that reach a model in another form than it was trained on.

use bohta::data::*;

use crate::support::*;

fn outcome(encoding: &Encoding, rows: usize, row: impl Fn(usize) -> String) -> String {
    encoding.encode(&table(lines("x,z", rows, row)).unwrap()).map_or_else(|error| error.to_string(), |_| "read".into())
}

#[test]
fn a_column_that_is_almost_wholly_unseen_is_an_error() {
    let colours = learnt(&with_x(|row| ["red", "green", "blue"][row % 3].into()), Roles::default());
    let translated = outcome(&colours, 20, |row| format!("{},1", if row == 0 { "red" } else { "rot" }));
    assert_says(&translated, "column \"x\": 19 of 20 cells have a category that training did not see, such as \"rot\"");
    assert_says(&translated, "\"blue\", \"green\", \"red\"");
    assert_says(&outcome(&colours, 20, |_| "red,#VALUE!".into()), "column \"z\": 20 of 20 cells are gaps");
    assert_eq!(outcome(&colours, 1, |_| "pink,".into()), "read");
    assert_eq!(outcome(&colours, 20, |row| format!("{},1", ["red", "pink"][row % 2])), "read");
    // Spreadsheets leave empty rows behind.
    assert_eq!(outcome(&colours, 100, |row| if row % 50 == 49 { "red,1" } else { "," }.into()), "read");

    let mut encoder = Encoder::new(colours);
    encoder.allows_unseen = true;
    assert_eq!(encoder.encode(&table(lines("x,z", 20, |_| "rot,".into())).unwrap()).unwrap().ncols(), 20);
}

#[test]
fn a_column_that_was_like_that_in_training_is_read() {
    let sparse = learnt(&with_x(|row| if row % 6 == 0 { format!("{row}.5") } else { String::new() }), Roles::default());
    assert_eq!(outcome(&sparse, 20, |_| ",1".into()), "read");
    let open =
        learnt(&with_x(|row| if row < 40 { format!("v{row}") } else { ["a", "b"][row % 2].into() }), Roles::default());
    assert_eq!(outcome(&open, 20, |row| format!("w{row},1")), "read");
}
