//! Tells gap codes and wild values from a long tail.
//!
//! A tail thins out by degrees, however long it is. So each side of a column is walked outwards, and cut only at an
//! empty stretch that is several times as wide as all the values before it, and far wider than their spacing foretells.

use crate::data::{Table, counted, listed, parse::source::Source, quoted};

/// Among fewer values, nothing stands out.
const LEAST_VALUES: usize = 10;
/// An empty stretch is at least this many times as wide as the values before it.
const LEAST_SPANS: f64 = 3.0;
/// The same where too few distinct values show the shape of the tail.
const SPANS_WITHOUT_SHAPE: f64 = 100.0;
const LEAST_FOR_SHAPE: usize = 12;
/// This many are enough, whatever the tail.
const MOST_SPANS: f64 = 1000.0;
/// Below this chance that the tail leaves such a stretch, it is taken to have ended.
const CHANCE: f64 = 1e-3;
/// The tail's shape comes from at most this many values at its end.
const TAIL_VALUES: usize = 20;
const LEAST_CODE_ROWS: usize = 3;
/// A whole number that comes this often is a code, even beyond a long tail.
const SURE_CODE_ROWS: usize = 5;
/// On each side, as in 997, 998 and 999.
const MOST_CODES: usize = 3;
const SAMPLE_VALUES: usize = 1024;
/// Notices name this many wild cells.
const NAMED_CELLS: usize = 5;

/// What does not belong in a column of numbers. By default, nothing.
#[derive(Clone, Default)]
pub struct Extremes {
    pub gap_codes: Vec<f32>,
    /// For the values, and for their negatives.
    fences: Option<[Fence; 2]>,
}

#[derive(Clone, Copy)]
struct Fence {
    /// From here on, a number such as 9999 is wild.
    near: f64,
    /// From here on, any is.
    far: f64,
}

/// Where a column ends on one side.
struct Cut {
    /// The last value that belongs.
    edge: f64,
    fence: Fence,
    /// The gap codes beyond it.
    codes: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Level {
    value: f64,
    rows: usize,
}

/// A column's distinct values in rising order, or those of its negative. The middle of a long one is only sampled.
struct Side {
    levels: Vec<Level>,
    centre: f64,
    /// Of the middle half of the distinct values.
    width: f64,
    rows: usize,
    /// How many widths from the centre the longer tail ends, once that is known.
    reach: f64,
}

impl Extremes {
    /// `values` has NaN for a gap. Dates have no `codes`, since a model could not apply them.
    pub fn find(values: &[f64], codes: bool) -> Self {
        let Some(mut upper) = Side::of(values) else { return Self::default() };
        let reach = |side: &Side| (side.cut(codes).edge - side.centre) / side.width;
        upper.reach = reach(&upper).max(reach(&upper.mirrored()));
        let high = upper.cut(codes);
        let low = upper.mirrored().cut(codes);
        let lone = upper.lone_negative().filter(|_| codes && low.codes.is_empty());
        let gap_codes = low.codes.iter().map(|code| -code).chain(lone).chain(high.codes);
        Self {
            gap_codes: gap_codes.map(|code| code as f32).filter(|code| code.is_finite()).collect(),
            fences: Some([high.fence, low.fence]),
        }
    }

    pub fn is_gap_code(&self, value: f64) -> bool {
        self.gap_codes.contains(&(value as f32))
    }

    #[inline]
    pub fn is_wild(&self, value: f64) -> bool {
        let excludes = |fence: Fence, value: f64| value >= fence.far || value >= fence.near && is_nines(value);
        self.fences.is_some_and(|[high, low]| excludes(high, value) || excludes(low, -value))
            && !self.is_gap_code(value)
    }

    /// The `rows` whose `values` are wild.
    pub fn wild_rows(&self, rows: &[usize], values: &[f64]) -> Vec<usize> {
        rows.iter().zip(values).filter(|(_, value)| self.is_wild(**value)).map(|(&row, _)| row).collect()
    }

