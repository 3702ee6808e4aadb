//! Turns instruction lines into steps, decoding once per pc.
//!
//! The first line of each pc is parsed in full. Later ones are compared with it bytewise, and
//! only their mask and addresses are read.

use std::sync::Arc;

use cyclewarp_isa::{
    AccessKind, Barrier, FlowGraph, Instruction, InstructionId, LaneMask, LanePattern, OpClass,
    Opcode, Pc, Space, Step,
};
use rustc_hash::FxHashMap;

use super::addresses::AddressReader;
use super::line::{Head, Immediates, TailKind, parse_head, parse_immediates};
use super::operands;
use super::tokens::{Tokens, hex};

/// No kernel comes near this; it stops a file of noise from filling the memory.
const MAX_INSTRUCTIONS: usize = 1 << 22;
const MAX_UNKNOWN_LISTED: usize = 50;

/// One decoded line.
pub(super) struct Line {
    pub(super) step: Step,
    pub(super) opcode: Opcode,
    pub(super) access: Option<(u64, Arc<LanePattern>)>,
    pub(super) barrier: Option<Barrier>,
}

/// What the trace showed of the kernel's code.
#[derive(Default)]
pub(super) struct Code {
    pub(super) instructions: Vec<Instruction>,
    /// For each instruction, whether a guard ever switched some of its lanes off.
    pub(super) guarded: Vec<bool>,
    pub(super) flow: FlowGraph,
}

/// What the fast path needs of a static instruction.
struct Known {
    pc: u32,
    opcode: Opcode,
    /// The bytes after the mask that every execution repeats.
    text: Box<[u8]>,
    tail: TailKind,
    barrier: Option<Barrier>,
    /// What followed it last time, and probably will again.
    successor: Option<InstructionId>,
    /// Whether all of its addresses were 0, once it has had any.
    always_null: Option<bool>,
}

#[derive(Default)]
pub(super) struct Decoder {
    code: Code,
    known: Vec<Known>,
    by_pc: FxHashMap<u32, InstructionId>,
    /// A function that the kernel calls starts again at pc 0, so a pc alone is not unique.
    by_head: FxHashMap<(u32, Head), InstructionId>,
    addresses: AddressReader,
    /// Tokens before the pc: ids, SM and source line, as far as the tracer wrote them.
    prefix_tokens: Option<usize>,
    unknown: Vec<(u64, Pc, String)>,
}

impl Decoder {
    /// Decodes the line that follows `previous` in its warp. None for a replay marker.
    #[inline]
    pub(super) fn decode(
        &mut self,
        line: &[u8],
        number: u64,
        previous: Option<Step>,
    ) -> Result<Option<Line>, String> {
        match self.decode_instruction(line, number, previous) {
            Err(_) if Tokens(line).any(is_replay_marker) => Ok(None),
            decoded => decoded.map(Some),
        }
    }

    #[inline]
    fn decode_instruction(
        &mut self,
        line: &[u8],
        number: u64,
        previous: Option<Step>,
    ) -> Result<Line, String> {
        let mut tokens = Tokens(line);
        for _ in 0..self.prefix_tokens.map_or_else(|| self.learn_prefix(line), Ok)? {
            tokens.next();
        }
        let pc = tokens.expect("a hex pc", |token| u32::try_from(hex(token)?).ok())?;
        let mask = tokens.expect("a mask of 8 hex digits", read_mask)?;

        let predicted = previous.and_then(|step| self.known[step.instruction.index()].successor);
        let candidate = predicted.filter(|id| self.known[id.index()].pc == pc);
        let candidate = candidate.or_else(|| self.by_pc.get(&pc).copied());
        let matched =
            candidate.and_then(|id| Some((id, self.known[id.index()].tail_of(tokens.0)?)));
        let (instruction, tail) = matched.map_or_else(|| self.parse(pc, tokens.0, number), Ok)?;

        let step = Step { instruction, mask };
        if let Some(previous) = previous {
            self.observe(previous, step);
        }
        let known = &mut self.known[instruction.index()];
        let mut access = None;
        if known.tail == TailKind::Addresses {
            let (base, pattern) = self.addresses.read(mask, tail)?;
            if known.always_null != Some(false) && !mask.is_empty() {
                known.always_null = Some(pattern.addresses(base).all(|address| address == 0));
            }
            access = Some((base, pattern));
        }
        Ok(Line { step, opcode: known.opcode, access, barrier: known.barrier })
    }

    /// The mask is the first token of eight digits, and the pc precedes it.
    #[cold]
    fn learn_prefix(&mut self, line: &[u8]) -> Result<usize, String> {
        let mask = Tokens(line).skip(1).position(|token| read_mask(token).is_some());
        let prefix =
            mask.ok_or("expected an instruction line with a pc and a mask of 8 hex digits")?;
        self.prefix_tokens = Some(prefix);
        Ok(prefix)
    }

