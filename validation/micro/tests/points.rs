//! The built-in points, and the file of the measuring kit.

use cyclewarp_micro::{Basis, points, sources};

#[test]
fn the_tables_and_listings_can_be_read() {
    let timed = |generation| {
        points()
            .iter()
            .filter(|own| own.basis == Basis::Timed && own.generation == generation)
            .count()
    };
    assert_eq!(["ampere", "ada", "hopper"].map(timed), [250, 99, 480]);
    let ids: std::collections::BTreeSet<_> = points().iter().map(|point| &point.id).collect();
    assert_eq!(ids.len(), points().len());
    for source in sources() {
        assert!(cyclewarp_exec::Module::parse(source.listing).unwrap().kernels().next().is_some());
    }
}

#[test]
fn the_kits_file_is_read_back_and_its_mistakes_have_their_lines() {
    use cyclewarp_micro::kit;
    let answers: Vec<_> = kit::tasks().map(|task| (task, "33.5 1410".into())).collect();
    let file = kit::write("Some card", &answers);
    for saved in [
        file.clone(),
        file.replace(',', "\t").replace("value", "Value"),
        format!("\u{feff}{}\r\n,,,,\r\n", file.replace('\n', "\r\n")),
    ] {
        let points = kit::read(&saved).unwrap();
        assert_eq!((points.len(), points[0].measured), (answers.len(), 33.5));
        assert!(points[0].id.starts_with("measured/chase_latency/"));
    }
    assert!(
        kit::read(&kit::write("cyclewarp: a40", &answers)).unwrap()[0].id.starts_with("simulated/")
    );
    for (from, to, line) in
        [("question", "id", 2), ("33.5", "-1", 3), ("1410", "fast", 3), ("kib=", "kib=9999", 3)]
    {
        assert_eq!(kit::read(&file.replace(from, to)).unwrap_err().0, line, "{from}");
    }
}
