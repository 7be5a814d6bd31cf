//! Workbooks that the tests put together themselves. tests/python reads those of other programs.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

use crate::support::*;

fn archive(files: &[(String, String)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        writer.start_file(name, SimpleFileOptions::default()).unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn cell(place: &str, text: &str) -> String {
    match text.parse::<f64>() {
        Ok(_) => format!(r#"<c r="{place}"><v>{text}</v></c>"#),
        Err(_) => format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#),
    }
}

/// The cells of `csv`, then `more` cells, and the `merged` regions.
fn sheet(csv: &str, more: &str, merged: &[&str]) -> String {
    let row = |(line, row): (&str, usize)| {
        let cells = line.split(',').zip('A'..).filter(|(text, _)| !text.is_empty());
        format!("<row>{}</row>", cells.map(|(text, column)| cell(&format!("{column}{row}"), text)).collect::<String>())
    };
    let rows: String = csv.lines().zip(1..).map(row).collect();
    let merged: String = merged.iter().map(|region| format!(r#"<mergeCell ref="{region}"/>"#)).collect();
    format!("<worksheet><sheetData>{rows}<row>{more}</row></sheetData><mergeCells>{merged}</mergeCells></worksheet>")
}

fn xlsx(sheets: &[String]) -> Vec<u8> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{KINDS}/{kind}" Target="{target}"/>"#)
    };
    let mut files = Vec::new();
    let mut entries = String::new();
    let mut links = String::new();
    for (number, sheet) in (1..).zip(sheets) {
        entries += &format!(r#"<sheet name="S{number}" sheetId="{number}" r:id="r{number}"/>"#);
        links += &link(&format!("r{number}"), "worksheet", &format!("worksheets/{number}.xml"));
        files.push((format!("xl/worksheets/{number}.xml"), sheet.clone()));
    }
    let root = link("r", "officeDocument", "xl/workbook.xml");
    files.push(("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")));
    files.push((
        "xl/workbook.xml".into(),
        format!(r#"<workbook xmlns:r="{KINDS}"><sheets>{entries}</sheets></workbook>"#),
    ));
    files.push(("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")));
    archive(&files)
}

#[test]
fn merged_cells_hold_their_value_and_a_merged_title_stays_a_title() {
    let text = "Harvest\nsite,Size,,y\n,w,h\nnorth,1,2,3\n,4,,6\n,7,8,9\nsouth,1,,3";
    let merged = ["A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A6", "B5:C5"];
    let read = table(xlsx(&[sheet(text, "", &merged)])).unwrap();
    assert_eq!(cells(&read), ["site|w|h|y", "north|1|2|3", "north|4|4|6", "north|7|8|9", "south|1||3"]);
}

#[test]
fn a_far_cell_costs_no_grid() {
    // The grid out to it would have 17 billion cells.
    let with = |text| xlsx(&[sheet(&plain(","), &cell("XFD1048576", text), &[])]);
    assert_eq!(dataset(with(" ")).training, dataset(plain(",")).training);
    assert_says(&refusal(with("old")), "row 1048576:");
}

#[test]
fn a_sheet_of_notes_is_passed_over_and_errors_name_the_flag() {
    let data = sheet(&plain(","), "", &[]);
    let notes_first = xlsx(&[sheet("Read me\nMade in May", "", &[]), data.clone()]);
    assert_eq!(dataset(&notes_first).training, dataset(plain(",")).training);
    assert_says(&notices(&notes_first), "reading the sheet \"S2\"");
    assert_says(&refusal(xlsx(&[sheet("Author,Ann\nYear,2024", "", &[]), data])), "--sheet names another");
}

#[test]
fn an_open_document_has_times_merged_cells_and_far_cells_too() {
    let text =
        |text| format!(r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#);
    let time = |span| format!(r#"<table:table-cell office:value-type="time" office:time-value="{span}"/>"#);
    let twice = r#"<table:table-cell office:value-type="float" office:value="1.5" table:number-columns-repeated="2"/>"#;
    let merged = text("R&amp;D<office:annotation>Ask</office:annotation>").replacen(
        ' ',
        r#" table:number-rows-spanned="3" "#,
        1,
    );
    let rows = [
        (1, ["site", "t", "x", "y"].map(text).concat()),
        (1, merged + &time("PT08H32M00S") + twice),
        (2, format!("<table:covered-table-cell/>{}{twice}", time("PT38H41M05S"))),
        (1_000_000, r#"<table:table-cell table:number-columns-repeated="16384"/>"#.into()),
        (1, format!(r#"<table:table-cell table:number-columns-repeated="16000"/>{}"#, text("<text:s/>"))),
    ];
    let rows = rows.map(|(count, row)| {
        format!(r#"<table:table-row table:number-rows-repeated="{count}">{row}</table:table-row>"#)
    });
    let content = format!(r#"<office:body><table:table table:name="s">{}</table:table></office:body>"#, rows.concat());
    let kind = "application/vnd.oasis.opendocument.spreadsheet";
    let read = table(archive(&[("mimetype".into(), kind.into()), ("content.xml".into(), content)])).unwrap();
    assert_eq!(cells(&read), ["site|t|x|y", "R&D|08:32:00|1.5|1.5", "R&D|38:41:05|1.5|1.5", "R&D|38:41:05|1.5|1.5"]);
}
