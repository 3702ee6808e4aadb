//! The `inputs` of a sweep file, and their names.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use cyclewarp_launch::{Example, is_built_in, suite_members};
use toml::Value;

pub(super) struct NamedInput {
    /// Its cell in the tables: the user's name for it, or else as it was written.
    pub(super) name: String,
    /// The same, short enough for a figure.
    pub(super) label: String,
    pub(super) path: PathBuf,
}

/// `value` is a table of names and inputs, or a list of inputs and such tables. `beside` finds a file.
pub(super) fn read(value: &Value, beside: impl Fn(&str) -> PathBuf) -> Result<Vec<NamedInput>> {
    let mut written = Vec::new();
    gather(value, None, &mut written)?;
    ensure!(!written.is_empty(), "`inputs` is empty; name a trace, a launch file or an example");
    let mut all: Vec<(Option<String>, String)> = Vec::new();
    for (name, input) in written {
        let Some(members) = suite_members(input) else {
            all.push((name.map(Into::into), input.into()));
            continue;
        };
        for member in members {
            all.push((name.map(|name| format!("{name}/{}", labels(&member)[0])), member));
        }
    }
    let mut names = BTreeSet::new();
    for name in all.iter().filter_map(|(name, _)| name.as_ref()) {
        let is_unique =
            names.insert(name) && !all.iter().any(|other| other.0.is_none() && other.1 == *name);
        ensure!(is_unique, "two inputs have the name `{name}`; rename one");
    }
    let candidates: Vec<_> = all
        .iter()
        .map(|(name, input)| name.clone().map_or_else(|| labels(input), |name| vec![name]))
        .collect();
    let named = |((name, input), wanted): (&(Option<String>, String), &Vec<String>)| {
        let is_unique = |label: &&String| {
            candidates.iter().all(|other| other == wanted || !other.contains(label))
        };
        let name = name.as_ref().unwrap_or(input);
        NamedInput {
            name: name.clone(),
            label: wanted.iter().find(is_unique).unwrap_or(name).clone(),
            path: if is_built_in(input) { input.into() } else { beside(input) },
        }
    };
    Ok(all.iter().zip(&candidates).map(named).collect())
}

fn gather<'a>(
    value: &'a Value,
    name: Option<&'a str>,
    found: &mut Vec<(Option<&'a str>, &'a str)>,
) -> Result<()> {
    match (value, name) {
        (Value::String(input), _) => found.push((name, input)),
        (Value::Array(items), None) => {
            items.iter().try_for_each(|item| gather(item, None, found))?
        }
        (Value::Table(table), None) => {
            table.iter().try_for_each(|(name, input)| gather(input, Some(name), found))?
        }
        (_, Some(name)) => bail!(
            "the input `{name}` needs one path in quotes, not {value}; quote a name that has a dot"
        ),
        _ => bail!("`inputs` takes paths in quotes, not {value}"),
    }
    Ok(())
}

/// What an input could be called, shortest first.
fn labels(input: &str) -> Vec<String> {
    if let Some((example, settings)) =
        is_built_in(input).then(|| Example::named(input).ok()).flatten()
    {
        return vec![
            example.name().into(),
            format!("{}:{settings}", example.name()).trim_end_matches(':').into(),
            input.into(),
        ];
    }
    let parts = Path::new(input).components().filter(|part| matches!(part, Component::Normal(_)));
    let mut parts: Vec<_> =
        parts.map(|part| part.as_os_str().to_string_lossy().replacen(".toml", "", 1)).collect();
    // The tracer gives these names to every program's files.
    parts.pop_if(|last| last.starts_with("kernelslist"));
    if parts.len() > 1 {
        parts.pop_if(|last| last == "traces");
    }
    if let Some(last) = parts.last_mut() {
        *last = last.trim_end_matches(".cwt").into();
    }
    let tails = (0..parts.len()).rev().map(|first| parts[first..].join("/"));
    tails.chain([input.into()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(list: &str) -> Result<Vec<String>> {
        let inputs = read(&list.parse().unwrap(), |path| path.into())?;
        Ok(inputs.into_iter().map(|input| input.label).collect())
    }

    #[test]
    fn a_label_is_as_short_as_tells_the_inputs_apart() {
        assert_eq!(
            of("['/data/bfs/traces/kernelslist.g', '../k/saxpy.toml', 'lud.cwt']").unwrap(),
            ["bfs", "saxpy", "lud"]
        );
        assert_eq!(
            of("['a/x.cwt', 'b/x.cwt', { mine = 'c/x.cwt' }]").unwrap(),
            ["a/x", "b/x", "mine"]
        );
        assert_eq!(
            of("['suite:sparse:small', 'suite:cg:large']").unwrap(),
            ["spmv", "spmm", "cg:small", "cg:large"]
        );
        assert_eq!(of("{ tiny = 'suite:sparse:small' }").unwrap()[0], "tiny/spmv");
    }

    #[test]
    fn a_name_is_for_one_input() {
        assert!(of("[{ a = 'x' }, { a = 'y' }]").unwrap_err().to_string().contains("rename one"));
        assert!(of("{ v1.2 = 'x' }").unwrap_err().to_string().contains("has a dot"));
    }
}
