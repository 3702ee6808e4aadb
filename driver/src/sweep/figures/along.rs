//! Speed-ups along one dimension: curves if its values are numbers, and else bars.

use cyclewarp_page::{Curve, CurveChart, Figure, MOST_SERIES};

use super::{Figures, SPEED_UP, as_series};
use crate::sweep::range::quantity;
use crate::sweep::ratios::Over;
use crate::sweep::section::Section;
use crate::sweep::space::{GPU, VARIANT};

/// None where it would repeat the figure of all points.
pub(super) fn dimension(
    figures: &Figures<'_>,
    dimension: usize,
    baseline: usize,
) -> Option<Figure> {
    let plan = figures.results.plan;
    let (axis, section) = (
        &plan.space.dimensions[dimension],
        Section::along(&figures.speed_ups, &[dimension], baseline),
    );
    let origin = &plan.points[baseline].place;
    let mut choices: Vec<_> =
        section.choices().map(|place| (place, axis.choices[place[0]].text())).collect();
    let mut notes = figures.notes(&figures.speed_ups);
    if plan.space.compared_dimensions().nth(1).is_some() {
        notes.insert(0, section.note().into());
    }
    if plan.baselines().nth(1).is_some() {
        notes.insert(0, format!("On {}.", plan.space.dimensions[0].choices[origin[0]].text()));
    }
    let caption = format!("Speed-up along {}", axis.name);

    let value = |label: &str| {
        quantity(label)
            .filter(|_| ![GPU, VARIANT].contains(&axis.name.as_str()))
            .map(|value| value.0)
    };
    if let Some(mut values) = choices
        .iter()
        .map(|(place, label)| Some((value(label)?, label.clone(), *place)))
        .collect::<Option<Vec<_>>>()
    {
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        let curve = |(name, over)| Curve {
            name,
            readings: values.iter().map(|value| section.at(value.2, over)).collect(),
        };
        let mut curves: Vec<_> = figures.groups().map(curve).collect();
        let mean = curves.pop()?;
        let values: Vec<_> = values.iter().map(|value| (value.0, value.1.clone())).collect();
        let across =
            format!("{} (baseline: {})", axis.name, axis.choices[origin[dimension]].text());
        let chart = CurveChart {
            caption: &caption,
            titles: [&across, SPEED_UP],
            values: &values,
            notes: &notes,
        };
        return Some(chart.of(&mean, &curves));
    }
    if choices.len() == plan.points.len() {
        return None;
    }
    let is_baseline = |place: &Vec<usize>| place[0] == origin[dimension];
    if choices.len() > MOST_SERIES {
        let mean = |place| section.at(place, Over::Mean).map_or(0.0, |reading| reading.value);
        choices.sort_by(|a, b| {
            is_baseline(b.0).cmp(&is_baseline(a.0)).then(mean(b.0).total_cmp(&mean(a.0)))
        });
        notes.insert(0, format!("The baseline and the fastest of {} values.", choices.len()));
        choices.truncate(MOST_SERIES);
    }
    choices.sort_by_key(|choice| !is_baseline(choice.0));
    let series: Vec<_> = choices
        .iter()
        .map(|(place, label)| as_series(axis.name_of(label), is_baseline(place)))
        .collect();
    Some(
        figures.bars((&caption, SPEED_UP), &series, &notes, |at, over| {
            section.at(choices[at].0, over)
        }),
    )
}
