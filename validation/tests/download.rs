//! Downloads from a mirror that is a folder.

use std::fs;

use cyclewarp_validation::{Manifest, download};
use serde_json::json;
use sha2::{Digest, Sha256};

#[test]
#[ignore = "needs curl"]
fn only_reports_with_the_right_hash_are_kept_and_none_is_fetched_twice() {
    let (mirror, corpus) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::create_dir_all(mirror.path().join("o/r/c")).unwrap();
    fs::write(mirror.path().join("o/r/c/good [1]"), "good [1]").unwrap();
    fs::write(mirror.path().join("o/r/c/changed"), "something else").unwrap();
    let names = ["good [1]", "changed", "gone"];
    let report = |name| json!({ "repo": "o/r", "commit": "c", "path": name, "sha256": format!("{:x}", Sha256::digest(name)) });
    let reports: serde_json::Value = names.into_iter().map(|name| (name, report(name))).collect();
    let launches = names.map(|name| json!({ "id": name, "report": name, "action": 0 }));
    let text = json!({ "schema": 1, "reports": reports, "launches": launches }).to_string();
    let (manifest, url) =
        (Manifest::parse("test", &text).unwrap(), format!("file://{}", mirror.path().display()));

    for is_first in [true, false] {
        let mut outcomes = Vec::new();
        download(&manifest, corpus.path(), Some(&url), &mut |_, outcome| outcomes.push(outcome))
            .unwrap();
        let [good, Err(changed), Err(gone)] = &outcomes[..] else { panic!("{outcomes:?}") };
        assert_eq!(*good, Ok(is_first));
        assert!(changed.contains("SHA-256") && gone.contains("o/r/c/gone"), "{outcomes:?}");
        assert_eq!(fs::read_dir(corpus.path()).unwrap().count(), 1);
    }
}
