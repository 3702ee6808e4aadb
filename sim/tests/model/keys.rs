//! No config key is without effect: each one, changed alone, moves the cycles of some kernel.
//! Those of energy move the joules, in `energy.rs`.

use std::ops::{ControlFlow, Range};

use cyclewarp_configs::Resolved;
use cyclewarp_policy::{Site, registered};
use cyclewarp_sim::{Counter, Gpu, HostOptions, SimError, Submission};
use cyclewarp_traces::{Command, Input};
use rayon::prelude::*;
use serde_json::Value;

use crate::{kernel, streaming_copy};

/// The one key that only labels.
const LABEL: &str = "description";
/// A number is changed by at most this factor, so that only an ordinary change counts.
const FACTORS: [f64; 4] = [2.0, 0.5, 4.0, 0.25];

/// The addresses that lie in the host's memory.
const PINNED: Range<u64> = 1 << 40..2 << 40;

/// A kernel on a GPU on which the keys that start with one of `prefixes` should matter.
struct Trial {
    prefixes: Vec<String>,
    config: Resolved,
    script: String,
    /// How often it is launched, each time after the last.
    launches: usize,
}

fn trial(prefixes: &str, preset: &str, settings: &str, script: impl Into<String>) -> Trial {
    let small = "sm.count=4 network.gpcs=2 l2.slices=4 l2.size=256KiB dram.channels=4";
    let settings: Vec<_> = small.split(' ').chain(settings.split_whitespace()).collect();
    let config = Resolved::load(preset, &settings).unwrap();
    let script = format!(".target {}\n{}", config.config().architecture, script.into());
    Trial {
        prefixes: prefixes.split_whitespace().map(Into::into).collect(),
        config,
        script,
        launches: 1,
    }
}

fn looped(body: &str, trips: u32) -> String {
    format!("again:\n{body}\nBRA again ; stall=5 taken={trips}\n")
}

/// An instruction with further control bits. A `#` in it stands for a register, by its `place`.
fn placed(instruction: &str, place: u32, control: &str) -> String {
    let (code, notes) = instruction.split_once(';').unwrap_or((instruction, ""));
    format!("{} ; {control} {notes}\n", code.replace('#', &(16 + 4 * place).to_string()))
}

fn burst(instruction: &str) -> String {
    (0..12).map(|place| placed(instruction, place, "write=SB2")).collect()
}

/// A burst of an instruction, one whose source is then overwritten, and one whose result is used.
fn exercise(instruction: &str) -> String {
    let overwritten = placed(instruction, 0, "stall=2 read=SB0 wait=SB2");
    let used = placed(instruction, 0, "stall=2 write=SB1 wait=SB0");
    looped(&format!("{}NOP\n{overwritten}{used}NOP ; wait=SB1", burst(instruction)), 2)
}

