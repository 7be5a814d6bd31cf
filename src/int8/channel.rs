//! One value that a first layer receives: a flag, a row of a lookup table, or an amount within bounds or on a curve.
//!
//! Amounts are counted in steps, of which their spread has 512 to 1,024. Channels of like size let all of a neuron's
//! weights share one scale.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use super::{
    Column, GAP, Sources, Unit,
    arithmetic::{LOG_BITS, MINUTES_BEFORE_1970, log_of_bend},
    table::Table,
};
use crate::{
    data::{Formula, Reading, month_of_day},
    kernel::{Curve, Lookup, Network, plain},
};

pub const FLAG_ON: i32 = 1024;
/// The steps in one unit of a table's 8-bit values, and of a bound.
pub const TABLE_STEP: i32 = 16;
pub const HELD_STEP: i32 = 128;

// A channel's kind is its amount's shift, or one of these.
const FLAG: i32 = 27;
const LOOKUP: i32 = 28;
const FIRST_PART: i32 = 29;
const BENT: i32 = 32;
const CURVED: i32 = -64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    pub column: u32,
    /// The place of the float network's input, among those of the columns that the member reads.
    input: u32,
    #[serde(flatten)]
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// On for this integer.
    Flag(i32),
    /// A value for each code. Any other integer is a gap, whose code is 0.
    Lookup(Vec<i8>),
    Amount(Amount),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Amount {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    /// The steps are `(integer >> shift) - centre`. A gap is at 0.
    pub shift: u8,
    pub centre: i32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bend: Option<Bend>,
    #[serde(flatten)]
    pub shape: Shape,
}

/// Of a date in minutes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Month,
    Weekday,
    Minute,
}

/// asinh((steps + `offset`) ÷ `width`), as a logarithm to base 2.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bend {
    pub offset: i32,
    pub width: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Held {
        low: i8,
        high: i8,
    },
    /// From `start` on, each segment is its length times 2^`shift` steps long.
    Curve {
        start: i32,
        shift: u8,
        lengths: Vec<u8>,
        heights: Vec<i8>,
    },
}

/// A channel, and by how much the float network's value rises with each of its steps.
pub struct Scaled {
    pub channel: Channel,
    pub step: f64,
}

/// What the float network makes of an input.
#[derive(Clone, Copy)]
enum Embedding<'a> {
    Held(f32),
    /// With a place among the values that it gives.
    Curve(&'a Curve, usize),
    Lookup(&'a Lookup, usize),
}

impl Embedding<'_> {
    fn of(self, input: f32) -> f64 {
        f64::from(match self {
            Self::Held(limit) => input.clamp(-limit, limit),
            Self::Curve(curve, place) => plain::heights(curve, input).nth(place).expect("the curve is that wide"),
            Self::Lookup(lookup, place) => {
                lookup.values[(input as usize).min(lookup.codes() - 1) * lookup.width + place]
            }
        })
    }
}

/// One for each value that the network's first layer receives.
pub fn channels(network: &Network, sources: &Sources) -> Vec<Scaled> {
    let curves = network.curves.iter().flat_map(|curve| (0..curve.width()).map(move |at| Embedding::Curve(curve, at)));
    let lookups =
        network.lookups.iter().flat_map(|lookup| (0..lookup.width).map(move |at| Embedding::Lookup(lookup, at)));
    let learnt: Vec<_> = curves.chain(lookups).collect();
    let held = Embedding::Held(network.input_limit.map_or(f32::INFINITY, f32::abs));
    let embeddings = std::iter::repeat_n(held, network.inputs() - learnt.len()).chain(learnt);
    let channel = |(place, embedding): (u32, Embedding)| {
        let input = sources.places.partition_point(|&other| other < place);
        let column = sources.columns[input];
        let (form, step) = Form::new(&sources.formulas[input], sources.units[column as usize].unit, embedding);
        Scaled { channel: Channel { column, input: input as u32, form }, step }
    };
    network.sources().zip(embeddings).map(channel).collect()
}

