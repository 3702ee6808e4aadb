//! The layers of neural networks.

use super::dot;
use crate::built_in::reference::spacing;
use crate::built_in::{Check, Outcome};

const ROW: usize = 4096;

fn row(input: impl Fn(usize) -> f64, row: usize, length: usize) -> Vec<f64> {
    (row * length..(row + 1) * length).map(input).collect()
}

fn softmax_of(scores: &[f64]) -> Vec<f64> {
    let total: f64 = scores.iter().map(|score| score.exp()).sum();
    scores.iter().map(|score| score.exp() / total).collect()
}

pub(super) fn softmax(check: &mut Check<'_>) -> Outcome {
    let input = check.input("in");
    (0..check.variable("rows"))
        .try_for_each(|at| check.expect("out", at * ROW, &softmax_of(&row(&input, at, ROW))))
}

pub(super) fn rmsnorm(check: &mut Check<'_>) -> Outcome {
    let ([input, residual], gains) =
        (["in", "residual"].map(|name| check.input(name)), check.array("gains"));
    (0..check.variable("tokens")).try_for_each(|token| {
        let sums = row(|at| input(at) + residual(at), token, ROW);
        let root = (dot(&sums, &sums) / ROW as f64 + 1e-5).sqrt();
        let normal: Vec<_> = sums.iter().zip(&gains).map(|(sum, gain)| sum / root * gain).collect();
        check.expect("residual", token * ROW, &sums)?;
        check.expect("out", token * ROW, &normal)
    })
}

pub(super) fn decode_gemv(check: &mut Check<'_>) -> Outcome {
    let ([weights, scales], x) =
        (["weights", "scales"].map(|name| check.input(name)), check.array("x"));
    check.expect_each("y", |row| {
        let product = |(word, x): (usize, &[f64])| {
            let bits = weights(word) as u32;
            let weight =
                |at: usize| f64::from((bits << (28 - at % 4 * 8 - at / 4 * 4)) as i32 >> 28);
            scales(word / 16) * dot(&std::array::from_fn::<_, 8, _>(weight), x)
        };
        (row * x.len() / 8..).zip(x.chunks_exact(8)).map(product).sum()
    })
}

pub(super) fn decode_attention(check: &mut Check<'_>) -> Outcome {
    const FEATURES: usize = 128;
    let ([q, k, v], tokens) =
        (["q", "k", "v"].map(|name| check.input(name)), check.variable("tokens"));
    (0..check.variable("heads")).try_for_each(|head| {
        let (query, cached) = (row(&q, head, FEATURES), head * tokens..(head + 1) * tokens);
        let score = |token| dot(&query, &row(&k, token, FEATURES)) / (FEATURES as f64).sqrt();
        let mut out = [0.0; FEATURES];
        for (token, weight) in cached.clone().zip(softmax_of(&Vec::from_iter(cached.map(score)))) {
            out.iter_mut()
                .zip(row(&v, token, FEATURES))
                .for_each(|(sum, value)| *sum += weight * value);
        }
        check.expect("out", head * FEATURES, &out)
    })
}

pub(super) fn moe(check: &mut Check<'_>) -> Outcome {
    const EXPERTS: usize = 32;
    const FEATURES: usize = 2048;
    let [logits, tokens, biases] = ["logits", "tokens", "biases"].map(|name| check.input(name));
    (0..check.variable("count")).try_for_each(|token| {
        let mut ranked: Vec<_> = row(&logits, token, EXPERTS).into_iter().zip(0..).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let chosen = [ranked[0].1, ranked[1].1];
        let gates = softmax_of(&[ranked[0].0, ranked[1].0]);
        let combined = |at: usize| {
            tokens(at)
                + dot(
                    &gates,
                    &chosen.map(|expert: usize| biases(expert * FEATURES + at % FEATURES)),
                )
        };
        check.expect("experts", 2 * token, &chosen.map(|expert| expert as f64))?;
        check.expect("out", token * FEATURES, &row(combined, token, FEATURES))
    })
}

pub(super) fn conv(check: &mut Check<'_>) -> Outcome {
    let [batch, side, channels, filters] =
        ["batch", "side", "channels", "filters"].map(|name| check.variable(name));
    let [images, weights] = ["images", "weights"].map(|name| check.array(name));
    let rows = batch * filters * side;
    (0..rows).step_by(spacing(rows * side * channels * 9 * 8)).try_for_each(|at| {
        let (image, filter, y) = (at / side / filters, at / side % filters, at % side);
        let inside = |position: usize| position.checked_sub(1).filter(|&position| position < side);
        let term = |x: usize, tap: usize| {
            let (row, column) = (inside(y + tap % 9 / 3)?, inside(x + tap % 3)?);
            Some(
                weights[tap * filters + filter]
                    * images[((image * channels + tap / 9) * side + row) * side + column],
            )
        };
        let pixel = |x| (0..9 * channels).filter_map(|tap| term(x, tap)).sum::<f64>().max(0.0);
        check.expect("out", at * side, &row(pixel, 0, side))
    })
}
