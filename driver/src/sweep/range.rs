//! An axis given as `{ from, to, step }` or `{ from, to, times }`.

use anyhow::{Result, anyhow, bail, ensure};
use cyclewarp_configs::unit_size;
use serde::Deserialize;
use toml::{Table, Value};

const MOST_VALUES: usize = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Range {
    from: Value,
    to: Value,
    step: Option<Value>,
    times: Option<f64>,
}

/// A value in the smallest unit of its kind, and that unit.
pub(super) fn quantity(text: &str) -> Option<(f64, &'static str)> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (size, smallest) = if unit.is_empty() { (1, "") } else { unit_size(unit)? };
    Some((number.trim().parse::<f64>().ok()? * size as f64, smallest))
}

/// Both ends are included. Values are in the unit of `from`.
pub(super) fn values(table: &Table) -> Result<Vec<Value>> {
    let Range { from, to, step, times } = table.clone().try_into()?;
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let read = |value: &Value| {
        quantity(&text(value))
            .ok_or_else(|| anyhow!("{value} is not a number, with or without a unit"))
    };
    let (first, kind) = read(&from)?;
    let alike = |value: &Value| {
        let (number, own) = read(value)?;
        ensure!(own == kind, "{value} and {from} need the same kind of unit");
        Ok(number)
    };
    let (last, (step, times)) = (
        alike(&to)?,
        match (step, times) {
            (Some(_), Some(_)) => bail!("give `step` or `times`, not both"),
            (Some(step), None) => (alike(&step)?, 1.0),
            (None, Some(times)) => (0.0, times),
            (None, None) if kind.is_empty() => (1.0, 1.0),
            (None, None) => bail!("give a `step` to add, or `times` to multiply by"),
        },
    );
    ensure!(first <= last && first * times + step > first, "it must rise from `from` to `to`");
    let all =
        std::iter::successors(Some(first), |value| Some(value * times + step)).map(f64::round);
    let mut all: Vec<_> =
        all.take_while(|&value| value <= last.round()).take(MOST_VALUES + 1).collect();
    ensure!(all.len() <= MOST_VALUES, "it has over {MOST_VALUES} values; take larger steps");
    all.dedup();
    let from = text(&from);
    let unit = from.trim_start_matches(|letter: char| !letter.is_alphabetic());
    let written = |value: f64| match unit_size(unit) {
        Some((size, _)) => format!("{}{unit}", value / size as f64).into(),
        None => Value::Integer(value as i64),
    };
    Ok(all.into_iter().map(written).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> String {
        let table = text.replace(", ", "\n").parse().unwrap();
        values(&table).map_or_else(|error| error.to_string(), |all| Value::Array(all).to_string())
    }

    #[test]
    fn a_range_includes_both_ends_in_the_unit_of_its_start() {
        assert_eq!(of("from = 0, to = 3"), "[0, 1, 2, 3]");
        assert_eq!(of("from = 1, to = 9, times = 2"), "[1, 2, 4, 8]");
        assert_eq!(
            of("from = '512KiB', to = '2MiB', times = 2"),
            r#"["512KiB", "1024KiB", "2048KiB"]"#
        );
        assert_eq!(
            of("from = '1GHz', to = '1.5GHz', step = '250MHz'"),
            r#"["1GHz", "1.25GHz", "1.5GHz"]"#
        );
    }

    #[test]
    fn a_range_that_would_not_end_is_refused() {
        assert!(of("from = 0, to = 8, times = 2").contains("must rise"));
        assert!(of("from = 1, to = 100000").contains("over 10000"));
        assert!(of("from = '1MiB', to = '2GHz', times = 2").contains("same kind"));
    }
}
