//! Stencils, transforms, particles and dynamic programming.

use std::f64::consts::PI;

use crate::built_in::reference::spacing;
use crate::built_in::{Check, Outcome};

pub(super) fn stencil(check: &mut Check<'_>) -> Outcome {
    let [side, depth] = ["side", "depth"].map(|name| check.variable(name));
    let (mut heat, power) = (check.array("heat"), check.input("power"));
    for _ in 0..check.variable("steps") {
        let next = |at: usize| {
            let inflow = |(stride, size): (usize, usize)| {
                let along = at / stride % size;
                let before = if along > 0 { at - stride } else { at };
                let after = if along < size - 1 { at + stride } else { at };
                heat[before] + heat[after] - 2.0 * heat[at]
            };
            let inflow: f64 =
                [(1, side), (side, side), (side * side, depth)].map(inflow).iter().sum();
            heat[at] + inflow / 8.0 + power(at)
        };
        heat = (0..heat.len()).map(next).collect();
    }
    check.expect("heat", 0, &heat)
}

pub(super) fn lbm(check: &mut Check<'_>) -> Outcome {
    const WEIGHTS: [f64; 3] = [1.0 / 6.0, 2.0 / 3.0, 1.0 / 6.0];
    let [width, height] = ["width", "height"].map(|name| check.variable(name));
    let (mut cells, omega, plane) = (check.array("cells"), check.real("omega"), width * height);
    let velocity = |way: usize| [way % 3, way / 3].map(|step| step as f64 - 1.0);
    for _ in 0..check.variable("steps") {
        let before = cells.clone();
        for cell in 0..plane {
            let arriving: [f64; 9] = std::array::from_fn(|way| {
                let x = (cell % width + width + 1 - way % 3) % width;
                let y = (cell / width + height + 1 - way / 3) % height;
                before[way * plane + y * width + x]
            });
            let density: f64 = arriving.iter().sum();
            let [u, v] = [0, 1].map(|axis| {
                (0..9).map(|way| velocity(way)[axis] * arriving[way]).sum::<f64>() / density
            });
            for (way, f) in arriving.into_iter().enumerate() {
                let along = velocity(way)[0] * u + velocity(way)[1] * v;
                let shape = 1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (u * u + v * v);
                let equilibrium = WEIGHTS[way % 3] * WEIGHTS[way / 3] * density * shape;
                cells[way * plane + cell] = f + omega * (equilibrium - f);
            }
        }
    }
    check.expect("cells", 0, &cells)
}

pub(super) fn fft(check: &mut Check<'_>) -> Outcome {
    const POINTS: usize = 1024;
    let input = check.input("in");
    let turn = |step: usize| (-2.0 * PI * step as f64 / POINTS as f64).sin_cos();
    let turns: Vec<_> = (0..POINTS).map(turn).collect();
    (0..check.variable("transforms")).map(|transform| 2 * POINTS * transform).try_for_each(
        |first| {
            let points: Vec<_> =
                (0..POINTS).map(|at| [0, 1].map(|part| input(first + 2 * at + part))).collect();
            check.expect("out", first, transformed(&points, &turns).as_flattened())
        },
    )
}

/// Cooley and Tukey's recursion. `turns` has the sine and cosine of each root of unity.
fn transformed(points: &[[f64; 2]], turns: &[(f64, f64)]) -> Vec<[f64; 2]> {
    let count = points.len();
    if count == 1 {
        return points.into();
    }
    let half = |first: usize| {
        transformed(&Vec::from_iter(points[first..].iter().copied().step_by(2)), turns)
    };
    let (even, odd) = (half(0), half(1));
    let combined = |at: usize| {
        let ((sin, cos), [a, b], [c, d]) =
            (turns[at * turns.len() / count], even[at % (count / 2)], odd[at % (count / 2)]);
        [a + c * cos - d * sin, b + c * sin + d * cos]
    };
    (0..count).map(combined).collect()
}

pub(super) fn nbody(check: &mut Check<'_>) -> Outcome {
    let (bodies, softening) = (check.array("bodies"), check.real("softening"));
    let spacing = spacing(bodies.len() * bodies.len());
    bodies.chunks(4).enumerate().step_by(spacing).try_for_each(|(at, body)| {
        let mut pull = [0.0; 4];
        for other in bodies.chunks(4) {
            let apart = [0, 1, 2].map(|axis| other[axis] - body[axis]);
            let square = super::dot(&apart, &apart) + softening;
            pull.iter_mut()
                .zip(apart)
                .for_each(|(sum, apart)| *sum += other[3] * apart / square / square.sqrt());
        }
        check.expect("pulls", 4 * at, &pull)
    })
}

pub(super) fn alignment(check: &mut Check<'_>) -> Outcome {
    const GAP: f64 = -2.0;
    let ([down, across], length) =
        (["down", "across"].map(|name| check.array(name)), check.variable("length"));
    for (pair, (down, across)) in down.chunks(length).zip(across.chunks(length)).enumerate() {
        let mut scores: Vec<_> = (0..=length).map(|column| GAP * column as f64).collect();
        for (row, letter) in down.iter().enumerate() {
            let above = scores.clone();
            scores[0] += GAP;
            for (column, other) in across.iter().enumerate() {
                let paired = above[column] + if letter == other { 2.0 } else { -1.0 };
                scores[column + 1] = paired.max(above[column + 1].max(scores[column]) + GAP);
            }
            check.expect("scores", (pair * length + row) * length, &scores[1..])?;
        }
    }
    Ok(())
}