fn units() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (class, preset, instruction) in [
        ("fp32", "a40", "FADD R#, R#, R3"),
        ("int_multiply", "a40", "IMAD R#, R#, R3, RZ"),
        ("alu", "a40", "IADD3 R#, R#, R3, RZ"),
        ("fp16", "a40", "HADD2 R#, R#, R3"),
        ("fp64", "h100-sxm", "DADD R#, R#, R2"),
        ("uniform", "a40", "UIADD3 UR#, UR#, UR3, URZ"),
        ("branch", "a40", "BSSY B0, 0x#0"),
    ] {
        // Under control bits, as compiled: without counters.
        let chain = format!("{} ; stall=8\n", instruction.replace('#', "4"));
        let burst: String =
            (8..24).map(|at| instruction.replace('#', &(2 * at).to_string()) + "\n").collect();
        let script = looped(&(burst + &chain.repeat(4)), 2);
        trials.push(trial(&format!("sm.ops.{class}."), preset, "", script));
    }
    for (prefixes, instruction) in [
        ("sm.ops.special. sm.queues.special.", "MUFU.RCP R#, R2"),
        ("sm.ops.convert64. sm.queues.shared_fp64.", "F2F.F64.F32 R#, R2"),
        ("sm.ops.shuffle. sm.queues.memory.", "SHFL.IDX PT, R#, R2, R3, 0x1f"),
        ("sm.ops.system_register.", "S2R R#, SR_TID.X"),
        ("sm.ops.to_uniform. sm.queues.to_uniform.", "R2UR UR#, R2"),
        ("sm.ops.texture. sm.memory.texture_", "TEX.LL R#, R4, R2, R3"),
    ] {
        trials.push(trial(prefixes, "a40", "", exercise(instruction)));
        // A short queue shows when its entries come back.
        let short = ["special", "shared_fp64", "memory"]
            .map(|queue| format!("sm.queues.{queue}.entries=1"));
        let then_idle =
            exercise(instruction) + &burst(instruction) + &"NOP ; stall=15 yield\n".repeat(9);
        trials.push(trial(prefixes, "a40", &short.join(" "), then_idle));
    }
    trials.push(trial("sm.light_alu", "rtx-5090", "", "IADD R8, R2, R3\n".repeat(32)));
    trials.push(trial(
        "sm.tensor.fp4",
        "rtx-5090",
        "",
        exercise("OMMA.SF.16864.F32.E2M1.E2M1.E8 R#, R4, R8, R#, R2, R3, URZ"),
    ));
    trials.push(trial("sm.wide_product_hold", "a40", "", burst("IMAD.WIDE R#, R2, R3, RZ")));
    trials.push(trial(
        "sm.fp64_switch",
        "a40",
        "",
        burst("DADD R#, R2, R4") + &burst("DMUL R#, R2, R4"),
    ));
    for (key, form) in [
        ("f16", "HMMA.16816.F16"),
        ("f16_to_f32", "HMMA.16816.F32"),
        ("tf32", "HMMA.1688.F32.TF32"),
        ("f64", "DMMA.884"),
        ("fp8", "QMMA.16832.F16.E4M3.E4M3"),
        ("fp8_to_f32", "QMMA.16832.F32.E4M3.E4M3"),
        ("int8", "IMMA.16832.S8.S8"),
        ("int4", "IMMA.16864.S4.S4"),
        ("binary", "BMMA.168256.AND.POPC"),
    ] {
        let prefixes = format!("sm.tensor.{key} sm.tensor.depth sm.register_file.wide");
        trials.push(trial(&prefixes, "rtx-4090", "", exercise(&format!("{form} R#, R4, R8, R#"))));
    }
    trials
}

fn memory_pipeline() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (suffix, bytes) in [("", 4), (".64", 8), (".128", 16)] {
        for (global, other) in [("R2.64", "R2"), ("UR4", "UR4")] {
            for instruction in [
                format!("LDG.E{suffix} R#, [{global}] ; at={bytes}*lane"),
                format!("LDS{suffix} R#, [{other}] ; at={bytes}*lane"),
                format!("LDC{suffix} R#, c[0x3][{other}] ; at=0"),
                format!("STG.E{suffix} [{global}], R# ; at={bytes}*lane"),
                format!("STS{suffix} [{other}], R# ; at={bytes}*lane"),
            ] {
                trials.push(trial("sm.memory.", "a40", "", exercise(&instruction)));
            }
        }
    }
    let copy = "LDGSTS.E [R#], [R2.64] ; at=4*lane to=4*lane";
    trials.push(trial("sm.memory.async", "a40", "", exercise(copy)));
    let without_lanes = format!(".block 128\n{}", exercise("@P0 LDS R#, [UR4] ; mask=0"));
    trials.push(trial("sm.memory.empty", "a40", "", without_lanes));
    let conflicts = format!(".block 128\n{}", exercise("LDS R#, [R2] ; at=16*lane"));
    trials.push(trial("sm.memory.", "a40", "sm.memory.requests=2", conflicts.clone()));
    trials.push(trial(
        "sm.memory.input_queue",
        "a40",
        "",
        conflicts + &"NOP ; stall=9\n".repeat(50),
    ));
    let misses = ".copy 0x2000, 128
                  LDG.E R4, [R2.64] ; stall=2 write=SB0 at=0x90_0000
                  LDG.E R5, [R2.64] ; stall=2 write=SB1 at=0x2000
                  NOP ; wait=SB1\n";
    trials.push(trial("sm.memory.misses", "a40", "", misses.to_owned() + &looped("NOP", 50)));
    trials
}

