//! The built-in points, and the file of the measuring kit.

use cyclewarp_micro::{Basis, kit, points, sources};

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
    let answers: Vec<_> = kit::tasks().map(|task| (task, "33.5 1410".into())).collect();
    let file = kit::write("Some card", &answers);
    for saved in [
        file.clone(),
        file.replace(',', "\t").replace("value", "Value"),
        format!("\u{feff}{}\r\n,,,,\r\n", file.replace('\n', "\r\n")),
    ] {
        let points = kit::read(&saved).unwrap();
        assert_eq!((points.len(), points[0].measured), (answers.len(), 33.5));
        assert!(points[0].id.starts_with("measured/device_attribute/"));
    }
    assert!(
        kit::read(&kit::write("cyclewarp: a40", &answers)).unwrap()[0].id.starts_with("simulated/")
    );
    for (from, to, line) in
        [("question", "id", 2), ("33.5", "-1", 3), ("1410", "fast", 3), ("name=", "name=9999", 3)]
    {
        assert_eq!(kit::read(&file.replace(from, to)).unwrap_err().0, line, "{from}");
    }
}

#[test]
fn a_table_reads_the_same_from_a_spreadsheet_of_any_locale() {
    let answers: Vec<_> = kit::tasks().map(|task| (task, "1234.5 1410".into())).collect();
    let clean = kit::write("Some card", &answers);
    let figures = |text: &str| -> Vec<_> {
        let points = kit::read(text).unwrap().into_iter();
        points.map(|point| format!("{point:?}")).collect()
    };
    for (title, separator, value, clock) in [
        ("", ";", "1234,5", "1410"),
        ("sep=;\n", ";", "1.234,50", "1.410"),
        ("My card\t\t\n\t\t\n", "\t", "1\u{202f}234,5", "1\u{202f}410"),
        ("", ",", "\"1,234.50\"", "\"1,410\""),
        ("", ",", "\"1234,5\"", "1410.0"),
        ("", ";", "1'234.5", "1,41E+03"),
    ] {
        let row = |line: &str| {
            let cells = line.split(',').map(|cell| match cell {
                "1234.5" => value.into(),
                "1410" => clock.into(),
                other if other.contains(separator) => format!("\"{other}\""),
                other => other.into(),
            });
            format!("{}{separator}\n", cells.collect::<Vec<_>>().join(separator))
        };
        let saved: String = clean.lines().map(row).collect();
        assert_eq!(figures(&format!("{title}{saved}")), figures(&clean), "{value}");
    }
}

#[test]
fn a_number_that_two_locales_read_differently_is_refused_with_both_readings() {
    let answers: Vec<_> = kit::tasks().map(|task| (task, "1.234 1410".into())).collect();
    let (_, why) = kit::read(&kit::write("Some card", &answers).replace(',', "\t")).unwrap_err();
    assert!(why.contains("can be 1.234 or 1234"), "{why}");
}
