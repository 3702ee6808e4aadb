//! What a mangled name says of a kernel: its plain name and the kinds of its parameters.

use cpp_demangle::{DemangleOptions, Symbol};

use crate::file::Scalar;

/// What a parameter is, as far as its C++ type tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Pointer,
    Integer,
    Float(Scalar),
    /// A struct or an enum, or anything in an `extern "C"` kernel.
    Unknown,
}

/// `ns::scale<float>(float*, int)`; None for a name that is not mangled.
pub(crate) fn demangled(name: &str) -> Option<String> {
    Symbol::new(name).ok()?.demangle_with_options(&DemangleOptions::new().no_return_type()).ok()
}

/// Whether `wanted` is this kernel's symbol, or its name with or without namespace, template
/// arguments and parameters.
pub(crate) fn is_called(symbol: &str, wanted: &str) -> bool {
    let Some(full) = demangled(symbol) else { return symbol == wanted };
    let squeezed = |text: &str| text.replace(' ', "");
    let qualified = parameter_list(&full).map_or(&*full, |(name, _)| name);
    let untemplated = qualified.split('<').next().unwrap_or(qualified);
    let wanted_here =
        |name: &str| format!("::{}", squeezed(name)).ends_with(&format!("::{}", squeezed(wanted)));
    symbol == wanted || [&full, qualified, untemplated].into_iter().any(wanted_here)
}

/// The C++ type of each parameter, with its kind.
pub(crate) fn parameters(symbol: &str) -> Option<Vec<(String, Kind)>> {
    let full = demangled(symbol)?;
    let mut depth = 0;
    let types = parameter_list(&full)?.1.split(|c| {
        depth += i32::from("(<{".contains(c)) - i32::from(")>}".contains(c));
        depth == 0 && c == ','
    });
    Some(types.map(str::trim).map(|name| (name.into(), kind_of(name))).collect())
}

/// Splits at the parenthesis that matches the last one.
fn parameter_list(full: &str) -> Option<(&str, &str)> {
    let mut depth = 1;
    full.strip_suffix(')')?.rsplit_once(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    })
}

fn kind_of(name: &str) -> Kind {
    const INTEGER_WORDS: [&str; 7] = ["bool", "char", "short", "int", "long", "signed", "unsigned"];
    match name {
        "float" => Kind::Float(Scalar::F32),
        "double" => Kind::Float(Scalar::F64),
        "__half" => Kind::Float(Scalar::F16),
        "__nv_bfloat16" => Kind::Float(Scalar::Bf16),
        _ if name.ends_with('*') => Kind::Pointer,
        _ if name.split(' ').all(|word| INTEGER_WORDS.contains(&word)) => Kind::Integer,
        _ => Kind::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEMPLATE: &str = "_ZN2ns5scaleIfLi4EEEvPT_4PairIS1_iEmS1_";

    #[test]
    fn a_kernel_answers_to_each_form_of_its_name() {
        for name in [TEMPLATE, "scale", "ns::scale", "scale<float,4>", "ns::scale<float, 4>"] {
            assert!(is_called(TEMPLATE, name), "{name}");
        }
        for name in ["cale", "scale<int, 4>", "ns", ""] {
            assert!(!is_called(TEMPLATE, name), "{name}");
        }
        assert!(is_called("plain", "plain"));
    }

    #[test]
    fn commas_inside_a_type_do_not_split_it() {
        let kinds: Vec<_> =
            parameters(TEMPLATE).unwrap().into_iter().map(|(_, kind)| kind).collect();
        assert_eq!(kinds, [Kind::Pointer, Kind::Unknown, Kind::Integer, Kind::Float(Scalar::F32)]);
    }
}
