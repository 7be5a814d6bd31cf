//! The text of a header as it is put together. The user's text appears only in escaped string literals and in names
//! made of it. In every piece, `@` stands for the model's name, so literals hold that sign only as an escape.

use std::fmt::{self, Write};

use unicode_normalization::UnicodeNormalization;

macro_rules! line_of_c {
    ($source:expr, $($part:tt)*) => {{
        let line = format!($($part)*);
        $source.push(&(line + "\n"))
    }};
}
pub(crate) use line_of_c as line;

pub const HELD: &str = r#"
static inline float @_held(float x, float low, float high) { return x < low ? low : x > high ? high : x; }
"#;

#[derive(Default)]
pub struct Source {
    /// They come first, each once.
    helpers: Vec<&'static str>,
    body: String,
    tables: usize,
}

impl Source {
    pub fn push(&mut self, text: &str) {
        self.body += text;
    }

    /// A helper must be asked for after those that it calls.
    pub fn needs(&mut self, helper: &'static str) {
        if !self.helpers.contains(&helper) {
            self.helpers.push(helper);
        }
    }

    /// Declares a constant array.
    pub fn table(&mut self, element: &str, name: &str, items: impl IntoIterator<Item = impl fmt::Display>) {
        const LINE: usize = 100;
        let mut line_start = self.body.len();
        self.body += &format!("    static const {element} {name}[] = {{");
        for (place, item) in items.into_iter().enumerate() {
            if self.body.len() - line_start > LINE {
                self.body += if place > 0 { ",\n" } else { "\n" };
                line_start = self.body.len();
                self.body += "        ";
            } else if place > 0 {
                self.body += ", ";
            }
            write!(self.body, "{item}").expect("a String takes any text");
        }
        self.body += "};\n";
    }

    /// The same under a new name, which it returns.
    pub fn new_table(&mut self, element: &str, items: impl IntoIterator<Item = impl fmt::Display>) -> String {
        self.tables += 1;
        let name = format!("table{}", self.tables);
        self.table(element, &name, items);
        name
    }

    pub fn floats<'a>(&mut self, values: impl IntoIterator<Item = &'a f32>) -> String {
        self.new_table("float", values.into_iter().copied().map(float_literal))
    }

    pub fn places(&mut self, places: &[u32]) -> String {
        self.new_table(
            if places.iter().all(|&place| place <= u16::MAX.into()) { "uint16_t" } else { "uint32_t" },
            places,
        )
    }

    /// The whole header, in which `name` starts every name.
    pub fn finish(self, opening: &str, name: &str) -> String {
        let name = identifier(name);
        let name = if name.starts_with(char::is_alphabetic) { name } else { format!("model{name}") };
        [opening, &self.helpers.concat(), &self.body, "\n#endif\n"].concat().replace('@', &name)
    }
}

pub fn float_literal(value: f32) -> String {
    format!("{:?}f", value.clamp(f32::MIN, f32::MAX))
}

/// Lower-case ASCII letters and digits, with `_` for any run of other signs.
pub fn identifier(text: &str) -> String {
    let ascii: String = text.nfkd().filter(char::is_ascii).collect();
    let words = ascii.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// Octal escapes end after three digits, and leave no quote, trigraph, comment or encoding to go wrong.
pub fn text_literal(text: &str) -> String {
    let spelled = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\?@*".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", spelled.collect::<String>())
}