    /// Names the gap codes among a column's `values`, if there are any.
    pub fn gap_code_notice(&self, source: &Source, values: &[f64]) -> Option<String> {
        self.gap_codes.first()?;
        let cells = values.iter().filter(|&&value| self.is_gap_code(value)).count();
        let spelled = |code| values.iter().find(|&&value| value as f32 == code).map(f64::to_string);
        let codes: Vec<String> = self.gap_codes.iter().copied().filter_map(spelled).collect();
        (cells > 0).then(|| {
            let place = source.place();
            let codes = listed(codes.iter().map(String::as_str));
            let cells = counted(cells, "cell");
            format!("{place}: {codes} in {cells} stands apart from all other values, and is read as a gap (--keep-wild keeps it)")
        })
    }

    /// Only the gap codes.
    pub fn without_fences(self) -> Self {
        Self { fences: None, ..self }
    }
}

/// Whether `wild` rows can go from among `all`. If more are extreme, that is what the table is like.
pub fn are_few(wild: usize, all: usize) -> bool {
    wild <= (all / 10).max(3) && wild * 2 <= all
}

/// For the rows that are left out, given as the column and the row of a wild cell.
pub fn notices(table: &Table, cells: &[(usize, usize)]) -> Vec<String> {
    let named = cells.iter().take(NAMED_CELLS).map(|&(column, row)| {
        let place = table.place_of_cell(column, row);
        let cell = quoted(table.cell(column, row));
        format!("{place}: {cell} is wild, far outside all other values, so the row is left out (--keep-wild keeps it)")
    });
    let more = cells.len().saturating_sub(NAMED_CELLS);
    let others = format!("{}: {} with a wild value left out", table.name(), counted(more, "more row"));
    named.chain((more > 0).then_some(others)).collect()
}

/// Takes a label such as −999 from the `keys` of classes that are otherwise numbered from 0 up.
pub fn take_gap_label(keys: &mut Vec<String>) -> Option<String> {
    let [lowest, others @ ..] = &keys[..] else { return None };
    is_gap_label(lowest, others).then(|| keys.remove(0))
}

/// Whether `label` is such a one beside the `others`.
pub fn is_gap_label(label: &str, others: &[String]) -> bool {
    let is_code = label.parse().is_ok_and(|number: f64| number < 0.0 && is_nines(number));
    is_code && others.len() > 1 && others.iter().all(|key| key.parse::<u32>().is_ok())
}

/// Such as 999, −99.9, 9998 or 888, which people type for "no value".
fn is_nines(value: f64) -> bool {
    [value.abs().to_string(), (value.abs() as f32).to_string()].iter().any(|text| {
        let digits = text.replace('.', "").into_bytes();
        let [leading @ .., last @ b'7'..=b'9'] = &digits[..] else { return false };
        let repeats = |digit| !leading.is_empty() && leading.iter().all(|&other| other == digit);
        value.abs() > 9.8 && (repeats(b'9') || leading.len() > 1 && repeats(*last))
    })
}

impl Side {
    fn of(values: &[f64]) -> Option<Self> {
        let present = || values.iter().copied().filter(|value| !value.is_nan());
        let rows = present().count();
        let mut sample: Vec<f64> = present().step_by(rows.div_ceil(SAMPLE_VALUES).max(1)).collect();
        sample.sort_unstable_by(f64::total_cmp);
        sample.dedup();
        let quantile = |share: f64| sample.get((share * sample.len() as f64) as usize).copied();

        // Sorting only the tails is several times quicker.
        let tail = (2.0 * TAIL_VALUES as f64 / sample.len() as f64).min(0.5);
        let middle = quantile(tail)?.next_up()..quantile(1.0 - tail)?;
        let mut kept: Vec<f64> = present().filter(|value| !middle.contains(value)).collect();
        kept.extend(sample.iter().filter(|value| middle.contains(value)));
        kept.sort_unstable_by(f64::total_cmp);
        let levels: Vec<_> = kept.chunk_by(|a, b| a == b).map(|run| Level { value: run[0], rows: run.len() }).collect();
        let width = quantile(0.75)? - quantile(0.25)?;
        (rows >= LEAST_VALUES && levels.len() > 1).then_some(Self {
            levels,
            centre: quantile(0.5)?,
            width,
            rows,
            reach: 0.0,
        })
    }

    fn mirrored(&self) -> Self {
        let levels = self.levels.iter().rev().map(|level| Level { value: -level.value, ..*level }).collect();
        Self { levels, centre: -self.centre, ..*self }
    }

