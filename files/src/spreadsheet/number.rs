//! Numbers as spreadsheets write them: `1234.5`, `1,234.5`, `1.234,5`, `1 234,5` or `1,2345E+03`.

/// What only ever separates groups of digits: blanks, Swiss apostrophes and the Arabic separator.
/// A no-break space in a Windows code page reaches us as U+FFFD.
const GROUP_MARKS: [char; 8] =
    [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}', '\u{66c}', '\u{fffd}'];
const ARABIC_DECIMAL_MARK: char = '\u{66b}';

/// What stands between a number's whole part and its fraction. The other one groups digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

/// What a cell is under each decimal mark; None where it is no number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Readings {
    /// If the point is the decimal mark.
    pub with_point: Option<f64>,
    /// If the comma is.
    pub with_comma: Option<f64>,
}

impl Readings {
    /// Of a cell without padding.
    pub fn of(cell: &str) -> Self {
        Self { with_point: parse(cell, '.', ','), with_comma: parse(cell, ',', '.') }
    }

    /// Keeps the readings that its column allows.
    pub fn filter(self, is_allowed: impl Fn(&f64) -> bool) -> Self {
        Self {
            with_point: self.with_point.filter(&is_allowed),
            with_comma: self.with_comma.filter(&is_allowed),
        }
    }

    /// The table's decimal mark, if this cell is a number under only one.
    pub fn shown_mark(self) -> Option<DecimalMark> {
        match (self.with_point, self.with_comma) {
            (Some(_), None) => Some(DecimalMark::Point),
            (None, Some(_)) => Some(DecimalMark::Comma),
            _ => None,
        }
    }

    /// None if it is no number, or if it needs the table's mark and that is unknown.
    pub fn value(self, table_mark: Option<DecimalMark>) -> Option<f64> {
        match self.shown_mark().or(table_mark) {
            Some(DecimalMark::Point) => self.with_point,
            Some(DecimalMark::Comma) => self.with_comma,
            None => self.with_point.filter(|_| self.with_point == self.with_comma),
        }
    }
}

fn parse(cell: &str, decimal_mark: char, group_mark: char) -> Option<f64> {
    let unsigned = cell.strip_prefix('+').unwrap_or(cell);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unzip();
    let mantissa = mantissa.unwrap_or(unsigned);
    let (whole, fraction) =
        mantissa.split_once([decimal_mark, ARABIC_DECIMAL_MARK]).unwrap_or((mantissa, ""));
    let groups: Vec<_> = whole.split(|c| c == group_mark || GROUP_MARKS.contains(&c)).collect();
    if let [first, middle @ .., last] = &groups[..] {
        // Indian locales group by two above the thousands. No locale groups a mantissa.
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && middle.iter().all(|group| (2..=3).contains(&group.len()))
            && last.len() == 3;
        if !is_grouped || exponent.is_some() {
            return None;
        }
    }
    let whole = groups.concat();
    if !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let number: f64 = format!("{whole}.{fraction}e{}", exponent.unwrap_or("0")).parse().ok()?;
    number.is_finite().then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn most_numbers_need_no_locale() {
        for cell in [
            "1234.5",
            "1234,5",
            "1,234.5",
            "1.234,5",
            "1 234,5",
            "1\u{202f}234,5",
            "1'234.5",
            "1.2345E+03",
            "1,2345e3",
            "1234.500",
        ] {
            assert_eq!(Readings::of(cell).value(None), Some(1234.5), "{cell}");
        }
        for (cell, number) in [
            ("1,23,456", 123_456.0),
            ("0,125", 0.125),
            ("1.234.567", 1_234_567.0),
            ("1,410E3", 1410.0),
        ] {
            assert_eq!(Readings::of(cell).value(None), Some(number), "{cell}");
        }
    }

    #[test]
    fn one_mark_before_three_digits_needs_the_tables() {
        let readings = Readings::of("1.234");
        let marks = [None, Some(DecimalMark::Point), Some(DecimalMark::Comma)];
        assert_eq!(marks.map(|mark| readings.value(mark)), [None, Some(1.234), Some(1234.0)]);
    }

    #[test]
    fn other_text_is_no_number() {
        for cell in ["", ".", "NaN", "inf", "1e999", "#DIV/0!", "1.2.3", "12 34", "ca. 5", "5%"] {
            assert_eq!(
                Readings::of(cell),
                Readings { with_point: None, with_comma: None },
                "{cell}"
            );
        }
    }
}