impl Form {
    fn new(formula: &Formula, unit: Unit, embedding: Embedding) -> (Self, f64) {
        let flag = |integer| {
            let rise = embedding.of(formula.scaled(1.0)) - embedding.of(formula.scaled(0.0));
            (Self::Flag(integer), rise / f64::from(FLAG_ON))
        };
        match (formula.reading, embedding) {
            (Reading::Equals(code), _) => flag(unit.integer(code)),
            (Reading::Zero, _) => flag(GAP),
            (_, Embedding::Lookup(lookup, _)) => {
                let (values, step) = in_eight_bits((0..lookup.codes()).map(|code| embedding.of(code as f32)).collect());
                (Self::Lookup(values), step)
            }
            _ => {
                let (amount, step) = Amount::new(formula, unit, embedding);
                (Self::Amount(amount), step)
            }
        }
    }
}

/// The values over the whole range of 8 bits, and the size of a step. A neuron's bias makes up for their middle.
fn in_eight_bits(values: Vec<f64>) -> (Vec<i8>, f64) {
    let low = values.iter().copied().fold(f64::MAX, f64::min);
    let high = values.iter().copied().fold(f64::MIN, f64::max);
    let unit = (high - low) / 255.0;
    let rounded = values.iter().map(|value| (((value - low) / unit).round() - 128.0) as i8);
    (rounded.collect(), unit / f64::from(TABLE_STEP))
}

impl Part {
    fn of_reading(reading: Reading) -> Option<Self> {
        match reading {
            Reading::Month => Some(Self::Month),
            Reading::Weekday => Some(Self::Weekday),
            Reading::Hour => Some(Self::Minute),
            _ => None,
        }
    }

    /// A part's few values are spread out over many steps.
    pub fn stretch(self) -> i32 {
        if self == Self::Minute { 8 } else { 1024 }
    }

    fn of(self, minutes: i32) -> i32 {
        let minutes = (minutes as u32).wrapping_add(MINUTES_BEFORE_1970);
        let day = minutes / 1440;
        match self {
            Self::Month => month_of_day(f64::from(day) - f64::from(MINUTES_BEFORE_1970 / 1440)) as i32,
            Self::Weekday => ((day + 2) % 7) as i32,
            Self::Minute => (minutes % 1440) as i32,
        }
    }
}

/// The unit of a formula's reading, where `column` is that of the value that it reads.
fn unit_of_reading(formula: &Formula, column: Unit) -> Unit {
    match formula.reading {
        Reading::Plus(addend) => Unit { origin: column.origin + addend, ..column },
        Reading::Hour => Unit::minutes(60.0),
        _ => Unit::WHOLE,
    }
}

/// Where the float network's input lies among an amount's steps.
#[derive(Clone, Copy)]
struct Ruler {
    zero: f64,
    steps_per_unit: f64,
}

impl Ruler {
    fn steps(self, input: f32) -> f64 {
        self.zero + self.steps_per_unit * f64::from(input)
    }

    fn input(self, steps: i32) -> f32 {
        ((f64::from(steps) - self.zero) / self.steps_per_unit) as f32
    }
}

impl Amount {
    fn new(formula: &Formula, column: Unit, embedding: Embedding) -> (Self, f64) {
        let part = Part::of_reading(formula.reading);
        let stretch = part.map_or(1, Part::stretch);
        let unit = unit_of_reading(formula, column);
        let bulk = formula.bulk();
        let spread = bulk.spread * unit.factor * f64::from(stretch);
        let bits = if formula.bend.is_some() { 11 } else { 9 };
        // With a shift, taking the centre off cannot overflow.
        let shift = (libm::ilogb(spread).saturating_sub(bits)).clamp((spread >= 2048.0).into(), FLAG - 1);
        let centre = unit.integer(formula.gap).wrapping_mul(stretch) >> shift;
        let size = libm::ldexp(1.0, shift);
        // A shift rounds down, by half a step less half an integer on average.
        let exact = unit.exact(bulk.centre) * f64::from(stretch);
        let middle = (exact - (size - f64::from(stretch)).max(0.0) / 2.0) / size - f64::from(centre);

        let mut ruler = Ruler { zero: middle, steps_per_unit: spread / size };
        let bend = formula.bend.map(|_| Bend { offset: -middle.round() as i32, width: (spread / size).round() as u16 });
        if bend.is_some() {
            let steps = f64::from(1 << LOG_BITS) / LN_2;
            ruler = Ruler { zero: steps * formula.offset, steps_per_unit: steps * formula.scale };
        }
        let (shape, step) = Shape::new(ruler, embedding);
        (Self { part, shift: shift as u8, centre, bend, shape }, step)
    }

