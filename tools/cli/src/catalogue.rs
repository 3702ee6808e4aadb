//! `gpus`, `examples`, `counters`, `config` and `completions`: what the simulator itself has to offer.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::CommandFactory;
use cyclewarp_configs::{ALIASES, AccelSimOptions, Resolved, preset_names};
use cyclewarp_driver::output::{Table, flattened};
use cyclewarp_launch::{Example, suite_groups, suite_members};
use cyclewarp_policy::{Site, registered};
use cyclewarp_sim::{Counter, EnergyPart, Info, Metric, Slot, Stall};
use cyclewarp_validation::{Compared, Evidence};
use serde_json::{Value, json};

use crate::args::{Cli, ExamplesArgs, ImportArgs, ShowArgs};
use crate::output::{Outputs, Report, check_outputs, write_to};

pub(crate) fn gpus(outputs: &Outputs) -> Result<()> {
    outputs.check(std::iter::empty())?;
    let presets = preset_names().map(|name| Resolved::load(name, &[] as &[&str]));
    outputs.write(&Presets(presets.collect::<Result<_, _>>()?))
}

pub(crate) fn examples(ExamplesArgs { name, outputs }: &ExamplesArgs) -> Result<()> {
    outputs.check(std::iter::empty())?;
    let chosen = match name.as_deref() {
        None => cyclewarp_launch::examples().iter().collect(),
        Some(name) => {
            let name = if name == "suite" { "suite:all" } else { name };
            let names = suite_members(name).unwrap_or_else(|| vec![name.into()]);
            let found = names.iter().map(|name| Example::named(name).map(|(example, _)| example));
            let remedy = |why| anyhow!("{why}; `cyclewarp examples` lists them");
            found.collect::<Result<_, _>>().map_err(remedy)?
        }
    };
    outputs.write(&Examples(chosen))
}

pub(crate) fn counters(outputs: &Outputs) -> Result<()> {
    outputs.check(std::iter::empty())?;
    let figure = |info: Info| Figure {
        name: info.name.into(),
        unit: info.unit,
        meaning: info.meaning,
        nsight: info.nsight,
    };
    let mut of_policies = Vec::new();
    for site in Site::ALL {
        for policy in registered(site) {
            of_policies.extend(policy.counters.iter().map(|counter| Figure {
                name: format!("{}.{}", policy.table_at(site), counter.name),
                unit: counter.unit,
                meaning: counter.meaning,
                nsight: None,
            }));
        }
    }
    outputs.write(&Figures([
        ("counters", Counter::ALL.iter().map(|counter| figure(counter.info())).collect()),
        ("metrics", Metric::ALL.iter().map(|metric| figure(metric.info())).collect()),
        ("energy.parts", EnergyPart::ALL.iter().map(|part| figure(part.info())).collect()),
        ("issue_slots", Slot::ALL.iter().map(|slot| figure(slot.info())).collect()),
        ("stalls", Stall::ALL.iter().map(|stall| figure(stall.info())).collect()),
        ("policy_counters", of_policies),
    ]))
}

pub(crate) fn show_config(args: &ShowArgs) -> Result<()> {
    let config = Resolved::load(&args.gpu, &args.set)?;
    args.outputs.check(config.files())?;
    args.outputs.write(&config)
}

pub(crate) fn import_config(ImportArgs { files, architecture, out }: &ImportArgs) -> Result<()> {
    check_outputs(&[out], files.iter().map(PathBuf::as_path))?;
    if let [report] = &files[..]
        && is_report(report)
    {
        return write_to(out, cyclewarp_validation::import_config(report)?.as_bytes());
    }
    let words: Vec<_> =
        files.iter().flat_map(|file| ["-config".into(), file.to_string_lossy()]).collect();
    let options = AccelSimOptions::from_words(&words)?;
    // A file can name further ones.
    check_outputs(&[out], options.files())?;
    let import = options.import(*architecture, &[])?;
    write_to(out, import.text.as_bytes())?;
    import.ignored.iter().for_each(|keys| tracing::warn!("{keys}"));
    Ok(())
}

/// By its name, or else by its first bytes.
pub(crate) fn is_report(path: &Path) -> bool {
    let mut start = [0; 4];
    path.extension().is_some_and(|own| own.to_string_lossy().starts_with("ncu-rep"))
        || path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && &start == b"NVR\0"
}

pub(crate) fn schema() -> Result<()> {
    write_to(Path::new("-"), format!("{:#}\n", cyclewarp_configs::json_schema()).as_bytes())
}

pub(crate) fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cyclewarp", &mut script);
    write_to(Path::new("-"), &script)
}

