//! The measuring kit's side of the points: what it can be asked, and the file of its answers.

mod read;

pub use read::read;

use std::sync::LazyLock;

use crate::point::points_of;
use crate::{Point, points};

macro_rules! embed {
    ($($name:literal)+) => { [$(($name, include_str!(concat!("../../kernels/", $name)))),+] };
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

/// Its other questions, which `config fit` needs. Their values mean nothing.
static OWN: LazyLock<Vec<Point>> =
    LazyLock::new(|| points_of(include_str!("../../data/kit.csv")).collect());

/// One figure that the kit can take.
#[derive(Clone, Copy, Debug)]
pub struct Task(&'static Point);

/// All that it can.
pub fn tasks() -> impl Iterator<Item = Task> {
    let is_known = |point: &&Point| {
        MODEL_CARD.iter().any(|name| point.id.contains(name))
            && QUANTITIES.contains(&&*point.question.quantity)
    };
    OWN.iter().chain(points().iter().filter(is_known)).map(Task)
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
            "device_attribute" => (question.text("name"), 0, 0),
            "l1_capacity" | "load_latency" => ("-", 0, 0),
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