fn front_end_and_issue() -> Vec<Trial> {
    let long_code = looped(&"FADD R4, R2, R3\n".repeat(400), 2);
    let half = "FADD R4, R2, R3 ; yield\n".repeat(400);
    let two_streams =
        format!(".block 160\nBRA second ; taken=1 warps=4\n{half}EXIT\nsecond:\n{half}");
    let small_caches = "sm.l0i.size=4KiB sm.l0i.ways=4 sm.l1i.size=6KiB sm.l1i.ways=4";
    let fetch_keys = "sm.l0i. sm.l1i. sm.prefetch. sm.fetch. launch.code";
    let constants: String =
        (0..9).map(|line| format!("FADD R4, R2, c[0x3][{:#x}]\n", 64 * line)).collect();
    let busy_between_misses = constants.replace('\n', &format!("\n{}", "NOP\n".repeat(50)));
    let loads = "LDC R4, c[0x3][R2] ; stall=2 write=SB0 wait=SB0 at=64*visit wrap=2112";
    let busy = "FFMA R8, R2.reuse, R4.reuse, R6.reuse\nFFMA R10, R2, R4, R6\nIADD3 R9, R2, R3, RZ ; stall=3";
    let busy = format!(".block 384\n{}", looped(&format!("{busy}\nLDS R12, [R3] ; at=4*lane"), 9));
    let shared_source = "FADD R8, R2, R5\nFADD R10, R2, R7\nFADD R12, R2, R9";
    let fences =
        "MEMBAR.SC.CTA\nMEMBAR.SC.GPU\nBAR.SYNC 0x0\nMEMBAR.SC.SYS\nERRBAR ; stall=0 yield\nNOP";
    vec![
        trial(fetch_keys, "a40", small_caches, long_code),
        trial("sm.fetch.", "a40", "", "BSYNC B0\nRET.REL.NODEC R8 0x0\nNOP"),
        trial("sm.prefetch.streams", "a40", "", two_streams),
        trial("sm.constant.", "a40", "", format!(".block 256\n{}", looped(&constants, 3))),
        trial(
            "sm.constant.miss_hold",
            "a40",
            "",
            format!(".block 256\n{}", looped(&busy_between_misses, 3)),
        ),
        trial("sm.constant.variable", "a40", "", looped(loads, 99)),
        trial("sm.issue. sm.register_ sm.sub_cores sm.dependences", "a40", "", busy),
        trial(
            "sm.scoreboard.",
            "a40",
            "sm.dependences=scoreboard sm.scoreboard.readers=2",
            shared_source,
        ),
        trial(
            "sm.fence. sm.barrier. sm.issue.long_yield",
            "a40",
            "",
            format!(".block 256\n{fences}"),
        ),
    ]
}

