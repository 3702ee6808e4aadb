//! Scripted listings.

use cyclewarp_isa::{Arch, Barrier, ControlOrigin, Dim3};
use cyclewarp_traces::Input;

use crate::folders::commands;
use crate::support::*;

pub(crate) const LOOP: &str = "\
.kernel stride
.target sm_80
.grid 3
.block 40
.shared 512
.registers 12
.copy 0x1000, 4_096
again:
    LDG.E R4, [R2.64]          ; stall=2 write=SB1 at=0x1000+4*gid+1024*visit
    LDGSTS.E [R5], [R2.64]     ; mask=0x3 at=0x9000+4*lane to=64*visit+8*lane wrap=128
    FADD R6, R4.reuse, -1.5    ; stall=4 wait=SB1 warps=1
    BAR.SYNC 0x2, 0x40         ; stall=6
@P0 BRA again                  ; stall=5 yield taken=2
    EXIT
";

#[test]
fn directives_describe_the_launch() {
    let kernel = script(LOOP);
    let launch = &kernel.launch;
    assert_eq!((launch.grid, launch.block), (Dim3::new(3, 1, 1), Dim3::new(40, 1, 1)));
    assert_eq!((launch.shared_bytes, launch.registers), (512, 12));
    assert_eq!((kernel.program.arch, kernel.program.control), (Arch::SM80, ControlOrigin::Given));
    assert_eq!(commands(&Scratch::new().file("a.sass", LOOP)), ["0x1000+4096", "stride"]);
}

#[test]
fn notes_give_trips_masks_and_addresses() {
    let blocks = steps(script(LOOP));
    let [full, partial] = &blocks[2].1[..] else { panic!("two warps") };
    let masks = |steps: &[Executed]| steps.iter().map(|step| step.mask).collect::<Vec<_>>();
    assert_eq!(masks(&full[..5]), [!0, 3, 0, !0, !0]);
    assert_eq!(masks(&partial[10..]), [0xff, 3, 0xff, 0xff, 0, 0xff]);
    assert_eq!(partial[5].accesses[0][1], 0x1000 + 4 * (80 + 33) + 1024);
    assert_eq!(full[6].accesses, [[0x9000, 0x9004], [64, 72]]);
    assert_eq!(full[11].accesses[1], [0, 8]);
    assert_eq!(full[3].barrier, Barrier { id: 2, threads: Some(64) });
}

#[test]
fn a_script_as_people_save_it_reads_the_same() {
    for text in [
        LOOP.replace('\n', "\r\n"),
        format!("\u{feff}{}", LOOP.trim_end()),
        LOOP.replace("  ", "\t"),
    ] {
        assert_eq!(steps(script(&text)), steps(script(LOOP)));
    }
}

#[test]
fn mistakes_are_reported_at_their_lines() {
    for (sound, faulty, line, expected) in [
        (".grid", ".gird", 3, "unknown directive `.gird`; use .kernel"),
        (".block 40", ".block 40, 40", 4, "1 to 1024 threads"),
        (".registers 12", ".registers 256", 6, "at most 255"),
        (" at=0x1000+4*gid+1024*visit", "", 9, "such as `at=0x1000+4*lane`"),
        ("4*gid", "4*thread", 9, "one of lane, warp, tid"),
        ("warps=1", "wraps=1", 11, "unknown note `wraps`"),
        ("warps=1", "warps=3-1", 11, "`3-1`"),
        ("warps=1", "at=0", 11, "`at` belongs"),
        ("warps=1", "taken=1", 11, "`taken` belongs"),
        ("0x2, 0x40", "0x10", 12, "barriers 0x0 to 0xf"),
        (" taken=2", "", 13, "such as `taken=9`"),
        ("BRA again", "BRA agian", 13, "not a label"),
    ] {
        let refusal =
            message(Input::open(&Scratch::new().file("a.sass", LOOP.replacen(sound, faulty, 1))));
        assert_has(&refusal, &[&format!("a.sass:{line}: "), expected]);
    }
}
