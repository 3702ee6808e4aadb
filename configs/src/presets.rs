//! The built-in GPUs. To add one, write its file and name it here.

use cyclewarp_isa::Arch;

macro_rules! embed {
    ($($name:literal)+) => {
        [$(($name, include_str!(concat!("../presets/", $name, ".toml")))),+]
    };
}

/// The `arch/` files are what the products extend; they are not complete by themselves.
const FILES: &[(&str, &str)] = &embed! {
    "v100"
    "rtx-2080ti" "t4"
    "rtx-a6000" "a40" "rtx-3080" "rtx-3090" "a100-40gb" "a100-80gb"
    "rtx-4090" "l40"
    "h100-sxm" "h100-pcie" "h100-nvl" "h800-pcie" "h200" "gh200"
    "rtx-5090" "rtx-5080" "rtx-5070ti" "b200"
    "arch/sm_70" "arch/sm_75" "arch/sm_80" "arch/sm_86" "arch/sm_89" "arch/sm_90"
    "arch/sm_100" "arch/sm_120"
};

/// Other names for presets.
pub const ALIASES: &[(&str, &str)] = &[
    ("ampere", "rtx-a6000"),
    ("ada", "rtx-4090"),
    ("hopper", "h100-sxm"),
    ("blackwell", "rtx-5090"),
];

/// The names of the built-in GPUs, oldest generation first.
pub fn preset_names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|&(name, _)| name).filter(|name| !name.starts_with("arch/"))
}

/// The preset for code of this architecture. Pascal code runs on Volta.
pub fn default_preset(arch: Arch) -> &'static str {
    match arch.version() {
        ..75 => "v100",
        75 => "rtx-2080ti",
        80 => "a100-80gb",
        89 => "rtx-4090",
        90 => "h100-sxm",
        100..120 => "b200",
        120.. => "rtx-5090",
        _ => "rtx-a6000",
    }
}

/// The proper name and the text of a preset or alias.
pub(crate) fn find(name: &str) -> Option<(&'static str, &'static str)> {
    let name = name.to_ascii_lowercase();
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(&*name, |&(_, name)| name);
    FILES.iter().copied().find(|&(own, _)| own == name)
}

/// The presets that someone who wrote `name` may mean: those of the product number in it, such as
/// `h100` or `4090`, or else an alias that is spelt almost alike. A wrong digit makes another GPU.
pub(crate) fn resembling(name: &str) -> Vec<&'static str> {
    let name = name.to_ascii_lowercase();
    let numbers = |text: &str| -> Vec<String> {
        let runs = text.split(|letter: char| !letter.is_ascii_digit());
        runs.filter(|run| !run.is_empty()).map(Into::into).collect()
    };
    let is_its_product = |preset: &&str| {
        let product = preset.trim_start_matches("rtx-").split('-').next().unwrap_or(preset);
        let is_cut_short = name.len() > "rtx-".len() + 2 && preset.starts_with(&name);
        is_cut_short
            || name.contains(product.trim_end_matches("ti"))
                && numbers(&name).contains(&numbers(product)[0])
    };
    let products: Vec<_> = preset_names().filter(is_its_product).collect();
    if !products.is_empty() {
        return products;
    }
    let aliases = ALIASES.iter().map(|&(alias, _)| alias);
    aliases.filter(|alias| strsim::damerau_levenshtein(&name, alias) <= 1).collect()
}