    /// For the integer of the column, or of its part.
    fn of(&self, integer: i32) -> i32 {
        let stretched = integer.wrapping_mul(self.part.map_or(1, Part::stretch));
        let steps = if integer == GAP { 0 } else { (stretched >> self.shift).wrapping_sub(self.centre) };
        self.shape.of(self.bend.map_or(steps, |bend| bend.of(steps)))
    }
}

impl Bend {
    /// A width under 1,024 steps, as of a date within one hour, is too coarse for the logarithm.
    pub fn usable_width(self) -> u32 {
        u32::from(self.width).clamp(1 << 10, 1 << 14)
    }

    pub fn log_at_zero(self) -> i32 {
        log_of_bend(0, self.usable_width())
    }

    fn of(self, steps: i32) -> i32 {
        let steps = steps.wrapping_add(self.offset);
        (log_of_bend(steps.unsigned_abs(), self.usable_width()) - self.log_at_zero()) * if steps < 0 { -1 } else { 1 }
    }
}

impl Shape {
    fn new(ruler: Ruler, embedding: Embedding) -> (Self, f64) {
        let Embedding::Curve(curve, _) = embedding else {
            let bound = |end: f32| (ruler.steps(embedding.of(end) as f32) / f64::from(HELD_STEP)).round() as i8;
            return (Self::Held { low: bound(f32::MIN), high: bound(f32::MAX) }, ruler.steps_per_unit.recip());
        };
        const FARTHEST: f64 = (1 << 17) as f64;
        /// Knots stay within a sixty-fourth of the spread of their place. A longer segment is cut in pieces.
        const MOST_SHIFT: i32 = 4;
        let knots: Vec<_> = curve.knots.iter().map(|&knot| ruler.steps(knot).clamp(-FARTHEST, FARTHEST)).collect();
        let longest = knots.windows(2).map(|pair| pair[1] - pair[0]).fold(1.0, f64::max);
        let shift = (libm::ilogb(longest / 254.0) + 1).clamp(0, MOST_SHIFT);
        let start = knots[0].round() as i32;
        let mut lengths = Vec::new();
        let mut places = vec![start];
        let mut reached = 0;
        for knot in &knots[1..] {
            let wanted = libm::ldexp(knot - f64::from(start), -shift).round() as i32;
            while reached < wanted {
                let length = (wanted - reached).min(u8::MAX.into());
                reached += length;
                lengths.push(length as u8);
                places.push(start + (reached << shift));
            }
        }
        let (heights, step) = in_eight_bits(places.iter().map(|&place| embedding.of(ruler.input(place))).collect());
        (Self::Curve { start, shift: shift as u8, lengths, heights }, step)
    }

    fn of(&self, steps: i32) -> i32 {
        match self {
            &Self::Held { low, high } => steps.clamp(i32::from(low) * HELD_STEP, i32::from(high) * HELD_STEP),
            Self::Curve { start, shift, lengths, heights } => {
                let mut left = steps.wrapping_sub(*start).max(0);
                for (&length, pair) in lengths.iter().zip(heights.windows(2)) {
                    let length = i32::from(length) << shift;
                    if left < length {
                        let rise = (i32::from(pair[1]) - i32::from(pair[0])) * ((left << 8) / length);
                        return i32::from(pair[0]) * TABLE_STEP + (rise >> 4);
                    }
                    left -= length;
                }
                i32::from(heights[lengths.len()]) * TABLE_STEP
            }
        }
    }
}