    /// More wild values than this are a second population.
    fn most_wild(&self) -> usize {
        (self.rows.isqrt() / 2).max(self.rows / 100)
    }

    fn cut(&self, codes: bool) -> Cut {
        let levels = &self.levels;
        let is_code = |level: &&Level| codes && level.rows >= LEAST_CODE_ROWS && level.value != 0.0;
        for inside in (levels.len() / 2).max(self.base() + 2)..levels.len() {
            let next = levels[inside];
            if next.value < self.near(inside) {
                continue;
            }
            let fence = self.fence(inside);
            let is_sure = inside >= LEAST_FOR_SHAPE && next.rows >= SURE_CODE_ROWS && next.value.fract() == 0.0;
            let (found, wild): (Vec<&Level>, Vec<_>) = levels[inside..].iter().partition(is_code);
            if (next.value >= fence.far || is_nines(next.value) || is_sure && is_code(&&next))
                && found.len() <= MOST_CODES
                && wild.iter().map(|level| level.rows).sum::<usize>() <= self.most_wild()
            {
                return Cut {
                    edge: levels[inside - 1].value,
                    fence: Fence { far: fence.far.min(next.value), ..fence },
                    codes: found.iter().map(|code| code.value).collect(),
                };
            }
        }
        Cut { edge: levels[levels.len() - 1].value, fence: self.fence(levels.len()), codes: Vec::new() }
    }

    /// The level from which spans are measured. It leaves out what may be wild on the other side.
    fn base(&self) -> usize {
        (self.levels.len() / 4).min(self.most_wild() + MOST_CODES)
    }

    fn span(&self, inside: usize) -> f64 {
        self.levels[inside - 1].value - self.levels[self.base()].value
    }

    fn near(&self, inside: usize) -> f64 {
        (self.levels[inside - 1].value + LEAST_SPANS * self.span(inside)).next_up()
    }

    /// For a column that ends with the first `inside` levels.
    fn fence(&self, inside: usize) -> Fence {
        let edge = self.levels[inside - 1].value;
        let near = self.near(inside);
        if inside < LEAST_FOR_SHAPE || self.width <= 0.0 {
            return Fence { near, far: near.max(edge + SPANS_WITHOUT_SHAPE * self.span(inside)) };
        }
        // On a logarithmic scale even a power law's tail is exponential, and Hill's estimator gives its mean step.
        // A further step of `steps` such means then has the chance (1 + steps ÷ count)^−count.
        let bent = |level: &Level| libm::asinh((level.value - self.centre) / self.width);
        let count = (inside / 4).min(TAIL_VALUES);
        let start = bent(&self.levels[inside - count - 1]);
        let step =
            self.levels[inside - count..inside].iter().map(|level| bent(level) - start).sum::<f64>() / count as f64;
        let steps = count as f64 * (libm::pow(CHANCE, -1.0 / count as f64) - 1.0);
        let foretold = self.centre + self.width * libm::sinh(bent(&self.levels[inside - 1]) + steps * step);
        // A column with one long tail, as a ratio has, is apt to have more extreme values on either side.
        let foretold = foretold.max(self.centre + 2.0 * self.reach * self.reach * self.width);
        Fence { near, far: foretold.min(edge + MOST_SPANS * self.span(inside)).max(near) }
    }

    /// In a column that is otherwise never negative, a code need not be far: −999 among incomes, or −1 among ages.
    fn lone_negative(&self) -> Option<f64> {
        let [lowest, others @ ..] = &self.levels[..] else { return None };
        let nearest = &others[..others.len().min(10)];
        let spacing = (nearest.last()?.value - nearest[0].value) / (nearest.len() - 1) as f64;
        // One that is commoner is more likely a floor, such as the loss of a whole stake.
        let stands_apart = lowest.value.fract() == 0.0
            && (LEAST_CODE_ROWS..=self.rows / 3).contains(&lowest.rows)
            && nearest[0].value - lowest.value >= 5.0 * spacing;
        (lowest.value < 0.0 && nearest[0].value >= 0.0 && nearest.len() > 1 && (is_nines(lowest.value) || stands_apart))
            .then_some(lowest.value)
    }
}
