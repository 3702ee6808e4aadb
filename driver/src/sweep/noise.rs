//! How far chance moves a ratio, from the repeats of a point and of its baseline.

use cyclewarp_page::Reading;
use distrs::StudentsT;

/// The upper quantile of a two-sided interval of 95%.
const QUANTILE: f64 = 0.975;

/// The logarithms of a figure over the repeats.
#[derive(Clone, Copy, Debug)]
pub(super) struct Repeats {
    count: f64,
    mean: f64,
    /// None for a single run.
    variance: Option<f64>,
}

impl Repeats {
    /// There is at least one.
    pub(super) fn of_logarithms(logarithms: &[f64]) -> Self {
        let count = logarithms.len() as f64;
        let mean = logarithms.iter().sum::<f64>() / count;
        let squares: f64 = logarithms.iter().map(|value| (value - mean).powi(2)).sum();
        Self { count, mean, variance: (count > 1.0).then(|| squares / (count - 1.0)) }
    }

    pub(super) fn geometric_mean(self) -> f64 {
        self.mean.exp()
    }

    /// The relative standard deviation of one run.
    pub(super) fn spread(self) -> Option<f64> {
        self.variance.map(f64::sqrt)
    }

    /// `value`, with the interval that the error of this mean alone gives it.
    pub(super) fn around(self, value: f64) -> Reading {
        self.with_interval(value, self.variance)
    }

    /// The ratio of two means of as many runs. The interval is Welch's, with the fewest degrees of
    /// freedom that it can have.
    pub(super) fn over(self, other: Self) -> Reading {
        let variance = self.variance.zip(other.variance).map(|(a, b)| a + b);
        self.with_interval((self.mean - other.mean).exp(), variance)
    }

    fn with_interval(self, value: f64, variance: Option<f64>) -> Reading {
        let factor = |variance: f64| {
            (StudentsT::ppf(QUANTILE, self.count - 1.0) * (variance / self.count).sqrt()).exp()
        };
        Reading {
            value,
            interval: variance.map(factor).map(|factor| [value / factor, value * factor]),
        }
    }
}

/// Whether a ratio's interval leaves out 1. None without repeats.
pub(super) fn is_significant(ratio: Reading) -> Option<bool> {
    ratio.interval.map(|[low, high]| low > 1.0 || high < 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_counts_only_beyond_the_spread() {
        let baseline = Repeats::of_logarithms(&[-0.02, 0.0, 0.02]);
        let gain = |by: f64| baseline.over(Repeats::of_logarithms(&[-by; 3]));
        // Student's t is 4.303 for two degrees of freedom, and 4.303 x 0.02 / sqrt(3) is 0.0497.
        assert!((gain(0.01).interval.unwrap()[1].ln() - 0.0597).abs() < 1e-4);
        assert_eq!(
            [0.01, 0.06, -0.06].map(|by| is_significant(gain(by))),
            [false, true, true].map(Some)
        );
        assert_eq!(is_significant(Repeats::of_logarithms(&[1.0]).around(1.0)), None);
    }
}
