//! Sparse linear algebra.

use super::{Generator, compressed, dot};
use crate::built_in::{Check, Outcome};

/// The pattern of a 27-point stencil on a cube, as finite elements give it.
pub(super) const MESH: Generator = Generator {
    buffers: &["offsets", "columns"],
    make: |variables| {
        let side = variables.size("side");
        compressed((0..side.pow(3)).map(|row| {
            (0..27).filter_map(move |way| {
                beside(row, side, [way % 3 - 1, way / 3 % 3 - 1, way / 9 - 1])
            })
        }))
    },
};

/// The 7-point Laplacian on a cube, in ELLPACK form. A missing neighbour is a zero on the diagonal.
pub(super) const POISSON: Generator = Generator {
    buffers: &["columns", "values"],
    make: |variables| {
        let side = variables.size("side");
        let ways = [[0, 0, -1], [0, -1, 0], [-1, 0, 0], [0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]];
        let entry = |way, row: usize| match beside(row, side, way) {
            Some(column) => (column as i32, if column == row { 6 } else { -1 }),
            None => (row as i32, 0),
        };
        let entries =
            ways.into_iter().flat_map(|way| (0..side.pow(3)).map(move |row| entry(way, row)));
        let (columns, values) = entries.unzip();
        vec![columns, values]
    },
};

/// The point so many steps away along x, y and z, if the cube has it.
fn beside(point: usize, side: usize, steps: [isize; 3]) -> Option<usize> {
    let along = |(stride, step): (usize, isize)| {
        Some((point / stride % side).checked_add_signed(step).filter(|&at| at < side)? * stride)
    };
    [1, side, side * side].into_iter().zip(steps).map(along).sum()
}

pub(super) fn spmv(check: &mut Check<'_>) -> Outcome {
    let [offsets, columns, values, x] =
        ["offsets", "columns", "values", "x"].map(|name| check.input(name));
    check.expect_each("y", |row| {
        let entries = offsets(row) as usize..offsets(row + 1) as usize;
        entries.map(|at| values(at) * x(columns(at) as usize)).sum()
    })
}

pub(super) fn spmm(check: &mut Check<'_>) -> Outcome {
    const WIDTH: usize = 64;
    let [columns, values, features] =
        ["columns", "values", "features"].map(|name| check.input(name));
    let fan_out = check.variable("fan_out");
    check.expect_each("out", |at| {
        let entries = (at / WIDTH * fan_out..).take(fan_out);
        entries
            .map(|entry| values(entry) * features(columns(entry) as usize * WIDTH + at % WIDTH))
            .sum()
    })
}

pub(super) fn cg(check: &mut Check<'_>) -> Outcome {
    let [columns, values] = ["columns", "values"].map(|name| check.input(name));
    let mut r = check.array("r");
    let (rows, mut p, mut x) = (r.len(), r.clone(), vec![0.0; r.len()]);
    for _ in 0..check.variable("steps") {
        let times_p = |row| {
            (row..7 * rows).step_by(rows).map(|at| values(at) * p[columns(at) as usize]).sum()
        };
        let ap: Vec<f64> = (0..rows).map(times_p).collect();
        let norm = dot(&r, &r);
        let length = norm / dot(&p, &ap);
        for row in 0..rows {
            x[row] += length * p[row];
            r[row] -= length * ap[row];
        }
        let turn = dot(&r, &r) / norm;
        p.iter_mut().zip(&r).for_each(|(p, r)| *p = r + turn * *p);
    }
    check.expect("x", 0, &x)
}
