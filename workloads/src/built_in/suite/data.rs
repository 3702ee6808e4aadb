//! Sorting, scanning, joining and clustering.

use std::collections::HashMap;

use super::{Generator, mix};
use crate::built_in::{Check, Outcome};

const CENTRES: usize = 16;
const DIMENSIONS: usize = 16;

/// Points in 16 overlapping clouds. The first points are the first centres.
pub(super) const CLUSTERS: Generator = Generator {
    buffers: &["points", "centres"],
    make: |variables| {
        let count = variables.size("count");
        let feature = |point: usize, dimension: usize| {
            let cloud = mix(point) % CENTRES;
            (mix(cloud * DIMENSIONS + dimension) % 160
                + mix(!(point * DIMENSIONS + dimension)) % 96) as i32
        };
        let points = (0..DIMENSIONS * count).map(|at| feature(at % count, at / count));
        let centres = (0..CENTRES * DIMENSIONS).map(|at| feature(at / DIMENSIONS, at % DIMENSIONS));
        vec![points.collect(), centres.collect()]
    },
};

pub(super) fn sort(check: &mut Check<'_>) -> Outcome {
    let mut keys = check.array("keys");
    keys.sort_unstable_by(f64::total_cmp);
    check.expect("keys", 0, &keys)
}

pub(super) fn scan(check: &mut Check<'_>) -> Outcome {
    let (values, mut sum) = (check.input("values"), 0.0);
    check.expect_each("sums", |at| {
        sum += values(at);
        sum
    })
}

pub(super) fn join(check: &mut Check<'_>) -> Outcome {
    let rows: HashMap<_, _> =
        check.array("keys").into_iter().map(|key| key as u32).zip(0_u32..).collect();
    let wanted = check.input("wanted");
    check
        .expect_each("matches", |at| rows.get(&(wanted(at) as u32)).map_or(-1.0, |&row| row.into()))
}

pub(super) fn search(check: &mut Check<'_>) -> Outcome {
    let (queries, count) = (check.input("queries"), check.real("count"));
    // Key i is 3i.
    check.expect_each("positions", |at| (queries(at) / 3.0).ceil().min(count))
}

pub(super) fn kmeans(check: &mut Check<'_>) -> Outcome {
    let (points, count) = (check.input("points"), check.variable("count"));
    let (mut centres, mut labels) = (check.array("centres"), vec![0.0; count]);
    for _ in 0..check.variable("steps") {
        let (mut sums, mut sizes) = ([[0.0; DIMENSIONS]; CENTRES], [0.0; CENTRES]);
        for (at, label) in labels.iter_mut().enumerate() {
            let point: [f64; DIMENSIONS] =
                std::array::from_fn(|dimension| points(dimension * count + at));
            let distance = |centre: &[f64]| {
                centre.iter().zip(point).map(|(a, b)| (a - b) * (a - b)).sum::<f64>()
            };
            let distances = centres.chunks(DIMENSIONS).map(distance).enumerate();
            let (nearest, _) =
                distances.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are centres");
            sums[nearest].iter_mut().zip(point).for_each(|(sum, feature)| *sum += feature);
            sizes[nearest] += 1.0;
            *label = nearest as f64;
        }
        for (at, centre) in
            centres.iter_mut().enumerate().filter(|(at, _)| sizes[at / DIMENSIONS] > 0.0)
        {
            *centre = f64::floor(sums.as_flattened()[at] / sizes[at / DIMENSIONS]);
        }
    }
    check.expect("labels", 0, &labels)?;
    check.expect("centres", 0, &centres)
}
