//! What each example should compute, in plain Rust.

use std::collections::VecDeque;

use super::{Check, Outcome};

/// A product of more multiplications than this is checked on evenly spaced rows only.
const MOST_MULTIPLICATIONS: usize = 1 << 28;

/// How far apart the checked rows are. An odd spacing reaches every row of a tile.
pub(super) fn spacing(multiplications: usize) -> usize {
    multiplications.div_ceil(MOST_MULTIPLICATIONS) | 1
}

pub(super) fn vecadd(check: &mut Check<'_>) -> Outcome {
    let (a, b) = (check.input("a"), check.input("b"));
    check.expect_each("c", |at| a(at) + b(at))
}

pub(super) fn sgemm(check: &mut Check<'_>) -> Outcome {
    let (b, n) = (check.input("b"), check.variable("n"));
    product(check, check.input("a"), |row, column| b(row * n + column))
}

pub(super) fn mma_gemm(check: &mut Check<'_>) -> Outcome {
    let (b, k) = (check.input("b"), check.variable("k"));
    product(check, check.input("a"), |row, column| b(column * k + row))
}

pub(super) fn fp4_gemm(check: &mut Check<'_>) -> Outcome {
    const E2M1: [f64; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
    let [a, b] = [("a", "a_scales"), ("b", "b_scales")].map(|(values, scales)| {
        let (values, scales) = (check.input(values), check.input(scales));
        move |at: usize| {
            let (code, scale) = (values(at / 2) as usize >> (at % 2 * 4), scales(at / 16) as i32);
            let magnitude = E2M1[code & 7] * f64::from(8 + scale % 8) * 2_f64.powi(scale / 8 - 10);
            if code & 8 == 0 { magnitude } else { -magnitude }
        }
    });
    let k = check.variable("k");
    product(check, a, |row, column| b(column * k + row))
}

fn product(
    check: &mut Check<'_>,
    a: impl Fn(usize) -> f64,
    b: impl Fn(usize, usize) -> f64,
) -> Outcome {
    let [m, n, k] = ["m", "n", "k"].map(|name| check.variable(name));
    let spacing = spacing(m * n * k);
    let mut rows: Vec<_> = (0..m).rev().step_by(spacing).map(|row| (row, vec![0.0; n])).collect();
    // All of B, as doubles, would take more memory than the run itself.
    for step in 0..k {
        let b_row: Vec<_> = (0..n).map(|column| b(step, column)).collect();
        for (row, sums) in &mut rows {
            let factor = a(*row * k + step);
            sums.iter_mut().zip(&b_row).for_each(|(sum, value)| *sum += factor * value);
        }
    }
    rows.iter().try_for_each(|(row, sums)| check.expect("c", row * n, sums))
}

pub(super) fn reduce(check: &mut Check<'_>) -> Outcome {
    let total = (0..check.variable("n")).map(check.input("values")).sum();
    check.expect("total", 0, &[total])
}

pub(super) fn stencil(check: &mut Check<'_>) -> Outcome {
    let [width, height, steps] = ["width", "height", "steps"].map(|name| check.variable(name));
    let mut heat: Vec<_> = (0..width * height).map(check.input("heat")).collect();
    for _ in 0..steps {
        let before = heat.clone();
        for at in (1..height - 1).flat_map(|y| (1..width - 1).map(move |x| y * width + x)) {
            let around = before[at - 1] + before[at + 1] + before[at - width] + before[at + width];
            heat[at] += 0.2 * (around - 4.0 * before[at]);
        }
    }
    check.expect("heat", 0, &heat)
}

pub(super) fn histogram(check: &mut Check<'_>) -> Outcome {
    let mut bins = [0.0; 256];
    (0..4 * check.variable("words"))
        .map(check.input("data"))
        .for_each(|byte| bins[byte as usize] += 1.0);
    check.expect("bins", 0, &bins)
}

pub(super) fn cluster_histogram(check: &mut Check<'_>) -> Outcome {
    let mut bins = vec![0.0; 1 << 16];
    (0..check.variable("n"))
        .map(check.input("values"))
        .for_each(|value| bins[value as usize] += 1.0);
    check.expect("bins", 0, &bins)
}

pub(super) fn attention(check: &mut Check<'_>) -> Outcome {
    const FEATURES: usize = 64;
    let [heads, tokens] = ["heads", "tokens"].map(|name| check.variable(name));
    let spacing = spacing(2 * heads * tokens * tokens * FEATURES);
    check.rounds_to_halves = true;
    (0..heads).try_for_each(|head| {
        let first = head * tokens * FEATURES;
        let [q, k, v] = ["q", "k", "v"].map(|name| {
            (first..first + tokens * FEATURES).map(check.input(name)).collect::<Vec<_>>()
        });
        q.chunks(FEATURES).enumerate().skip(head % spacing).step_by(spacing).try_for_each(
            |(token, query)| {
                let (mut out, mut total) = ([0.0; FEATURES], 0.0);
                for (key, value) in k.chunks(FEATURES).zip(v.chunks(FEATURES)) {
                    let score: f64 = query.iter().zip(key).map(|(a, b)| a * b).sum();
                    let weight = (score / (FEATURES as f64).sqrt()).exp();
                    out.iter_mut().zip(value).for_each(|(sum, value)| *sum += weight * value);
                    total += weight;
                }
                check.expect("out", first + token * FEATURES, &out.map(|sum| sum / total))
            },
        )
    })
}

pub(super) fn bfs(check: &mut Check<'_>) -> Outcome {
    let [vertices, row, depth] =
        ["vertices", "most_edges", "depth"].map(|name| check.variable(name));
    let (degrees, edges) = (check.input("degrees"), check.input("edges"));
    let mut levels = vec![0.0; vertices];
    levels[0] = 1.0;
    let mut queue = VecDeque::from([0]);
    while let Some(vertex) = queue.pop_front().filter(|&vertex| levels[vertex] <= depth as f64) {
        for edge in 0..degrees(vertex) as usize {
            let neighbour = edges(vertex * row + edge) as usize;
            if levels[neighbour] == 0.0 {
                levels[neighbour] = levels[vertex] + 1.0;
                queue.push_back(neighbour);
            }
        }
    }
    check.expect("levels", 0, &levels)
}

pub(super) fn pointer_chase(check: &mut Check<'_>) -> Outcome {
    let (detours, stride) = (check.input("detours"), check.variable("stride"));
    let end = (0..check.variable("hops")).fold(0, |at, _| at + stride + detours(at) as usize);
    check.expect("end", 0, &[end as f64])
}

pub(super) fn unrolled(check: &mut Check<'_>) -> Outcome {
    let (input, passes) = (check.input("in"), check.variable("passes"));
    let mix = |(a, b): (u32, u32), round: u32| {
        (b.wrapping_add(a.rotate_left(7)), (a ^ round).wrapping_mul(0x9e37_79b1))
    };
    let of_thread = |thread: usize| {
        let (a, b) =
            (0..passes).flat_map(|_| 0..1024).fold((input(thread) as u32, thread as u32), mix);
        f64::from(a ^ b)
    };
    let expected: Vec<_> = (0..128 * check.variable("blocks")).map(of_thread).collect();
    check.expect("out", 0, &expected)
}
