//! Tells whether a kernel's name, as Nsight Compute prints it, is that of a symbol.

use cyclewarp_driver::output::demangled;

/// The function's name and its template arguments, word by word. The profiler leaves out namespaces
/// and the types of values, and spells `true` as 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct KernelName(Vec<String>);

impl KernelName {
    /// Of a symbol, or of a name with or without its parameters.
    pub(super) fn of(text: &str) -> Self {
        let text = demangled(text).replace("<unnamed>", "unnamed");
        // `char*` and `char *` are the same two words.
        let text = text.replace('*', " * ");
        let text = text
            .strip_prefix("void")
            .filter(|rest| rest.starts_with(char::is_whitespace))
            .unwrap_or(&text);
        let (mut words, mut word, mut parentheses) = (Vec::new(), String::new(), 0usize);
        for c in text.chars().chain([' ']) {
            match c {
                '(' => parentheses += 1,
                ')' => parentheses = parentheses.saturating_sub(1),
                _ if parentheses > 0 => {}
                ':' => word.clear(),
                _ if c.is_alphanumeric() || "_-*".contains(c) => word.push(c),
                _ if word.is_empty() => {}
                _ => words.push(plain(&std::mem::take(&mut word))),
            }
        }
        // No two demanglers spell a closure alike.
        if text.contains("lambda") {
            words.truncate(1);
        }
        Self(words)
    }
}

fn plain(word: &str) -> String {
    let is_number = word.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    match word {
        "true" => "1",
        "false" => "0",
        _ if is_number => word.trim_end_matches(['u', 'l', 'U', 'L']),
        _ => word,
    }
    .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profilers_spelling_names_the_symbol_and_no_other_instance() {
        let is = |printed, symbol| KernelName::of(printed) == KernelName::of(symbol);
        assert!(is("add(float *, int)", "_Z3addPfi"));
        assert!(is("add", "add"));
        assert!(is("_Z3addPfi", "_Z3addPfi"));
        assert!(is("void scan<float, 1, 64>(T1 *)", "_ZN4util4scanIfLb1ELj64EEEvPT_"));
        assert!(is("void scan<float, (bool)1, (unsigned int)64>(T1 *)", "_Z4scanIfLb1ELj64EEvPT_"));
        assert!(is("void fill<char *>(T1)", "_ZN12_GLOBAL__N_14fillIPcEEvT_"));
        assert!(!is("void fill<char>(T1)", "_Z4fillIPcEvT_"));
        assert!(!is("void scan<float, 0, 64>(T1 *)", "_Z4scanIfLb1ELj64EEvPT_"));
        assert!(!is("void scan<double, 1, 64>(T1 *)", "_Z4scanIfLb1ELj64EEvPT_"));
        assert!(!is("add(float *, int)", "_Z4add2Pfi"));
    }
}
