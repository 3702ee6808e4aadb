//! Dense linear algebra.

use super::dot;
use crate::built_in::{Check, Outcome};

pub(super) fn gemv(check: &mut Check<'_>) -> Outcome {
    let (a, x) = (check.input("a"), check.array("x"));
    let product = |row: usize| dot(&Vec::from_iter((row * x.len()..).take(x.len()).map(&a)), &x);
    check.expect_each("y", product)
}

pub(super) fn transpose(check: &mut Check<'_>) -> Outcome {
    let (matrix, n) = (check.input("in"), check.variable("n"));
    check.expect_each("out", |at| matrix(at % n * n + at / n))
}

pub(super) fn lu(check: &mut Check<'_>) -> Outcome {
    const N: usize = 32;
    let (input, shift) = (check.input("matrices"), check.real("shift"));
    (0..check.variable("count")).map(|matrix| matrix * N * N).try_for_each(|first| {
        let mut a: Vec<_> = (first..first + N * N).map(&input).collect();
        a.iter_mut().step_by(N + 1).for_each(|diagonal| *diagonal += shift);
        for pivot in 0..N {
            for row in pivot + 1..N {
                a[pivot * N + row] /= a[pivot * N + pivot];
                for column in pivot + 1..N {
                    a[column * N + row] -= a[pivot * N + row] * a[column * N + pivot];
                }
            }
        }
        check.expect("matrices", first, &a)
    })
}
