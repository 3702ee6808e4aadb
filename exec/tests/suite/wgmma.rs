//! `wgmma` in every width, type and layout, against a plain product of small whole numbers.

use cyclewarp_exec::{Device, Fill, Module};

use crate::support::{call, download, random, record_and_run, upload};

/// Where A and B lie in shared memory, and the room for each.
const PLACES: [usize; 2] = [2048, 2048 + ROOM];
const ROOM: usize = 32 << 10;

#[derive(Clone, Copy)]
struct Layout {
    /// In bytes; 16 for no swizzle.
    span: usize,
    is_transposed: bool,
}

impl Layout {
    /// The descriptor's leading and stride offsets, which leave gaps so that a mix-up shows.
    fn offsets(self) -> [usize; 2] {
        match (self.span, self.is_transposed) {
            (16, _) => [128, 512],
            (span, false) => [16, 8 * span],
            (span, true) => [32 * span, 8 * span],
        }
    }

    /// The PTX manual's canonical layouts, as atoms of 8 rows of `span` bytes.
    fn place(self, i: usize, byte: usize) -> usize {
        let ([leading, stride], span) = (self.offsets(), self.span);
        let (row, along) =
            if self.is_transposed { (byte / 2, 2 * i + byte % 2) } else { (i, byte) };
        let [next_rows, next_along] =
            if span == 16 && self.is_transposed { [leading, stride] } else { [stride, leading] };
        let piece = (along % span / 16) ^ (row % 8 * span / 128);
        row / 8 * next_rows + along / span * next_along + row % 8 * span + 16 * piece + along % 16
    }

    fn descriptor(self, start: usize) -> u64 {
        let ([leading, stride], mode) =
            (self.offsets(), [0, 3, 2, 1][(self.span / 16).ilog2() as usize]);
        ((start / 16) | ((leading / 16) << 16) | ((stride / 16) << 32) | (mode << 62)) as u64
    }
}

/// The bits of -2 to 2, and their size.
fn encode(kind: &str, value: i64) -> (u32, usize) {
    let float = |one: u32, two: u32, sign: u32| {
        [0, one, two][value.unsigned_abs() as usize] | if value < 0 { sign } else { 0 }
    };
    match kind {
        "F16" => (float(0x3c00, 0x4000, 0x8000), 2),
        "BF16" => (float(0x3f80, 0x4000, 0x8000), 2),
        "TF32" => ((value as f32).to_bits() | (0x1fff * u32::from(value != 0)), 4),
        "E4M3" => (float(0x38, 0x40, 0x80), 1),
        "E5M2" => (float(0x3c, 0x40, 0x80), 1),
        _ => (value as u32, 1),
    }
}

