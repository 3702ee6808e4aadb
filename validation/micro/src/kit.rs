//! The measuring kit's side of the points: what it can be asked, and the file of its answers.

use crate::{Basis, Point, points};

macro_rules! embed {
    ($($name:literal)+) => { [$(($name, include_str!(concat!("../kernels/", $name)))),+] };
}

/// The kit's sources by name. The first is the one to compile.
pub const SOURCES: [(&str, &str); 5] =
    embed!("kit.cu" "common.h" "bandwidth.cu" "latency.cu" "stream.cu");

/// The kit asks of any card what was published for this one, under its two names.
const MODEL_CARD: [&str; 2] = ["/A100-SXM4-80/", "/A100/"];
const QUANTITIES: [&str; 4] =
    ["chase_latency", "reread_bandwidth", "stream_bandwidth", "load_interval"];
const COLUMNS: [&str; 5] = ["question", "value", "unit", "clock_mhz", "origin"];
/// Where a figure came from. One from `exec` is never called measured.
const ORIGINS: [&str; 2] = ["measured", "simulated"];

/// One figure that the kit can take.
#[derive(Clone, Copy, Debug)]
pub struct Task(&'static Point);

/// All that it can.
pub fn tasks() -> impl Iterator<Item = Task> {
    let is_known = |point: &&Point| {
        MODEL_CARD.iter().any(|name| point.id.contains(name))
            && QUANTITIES.contains(&&*point.question.quantity)
    };
    points().iter().filter(is_known).map(Task)
}

fn without_card(id: &str) -> &str {
    MODEL_CARD.iter().find_map(|name| id.split_once(name)).map_or(id, |(_, rest)| rest)
}

impl Task {
    /// `quantity/parameters`.
    pub fn id(self) -> &'static str {
        without_card(&self.0.id)
    }

    /// The line that the kit's program reads.
    pub fn request(self) -> String {
        let question = &self.0.question;
        let (name, first, second) = match &*question.quantity {
            "stream_bandwidth" => {
                (question.text("kernel"), question.count("block"), question.count("blocks_per_sm"))
            }
            "load_interval" => (question.text("type"), question.count("stride"), 0),
            _ => ("-", question.footprint(), 0),
        };
        format!("{} {name} {first} {second}\n", question.quantity)
    }
}

/// A measurements file, from the GPU's name and each task with the line that the kit answered.
pub fn write(device: &str, answers: &[(Task, String)]) -> String {
    let origin = ORIGINS[usize::from(device.starts_with("cyclewarp"))];
    let row = |(task, answer): &(Task, String)| {
        let (value, clock) = answer.split_once(' ').unwrap_or_default();
        format!("{},{value},{},{clock},{origin}\n", task.id(), task.0.unit)
    };
    format!(
        "# {}\n{}\n{}",
        device.escape_debug(),
        COLUMNS.join(","),
        answers.iter().map(row).collect::<String>()
    )
}

/// The points of such a file, whose ids start with their origin. An error has its line.
pub fn read(text: &str) -> Result<Vec<Point>, (usize, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let is_header = |line: &str| line.to_lowercase().contains(COLUMNS[3]);
    let wrong_header = |line| {
        (
            line,
            format!(
                "expected the columns `{}`, as `cyclewarp measure` writes them",
                COLUMNS.join(",")
            ),
        )
    };
    let (skipped, header) =
        text.lines().enumerate().find(|(_, line)| is_header(line)).ok_or(wrong_header(1))?;
    let delimiter =
        [b';', b'\t'].into_iter().find(|&own| header.as_bytes().contains(&own)).unwrap_or(b',');
    let table = text.lines().skip(skipped).collect::<Vec<_>>().join("\n");
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader
        .delimiter(delimiter)
        .comment(Some(b'#'))
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All);
    // With any length allowed, a record of UTF-8 text has no way to fail.
    let mut rows = reader.from_reader(table.as_bytes()).into_records().flatten();
    let header = rows.next().unwrap_or_default();
    let places = COLUMNS.map(|name| header.iter().position(|own| own.eq_ignore_ascii_case(name)));
    if places.contains(&None) {
        return Err(wrong_header(skipped + 1));
    }
    let read = |row: csv::StringRecord| {
        let cells = places.map(|place| place.and_then(|place| row.get(place)).unwrap_or_default());
        point(cells)
            .map_err(|why| (skipped + row.position().map_or(1, |own| own.line() as usize), why))
    };
    let points =
        rows.filter(|row| !row.as_slice().is_empty()).map(read).collect::<Result<Vec<_>, _>>()?;
    if points.is_empty() { Err((skipped + 1, "it has no figures".into())) } else { Ok(points) }
}

fn point([id, value, unit, clock, origin]: [&str; 5]) -> Result<Point, String> {
    let Task(like) = tasks()
        .find(|task| task.id() == id)
        .ok_or(format!("`{id:.80}` is not one of the kit's questions"))?;
    let measured = value.parse().ok().filter(|&value: &f64| value > 0.0 && value.is_finite());
    let measured = measured.ok_or(format!("expected a positive value, found `{value:.80}`"))?;
    let clock_mhz = Some(
        clock.parse().map_err(|_| format!("expected a clock in whole MHz, found `{clock:.80}`"))?,
    );
    if unit != like.unit || !ORIGINS.contains(&origin) {
        return Err(format!(
            "expected the unit `{}`, and the origin `{}`",
            like.unit,
            ORIGINS.join("` or `")
        ));
    }
    let (id, curve) = (format!("{origin}/{id}"), format!("{origin}/{}", without_card(&like.curve)));
    Ok(Point { id, curve, measured, clock_mhz, basis: Basis::Timed, preset: None, ..like.clone() })
}
