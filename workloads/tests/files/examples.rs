use cyclewarp_launch::{RunOptions, Workload, examples};
use cyclewarp_traces::Census;

use crate::support::run;

#[test]
fn every_example_matches_its_reference_on_every_architecture() {
    for (example, arch) in
        examples().iter().flat_map(|own| own.archs().into_iter().map(move |arch| (own, arch)))
    {
        let name = format!("example:{}:small", example.name());
        let workload = Workload::open(name.as_ref(), Some(arch)).unwrap();
        assert_eq!(workload.arch(), Some(arch));
        let (_, notes) = run(&workload).unwrap_or_else(|error| panic!("{arch}: {error}"));
        assert!(
            notes.len() == 1 && notes[0].contains("matches the reference"),
            "{name}: {notes:?}"
        );
    }
}

#[test]
fn a_result_that_differs_from_the_reference_is_an_error() {
    // The kernel works on whole tiles of 128 rows, so the last eight stay zero.
    let workload = Workload::open("example:sgemm:small,m=136".as_ref(), None).unwrap();
    let message = run(&workload).unwrap_err().to_string();
    assert!(
        message.contains("differs from the reference") && message.contains("is 0.0,"),
        "{message}"
    );
}

#[test]
fn a_launch_alone_sees_what_the_launches_before_it_wrote() {
    let workload = Workload::open("example:bfs:small".as_ref(), None).unwrap();
    let (counts, _) = run(&workload).unwrap();
    assert!(counts[3] > 2 * counts[0], "{counts:?}");

    let mut options = RunOptions::default();
    (options.results, options.twins) = (false, true);
    let ready = workload.start(&[4], options).unwrap().next().unwrap().unwrap();
    for mut kernel in [ready.kernel, ready.twin.unwrap()] {
        assert_eq!(Census::of(&mut kernel).unwrap().warp_instructions, counts[3]);
    }
}
