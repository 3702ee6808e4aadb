//! Writes steps as instruction lines, with no more in them than Accel-Sim's tracer records.

use std::io::Write;

use cyclewarp_isa::{
    Chunk, Cursor, Instruction, LaneMask, LanePattern, OperandKind, Program, Register,
    RegisterFile, Space,
};

/// Accel-Sim 1.x aborts on more.
const MAX_SOURCES: usize = 4;
/// The tracer's number for `RZ`.
const ZERO_REGISTER: u8 = 255;

/// The parts of an instruction's lines that do not change.
struct Template {
    pc: String,
    /// From the number of destinations to the access width.
    operands: String,
    has_addresses: bool,
    immediate: String,
}

pub(super) struct LineWriter(Vec<Template>);

impl LineWriter {
    pub(super) fn new(program: &Program) -> Self {
        Self(program.instructions.iter().map(Template::of).collect())
    }

    /// Appends a line for each step, and counts them.
    pub(super) fn write(&self, chunk: &Chunk, text: &mut Vec<u8>) -> u64 {
        let (mut cursor, mut lines) = (Cursor::default(), 0);
        while let Some(step) = cursor.advance(chunk) {
            let template = &self.0[step.instruction.index()];
            text.extend(template.pc.as_bytes());
            text.extend(
                (0..8)
                    .rev()
                    .map(|digit| b"0123456789abcdef"[step.mask.0 as usize >> (4 * digit) & 15]),
            );
            text.extend(template.operands.as_bytes());
            if template.has_addresses {
                // The second access of an `LDGSTS`, the shared one, has no place in a grouped file.
                write_addresses(step.mask, cursor.access(chunk), text);
            }
            text.extend(template.immediate.as_bytes());
            lines += 1;
        }
        lines
    }
}

impl Template {
    fn of(instruction: &Instruction) -> Self {
        let regular = |register: Register| {
            (register.file() == RegisterFile::Regular).then(|| register.number())
        };
        let (mut destinations, mut sources, mut immediate) = (Vec::new(), Vec::new(), 0);
        for (position, operand) in instruction.operands.iter().enumerate() {
            match operand.kind {
                OperandKind::Register(register) if position == 0 => {
                    destinations.extend(regular(register))
                }
                OperandKind::Register(register) => sources.extend(regular(register)),
                OperandKind::Memory(address) => {
                    sources.push(address.base.and_then(regular).unwrap_or(ZERO_REGISTER));
                }
                OperandKind::Integer(value) => immediate = value as i32,
                _ => {}
            }
        }
        sources.truncate(MAX_SOURCES);
        let list = |registers: Vec<u8>| {
            registers.iter().fold(registers.len().to_string(), |list, n| format!("{list} R{n}"))
        };
        let access = instruction.memory().filter(|access| access.space != Space::Constant);
        let form = instruction.form();
        let commit = if form.contains("GMMA") { " 0" } else { "" };
        let width = access.map_or(0, |access| access.bytes);
        Self {
            pc: format!("{:04x} ", instruction.pc.0),
            operands: format!(" {} {form} {}{commit} {width} ", list(destinations), list(sources)),
            has_addresses: access.is_some(),
            immediate: format!("{immediate} \n"),
        }
    }
}

fn write_addresses(mask: LaneMask, access: Option<(u64, &LanePattern)>, text: &mut Vec<u8>) {
    // A line needs an address for every lane. One that has none, such as a lane that only fills
    // its part of an `LDGSTS` with zeros, repeats its neighbour's, which adds no traffic.
    let (accessing, base, offsets) = access
        .map_or((0, 0, &[][..]), |(base, pattern)| (pattern.mask().0, base, pattern.offsets()));
    let mut addresses = smallvec::SmallVec::<[u64; 32]>::new();
    addresses.extend(mask.lanes().map(|lane| {
        let up_to_here = (accessing << (31 - lane)).count_ones() as usize;
        base.wrapping_add_signed(offsets.get(up_to_here.saturating_sub(1)).copied().unwrap_or(0))
    }));

    let first = addresses.first().copied().unwrap_or(0);
    let deltas = || addresses.windows(2).map(|pair| pair[1].wrapping_sub(pair[0]) as i64);
    let stride = deltas().next().unwrap_or(0);
    // Accel-Sim applies a stride only up to the first gap in the mask.
    let lanes = mask.0.unbounded_shr(mask.0.trailing_zeros());
    let has_no_gap = lanes & lanes.wrapping_add(1) == 0;
    let is_strided =
        has_no_gap && i32::try_from(stride).is_ok() && deltas().all(|delta| delta == stride);
    let written = if is_strided {
        write!(text, "1 {first:#x} {stride} ")
    } else {
        write!(text, "2 {first:#x} ")
            .and_then(|()| deltas().try_for_each(|delta| write!(text, "{delta} ")))
    };
    written.expect("writing to memory succeeds");
}