impl Channel {
    /// For one integer for each column.
    pub fn of_integer(&self, integers: &[i32]) -> i32 {
        let integer = integers[self.column as usize];
        match &self.form {
            Form::Amount(Amount { part: Some(part), .. }) if integer != GAP => self.of(part.of(integer)),
            _ => self.of(integer),
        }
    }

    /// The same for a row that has been encoded, which is all that a run keeps of it.
    pub(super) fn of_encoded(&self, sources: &Sources, row: &[f32]) -> i32 {
        let formula = &sources.formulas[self.input as usize];
        let input = row[sources.places[self.input as usize] as usize];
        if let Form::Flag(_) = self.form {
            return if input == formula.scaled(0.0) { 0 } else { FLAG_ON };
        }
        let unit = unit_of_reading(formula, sources.units[self.column as usize].unit);
        // Single precision blurs a reading that lies halfway between two integers, so the input of that one decides.
        let below = unit.exact(formula.reading_of(input)).floor();
        let halfway = unit.value(below + 0.5);
        self.of(unit.integer(match input.total_cmp(&formula.scaled(halfway)) {
            std::cmp::Ordering::Less => unit.value(below),
            std::cmp::Ordering::Equal => halfway,
            std::cmp::Ordering::Greater => unit.value(below + 1.0),
        }))
    }

    fn of(&self, integer: i32) -> i32 {
        match &self.form {
            Form::Flag(wanted) => i32::from(integer == *wanted) * FLAG_ON,
            Form::Lookup(values) => i32::from(*values.get(integer as u32 as usize).unwrap_or(&values[0])) * TABLE_STEP,
            Form::Amount(amount) => amount.of(integer),
        }
    }

    pub(super) fn write(&self, table: &mut Table, columns: &[Column]) {
        table.number(self.column);
        if table.needs.gap_codes {
            let codes = &columns[self.column as usize].gap_codes;
            table.count(codes.len());
            codes.iter().for_each(|&code| table.number(code));
        }
        match &self.form {
            Form::Flag(wanted) => [FLAG, *wanted].into_iter().for_each(|number| table.number(number)),
            Form::Lookup(values) => {
                table.number(LOOKUP);
                table.count(values.len());
                table.bytes.extend(values);
            }
            Form::Amount(amount) => amount.write(table),
        }
    }

    pub(super) fn is_sound(&self, columns: usize) -> bool {
        let is_sound = |shape: &Shape| match shape {
            Shape::Held { low, high } => low <= high,
            Shape::Curve { shift, lengths, heights, .. } => *shift < 8 && heights.len() == lengths.len() + 1,
        };
        (self.column as usize) < columns
            && match &self.form {
                Form::Flag(_) => true,
                Form::Lookup(values) => !values.is_empty(),
                Form::Amount(amount) => i32::from(amount.shift) < FLAG && is_sound(&amount.shape),
            }
    }
}

impl Amount {
    fn write(&self, table: &mut Table) {
        if let Some(part) = self.part {
            table.number(FIRST_PART + part as i32);
        }
        let bent = if self.bend.is_some() { BENT } else { 0 };
        let curved = if let Shape::Curve { .. } = self.shape { CURVED } else { 0 };
        table.number(i32::from(self.shift) | bent | curved);
        table.number(self.centre);
        if let Some(bend) = self.bend {
            table.number(bend.offset);
            table.number(bend.usable_width());
            table.number(bend.log_at_zero());
        }
        match &self.shape {
            &Shape::Held { low, high } => [low, high].into_iter().for_each(|bound| table.number(bound)),
            Shape::Curve { start, shift, lengths, heights } => {
                table.number(*start);
                table.count(lengths.len());
                table.bytes.extend([*shift as i8, heights[0]]);
                table
                    .bytes
                    .extend(lengths.iter().zip(&heights[1..]).flat_map(|(&length, &height)| [length as i8, height]));
            }
        }
    }
}