    /// The slow path: the full grammar.
    #[cold]
    fn parse<'a>(
        &mut self,
        pc: u32,
        text: &'a [u8],
        number: u64,
    ) -> Result<(InstructionId, &'a [u8]), String> {
        let (head, tail) = parse_head(text)?;
        if is_replay_marker(head.form.as_bytes()) {
            return Err("a replay marker is not an instruction".into());
        }
        let (immediates, repeated) = match head.tail {
            TailKind::Immediates => (parse_immediates(Tokens(tail))?, text),
            _ => (Immediates::new(), &text[..text.len() - tail.len()]),
        };
        let key = (pc, head);
        if let Some(&id) = self.by_head.get(&key) {
            return Ok((id, tail));
        }
        if self.known.len() == MAX_INSTRUCTIONS {
            return Err(format!(
                "the kernel has over {MAX_INSTRUCTIONS} different instructions; is the file damaged?"
            ));
        }

        let head = &key.1;
        let instruction = operands::instruction(Pc(pc), head, &immediates).unwrap_or_else(|| {
            // Read on, so that one message can list every unknown opcode.
            self.unknown.push((number, Pc(pc), head.form.clone()));
            Instruction::new(Pc(pc), "NOP", &head.form).expect("NOP is an opcode")
        });
        let id = InstructionId(self.known.len() as u32);
        self.known.push(Known {
            pc,
            opcode: instruction.opcode,
            text: repeated.into(),
            tail: head.tail,
            barrier: (instruction.opcode == Opcode::BAR).then(|| operands::barrier(&immediates)),
            successor: None,
            always_null: None,
        });
        self.code.instructions.push(instruction);
        self.code.guarded.push(false);
        self.by_pc.entry(pc).or_insert(id);
        self.by_head.insert(key, id);
        Ok((id, tail))
    }

    /// Learns control flow and guards from two consecutive steps of a warp.
    #[inline]
    fn observe(&mut self, previous: Step, step: Step) {
        let successor = &mut self.known[previous.instruction.index()].successor;
        if successor.replace(step.instruction) != Some(step.instruction) {
            self.code.flow.add_edge(previous.instruction, step.instruction);
        }
        let lost_lanes = previous.mask.0 & !step.mask.0 != 0;
        if lost_lanes {
            let after_branch =
                self.code.instructions[previous.instruction.index()].class() == OpClass::Branch;
            self.code.guarded[step.instruction.index()] |= step.mask.is_empty() || !after_branch;
        }
    }

    /// A tracer that does not match its GPU records every address as 0.
    pub(super) fn null_address_warning(&self) -> Option<String> {
        let loads_global = |instruction: &Instruction| {
            instruction.memory().is_some_and(|access| {
                access.space == Space::Global
                    && matches!(access.kind, AccessKind::Load | AccessKind::AsyncCopy)
            })
        };
        let all = self.known.iter().zip(&self.code.instructions);
        let mut null = all.filter(|(known, instruction)| {
            known.always_null == Some(true) && loads_global(instruction)
        });
        let (_, first) = null.next()?;
        Some(format!(
            "`{first}` at pc {} and {} more global loads only ever read address 0, so memory timing \
             will be wrong; trace it again with an NVBit that supports the GPU",
            first.pc,
            null.count()
        ))
    }

    /// The code, or the line of the first unknown opcode and a message that lists them all.
    pub(super) fn into_code(self) -> Result<Code, (u64, String)> {
        let Some(&(line, ..)) = self.unknown.first() else { return Ok(self.code) };
        let mut forms = indexmap::IndexMap::new();
        for (_, pc, form) in &self.unknown {
            forms.entry(form).or_insert(pc);
        }
        let listed =
            forms.iter().take(MAX_UNKNOWN_LISTED).map(|(form, pc)| format!("`{form}` at pc {pc}"));
        let more = if forms.len() > MAX_UNKNOWN_LISTED { " and more" } else { "" };
        let listed = listed.collect::<Vec<_>>().join(", ");
        Err((
            line,
            format!(
                "unknown opcodes: {listed}{more}; if they are real, add them to isa/src/opcode.rs"
            ),
        ))
    }
}

impl Known {
    /// The part of `text` that differs between executions, if `text` is this instruction.
    #[inline]
    fn tail_of<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let tail = text.strip_prefix(&*self.text)?;
        let fits = match tail.first() {
            None => true,
            Some(byte) => self.tail != TailKind::Immediates && byte.is_ascii_whitespace(),
        };
        fits.then_some(tail)
    }
}

#[inline]
fn read_mask(token: &[u8]) -> Option<LaneMask> {
    let is_digits = token.len() == 8 && token[1] | 0x20 != b'x';
    hex(token).filter(|_| is_digits).map(|bits| LaneMask(bits as u32))
}

fn is_replay_marker(token: &[u8]) -> bool {
    token == b"REPLAY_START" || token == b"REPLAY_END"
}