fn occupancy_and_launch() -> Vec<Trial> {
    let lingering = |shape: &str| format!(".grid 96\n{shape}\n{}", looped("NOP ; stall=10", 20));
    let keys = "sm.count sm.warps sm.blocks sm.register l1.shared_ l1.carve_outs dispatch. launch.overhead launch.profiler launch.mode";
    let copied = ".copy 0x1000, 128\nLDG.E R4, [R2.64] ; stall=2 write=SB0 at=0x1000+4*lane";
    vec![
        trial(keys, "a40", "", lingering(".block 32")),
        trial(keys, "a40", "", lingering(".block 256\n.registers 40")),
        trial(keys, "a40", "", lingering(".block 32\n.shared 15970")),
        trial(
            "dispatch.policy",
            "a40",
            "",
            format!(
                ".grid 60\n.block 256\n{}",
                looped("LDG.E R4, [R2.64] ; write=SB0 at=128*lane+0x10000*block", 5)
            ),
        ),
        trial("sm.barrier.count", "h100-sxm", "", lingering(".block 32\nBAR.SYNC 0xf")),
        Trial { launches: 2, ..trial("launch.gap", "a40", "", "EXIT") },
        trial("launch.start", "a40", "", copied),
        trial("architecture", "h100-sxm", "", "UCGABAR_ARV"),
    ]
}

fn memory_system() -> Vec<Trial> {
    let rereads = |kib: u32| {
        let load =
            format!("LDG.E.128 R4, [R2.64] ; write=SB0 at=16*tid+4096*visit wrap={}", kib << 10);
        format!(".grid 4\n.block 256\n{}", looped(&load, kib))
    };
    let beyond_l1 = |load: &str| rereads(160).replace("LDG.E.128", load);
    let stores = |address: &str| {
        let store = format!("STG.E [R2.64], R4 ; at={address}");
        format!(".grid 8\n.block 128\n{}MEMBAR.SC.GPU\nEXIT", looped(&store, 15))
    };
    let scattered = "LDG.E R4, [R2.64] ; stall=2 write=SB0 at=9344*lane+131200*visit";
    let atomics = "ATOMG.E.ADD.STRONG.GPU PT, R#, [R2.64], R5 ; at=0";
    let reread = "LDG.E.STRONG.GPU R4, [R2.64] ; write=SB0 at=4*gid";
    let outward = "clocks. network. l2. dram. l1.misses";
    let two_halves = "sm.count=8 network.gpcs=4 network.gpc_sizes=[2,2,2,2] network.gpc_send=32B network.gpc_receive=64B";
    let tight =
        "network.credits=64 l1.misses=64 l2.misses=16 l2.write_backs=2 l2.size=32KiB dram.queue=8";
    vec![
        trial(
            "l1.",
            "a40",
            "l1.size=48KiB l1.carve_outs=[8192]",
            rereads(36).replace("write=SB0", "stall=2 write=SB0 wait=SB0"),
        ),
        trial(
            "l1.least_ l1.spare_",
            "a100-80gb",
            "l1.size=176KiB",
            rereads(100).replace(".grid 4", ".grid 4\n.shared 5000"),
        ),
        trial("l1.least_", "a100-80gb", "l1.size=176KiB", rereads(120)),
        trial("l1.", "a40", "", exercise("LDG.E R#, [R2.64] ; at=132*lane")),
        trial("l1.merge_window", "a40", "", "STG.E [R2.64], R4 ; at=0\nMEMBAR.SC.GPU\nEXIT"),
        trial("l1.merge_window", "a40", "l1.merge_window=8", stores("4*visit+32*gid")),
        trial("l1.merge_", "a40", "", stores("4*visit+32*gid")),
        trial("l1.merge_ network. l2.", "a40", "", stores("4*visit+128*gid")),
        trial(outward, "a40", tight, streaming_copy(32)),
        trial(outward, "h100-sxm", two_halves, streaming_copy(32)),
        trial(outward, "h100-sxm", two_halves, beyond_l1("LDG.E.128.STRONG.GPU")),
        trial(outward, "a40", tight, stores("4*lane+66560*warp+1048576*block+9344*visit")),
        trial(
            "l1.data_size",
            "a40",
            "l1.data_size=64KiB",
            rereads(36).replace("write=SB0", "stall=2 write=SB0 wait=SB0"),
        ),
        trial("l2.replacement", "a40", "l2.size=128KiB", beyond_l1("LDG.E.128.STRONG.GPU")),
        trial("seed dram. l2.fetch", "a40", "", looped(scattered, 30)),
        trial("l2.atomic", "a40", "", exercise(atomics)),
        trial("l2.atomic", "a40", "", exercise(&atomics.replace("at=0", "at=4*lane"))),
        trial("l2.float_", "a40", "", exercise(&atomics.replace("ADD", "ADD.F32.FTZ.RN"))),
        trial("l2.double_", "a40", "", exercise(&atomics.replace("ADD", "ADD.F64.RN"))),
        trial("l2.copies", "h100-sxm", two_halves, stores("4*gid").replace("EXIT", reread)),
        trial(
            "host.",
            "a40",
            "",
            exercise(&format!("LDG.E R#, [R2.64] ; at={}+128*lane", PINNED.start)),
        ),
    ]
}

