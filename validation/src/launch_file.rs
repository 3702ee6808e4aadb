//! Writes a launch of the manifest as a launch file, so that it runs as a user's would.

use std::fmt::Write;
use std::path::Path;

use crate::manifest::{Argument, Fill, Recipe, TensorMap};
use crate::outcome::{NotRun, failed, unsupported};

/// The file takes code and shape from `report`.
pub(crate) fn launch_file(recipe: &Recipe, report: &Path) -> Result<String, NotRun> {
    let not_text = || failed("the report's path is not UTF-8; rename it");
    text(recipe, report.to_str().ok_or_else(not_text)?).map_err(unsupported)
}

/// An error says what a launch file cannot express.
fn text(recipe: &Recipe, report: &str) -> Result<String, String> {
    let args = recipe.args.as_deref().ok_or("the manifest does not give its arguments")?;
    let mut writer = Writer { args, folder: &recipe.folder, buffers: Vec::new(), maps: Vec::new() };
    let values: Vec<_> = args.iter().map(|arg| writer.value(arg)).collect::<Result<_, _>>()?;
    let mut text = format!("version = 1\ncode = {}\n\n[buffers]\n", toml::Value::from(report));
    for (name, keys) in &writer.buffers {
        let _ = writeln!(text, "{name} = {{ {keys} }}");
    }
    text += if writer.maps.is_empty() { "" } else { "\n[tensor_maps]\n" };
    for (number, keys) in writer.maps.iter().enumerate() {
        let _ = writeln!(text, "map{number} = {{ {keys} }}");
    }
    Ok(format!(
        "{text}\n[[launch]]\nreport_id = {}\nargs = [{}]\n",
        recipe.action,
        values.join(", ")
    ))
}

struct Writer<'a> {
    args: &'a [Argument],
    folder: &'a Path,
    buffers: Vec<(String, String)>,
    maps: Vec<String>,
}

