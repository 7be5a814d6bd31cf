//! Wild values, gap codes and long tails.

use bohta::data::*;

use crate::support::*;

/// y follows x. `spoil` may replace a cell, given its row and its column.
fn line(rows: usize, spoil: impl Fn(usize, usize) -> Option<&'static str>) -> String {
    lines("x,z,y", rows, |row| {
        let x = 20.0 + 3.0 * normal(row, 0);
        let clean = [x, normal(row, 1), 2.0 * x + normal(row, 2)].map(|value| format!("{value:.3}"));
        (0..3).map(|column| spoil(row, column).unwrap_or(&clean[column])).collect::<Vec<_>>().join(",")
    })
}

fn largest(dataset: &Dataset) -> f32 {
    let parts = [&dataset.training, &dataset.validation, &dataset.test];
    parts
        .iter()
        .flat_map(|rows| rows.features.iter().chain(&rows.targets))
        .fold(0.0, |most, value| value.abs().max(most))
}

#[test]
fn a_wild_cell_is_named_and_reaches_no_part_of_the_split() {
    for (rows, column, cell) in
        [(1000, 0, "9999"), (1000, 2, "999999999"), (60, 0, "-2104.5"), (60, 2, "4130"), (5000, 0, "201.7")]
    {
        let table = table(line(rows, |row, at| (row == 11 && at == column).then_some(cell))).unwrap();
        for seed in 0..12 {
            let (dataset, notices) =
                prepare(&table, None, &Roles::default(), &Preparation { seed, ..PREPARATION }).unwrap();
            assert_eq!(rows_used(&dataset), rows - 1, "{cell}, seed {seed}");
            assert!(largest(&dataset) < 5.0);
            assert_says(
                &notices.join("\n"),
                &format!("row 13, column \"{}\": \"{cell}\" is wild", ["x", "z", "y"][column]),
            );
        }
    }
}

#[test]
fn wild_cells_of_several_sizes_on_both_sides_are_all_found() {
    let spoil = |row: usize, column| ["500", "-1e6", "1e12", "-700"].get(row).copied().filter(|_| column != 1);
    let spoilt = dataset(line(400, spoil));
    assert_eq!(rows_used(&spoilt), 396);

    let test = table(line(40, |row, column| (row == column).then_some("1e6"))).unwrap();
    let own = prepare(table(line(400, |_, _| None)).unwrap(), Some(&test), &Roles::default(), &PREPARATION).unwrap().0;
    assert_eq!(own.test.len(), 37);
    assert!(largest(&spoilt).max(largest(&own)) < 5.0);
}

#[test]
fn a_gap_code_is_a_gap_in_training_and_afterwards() {
    for code in ["-200", "-999", "9999", "999.9", "-1"] {
        let with = |mark| line(300, move |row, column| (row % 10 == column && column != 1).then_some(mark));
        let (coded, notices) = prepared(with(code), &Roles::default()).unwrap();
        assert_eq!(coded.training, dataset(with("")).training, "{code}");
        assert_says(&notices, &format!("column \"y\": \"{code}\" in 30 cells stands apart"));
        assert_eq!(measures(&coded.encoding, &format!("x,z\n{code},1")), measures(&coded.encoding, "x,z\n,1"));
    }
    // The rows without a target show the input's code.
    let whole_rows = dataset(line(200, |row, column| (row % 20 == 0 && column != 1).then_some("-200")));
    assert_eq!((rows_used(&whole_rows), &whole_rows.encoding.features[0].gap_codes[..]), (190, &[-200.0][..]));

    let classes = dataset(lines("x,y", 60, |row| format!("{row}.5,{}", [0, 1, -999][row % 3])));
    assert_eq!((rows_used(&classes), classes.encoding.outputs()), (40, 2));

    let codes =
        |cell: fn(usize) -> usize| dataset(with_x(|row| cell(row).to_string())).encoding.features[0].gap_codes.clone();
    assert_eq!(codes(|row| [1, 2, 3, 4, 5, 98, 99][row % 7]), [98.0, 99.0]);
    assert!(codes(|row| [1, 10, 100, 1000][row % 4]).is_empty());
    let incomes = with_x(|row| if row % 9 == 0 { "-999".into() } else { format!("{:.1}", 90_000.0 * uniform(row, 0)) });
    assert_eq!(dataset(incomes).encoding.features[0].gap_codes, [-999.0]);
}

#[test]
fn long_tails_floors_and_second_populations_keep_their_rows() {
    let shapes: [fn(usize, usize) -> f64; 6] = [
        |row, column| libm::exp(2.0 * normal(row, column)),
        |row, column| 1.0 / uniform(row, column),
        |row, column| normal(row, column) / uniform(row, column + 50).sqrt(),
        |row, column| if row % 5 == 0 { 0.0 } else { 1000.0 + normal(row, column) },
        |row, column| if row % 30 > 0 { 0.0 } else { libm::exp(8.0 + normal(row, column)) },
        |row, column| if row % 8 == 0 { 1000.0 } else { 1.0 } + normal(row, column),
    ];
    for (place, shape) in shapes.into_iter().enumerate() {
        for rows in [100, 600, 4000] {
            let (dataset, notices) =
                prepared(lines("x,y", rows, |row| format!("{},{}", shape(row, 0), shape(row, 1))), &Roles::default())
                    .unwrap();
            assert_eq!(rows_used(&dataset), rows, "shape {place}: {notices}");
            assert!(dataset.encoding.features[0].gap_codes.is_empty());
        }
    }
}

#[test]
fn extreme_values_that_mark_a_rare_class_stay() {
    let text =
        lines("amount,fraud", 1000, |row| format!("{},{}", normal(row, 0) + if row < 8 { 1e4 } else { 0.0 }, row < 10));
    assert_eq!(rows_used(&dataset(text)), 1000);
}

#[test]
fn keep_wild_takes_every_number_as_it_stands() {
    let text = line(200, |row, column| if row == 1 { Some("1e6") } else { (row % 20 == column).then_some("-200") });
    let (dataset, notices) = prepared(text, &Roles { keep_wild: true, ..Roles::default() }).unwrap();
    assert_eq!((rows_used(&dataset), notices.contains("--keep-wild")), (200, false));
    assert!(dataset.encoding.features.iter().all(|feature| feature.gap_codes.is_empty()));
}
