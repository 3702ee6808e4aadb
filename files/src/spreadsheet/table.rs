//! Finds a table in a CSV file as a spreadsheet saves it: with any separator, under title rows, and
//! among empty rows and other columns.

use csv::{ReaderBuilder, StringRecord};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The wanted columns of a file.
pub struct Table<const COLUMNS: usize> {
    /// What stands between its cells.
    pub separator: u8,
    /// From 1.
    pub header_line: usize,
    /// Those that have text and are no comment.
    pub rows: Vec<Row<COLUMNS>>,
}

/// The wanted cells of one record.
pub struct Row<const COLUMNS: usize> {
    /// From 1.
    pub line: usize,
    /// In the order in which the columns were asked for.
    pub cells: [String; COLUMNS],
    /// Whether it has text beyond the header's last cell.
    pub is_too_long: bool,
}

/// No line has all the wanted names.
pub struct NoHeader<'a> {
    /// The line that has the most of them, from 1.
    pub line: usize,
    /// The names that it lacks.
    pub missing: Vec<&'a str>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    /// The header is the first line that has all these names, and it shows the separator. So a
    /// `sep=;` line is just another title.
    pub fn find<'a>(text: &str, names: [&'a str; COLUMNS]) -> Result<Self, NoHeader<'a>> {
        let keys = names.map(key);
        let mut nearest = NoHeader { line: 1, missing: names.into() };
        let mut rest = text;
        for (line, line_text) in (1..).zip(text.split_inclusive('\n')) {
            rest = &rest[line_text.len()..];
            let line_key = key(line_text);
            if !keys.iter().any(|name| line_key.contains(name)) {
                continue;
            }
            for separator in SEPARATORS {
                let header = records(line_text, separator).next().unwrap_or_default();
                let places =
                    keys.each_ref().map(|name| header.iter().position(|cell| key(cell) == *name));
                let absent = names.iter().zip(places).filter(|(_, place)| place.is_none());
                let missing: Vec<_> = absent.map(|(&name, _)| name).collect();
                if missing.is_empty() {
                    let layout = Layout {
                        places: places.map(Option::unwrap_or_default),
                        width: header.len(),
                    };
                    let rows = layout.rows(rest, separator, line + 1);
                    return Ok(Self { separator, header_line: line, rows });
                }
                if missing.len() < nearest.missing.len() {
                    nearest = NoHeader { line, missing };
                }
            }
        }
        Err(nearest)
    }
}

/// Where the wanted columns are, among how many.
struct Layout<const COLUMNS: usize> {
    places: [usize; COLUMNS],
    width: usize,
}

impl<const COLUMNS: usize> Layout<COLUMNS> {
    /// The rows that are neither empty nor a `#` comment.
    fn rows(&self, body: &str, separator: u8, first_line: usize) -> Vec<Row<COLUMNS>> {
        let mut rows = Vec::new();
        for record in records(body, separator) {
            let cell = |place| record.get(place).map_or("", unpadded);
            let cells = self.places.map(cell);
            let first = record.iter().map(unpadded).find(|cell| !cell.is_empty());
            let is_comment = first.is_some_and(|cell| cell.starts_with('#'));
            if is_comment || cells.iter().all(|cell| cell.is_empty()) {
                continue;
            }
            // A record's position is that of the empty lines before it.
            let start = record.position().expect("a reader gave it");
            let empty_lines =
                body[start.byte() as usize..].bytes().take_while(|&byte| byte == b'\n');
            rows.push(Row {
                line: first_line + start.line() as usize - 1 + empty_lines.count(),
                cells: cells.map(String::from),
                is_too_long: (self.width..record.len()).any(|place| !cell(place).is_empty()),
            });
        }
        rows
    }
}

/// With any length allowed, a record of UTF-8 text has no way to fail.
fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder.from_reader(text.as_bytes()).into_records().flatten()
}

/// A spreadsheet that expects semicolons pads the lines of a file that has commas with them. Quotes
/// are left on a cell that has a blank before them.
fn unpadded(cell: &str) -> &str {
    let is_padding = |c: char| c.is_whitespace() || c == ';';
    let cell = cell.trim_matches(is_padding);
    let quoted = cell.strip_prefix('"').and_then(|own| own.strip_suffix('"'));
    quoted.filter(|own| !own.contains('"')).unwrap_or(cell).trim_matches(is_padding)
}

/// `Clock (MHz)` names the same column as `clock_mhz`.
fn key(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}
