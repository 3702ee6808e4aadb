//! Large code, spills and divergence.

use super::{Generator, fraction, mix};
use crate::built_in::{Check, Outcome};

/// A box is its lowest x and y, and then its highest.
type Bounds = [i32; 4];

/// An object in each cell of 16x16, in Morton's order, under a complete binary tree of bounding boxes.
pub(super) const HIERARCHY: Generator = Generator {
    buffers: &["boxes"],
    make: |variables| {
        let leaves = variables.size("cells").pow(2);
        let mut boxes = vec![Bounds::default(); 2 * leaves];
        for (leaf, bounds) in boxes[leaves..].iter_mut().enumerate() {
            let cell = |axis: usize| {
                (0..16).map(|bit| (leaf >> (2 * bit + axis) & 1) << bit).sum::<usize>()
            };
            let [x, y] = [0, 1].map(|axis| (16 * cell(axis) + mix(2 * leaf + axis) % 16) as i32);
            let size = (mix(!leaf) % 8) as i32;
            *bounds = [x, y, x + size, y + size];
        }
        for node in (1..leaves).rev() {
            let (a, b) = (boxes[2 * node], boxes[2 * node + 1]);
            boxes[node] = [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])];
        }
        vec![boxes.into_flattened()]
    },
};

pub(super) fn bvh(check: &mut Check<'_>) -> Outcome {
    let [boxes, corners] = ["boxes", "corners"].map(|name| check.input(name));
    let (leaves, side) = (check.variable("cells").pow(2), check.real("side"));
    check.expect_each("counts", |query| {
        let overlaps = |node: usize, axis: usize| {
            let low = corners(2 * query + axis);
            boxes(4 * node + axis) <= low + side && low <= boxes(4 * node + 2 + axis)
        };
        let (mut open, mut count) = (vec![1], 0.0);
        while let Some(node) = open.pop() {
            match overlaps(node, 0) && overlaps(node, 1) {
                true if node >= leaves => count += 1.0,
                true => open.extend([2 * node, 2 * node + 1]),
                false => {}
            }
        }
        count
    })
}

pub(super) fn chemistry(check: &mut Check<'_>) -> Outcome {
    const SPECIES: usize = 48;
    const REACTIONS: usize = 1024;
    const FAMILY: usize = 32;
    let [temperatures, amounts] = ["temperatures", "concentrations"].map(|name| check.array(name));
    let (cells, mut rates) = (temperatures.len(), vec![0.0; amounts.len()]);
    let logarithms: Vec<_> = temperatures.iter().map(|temperature| temperature.log2()).collect();
    for reaction in 0..REACTIONS {
        let (key, frozen_below) = (8 * reaction, 0.5 + (reaction / FAMILY) as f64 / 32.0);
        let [a, b, c, d] = [0, 1, 2, 3].map(|role| mix(key + role) % SPECIES * cells);
        let [exponent, activation] = [key + 4, key + 5].map(fraction);
        for cell in (0..cells).filter(|&cell| temperatures[cell] > frozen_below) {
            let constant = (exponent * logarithms[cell] - activation / temperatures[cell]).exp2();
            let rate = constant * amounts[a + cell] * amounts[b + cell];
            for (species, change) in [(a, -rate), (b, -rate), (c, rate), (d, rate)] {
                rates[species + cell] += change;
            }
        }
    }
    check.expect("out", 0, &rates)
}

pub(super) fn shader(check: &mut Check<'_>) -> Outcome {
    const WAVES: usize = 16;
    let [materials, coordinates] = ["materials", "coordinates"].map(|name| check.input(name));
    check.expect_each("shades", |pixel| {
        let [u, v] = [2 * pixel, 2 * pixel + 1].map(&coordinates);
        let wave = |wave: usize| {
            fraction(4 * wave + 2) * (fraction(4 * wave) * u + fraction(4 * wave + 1) * v).sin()
        };
        (materials(pixel / 8) as usize * WAVES..).take(WAVES).map(wave).sum()
    })
}

pub(super) fn forest(check: &mut Check<'_>) -> Outcome {
    const TREES: usize = 64;
    const LEAVES: usize = 64;
    const FEATURES: usize = 16;
    let (samples, count) = (check.input("samples"), check.variable("count"));
    check.expect_each("scores", |sample| {
        let leaf = |tree: usize| {
            let (key, mut node) = (|node| 2 * (tree * 2 * LEAVES + node), 1);
            while node < LEAVES {
                let feature = samples(mix(key(node)) % FEATURES * count + sample);
                node = 2 * node + usize::from(feature >= fraction(key(node) + 1));
            }
            fraction(key(node) + 1)
        };
        (0..TREES).map(leaf).sum()
    })
}

pub(super) fn mandelbrot(check: &mut Check<'_>) -> Outcome {
    let [side, most] = ["side", "most"].map(|name| check.variable(name));
    let step = 0.25 / side as f32;
    check.expect_each("times", |pixel| {
        let real = ((pixel % side) as f32).mul_add(step, -0.875);
        let imaginary = ((pixel / side) as f32).mul_add(step, 0.125);
        let next = |&(x, y): &(f32, f32)| {
            Some((x.mul_add(x, (-y).mul_add(y, real)), (2.0 * x).mul_add(y, imaginary)))
        };
        let orbit = std::iter::successors(Some((0.0, 0.0)), next).take(most);
        orbit.take_while(|&(x, y)| x.mul_add(x, y * y) < 4.0).count() as f64
    })
}