impl Writer<'_> {
    fn value(&mut self, argument: &Argument) -> Result<String, String> {
        let Argument { name, r#type, .. } = argument;
        match (r#type.as_str(), &argument.value) {
            ("ptr", _) => self.pointer(argument, None),
            (kind @ ("tensor_map" | "tensor_map_ptr"), _) => {
                let map = argument
                    .tensor_map
                    .as_ref()
                    .ok_or_else(|| format!("the manifest does not describe `{name}`"))?;
                let key = if kind == "tensor_map" { "map" } else { "map_pointer" };
                Ok(format!("{{ {key} = \"map{}\" }}", self.tensor_map(map)?))
            }
            ("struct", _) => self.structure(argument),
            // TOML's integers end at 2^63, and expressions do not.
            (_, Some(value)) if scalar_bytes(r#type).is_some() => {
                Ok(format!("{{ {type} = \"{value}\" }}"))
            }
            (_, None) if scalar_bytes(r#type).is_some() => {
                Err(format!("the manifest gives no value for `{name}`"))
            }
            _ => Err(format!(
                "the argument `{name}` is a `{type}`, which launch files cannot describe"
            )),
        }
    }

    fn structure(&mut self, whole: &Argument) -> Result<String, String> {
        let mut fields: Vec<_> = whole.fields.iter().collect();
        fields.sort_by_key(|field| field.offset);
        let (mut values, mut end) = (Vec::new(), 0);
        let overlap =
            || format!("the fields of `{}` overlap, are misaligned or pass its end", whole.name);
        let pad = |from, to: u64| {
            let gap = to.checked_sub(from).ok_or_else(overlap)?;
            Ok::<_, String>((gap > 0).then(|| format!("{{ pad = {gap} }}")))
        };
        for field in fields {
            let natural = scalar_bytes(&field.r#type).or((field.r#type == "ptr").then_some(8));
            if natural.is_some_and(|size| field.offset % size != 0) {
                return Err(overlap());
            }
            values.extend(pad(end, field.offset)?);
            values.push(self.value(field)?);
            end = field.offset.saturating_add(natural.or(field.size).ok_or_else(overlap)?);
        }
        values.extend(pad(end, whole.size.unwrap_or(end))?);
        Ok(format!("[{}]", values.join(", ")))
    }

    /// Returns the map's number.
    fn tensor_map(&mut self, map: &TensorMap) -> Result<usize, String> {
        let is_set = |option: &Option<String>| option.as_deref().is_some_and(|own| own != "none");
        let size = scalar_bytes(&map.dtype).filter(|_| !is_set(&map.interleave));
        let size = size
            .ok_or("launch files cannot describe the type or the interleaving of a tensor map")?;
        let reversed =
            |list: &[u64], unit: u64| list.iter().rev().map(|own| own / unit).collect::<Vec<_>>();
        let (shape, strides, sizes) =
            (reversed(&map.dims, 1), reversed(&map.strides_bytes, size), reversed(&map.r#box, 1));
        let steps =
            map.element_strides.as_ref().map_or(vec![1; shape.len()], |steps| reversed(steps, 1));
        let swizzle = map
            .swizzle
            .as_deref()
            .and_then(|span| span.strip_suffix('B')?.parse().ok())
            .unwrap_or(0);
        let outside = if is_set(&map.oob_fill) { "nan" } else { "zero" };
        let buffer = self.pointer(&map.data, Some(&map.dtype))?;
        self.maps.push(format!(
            "buffer = {buffer}, shape = {shape:?}, strides = {strides:?}, box = {sizes:?}, steps = {steps:?}, \
             swizzle = {swizzle}, outside = \"{outside}\""
        ));
        Ok(self.maps.len() - 1)
    }

    fn pointer(&mut self, argument: &Argument, element: Option<&str>) -> Result<String, String> {
        let Argument { name, .. } = argument;
        let bytes =
            argument.bytes.ok_or_else(|| format!("the manifest gives no size for `{name}`"))?;
        if bytes == 0 {
            return Ok("{ u64 = 0 }".into());
        }
        let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let own_name = format!("p{}_{plain}", self.buffers.len());
        let keys = match &argument.fill {
            Some(Fill::Keys(keys)) => {
                self.stated_keys(keys, bytes).map_err(|why| format!("`{name}`: {why}"))?
            }
            words => {
                let words = if let Some(Fill::Words(words)) = words { words } else { "any" };
                let (scalar, fill) = self.fill(words, &own_name).ok_or_else(|| {
                    format!("`{name}` is filled with \"{words}\", which is not a known fill")
                })?;
                let scalar = element.unwrap_or(scalar);
                let count = bytes.div_ceil(scalar_bytes(scalar).unwrap_or(1));
                format!("type = \"{scalar}\", shape = {count}, {fill}")
            }
        };
        self.buffers.push((own_name.clone(), keys));
        Ok(format!("\"{own_name}\""))
    }

    /// The keys of a buffer of so many bytes, from those that the manifest gives.
    fn stated_keys(&self, stated: &toml::Table, bytes: u64) -> Result<String, String> {
        let mut keys = stated.clone();
        if let Some(key) =
            ["save", "expect", "symbol"].into_iter().find(|&key| keys.contains_key(key))
        {
            return Err(format!("a fill cannot have `{key}`"));
        }
        if let Some(toml::Value::String(file)) = keys.get_mut("file") {
            *file =
                self.folder.join(&*file).to_str().ok_or("the manifest's path is not UTF-8")?.into();
        } else {
            let size = keys.get("type").and_then(toml::Value::as_str).and_then(scalar_bytes);
            let count = bytes
                .div_ceil(size.ok_or("its fill needs a `type`, such as \"i32\", or a `file`")?);
            keys.entry("shape").or_insert(count.to_string().into());
        }
        Ok(toml::Value::Table(keys).to_string().trim_matches(['{', '}']).trim().into())
    }

    /// The type and the keys for a description such as `uniform f32 in [-1,1]`.
    fn fill<'w>(&mut self, description: &'w str, buffer: &str) -> Option<(&'w str, String)> {
        let words: Vec<_> =
            description.split(|c| " ,[]()`".contains(c)).filter(|w| !w.is_empty()).collect();
        let number = |word: &str| word.parse::<f64>().ok().filter(|number| number.is_finite());
        let random =
            |least: f64, most: f64| format!("fill = \"random\", min = {least:?}, max = {most:?}");
        let (scalar, keys) = match words[..] {
            ["any" | "output" | "zero"] => ("u8", "fill = \"zero\"".into()),
            ["uniform", scalar, "in", least, most] => {
                let is_open = description.ends_with(')') && !scalar.contains('f');
                (scalar, random(number(least)?, number(most)? - f64::from(u8::from(is_open))))
            }
            ["uniform", scalar, "of", "moderate", "size", ..] => (scalar, random(-1.0, 1.0)),
            ["normal", scalar, "mean", mean, "sd", deviation] => (
                scalar,
                format!(
                    "fill = \"normal\", mean = {:?}, deviation = {:?}",
                    number(mean)?,
                    number(deviation)?
                ),
            ),
            ["every", scalar, "equal", "to", name] => {
                let named = self.args.iter().find(|argument| argument.name == name);
                let value = named.and_then(|argument| argument.value.as_ref()?.as_f64());
                (scalar, format!("value = {:?}", value.or_else(|| number(name))?))
            }
            ["pointers", "to", "the", "rows", "of", "a", rows, "x", columns, scalar, "matrix"] => {
                let [rows, columns] = [rows.parse::<u64>().ok()?, columns.parse().ok()?];
                let (step, matrix) =
                    (scalar_bytes(scalar)?.checked_mul(columns)?, format!("{buffer}_rows"));
                let keys = format!("fill = \"ramp\", step = {step}, points_into = \"{matrix}\"");
                self.buffers
                    .push((matrix, format!("type = \"{scalar}\", shape = [{rows}, {columns}]")));
                ("u64", keys)
            }
            [scalar, "bins", "of", "a", "random", "walk", "over", bins, "bins", ..] => {
                (scalar, format!("fill = \"walk\", max = {:?}", number(bins)? - 1.0))
            }
            _ => return None,
        };
        scalar_bytes(scalar).map(|_| (scalar, keys))
    }
}

fn scalar_bytes(name: &str) -> Option<u64> {
    let bits = ["i", "u", "f", "bf"].iter().find_map(|kind| name.strip_prefix(kind))?;
    bits.parse::<u64>().ok().filter(|bits| [8, 16, 32, 64].contains(bits)).map(|bits| bits / 8)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Manifest;

    #[test]
    fn every_built_in_launch_can_be_written() {
        for case in Manifest::built_in().launches {
            let text = text(&case.recipe, "a \"b\".ncu-rep").unwrap();
            assert!(text.parse::<toml::Table>().is_ok(), "{text}");
        }
    }

    #[test]
    fn a_fill_can_have_the_keys_of_a_buffer_but_cannot_write_a_file() {
        let with = |fill| {
            let args =
                serde_json::json!([{ "name": "p", "type": "ptr", "bytes": 64, "fill": fill }]);
            let recipe = serde_json::json!({ "report": "r", "action": 0, "args": args });
            let recipe =
                Recipe { folder: "/data".into(), ..serde_json::from_value(recipe).unwrap() };
            text(&recipe, "r")
                .map(|text| text.parse::<toml::Table>().unwrap()["buffers"]["p0_p"].clone())
        };
        let ramp = with(serde_json::json!({ "type": "i32", "fill": "ramp", "step": 32 })).unwrap();
        assert_eq!((ramp["shape"].as_str(), ramp["step"].as_integer()), (Some("16"), Some(32)));
        let file = with(serde_json::json!({ "file": "rows.npy" })).unwrap();
        assert_eq!(file["file"].as_str(), Some("/data/rows.npy"));
        assert!(
            with(serde_json::json!({ "type": "u8", "save": "x" })).unwrap_err().contains("`save`")
        );
    }

    #[test]
    fn a_struct_keeps_its_offsets_and_its_size() {
        let recipe = serde_json::json!({ "report": "r", "action": 3, "args": [
            { "type": "struct", "offset": 0, "size": 32, "fields": [
                { "name": "x.y", "type": "ptr", "offset": 16, "bytes": 64, "fill": "uniform i32 in [0,10)" },
                { "type": "u8", "offset": 1, "value": 7 },
            ] },
        ] });
        let text = text(&serde_json::from_value(recipe).unwrap(), "r").unwrap();
        assert!(
            text.contains(r#"[[{ pad = 1 }, { u8 = "7" }, { pad = 14 }, "p0_x_y", { pad = 8 }]]"#),
            "{text}"
        );
        assert!(
            text.contains(r#"type = "i32", shape = 16, fill = "random", min = 0.0, max = 9.0"#),
            "{text}"
        );
    }
}
