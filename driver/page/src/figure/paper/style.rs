//! Fills and markers that differ in lightness and in pattern, not in hue alone. The colours are from
//! Paul Tol's schemes for colour-blind readers.

use svg::node::element::{Definitions, Path, Pattern, Rectangle};

/// How many series one figure can tell apart.
pub const MOST_SERIES: usize = 8;

/// A colour, and the strokes of its hatching with their colour.
const FILLS: [(&str, &str, &str); MOST_SERIES] = [
    ("#bbbbbb", "", "none"),
    ("#004488", "", "none"),
    ("#eecc66", "M0,3L3,0M-1,1L1,-1M2,4L4,2", "black"),
    ("#bb5566", "", "none"),
    ("#ffffff", "", "none"),
    ("#117733", "M0,1.5H3", "white"),
    ("#88ccee", "M0,0L3,3M-1,2L1,4M2,-1L4,1", "black"),
    ("#000000", "M1.2,1.5H1.8", "white"),
];

/// How a curve is drawn.
#[derive(Clone, Copy)]
pub(super) struct Stroke {
    pub(super) colour: &'static str,
    pub(super) width: f64,
    pub(super) dashes: &'static str,
    /// A path that starts at the point.
    pub(super) marker: &'static str,
}

const fn stroke(colour: &'static str, dashes: &'static str, marker: &'static str) -> Stroke {
    Stroke { colour, width: 0.7, dashes, marker }
}

pub(super) const DISC: &str = "m-1.7,0a1.7,1.7 0 1 0 3.4,0a1.7,1.7 0 1 0 -3.4,0";
pub(super) const THIN: Stroke = stroke("black", "none", "");
pub(super) const BOLD: Stroke = Stroke { width: 1.3, ..stroke("black", "none", DISC) };
pub(super) const FAINT: Stroke = Stroke { width: 0.4, ..stroke("#aaaaaa", "none", "") };
pub(super) const STROKES: [Stroke; 6] = [
    stroke("#004488", "3,1.5", "m-1.5,-1.5h3v3h-3z"),
    stroke("#bb5566", "1,1", "m0,-2l2,3.4h-4z"),
    stroke("#997700", "5,1,1,1", "m0,-2.1l2.1,2.1l-2.1,2.1l-2.1,-2.1z"),
    stroke("#117733", "none", "m0,2l2,-3.4h-4z"),
    stroke("#6699cc", "2,2", "m-2,0l3.4,-2v4z"),
    stroke("#882255", "6,2", "m2,0l-3.4,-2v4z"),
];

/// The `fill` of a series' bars.
pub(super) fn fill(series: usize) -> String {
    match FILLS[series] {
        (colour, "", _) => colour.into(),
        _ => format!("url(#hatch{series})"),
    }
}

pub(super) fn hatchings() -> Definitions {
    let hatched = FILLS.into_iter().enumerate().filter(|(_, fill)| !fill.1.is_empty());
    hatched.fold(Definitions::new(), |all, (series, (colour, strokes, ink))| {
        let tile = Pattern::new()
            .set("id", format!("hatch{series}"))
            .set("patternUnits", "userSpaceOnUse")
            .set("width", 3)
            .set("height", 3)
            .add(Rectangle::new().set("width", 3).set("height", 3).set("fill", colour))
            .add(Path::new().set("d", strokes).set("stroke", ink).set("stroke-width", 0.5));
        all.add(tile)
    })
}
