//! Markdown tables, printed a row at a time, since a row can take minutes.

/// The first column is text and the others are numbers.
pub(crate) fn heading(names: &[&str]) {
    println!("| {} |\n|---|{}", names.join(" | "), "--:|".repeat(names.len() - 1));
}

pub(crate) fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// How far `value` is from `truth`, in percent.
pub(crate) fn error(value: f64, truth: f64) -> f64 {
    100.0 * (value / truth - 1.0)
}

/// The last line of a table of errors.
pub(crate) fn summarise_errors(errors: &[f64]) {
    let sizes = || errors.iter().map(|error| error.abs());
    let mean = sizes().sum::<f64>() / errors.len() as f64;
    println!("\nWithout signs: mean {mean:.1}%, largest {:.1}%.", sizes().fold(0.0, f64::max));
}
