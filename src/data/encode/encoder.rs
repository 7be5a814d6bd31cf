//! Applies an encoding to a table, to one batch of it after another, or to borrowed columns.
//!
//! Rows go through in chunks that stay in cache. Within a chunk each input's values lie together, so that the loops
//! run on vector instructions.

use std::ops::Range;

use fearless_simd::Level;

use crate::kernel::dispatch;
use nalgebra::DMatrix;

use super::{
    encoding::blank_gap_codes,
    lexicon::{Lexicon, UNLISTED},
    stand_ins::{self, StandIns},
};
use crate::{
    Error, Result,
    data::{
        Encoding, Feature, Kind, Notation, Table, View, counted,
        parse::source::{LARGEST_NUMBER, Purpose, Source},
        quoted,
    },
    memory::require_memory,
};

/// 16 GiB of inputs.
const MOST_VALUES: u64 = 1 << 32;
const CHUNK_VALUES: usize = 1 << 15;
/// As a multiple of the usual one.
const LONG_CHUNK: usize = 64;

pub struct Encoder {
    /// Whether to take a column in which nearly every cell is a gap or a new category. At first that is an error.
    pub allows_unseen: bool,
    /// Whether chunks are to be long enough for many threads, and not short enough for the cache.
    pub(crate) has_long_chunks: bool,
    encoding: Encoding,
    /// One for each feature.
    tracks: Vec<Track>,
    /// Of the table that came last.
    name: String,
    level: Level,
    values: Vec<f64>,
    chunk: Vec<f32>,
}

/// A feature, and what the batches so far have held for it.
struct Track {
    /// Of the feature's inputs that are wanted.
    positions: Vec<usize>,
    lexicon: Lexicon,
    notation: Notation,
    stand_ins: StandIns,
    /// The values as they were read, if they are wanted.
    kept: Option<Vec<f64>>,
}

