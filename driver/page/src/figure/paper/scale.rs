//! From values to places on the sheet.

/// The values from `low` to `high`, between two places.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub(super) low: f64,
    pub(super) high: f64,
    step: f64,
    pub(super) from: f64,
    pub(super) to: f64,
}

impl Scale {
    /// Holds all `values`, and ends at round numbers some five steps apart.
    pub(super) fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let ends = values.into_iter().filter(|value| value.is_finite()).map(|value| (value, value));
        let (low, high) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let rough = ((high - low).max(0.02 * high.abs()) / 5.0).max(1e-12);
        let decade = 10_f64.powf(rough.log10().floor());
        let step = decade
            * [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= rough).unwrap_or(10.0);
        let (low, high) = ((low / step + 1e-9).floor() * step, (high / step - 1e-9).ceil() * step);
        let room = if high - low < step / 2.0 { step } else { 0.0 };
        Self { low: low - room, high: high + room, step, from: 0.0, to: 1.0 }
    }

    pub(super) fn between(self, from: f64, to: f64) -> Self {
        Self { from, to, ..self }
    }

    pub(super) fn place(self, value: f64) -> f64 {
        self.from + (self.to - self.from) * (value - self.low) / (self.high - self.low)
    }

    /// The place and the label of each step.
    pub(super) fn ticks(self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10() - 1e-9).ceil().max(0.0) as usize;
        (0..=((self.high - self.low) / self.step).round() as u32).map(move |tick| {
            let value = self.low + self.step * f64::from(tick);
            (self.place(value), format!("{:.decimals$}", value + 0.0))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_hold_every_value() {
        let labels = |values: [f64; 2]| {
            Vec::from_iter(Scale::around(values).ticks().map(|tick| tick.1)).join(" ")
        };
        assert_eq!(labels([0.93, 1.12]), "0.90 0.95 1.00 1.05 1.10 1.15");
        assert_eq!(labels([0.0, 3.7]), "0 1 2 3 4");
        assert_eq!(labels([1.0, 1.0]), "0.995 1.000 1.005");
    }
}