fn hopper() -> Vec<Trial> {
    let mma = |a: &str| format!("HGMMA.64x8x16.F32 R24, {a}gdesc[UR4], R24, gsb0\n").repeat(12);
    let wait = "WARPGROUP.DEPBAR.LE gsb0, 0x0\n";
    let idle = "NOP ; stall=15 yield\n".repeat(20);
    let mmas = format!(
        ".block 128\nWARPGROUP.ARRIVE\n{}{wait}{}{wait}{}{idle}",
        mma(""),
        mma("R8, "),
        mma("")
    );
    let init = "SYNCS.EXCH.64 URZ, [UR4], UR6 ; at=0x400 value=1 mask=1";
    let expect = |bytes: u32| {
        format!(
            "SYNCS.ARRIVE.TRANS64 R6, [UR4], R0 ; stall=2 write=SB1 at=0x400 value={bytes} mask=1"
        )
    };
    let pass = "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], R1 ; stall=2 write=SB0 wait=SB0 at=0x400 value=0\n";
    let copies = |count: u32, bytes: u32, control: &str, after: &str| {
        let copy = format!(
            "UTMALDG.2D [UR8], [UR10] ; {control} at=0x10_0000 to=0x400 map=0x8000 value={bytes} mask=1\n"
        );
        let copies = copy.repeat(count as usize);
        format!(
            ".copy 0x10_0000, {bytes}\n{init}\n{}\nNOP ; wait=SB1\n{copies}{after}{pass}{pass}",
            expect(count * bytes)
        )
    };
    let cluster = format!(
        ".grid 4\n.cluster 4\n.block 128\n.shared 200000\n.windows 0x1_0000_0000, 0x2_0000_0000
         {init} warps=0\nUCGABAR_ARV\nUCGABAR_WAIT
         {}LD.E R4, [R2.64] ; stall=2 write=SB0 wait=SB0 at=0x1_0100_0800+4*lane
         SYNCS.ARRIVE.TRANS64.RED.A1T0 RZ, [UR4], RZ ; at=0x300_0400+0xff00_0000*block mask=1 warps=0
         {pass}NOP ; wait=SB0\nUCGABAR_ARV\nUCGABAR_WAIT\nEXIT",
        looped("LD.E.128 R4, [R2.64] ; write=SB0 at=0x1_0000_0800+16*lane", 9)
    );
    let tma = "sm.tma. sm.mbarrier.";
    vec![
        trial("sm.warpgroup.", "h100-sxm", "", mmas),
        trial(tma, "h100-sxm", "", copies(1, 128, "", "")),
        trial(tma, "h100-sxm", "", copies(4, 128, "stall=2 read=SB2 wait=SB2", "")),
        trial(tma, "h100-sxm", "sm.tma.queue=2", copies(8, 128, "", &idle.repeat(3))),
        trial(tma, "h100-sxm", "sm.tma.requests=32", copies(1, 16384, "", "")),
        trial("cluster.", "h100-sxm", "network.gpcs=1 cluster.gpc_bandwidth=58B", cluster),
    ]
}