/// Where one feature's cells come from.
pub(crate) enum Feed<'a> {
    /// These rows of a table's column.
    Cells(Source<'a>, &'a [usize]),
    /// Cells that need no parsing.
    View(View<'a>),
    /// For each of the feature's inputs in turn, all rows from [`Encoder::scale_ahead`].
    Scaled(&'a [f32]),
}

impl Encoder {
    pub fn new(encoding: Encoding) -> Self {
        Self::selecting(encoding, None)
    }

    /// Makes only the inputs at `places`, which rise.
    pub(crate) fn selecting(encoding: Encoding, places: Option<&[u32]>) -> Self {
        let mut inputs = 0..;
        let mut track = |feature: &Feature| {
            let wanted = (0..feature.inputs.len())
                .zip(&mut inputs)
                .filter(|(_, place)| places.is_none_or(|places| places.binary_search(place).is_ok()));
            Track {
                positions: wanted.map(|(position, _)| position).collect(),
                lexicon: Lexicon::new(feature, encoding.keep_case),
                notation: Notation::default(),
                stand_ins: StandIns::default(),
                kept: None,
            }
        };
        let tracks = encoding.features.iter().map(&mut track).collect();
        Self {
            allows_unseen: false,
            has_long_chunks: false,
            encoding,
            tracks,
            name: String::new(),
            level: Level::new(),
            values: Vec::new(),
            chunk: Vec::new(),
        }
    }

    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// One matrix column for each row of `table`. Columns are found by name, and others are ignored.
    pub fn encode(&mut self, table: &Table) -> Result<DMatrix<f32>> {
        self.encode_rows(table, &(0..table.rows()).collect::<Vec<_>>())
    }

    /// The gaps and unseen categories in all that it has encoded.
    pub fn notices(&self) -> Vec<String> {
        let stand_ins = self.tracks.iter().map(|track| &track.stand_ins);
        stand_ins::notices(&self.name, self.encoding.features.iter().zip(stand_ins))
    }

    /// What comes next is another table, and no further batch of this one.
    pub fn restart(&mut self) {
        for track in &mut self.tracks {
            track.notation = Notation::default();
            track.stand_ins = StandIns::default();
        }
    }

    /// Does `work`, and returns each feature's values as they were read in it.
    pub(crate) fn keeping_values(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Vec<Vec<f64>>> {
        self.tracks.iter_mut().for_each(|track| track.kept = Some(Vec::new()));
        let done = work(self);
        let values = self.tracks.iter_mut().filter_map(|track| track.kept.take()).collect();
        done.map(|()| values)
    }

    pub(crate) fn encode_rows(&mut self, table: &Table, rows: &[usize]) -> Result<DMatrix<f32>> {
        let feeds = self.feeds_of(table, rows)?;
        let before = self.counts_before(rows.len());
        let [matrix] = self.matrices(&feeds, [rows.len()], (0..rows.len()).map(|place| (0, place)))?;
        self.check_seen(&before, rows.len(), if rows.len() == table.rows() { table.blank_rows } else { 0 })?;
        Ok(matrix)
    }

    /// Shows `visit` each chunk of `table`: its rows, and for each input in turn their values.
    pub(crate) fn chunks(
        &mut self,
        table: &Table,
        visit: impl FnMut(Range<usize>, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let rows: Vec<_> = (0..table.rows()).collect();
        let feeds = self.feeds_of(table, &rows)?;
        let before = self.counts_before(rows.len());
        self.each_chunk(&feeds, rows.len(), visit)?;
        self.check_seen(&before, rows.len(), table.blank_rows)
    }

    /// The same for one view for each feature. Messages call them `name`.
    pub(crate) fn chunks_of_views(
        &mut self,
        name: &str,
        views: &[View],
        visit: impl FnMut(Range<usize>, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let features = &self.encoding.features;
        let rows = views.first().map_or(0, View::rows);
        if views.len() != features.len() {
            let cause =
                format!("{name} has {}, and the model reads {}", counted(views.len(), "column"), features.len());
            return Err(Error::input(cause, "Give the columns that the predictor lists, in that order."));
        }
        let lengths = features.iter().zip(views).map(|(feature, view)| (&*feature.column, view.rows()));
        Table::check_lengths(name, lengths)?;
        name.clone_into(&mut self.name);

        let parsed: Vec<_> = (0..views.len()).filter(|&place| needs_parsing(&features[place], &views[place])).collect();
        let table: Table;
        let all_rows: Vec<usize>;
        let mut feeds: Vec<_> = views.iter().map(|&view| Feed::View(view)).collect();
        if !parsed.is_empty() {
            let columns = parsed.iter().map(|&place| (features[place].column.clone(), views[place].to_column()));
            table = Table::from_columns(name, columns.collect())?;
            all_rows = (0..rows).collect();
            let columns: Vec<_> = (0..parsed.len()).collect();
            let (sources, _) = Source::settle(&table, &columns, &all_rows, Purpose::Model, self.encoding.notation);
            for (place, source) in parsed.into_iter().zip(sources) {
                feeds[place] = self.tracks[place].feed(source, &all_rows);
            }
        }
        let before = self.counts_before(rows);
        self.each_chunk(&feeds, rows, visit)?;
        self.check_seen(&before, rows, 0)
    }

    /// What [`Self::check_seen`] is to leave out of its count, or nothing if that many `rows` need no check.
    fn counts_before(&self, rows: usize) -> Vec<StandIns> {
        let tracks = if self.allows_unseen || rows < stand_ins::LEAST_UNSEEN { &[] } else { &self.tracks[..] };
        tracks.iter().map(|track| track.stand_ins.clone()).collect()
    }

    /// Refuses a column that told the model nearly nothing in the last `rows`. Those that were `blank` do not count.
    fn check_seen(&self, before: &[StandIns], rows: usize, blank: usize) -> Result<()> {
        self.encoding.features.iter().zip(&self.tracks).zip(before).try_for_each(|((feature, track), before)| {
            let mut found = track.stand_ins.clone();
            found.gaps = found.gaps.saturating_sub(before.gaps + blank);
            found.unlisted -= before.unlisted;
            found.check(&self.name, feature, rows - blank)
        })
    }

    fn feeds_of<'a>(&mut self, table: &'a Table, rows: &'a [usize]) -> Result<Vec<Feed<'a>>> {
        let columns = self.encoding.columns_in(table)?;
        let (sources, _) = Source::settle(table, &columns, rows, Purpose::Model, self.encoding.notation);
        table.name().clone_into(&mut self.name);
        Ok(sources.into_iter().zip(&mut self.tracks).map(|(source, track)| track.feed(source, rows)).collect())
    }

    /// One feature's inputs, so that its cells can go before the others are read.
    pub(crate) fn scale_ahead(&mut self, place: usize, source: Source, rows: &[usize]) -> Result<Vec<f32>> {
        let feature = &self.encoding.features[place];
        let track = &mut self.tracks[place];
        let mut inputs = vec![0.0; track.positions.len() * rows.len()];
        let origin = Origin { table: &self.name, feature, feed: &Feed::Cells(source, rows) };
        track.write(self.level, origin, 0..rows.len(), &mut self.values, &mut inputs)?;
        Ok(inputs)
    }

    /// Matrices with `sizes` columns. For each row of the feeds, `homes` names a matrix and a column of it.
    pub(crate) fn matrices<const PARTS: usize>(
        &mut self,
        feeds: &[Feed],
        sizes: [usize; PARTS],
        mut homes: impl Iterator<Item = (usize, usize)>,
    ) -> Result<[DMatrix<f32>; PARTS]> {
        let inputs = self.inputs();
        let mend = "Use fewer rows, or --ignore the columns with the most categories.";
        if let Some(rows) = sizes.iter().find(|&&rows| inputs as u64 * rows as u64 > MOST_VALUES) {
            let cause = format!("{rows} rows of {inputs} inputs pass the limit of 16 GiB");
            return Err(Error::input(cause, mend));
        }
        let rows: usize = sizes.iter().sum();
        let bytes = (rows * size_of::<f32>()) as u64 * inputs as u64;
        require_memory(bytes, &format!("{rows} rows of {inputs} inputs"), mend)?;
        let mut matrices = sizes.map(|rows| DMatrix::from_vec(inputs, rows, vec![0.0; inputs * rows]));
        self.each_chunk(feeds, sizes.iter().sum(), |rows, chunk| {
            for (row, (part, place)) in (0..rows.len()).zip(&mut homes) {
                let slots = matrices[part].as_mut_slice()[place * inputs..][..inputs].iter_mut();
                slots.enumerate().for_each(|(input, slot)| *slot = chunk[input * rows.len() + row]);
            }
            Ok(())
        })?;
        Ok(matrices)
    }

    fn inputs(&self) -> usize {
        self.tracks.iter().map(|track| track.positions.len()).sum()
    }

    fn each_chunk(
        &mut self,
        feeds: &[Feed],
        rows: usize,
        mut visit: impl FnMut(Range<usize>, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let inputs = self.inputs();
        // Whole blocks for the kernel, and an odd number of them, so that the inputs fall in different cache sets.
        let length = if self.has_long_chunks { LONG_CHUNK } else { 1 };
        let step = 64 * ((length * CHUNK_VALUES / 64 / inputs.max(1)).min(length * 7) | 1);
        for rows in (0..rows).step_by(step).map(|first| first..rows.min(first + step)) {
            self.chunk.resize(inputs * rows.len(), 0.0);
            let mut room = &mut self.chunk[..];
            for ((feature, track), feed) in self.encoding.features.iter().zip(&mut self.tracks).zip(feeds) {
                let own = room.split_off_mut(..track.positions.len() * rows.len()).expect("each input has its room");
                let origin = Origin { table: &self.name, feature, feed };
                track.write(self.level, origin, rows.clone(), &mut self.values, own)?;
            }
            visit(rows, &self.chunk)?;
        }
        Ok(())
    }
}

fn needs_parsing(feature: &Feature, view: &View) -> bool {
    match &feature.kind {
        Kind::Category { .. } => false,
        // A bare number among percentages is an error, which the parser words.
        Kind::Number { unit, .. } => view.is_text() || unit.as_deref() == Some("%"),
        Kind::Date { .. } => true,
    }
}

/// A feature and its cells, with the name that messages give their table.
#[derive(Clone, Copy)]
struct Origin<'a> {
    table: &'a str,
    feature: &'a Feature,
    feed: &'a Feed<'a>,
}

impl Track {
    /// One column is read in one way, so a later batch that contradicts an earlier one is an error.
    fn feed<'a>(&mut self, mut source: Source<'a>, rows: &'a [usize]) -> Feed<'a> {
        self.notation = self.notation.or(source.notation);
        source.notation = self.notation;
        Feed::Cells(source, rows)
    }

    /// Fills `inputs` with each wanted input's values for `rows`. `values` is scratch space.
    fn write(
        &mut self,
        level: Level,
        origin: Origin,
        rows: Range<usize>,
        values: &mut Vec<f64>,
        inputs: &mut [f32],
    ) -> Result<()> {
        let Origin { feature, feed, .. } = origin;
        values.clear();
        match *feed {
            Feed::Scaled(all) => {
                let columns = all.chunks_exact(all.len() / self.positions.len());
                let pairs = inputs.chunks_exact_mut(rows.len()).zip(columns);
                pairs.for_each(|(input, column)| input.copy_from_slice(&column[rows.clone()]));
                return Ok(());
            }
            Feed::Cells(source, all) => feature.read(&source, &all[rows.clone()], &mut self.lexicon, values)?,
            Feed::View(View::Text(texts)) => {
                values.extend(texts[rows.clone()].iter().map(|text| self.lexicon.code(text)))
            }
            Feed::View(View::Coded { places, texts }) if texts.len() <= rows.len() => {
                let codes: Vec<_> = texts.iter().map(|text| self.lexicon.code(text)).collect();
                values.extend(places[rows.clone()].iter().map(|&place| codes[place as usize]));
            }
            Feed::View(View::Coded { places, texts }) => {
                values.extend(places[rows.clone()].iter().map(|&place| self.lexicon.code(&texts[place as usize])));
            }
            Feed::View(numbers) => {
                dispatch!(level, _ => numbers.append_numbers(rows.clone(), values));
                blank_gap_codes(&feature.gap_codes, values);
            }
        }
        let is_category = matches!(feature.kind, Kind::Category { .. });
        if is_category && matches!(feed, Feed::View(view) if !view.is_text()) {
            values.iter_mut().for_each(|value| *value = self.lexicon.code_of_number(*value));
        }

        let (gaps, unlisted, unsound) = dispatch!(level, _ => {
            for (&position, input) in self.positions.iter().zip(inputs.chunks_exact_mut(rows.len())) {
                feature.formula(position).apply(values, input);
            }
            let unlisted = if is_category { count(values, |value| value == UNLISTED) } else { 0 };
            let unsound = count(values, is_too_large) + count(inputs, |input| !input.is_finite());
            (count(values, f64::is_nan), unlisted, unsound)
        });
        if unsound > 0 {
            let overflows = |row: usize| inputs[row..].iter().step_by(rows.len()).any(|input| !input.is_finite());
            let row = (0..rows.len()).find(|&row| is_too_large(values[row]) || overflows(row)).unwrap_or(0);
            return Err(with_cell(origin, rows.start + row, |source, row| source.too_large(row))?);
        }
        if let Some(kept) = &mut self.kept {
            kept.extend_from_slice(values);
        }
        self.stand_ins.gaps += gaps;
        self.stand_ins.unlisted += unlisted;
        if unlisted > 0 && self.stand_ins.first_unlisted.is_none() {
            let row = rows.start + values.iter().position(|&value| value == UNLISTED).unwrap_or(0);
            self.stand_ins.first_unlisted = Some(with_cell(origin, row, |source, row| quoted(source.cell(row)))?);
        }
        Ok(())
    }
}

#[inline(always)]
fn is_too_large(value: f64) -> bool {
    value.abs() > LARGEST_NUMBER
}

#[inline(always)]
fn count<T: Copy>(values: &[T], holds: impl Fn(T) -> bool) -> usize {
    values.iter().map(|&value| u32::from(holds(value))).sum::<u32>() as usize
}

/// Shows `word` the cell at `place` of a feed as a cell of a table, to put it in a message.
fn with_cell<T>(origin: Origin, place: usize, word: impl FnOnce(&Source, usize) -> T) -> Result<T> {
    match origin.feed {
        Feed::Cells(source, rows) => Ok(word(source, rows[place])),
        Feed::View(view) => {
            let table = Table::of_cell(origin.table, &origin.feature.column, view, place)?;
            Ok(word(&Source::new(&table, 0, Purpose::Model, Notation::default()), 0))
        }
        Feed::Scaled(_) => unreachable!("scaled inputs have been checked"),
    }
}
