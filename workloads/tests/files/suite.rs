use cyclewarp_isa::Arch;
use cyclewarp_launch::{Workload, suite, suite_members};

use crate::support::run;

#[test]
fn every_workload_matches_its_reference_on_every_architecture() {
    for workload in suite() {
        for arch in workload.archs() {
            let name = format!("{}:small", workload.input());
            let opened = Workload::open(name.as_ref(), Some(arch)).unwrap();
            assert_eq!(opened.arch(), Some(arch));
            let (_, notes) = run(&opened).unwrap_or_else(|error| panic!("{arch}: {error}"));
            assert!(notes[0].contains("matches the reference"), "{name}: {notes:?}");
        }
    }
}

#[test]
fn every_size_opens() {
    for size in ["", ":small", ":large"] {
        let all = Workload::open(format!("suite:all{size}").as_ref(), None).unwrap();
        assert!(all.launch_count() > suite().len());
    }
}

#[test]
fn a_group_runs_its_workloads_in_turn_over_buffers_of_their_own() {
    // Hopper's attention reads tensor maps, which count on from the last buffer.
    let run_of =
        |name: &str| run(&Workload::open(name.as_ref(), Some(Arch::SM90)).unwrap()).unwrap();
    let members = suite_members("suite:ml:small").unwrap();
    let (counts, notes) = run_of("suite:ml:small");
    assert_eq!(counts, Vec::from_iter(members.iter().flat_map(|member| run_of(member).0)));
    assert_eq!(notes.len(), members.len());
    assert!(notes[1].starts_with("prefill-attention: `out` matches"), "{notes:?}");
}

#[test]
fn work_that_is_left_undone_is_noticed() {
    for (name, why) in [
        ("gemv:small,rows=41", "element 40"),
        ("cg:small,side=9", "differs"),
        ("sssp-road:small,rounds=3", "raise `rounds`"),
    ] {
        let workload = Workload::open(format!("suite:{name}").as_ref(), None).unwrap();
        let message = run(&workload).unwrap_err().to_string();
        assert!(message.contains(why), "{message}");
    }
    let message = Workload::open("suite:graphs".as_ref(), None).err().unwrap().to_string();
    assert!(message.contains("graph"), "{message}");
}
