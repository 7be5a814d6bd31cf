//! Titled tables as text, Markdown or LaTeX. Every cell and title is plain text until it is printed.

use super::output::{Done, Out, shown, table};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Latex,
}

pub struct Section {
    pub title: String,
    /// Sentences that come before the table.
    pub notes: Vec<String>,
    /// The first has the columns' titles.
    pub rows: Vec<Vec<String>>,
    /// How many columns hold words. The others hold numbers.
    pub words: usize,
}

fn markdown(text: &str) -> String {
    let escape = |letter: char| if r"\`*_[]<>|#&~$@".contains(letter) { format!("\\{letter}") } else { letter.into() };
    shown(text).chars().map(escape).collect()
}

fn latex(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => r"\textbackslash{}".into(),
        '~' => r"\textasciitilde{}".into(),
        '^' => r"\textasciicircum{}".into(),
        '<' => r"\textless{}".into(),
        '>' => r"\textgreater{}".into(),
        '|' => r"\textbar{}".into(),
        // At the start of a row, these would be read as part of the \\ before it.
        '[' | ']' | '*' => format!("{{{letter}}}"),
        _ => letter.into(),
    };
    shown(text).chars().map(escape).collect()
}

impl Section {
    pub fn new(
        title: impl Into<String>,
        words: usize,
        titles: &[&str],
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Self {
        let titles = titles.iter().map(|&title| title.into()).collect();
        Self { title: title.into(), notes: Vec::new(), rows: [titles].into_iter().chain(rows).collect(), words }
    }

    pub fn noting(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// A section with neither notes nor rows prints nothing.
    pub fn print(&self, out: Out<'_>, format: Format) -> Done {
        let escape = match format {
            Format::Markdown => markdown,
            Format::Latex => latex,
            Format::Text | Format::Json => shown,
        };
        let rows = self.rows.iter().filter(|_| self.rows.len() > 1);
        let rows: Vec<Vec<_>> = rows.map(|row| row.iter().map(|cell| escape(cell)).collect()).collect();
        if rows.is_empty() && self.notes.is_empty() {
            return Ok(());
        }
        let title = escape(&self.title);
        let mut notes = self.notes.iter().map(|note| escape(note));
        let aligned = |left, right| {
            (0..self.rows[0].len()).map(|column| if column < self.words { left } else { right }).collect::<String>()
        };
        match format {
            Format::Text | Format::Json => {
                writeln!(out, "{title}")?;
                notes.try_for_each(|note| writeln!(out, "  {note}"))?;
                table(out, &rows, &(0..self.words).collect::<Vec<_>>())?;
            }
            Format::Markdown => {
                writeln!(out, "## {title}\n")?;
                notes.try_for_each(|note| writeln!(out, "{note}\n"))?;
                for (place, row) in rows.iter().enumerate() {
                    writeln!(out, "| {} |", row.join(" | "))?;
                    if place == 0 {
                        writeln!(out, "|{}", aligned(" --- |", " ---: |"))?;
                    }
                }
            }
            Format::Latex => {
                writeln!(out, "\\paragraph{{{title}}}")?;
                notes.try_for_each(|note| writeln!(out, "{note}"))?;
                if let Some((titles, body)) = rows.split_first() {
                    writeln!(out, "\\begin{{center}}\n\\begin{{tabular}}{{{}}}\n\\hline", aligned("l", "r"))?;
                    writeln!(out, "{} \\\\\n\\hline", titles.join(" & "))?;
                    body.iter().try_for_each(|row| writeln!(out, "{} \\\\", row.join(" & ")))?;
                    writeln!(out, "\\hline\n\\end{{tabular}}\n\\end{{center}}")?;
                }
            }
        }
        Ok(writeln!(out)?)
    }
}