/// `form` has `{}` for the shape. The product is issued twice, the first time without C.
fn check(form: &str, kinds: [&str; 2], n: usize, layouts: [Option<Layout>; 2], is_negated: bool) {
    let size = encode(kinds[0], 0).1;
    let (k, sums_halves) = (32 / size, form.contains(".F16"));
    let value = |side: usize, i: usize, j: usize| {
        (random((side + 2 * (i * 64 + j)) as u64) % if kinds[side] == "U8" { 3 } else { 5 }) as i64
            - if kinds[side] == "U8" { 0 } else { 2 }
    };
    let byte_of = |side: usize, i, byte: usize| {
        encode(kinds[side], value(side, i, byte / size)).0.to_le_bytes()[byte % size]
    };
    let mut image = vec![0x7b; 2 * ROOM];
    for (side, layout) in layouts.iter().enumerate().filter_map(|(side, own)| Some((side, (*own)?)))
    {
        for (i, byte) in (0..[64, n][side]).flat_map(|i| (0..32).map(move |byte| (i, byte))) {
            image[side * ROOM + layout.place(i, byte)] = byte_of(side, i, byte).into();
        }
    }
    let fragment = |at: usize| {
        let (thread, register) = (at / 16, at / 4 % 4);
        byte_of(
            0,
            thread / 32 * 16 + thread % 32 / 4 + register % 2 * 8,
            register / 2 * 16 + thread % 4 * 4 + at % 4,
        )
        .into()
    };

    let registers = n / if sums_halves { 4 } else { 2 };
    let transposed = |side: usize| layouts[side].is_some_and(|own| own.is_transposed);
    let suffixes: String =
        [(is_negated, ".negB"), (transposed(0), ".tnspA"), (transposed(1), ".tnspB")]
            .iter()
            .filter(|own| own.0)
            .map(|own| own.1)
            .collect();
    let a = if layouts[0].is_none() { "R12, " } else { "" };
    let product =
        format!("{} R24, {a}gdesc[UR8]{suffixes}, R24", form.replace("{}", &format!("64x{n}x{k}")));
    let stores: String =
        (0..registers).map(|r| format!("STG.E [R6.64+{:#x}], R{} ;\n", 512 * r, 24 + r)).collect();
    let module = Module::parse(&format!(
        ".target sm_90\nFunction : k
        S2R R0, SR_TID.X ;\nULDC.64 UR4, c[0x0][0x210] ;\nULDC.64 UR8, c[0x0][0x228] ;\nULDC.64 UR10, c[0x0][0x230] ;
        UMOV UR6, 0x800 ;\nUMOV UR7, 0x400 ;\nUMOV UR12, 0x1000 ;\nUBLKCP.S.G [UR6], [UR4], UR12 ;
        LDC.64 R2, c[0x0][0x218] ;\nIMAD.WIDE R2, R0, 0x10, R2 ;\nLDG.E.128 R12, [R2.64] ;
        LDC.64 R6, c[0x0][0x220] ;\nIMAD.WIDE R6, R0, 0x4, R6 ;\nMOV R24, 0x3c003c00 ;
        WARPGROUP.ARRIVE ;\n{product}, !UPT ;\n{product}, gsb0 ;\nWARPGROUP.DEPBAR.LE gsb0, 0x0 ;\n{stores}EXIT ;"
    ));
    let mut device = Device::default();
    let image = upload(&mut device, "image", 1, &image);
    let fragments = upload(&mut device, "a", 1, &(0..2048).map(fragment).collect::<Vec<_>>());
    let out = device.allocate("out", 512 * registers as u64, Fill::zero()).unwrap();
    let [a, b] = [0, 1].map(|side| layouts[side].map_or(0, |own| own.descriptor(PLACES[side])));
    let mut call = call(
        &module.unwrap(),
        "k",
        (1, 128),
        &[image.address, fragments.address, out.address, a, b],
    );
    call.dynamic_shared_bytes = (PLACES[1] + ROOM) as u32;
    record_and_run(&mut device, &call);

    let found = download(&device, out, 4);
    for (thread, sum) in (0..128).flat_map(|thread| (0..n / 2).map(move |sum| (thread, sum))) {
        let (row, column) = (
            thread / 32 * 16 + thread % 32 / 4 + sum / 2 % 2 * 8,
            sum / 4 * 8 + thread % 4 * 2 + sum % 2,
        );
        let expected = (0..k).map(|j| value(0, row, j) * value(1, column, j)).sum::<i64>()
            * if is_negated { -2 } else { 2 };
        let found = match () {
            () if sums_halves => {
                half::f16::from_bits((found[sum / 2 * 128 + thread] >> (16 * (sum % 2))) as u16)
                    .to_f32()
            }
            () if form.starts_with('I') => found[sum * 128 + thread] as i32 as f32,
            () => f32::from_bits(found[sum * 128 + thread] as u32),
        };
        assert_eq!(found, expected as f32, "{product}: row {row}, column {column}");
    }
}

const PLAIN: Option<Layout> = Some(Layout { span: 128, is_transposed: false });

#[test]
fn every_width_with_a_in_registers_or_in_shared_memory() {
    for (n, a) in (8..=256).step_by(8).flat_map(|n| [(n, PLAIN), (n, None)]) {
        check("HGMMA.{}.F32", ["F16"; 2], n, [a, PLAIN], n == 24);
    }
}

#[test]
fn every_swizzle_either_way_round() {
    for (span, turned) in
        [16, 32, 64, 128].into_iter().flat_map(|span| (0..4).map(move |turned| (span, turned)))
    {
        let layouts =
            [0, 1].map(|side| Some(Layout { span, is_transposed: turned >> side & 1 == 1 }));
        check("HGMMA.{}.F32.BF16", ["BF16"; 2], 136, layouts, false);
    }
}

#[test]
fn every_type() {
    for (form, kinds) in [
        ("HGMMA.{}.F16", ["F16"; 2]),
        ("HGMMA.{}.F32.TF32", ["TF32"; 2]),
        ("QGMMA.{}.F32.E4M3.E5M2", ["E4M3", "E5M2"]),
        ("QGMMA.{}.F16.E5M2.E4M3", ["E5M2", "E4M3"]),
        ("IGMMA.{}.S8.U8", ["S8", "U8"]),
        ("IGMMA.{}.U8.S8.SAT", ["U8", "S8"]),
    ] {
        for a in [None, Some(Layout { span: 16, is_transposed: false })] {
            check(form, kinds, 48, [a, Some(Layout { span: 64, is_transposed: false })], false);
        }
    }
}
