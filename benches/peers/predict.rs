//! The library's side of the prediction comparison: `predict MODEL FOLDER ROWS SECONDS` prints the median time.
//!
//! For the model's nth column, `FOLDER` has `n.f32` with little-endian floats or `n.txt` with a line for each cell.
//! The first `ROWS` are predicted for at least `SECONDS`. `answers.f64` then has each number, or each class's place
//! and after those the probabilities.

use std::{error::Error, fs, hint::black_box, path::Path, time::Instant};

use bohta::{Choice, Model, Predictions, View};

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let [model, folder, rows, least] = &words[..] else {
        println!("This benchmark takes its work from `benches/peers/run predict`.");
        return Ok(());
    };
    let folder = Path::new(folder);
    let rows: usize = rows.parse()?;
    let least: f64 = least.parse()?;
    let mut predictor = Model::load(model.as_ref())?.predictor(Choice::Chosen)?;
    let files = |ending| (0..predictor.columns().count()).map(move |place| folder.join(format!("{place}.{ending}")));
    let floats = |bytes: Vec<u8>| bytes.as_chunks().0.iter().take(rows).map(|&one| f32::from_le_bytes(one)).collect();
    let numbers: Vec<Option<Vec<f32>>> = files("f32").map(|file| fs::read(file).ok().map(floats)).collect();
    let texts: Vec<_> = files("txt").map(|file| fs::read_to_string(file).unwrap_or_default()).collect();
    let cells: Vec<Vec<_>> = texts.iter().map(|text| text.lines().take(rows).collect()).collect();
    let columns = numbers.iter().zip(&cells);
    let views: Vec<_> =
        columns.map(|(numbers, cells)| numbers.as_deref().map_or(View::Text(cells), View::from)).collect();

    let answers: Vec<f64> = match predictor.predict_views("rows", &views)? {
        Predictions::Numbers(numbers) => numbers,
        Predictions::Classes { labels, probabilities } => {
            labels.into_iter().map(f64::from).chain(probabilities.iter().map(|&share| share.into())).collect()
        }
    };
    fs::write(folder.join("answers.f64"), bytemuck::cast_slice(&answers))?;
    let began = Instant::now();
    let mut times = Vec::new();
    while times.is_empty() || began.elapsed().as_secs_f64() < least {
        let start = Instant::now();
        black_box(predictor.predict_views("rows", black_box(&views))?);
        times.push(start.elapsed());
    }
    times.sort();
    println!("{}", times[times.len() / 2].as_secs_f64());
    Ok(())
}
