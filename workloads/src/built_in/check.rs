//! What a reference sees: an example's variables and first contents, and a way to state results.

use indexmap::IndexMap;

use super::Part;
use crate::file::{Contents, LaunchFile};
use crate::number::{Number, Scalar};
use crate::session::{Results, batches};

/// Room for single-precision sums in another order.
const TOLERANCE: f64 = 1e-4;
/// The same where results, or values on the way to them, are rounded to half precision.
const HALF_TOLERANCE: f64 = 2e-3;

pub(super) type Outcome = Result<(), String>;

pub(super) struct Check<'a> {
    part: &'a Part,
    file: &'a LaunchFile,
    results: &'a Results<'a>,
    /// For each buffer that was compared, how many of its elements.
    compared: IndexMap<usize, u64>,
    pub(super) rounds_to_halves: bool,
}

impl<'a> Check<'a> {
    pub(super) fn new(file: &'a LaunchFile, part: &'a Part, results: &'a Results<'a>) -> Self {
        Self { part, file, results, compared: IndexMap::new(), rounds_to_halves: false }
    }

    pub(super) fn variable(&self, name: &str) -> usize {
        self.part.variables.size(name)
    }

    pub(super) fn real(&self, name: &str) -> f64 {
        self.part.variables.0[name].float()
    }

    /// All that a buffer held before the first launch.
    pub(super) fn array(&self, name: &str) -> Vec<f64> {
        (0..self.file.buffers[self.position(name)].count() as usize).map(self.input(name)).collect()
    }

    /// States each element of a buffer in the end, in rising order.
    pub(super) fn expect_each(
        &mut self,
        name: &str,
        mut element: impl FnMut(usize) -> f64,
    ) -> Outcome {
        batches(self.file.buffers[self.position(name)].count()).try_for_each(|(first, count)| {
            let first = first as usize;
            self.expect(name, first, &Vec::from_iter((first..first + count).map(&mut element)))
        })
    }

    /// What a buffer held before the first launch, by index.
    pub(super) fn input(&self, name: &str) -> impl Fn(usize) -> f64 + use<'a> {
        let buffer = &self.file.buffers[self.position(name)];
        let (Contents::Generated(fill), scalar) = (&buffer.contents, buffer.scalar) else {
            unreachable!("examples read no files")
        };
        move |index| scalar.decode(scalar.encode(fill.at(index as u64))).float()
    }

    /// States what a buffer holds in the end, from element `first` on. Integers must be exact.
    pub(super) fn expect(&mut self, name: &str, first: usize, expected: &[f64]) -> Outcome {
        let buffer = self.position(name);
        let tolerance = match self.file.buffers[buffer].scalar {
            scalar if scalar.limits().is_some() => 0.0,
            scalar if scalar == Scalar::F16 || self.rounds_to_halves => HALF_TOLERANCE,
            _ => TOLERANCE,
        };
        let typical = expected.iter().map(|value| value.abs()).sum::<f64>() / expected.len() as f64;
        *self.compared.entry(buffer).or_default() += expected.len() as u64;
        let expected = expected.iter().map(|&value| Number::Float(value));
        (self.results.compare(buffer, first as u64, expected, (tolerance, typical)))
            .map_err(|why| format!("`{name}` differs from the reference: {why}"))
    }

    pub(super) fn note(&self) -> String {
        let line = |(&buffer, compared): (&usize, _)| {
            let (name, count) =
                (&self.file.buffers[buffer].name, self.file.buffers[buffer].count());
            format!("`{name}` matches the reference ({compared} of {count} elements compared)")
        };
        self.compared.iter().map(line).collect::<Vec<_>>().join("; ")
    }

    fn position(&self, name: &str) -> usize {
        let mut positions = self.part.buffers.clone();
        positions.find(|&at| self.file.buffers[at].name == name).expect("the example has it")
    }
}