struct Examples(Vec<&'static Example>);

impl Report for Examples {
    fn text(&self) -> String {
        if let [example] = self.0[..] {
            return example.launch_file().into();
        }
        let mut table = Table::new(&["input", "kernel"]);
        for example in &self.0 {
            table.row([example.input(), example.summary().into()]);
        }
        let groups = suite_groups().join(", ");
        format!(
            "{table}Each also comes with :small and :large after its name.\n\
             `cyclewarp examples suite:GROUP` lists workloads for studies. The groups are {groups}.\n"
        )
    }

    fn json(&self) -> Value {
        json!({ "examples": self.rows() })
    }

    fn rows(&self) -> Vec<Value> {
        let row = |own: &&Example| json!({ "name": own.name(), "group": own.group(), "summary": own.summary(), "launch_file": own.launch_file() });
        self.0.iter().map(row).collect()
    }
}

struct Presets(Vec<Resolved>);

fn alias_of(preset: &Resolved) -> Option<&'static str> {
    ALIASES.iter().find(|(_, name)| *name == preset.name()).map(|&(alias, _)| alias)
}

fn evidence_name(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence { launches: Some(_), .. } => "validated",
        Evidence { curves: Some(_), .. } => "microbenchmarks",
        _ => "derived",
    }
}

fn count_and_error(compared: Option<Compared>) -> String {
    compared.map_or("-".into(), |Compared { cases, mape, .. }| format!("{cases} ({mape:.1}%)"))
}

impl Report for Presets {
    fn text(&self) -> String {
        let mut table = Table::new(&[
            "preset",
            "alias",
            "generation",
            "code",
            ">SMs",
            ">clock",
            ">L2",
            ">DRAM",
            ">launches (error)",
            ">curves (error)",
            "fitted on",
            "product",
        ]);
        for preset in &self.0 {
            let config = preset.config();
            let evidence = Evidence::of(preset.name());
            table.row([
                preset.name().into(),
                alias_of(preset).unwrap_or_default().into(),
                config.architecture.generation().into(),
                config.architecture.to_string(),
                config.sm.count.to_string(),
                format!("{:.0} MHz", config.clocks.core.hertz() / 1e6),
                config.l2.size.to_string().replace("MiB", " MiB"),
                format!("{:.0} GB/s", config.dram_bytes_per_second() / 1e9),
                count_and_error(evidence.launches),
                count_and_error(evidence.curves),
                evidence
                    .is_fitted_on()
                    .map_or("-", |is_fitted| if is_fitted { "yes" } else { "no" })
                    .into(),
                config.description.clone(),
            ]);
        }
        format!(
            "{table}Launches and curves of microbenchmarks were measured on that very product; the error is their mean.\n\
             The model was fitted with them in view, so expect more on other kernels. A preset without any is derived from others.\n"
        )
    }

    fn json(&self) -> Value {
        json!({ "gpus": self.rows() })
    }

    fn rows(&self) -> Vec<Value> {
        let row = |preset: &Resolved| {
            let config = preset.config();
            let evidence = Evidence::of(preset.name());
            json!({
                "name": preset.name(),
                "alias": alias_of(preset),
                "description": config.description,
                "generation": config.architecture.generation(),
                "architecture": config.architecture.to_string(),
                "sms": config.sm.count,
                "core_mhz": config.clocks.core.hertz() / 1e6,
                "l2_bytes": config.l2.size.0,
                "dram_bytes_per_second": config.dram_bytes_per_second(),
                "config_hash": preset.hash(),
                "evidence": evidence_name(evidence),
                "launches": evidence.launches.map_or(0, |compared| compared.cases),
                "launch_mape": evidence.launches.map(|compared| compared.mape),
                "curves": evidence.curves.map_or(0, |compared| compared.cases),
                "curve_mape": evidence.curves.map(|compared| compared.mape),
                "fitted_on": evidence.is_fitted_on(),
            })
        };
        self.0.iter().map(row).collect()
    }
}

/// Each group is named after its key in a result.
struct Figures([(&'static str, Vec<Figure>); 6]);

struct Figure {
    name: String,
    unit: &'static str,
    meaning: &'static str,
    nsight: Option<&'static str>,
}

impl Report for Figures {
    fn text(&self) -> String {
        let figure = |info: &Figure| {
            let nsight =
                info.nsight.map(|name| format!("; in Nsight Compute, {name}")).unwrap_or_default();
            format!("  {} ({}{nsight})\n      {}\n", info.name, info.unit, info.meaning)
        };
        let groups = self.0.iter().map(|(group, figures)| {
            format!("{group}\n{}", figures.iter().map(figure).collect::<String>())
        });
        groups.collect::<Vec<_>>().join("\n")
    }

    fn json(&self) -> Value {
        json!({ "figures": self.rows() })
    }

    fn rows(&self) -> Vec<Value> {
        let rows = self.0.iter().flat_map(|(group, figures)| {
            figures.iter().map(move |info| {
                json!({ "group": group, "name": info.name, "unit": info.unit, "meaning": info.meaning, "nsight": info.nsight })
            })
        });
        rows.collect()
    }
}

impl Report for Resolved {
    fn text(&self) -> String {
        self.to_toml()
    }

    fn json(&self) -> Value {
        let derived: Value = self.config().derived().into_iter().collect();
        json!({ "gpu": self.name(), "config_hash": self.hash(), "derived": derived, "config": self.to_json() })
    }

    fn rows(&self) -> Vec<Value> {
        flattened(&self.to_json())
            .into_iter()
            .map(|(key, value)| json!({ "key": key, "value": value }))
            .collect()
    }
}