/// The dotted keys of a config, with their values as they are written.
pub(crate) fn leaves(table: &Value, prefix: &str) -> Vec<(String, Value)> {
    let of_member = |(name, value): (&String, &Value)| match value {
        Value::Object(_) => leaves(value, &format!("{prefix}{name}.")),
        _ => vec![(format!("{prefix}{name}"), value.clone())],
    };
    table.as_object().unwrap().iter().flat_map(of_member).collect()
}

/// Other values to try. Those that the config refuses are passed over.
fn variations(value: &Value) -> Vec<Value> {
    const WORDS: [&str; 8] =
        ["profiled", "cold", "warm", "scoreboard", "sm_80", "alu", "special", "fma-heavy"];
    let policies = Site::ALL.into_iter().flat_map(registered).map(|policy| policy.name);
    match value {
        Value::Bool(is_on) => vec![(!is_on).into()],
        Value::Number(number) => FACTORS
            .map(|factor| ((number.as_f64().unwrap().max(1.0) * factor) as u64).into())
            .into(),
        Value::String(text) if text.starts_with(char::is_numeric) => {
            let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap());
            FACTORS
                .map(|factor| format!("{}{unit}", number.parse::<f64>().unwrap() * factor).into())
                .into()
        }
        Value::String(_) => WORDS.into_iter().chain(policies).map(Into::into).collect(),
        Value::Array(list) => {
            let changed = |at: usize| {
                let with =
                    move |element| [&list[..at], &[element], &list[at + 1..]].concat().into();
                variations(&list[at]).into_iter().map(with)
            };
            (0..list.len()).flat_map(changed).collect()
        }
        _ => unreachable!("{value} is no setting"),
    }
}

fn cycles(config: &Resolved, Trial { script, launches, .. }: &Trial) -> Result<u64, SimError> {
    let mut gpu = Gpu::new(config, HostOptions::default());
    for command in Input::from_script("test".as_ref(), script).unwrap().commands {
        if let Command::HostCopy { address, bytes } = command {
            gpu.copy_from_host(address, bytes);
        }
    }
    let submission = |earlier| {
        let mut own = Submission::from(kernel(script));
        (own.kernel.launch.host_memory, own.after) = (vec![PINNED], (0..earlier).collect());
        own
    };
    let all = (0..*launches).map(submission).collect();
    let mut timed = gpu.run_together(all, &mut |_, _| (), &mut |_| ControlFlow::Continue(()))?;
    let last = timed.pop().flatten().unwrap();
    Ok(last.began.0 + last.result.stats.get(Counter::Cycles))
}

#[test]
fn every_key_moves_the_cycles_of_some_kernel() {
    let groups =
        [units, memory_pipeline, front_end_and_issue, occupancy_and_launch, memory_system, hopper];
    let trials: Vec<_> = groups.into_iter().flat_map(|group| group()).collect();
    let usual = |trial @ Trial { config, script, .. }: &Trial| {
        cycles(config, trial).unwrap_or_else(|error| panic!("{error}\n{script}"))
    };
    let usual: Vec<_> = trials.par_iter().map(usual).collect();
    let moves = |key: &str| {
        let is_for_it =
            |(trial, _): &(&Trial, _)| trial.prefixes.iter().any(|prefix| key.starts_with(prefix));
        trials.iter().zip(&usual).filter(is_for_it).any(|(trial @ Trial { config, .. }, &usual)| {
            let value = key.split('.').fold(config.to_json(), |mut table, name| table[name].take());
            let changed = variations(&value)
                .into_iter()
                .map(|other| config.with(&[format!("{key}={other}")]));
            // A refusal is a result too.
            changed.flatten().any(|changed| cycles(&changed, trial).ok() != Some(usual))
        })
    };
    let keys = leaves(&trials[0].config.to_json(), "");
    assert!(keys.len() > 200);
    let idle: Vec<_> = keys
        .par_iter()
        .map(|(key, _)| key)
        .filter(|&key| key != LABEL && !key.starts_with("energy.") && !moves(key))
        .collect();
    assert!(idle.is_empty(), "these keys moved no trial: {idle:#?}");
}
