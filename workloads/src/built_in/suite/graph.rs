//! Graphs, and the algorithms on them. Both kinds of graph are undirected.

use std::ops::Range;

use super::{Generator, compressed, mix};
use crate::built_in::{Check, Outcome};
use crate::file::random;

const BUFFERS: &[&str] = &["offsets", "neighbours"];

/// R-MAT (Chakrabarti et al., 2004), with Graph 500's probabilities of 0.57, 0.19, 0.19 and 0.05.
pub(super) const POWER_LAW: Generator = Generator {
    buffers: BUFFERS,
    make: |variables| {
        let vertices = variables.size("vertices");
        let mut rows = vec![Vec::new(); vertices];
        for edge in 0..(vertices * variables.size("degree") / 2) as u64 {
            let mut ends = [0, 0];
            for bit in 0..vertices.next_power_of_two().ilog2() {
                let draw = random(bit.into(), edge) % 100;
                let quadrant = [57, 76, 95].iter().filter(|&&bound| draw >= bound).count();
                ends = [2 * ends[0] + quadrant / 2, 2 * ends[1] + quadrant % 2];
            }
            // This scatters the hubs, and leaves the largest at vertex 0.
            let [from, to] = ends.map(|end| mix(end) % vertices);
            rows[from].push(to);
            rows[to].push(from);
        }
        rows.iter_mut().for_each(|row| row.sort_unstable());
        compressed(rows.into_iter())
    },
};

/// A square grid with 7 in 10 of its streets. As on a road map, the mean degree is below 3 and paths are long.
pub(super) const ROADS: Generator = Generator {
    buffers: BUFFERS,
    make: |variables| {
        let vertices = variables.size("vertices");
        let side = vertices.isqrt();
        compressed((0..vertices).map(|vertex| {
            let west = (vertex % side > 0).then(|| vertex - 1);
            let east = (vertex % side < side - 1).then_some(vertex + 1);
            let around = [vertex.checked_sub(side), west, east, Some(vertex + side)];
            let has_street = move |&other: &usize| {
                other < vertices
                    && random(vertex.min(other) as u64, vertex.max(other) as u64) % 10 < 7
            };
            around.into_iter().flatten().filter(has_street)
        }))
    },
};

fn edges<'a>(check: &Check<'a>) -> impl Fn(usize) -> Range<usize> + use<'a> {
    let offsets = check.input("offsets");
    move |vertex| offsets(vertex) as usize..offsets(vertex + 1) as usize
}

/// Lowers `distances` along the edges for the launch file's rounds, from sources at `start`.
/// Gives the vertices whose distance fell in the last round.
fn relax(
    check: &Check<'_>,
    distances: &mut [f64],
    start: f64,
    weight: impl Fn(usize) -> f64,
) -> Vec<usize> {
    let (edges, neighbours) = (edges(check), check.input("neighbours"));
    let place =
        |source: usize| (source as u32).wrapping_mul(2_654_435_761) as usize % distances.len();
    let mut frontier: Vec<_> = (0..check.variable("sources")).map(place).collect();
    frontier.iter().for_each(|&source| distances[source] = start);
    for _ in 0..check.variable("rounds") {
        let reached: Vec<_> =
            frontier.drain(..).map(|vertex| (vertex, distances[vertex])).collect();
        for (vertex, distance) in reached {
            for edge in edges(vertex) {
                let to = neighbours(edge) as usize;
                if distance + weight(edge) < distances[to] {
                    distances[to] = distance + weight(edge);
                    frontier.push(to);
                }
            }
        }
        frontier.sort_unstable();
        frontier.dedup();
    }
    frontier
}

pub(super) fn bfs(check: &mut Check<'_>) -> Outcome {
    let mut levels = vec![f64::INFINITY; check.variable("vertices")];
    relax(check, &mut levels, 1.0, |_| 1.0);
    check.expect_each(
        "levels",
        |vertex| if levels[vertex].is_finite() { levels[vertex] } else { 0.0 },
    )
}

pub(super) fn sssp(check: &mut Check<'_>) -> Outcome {
    let mut distances = check.array("distances");
    if !relax(check, &mut distances, 0.0, check.input("weights")).is_empty() {
        return Err("the distances have not settled; raise `rounds`".into());
    }
    check.expect("distances", 0, &distances)
}

pub(super) fn pagerank(check: &mut Check<'_>) -> Outcome {
    const DAMPING: f64 = 0.85;
    let (edges, neighbours) = (edges(check), check.input("neighbours"));
    let mut ranks = check.array("ranks");
    for _ in 0..check.variable("steps") {
        let share = |from: usize| ranks[from] / edges(from).len() as f64;
        let gathered =
            |vertex| edges(vertex).map(|edge| share(neighbours(edge) as usize)).sum::<f64>();
        ranks = (0..ranks.len()).map(|vertex| 1.0 - DAMPING + DAMPING * gathered(vertex)).collect();
    }
    check.expect("ranks", 0, &ranks)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::Variables;
    use crate::number::Number;

    fn degrees(generator: Generator) -> Vec<i32> {
        let sizes = [("vertices", 16384), ("degree", 8)]
            .map(|(name, size)| (name.into(), Number::Int(size)));
        let offsets = (generator.make)(&Variables(sizes.into())).swap_remove(0);
        let mut degrees: Vec<_> = offsets.windows(2).map(|pair| pair[1] - pair[0]).collect();
        degrees.sort_unstable();
        degrees
    }

    #[test]
    fn a_hundredth_of_a_power_law_graph_has_over_a_third_of_its_edges() {
        let degrees = degrees(POWER_LAW);
        assert_eq!(degrees.iter().sum::<i32>(), 8 * 16384);
        assert!(degrees.iter().rev().take(164).sum::<i32>() > 8 * 16384 / 3);
    }

    #[test]
    fn roads_meet_in_fours_at_most_and_in_under_three_on_average() {
        let degrees = degrees(ROADS);
        assert_eq!(degrees.last(), Some(&4));
        assert!((2.7..2.9).contains(&(f64::from(degrees.iter().sum::<i32>()) / 16384.0)));
    }
}
