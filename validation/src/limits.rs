//! The errors beyond which a validation fails.

use crate::Validation;

/// Bounds on the headline score, in per cent. By default there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// On the mean error of all cases, and of each generation.
    pub mean: Option<f64>,
    /// On the largest error.
    pub worst: Option<f64>,
    /// On the mean signed error of all cases, either way.
    pub bias: Option<f64>,
}

impl Limits {
    /// Each limit that the validation exceeds, in words. With nothing to score, it exceeds them all.
    pub fn exceeded_by(&self, validation: &Validation) -> Vec<String> {
        let scores = validation.views().swap_remove(0).table;
        let Some(all) = scores.get("all") else {
            let why = "no solid case has a figure to hold against the limits".to_owned();
            return Vec::from_iter((*self != Self::default()).then_some(why));
        };
        let means =
            scores.iter().map(|(name, own)| (format!("mean error of {name}"), own.mape, self.mean));
        let others =
            [("worst error".into(), all.worst, self.worst), ("bias".into(), all.bias, self.bias)];
        let exceeded = |(what, error, limit): (String, f64, Option<f64>)| {
            let limit = limit.filter(|&limit| error.abs() > limit)?;
            Some(format!("the {what} is {error:.2}%, and the limit {limit}%"))
        };
        means.chain(others).filter_map(exceeded).collect()
    }
}
