//! The cases that the fuzzer starts from, and those with which it has found faults.

use std::fs;
use std::path::Path;

#[test]
fn each_valid_case_is_read_and_each_other_is_refused_without_a_panic() {
    let cases: Vec<_> =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("cases")).unwrap().collect();
    assert!(cases.len() > 10);
    for case in cases.into_iter().map(Result::unwrap) {
        let (name, outcome) =
            (case.file_name(), cyclewarp_fuzz::feed(&fs::read(case.path()).unwrap()));
        assert_eq!(
            outcome.is_ok(),
            name.to_string_lossy().starts_with("valid-"),
            "{name:?}: {outcome:?}"
        );
    }
}
