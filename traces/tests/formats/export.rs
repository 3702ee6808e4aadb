//! Writing Accel-Sim's text, and what both writers promise about their output.

use std::ops::ControlFlow;

use cyclewarp_traces::{Format, TraceWriter};

use crate::folders::commands;
use crate::scripts::LOOP;
use crate::support::*;

#[test]
fn lines_hold_what_the_tracer_would_have_recorded() {
    let code = [
        ("@!P0 IMAD.WIDE R2, R6.reuse, -0x4, c[0x0][0x160]", "ffffffff 1 R2 IMAD.WIDE 1 R6 0 -4"),
        ("ISETP.GE.AND P0, PT, R6, UR4, PT", "ffffffff 0 ISETP.GE.AND 1 R6 0 0"),
        ("SHFL.BFLY PT, R47, R62, 0x1, 0x1f", "ffffffff 0 SHFL.BFLY 2 R47 R62 0 31"),
        ("LDC R1, c[0x0][R4]", "ffffffff 1 R1 LDC 0 0 0"),
        ("LDS.64 R4, [UR4+0x10] ; mask=0xf0 at=8*lane", "000000f0 1 R4 LDS.64 1 R255 8 1 0x20 8 0"),
        ("LDG.E R4, desc[UR4][R2.64] ; mask=0", "00000000 1 R4 LDG.E 1 R2 4 1 0x0 0 0"),
        (
            "STG.E [R2.64], RZ ; mask=0x40000208 at=0x1000+4*lane",
            "40000208 0 STG.E 2 R2 R255 4 2 0x100c 24 84 0",
        ),
        // Accel-Sim would stop applying a stride at the gap.
        ("STS [R2], R3 ; mask=0x5 at=4*lane", "00000005 0 STS 2 R2 R3 4 2 0x0 8 0"),
        (
            "LDGSTS.E [R5], [R2.64] ; at=0x900+4*lane to=0",
            "ffffffff 0 LDGSTS.E 2 R5 R2 4 1 0x900 4 0",
        ),
    ];
    let scratch = Scratch::new();
    write(&scratch.path("out"), Format::AccelSim, script(&code.map(|(sass, _)| sass).join("\n")));
    let text = std::fs::read_to_string(scratch.path("out/kernel-1.traceg")).unwrap();
    let lines = (0..).zip(code).map(|(index, (_, line))| format!("{:04x} {line} \n", 16 * index));
    let body = format!(
        "thread block = 0,0,0\n\nwarp = 0\ninsts = 9\n{}\n#END_TB\n",
        lines.collect::<String>()
    );
    assert_eq!(text.split_once("#BEGIN_TB\n\n").unwrap().1, body);
}

#[test]
fn a_folder_keeps_launches_and_copies() {
    let scratch = Scratch::new();
    let mut writer = TraceWriter::create(&scratch.path("out"), Format::AccelSim).unwrap();
    writer.host_copy(0x7f00, 64);
    for source in [script(LOOP), kernel(sample())] {
        writer = writer.launch(source, &mut |_| ControlFlow::Continue(())).unwrap();
    }
    writer.finish().unwrap();
    assert_eq!(commands(&scratch.path("out")), ["0x7f00+64", "stride", "sample"]);
    assert_eq!(open(&scratch.path("out")).launch, script(LOOP).launch);
}

#[test]
fn a_trace_that_is_stopped_or_dropped_leaves_nothing_behind() {
    for format in [Format::Cwt, Format::AccelSim] {
        let scratch = Scratch::new();
        let start = || TraceWriter::create(&scratch.path("out"), format).unwrap();
        let mut stop_midway =
            |steps| if steps > 40 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        assert_has(&message(start().launch(script(LOOP), &mut stop_midway)), &["out: interrupted"]);
        drop(start().launch(script(LOOP), &mut |_| ControlFlow::Continue(())).unwrap());
        assert_has(&message(start().finish()), &["at least one launch"]);
        assert_eq!(scratch.names(), [""; 0]);
    }
}

#[test]
fn what_is_there_stays_until_the_new_file_is_complete_and_folders_are_never_replaced() {
    let scratch = Scratch::new();
    let path = scratch.file("full/a.cwt", "earlier");
    let writer = TraceWriter::create(&path, Format::Cwt).unwrap();
    let writer = writer.launch(script(LOOP), &mut |_| ControlFlow::Continue(())).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"earlier");
    writer.finish().unwrap();
    assert_eq!(open(&path).launch.name, "stride");

    for (name, format, expected) in [
        ("full", Format::AccelSim, "name a new or empty folder"),
        ("full/a.cwt", Format::AccelSim, "name a new or empty folder"),
        ("full", Format::Cwt, "name a file"),
        ("absent/a.cwt", Format::Cwt, "there is no folder"),
    ] {
        assert_has(&message(TraceWriter::create(&scratch.path(name), format)), &[name, expected]);
    }
    std::fs::create_dir(scratch.path("empty")).unwrap();
    write(&scratch.path("empty"), Format::AccelSim, script(LOOP));
    assert_eq!(commands(&scratch.path("empty")), ["stride"]);
}
