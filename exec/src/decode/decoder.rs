//! The state of decoding one instruction: what is left of it, and the actions made so far.

use cyclewarp_isa::{Arch, Instruction, OpClass, Opcode, Operand, Register, Relocation};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Decoded;
use crate::module::{Layout, Line};
use crate::op::{Constant, Effect, Op};
use crate::registers::{ALL_LANES, LANES, Registers, Row, Slot};
use crate::simd;

/// Gives rows to the registers and constants that a kernel names, and to no others.
pub(crate) struct Slots {
    pub(crate) registers: FxHashMap<Register, Slot>,
    pub(crate) pool: Vec<Constant>,
    pooled: FxHashMap<Constant, Slot>,
}

impl Slots {
    pub(crate) fn new() -> Self {
        let mut slots = Self {
            registers: FxHashMap::default(),
            pool: Vec::new(),
            pooled: FxHashMap::default(),
        };
        let first = [0, 1].map(|value| slots.constant(Constant::Immediate(value)));
        debug_assert_eq!(first, [Slot::ZERO, Slot::TRUE]);
        slots
    }

    /// How many slots are a warp's own.
    pub(crate) fn rows(&self) -> usize {
        1 + Slot::TEMPORARIES + self.registers.len()
    }

    /// None if the code never names it.
    pub(crate) fn find(&self, register: Register) -> Option<Slot> {
        self.registers.get(&register).copied()
    }

    pub(super) fn register(&mut self, register: Register) -> Slot {
        let next = Slot::own(self.rows());
        *self.registers.entry(register).or_insert(next)
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Slot {
        *self.pooled.entry(constant).or_insert_with_key(|constant| {
            self.pool.push(constant.clone());
            Slot::pooled(self.pool.len() - 1)
        })
    }
}

/// Where an instruction stands.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) layout: &'a Layout,
    /// Its function's position in the module.
    pub(crate) function: usize,
    pub(crate) relocation: Option<&'a Relocation>,
}

pub(super) struct Decoder<'a> {
    pub(super) instruction: &'a Instruction,
    /// For an instruction of the uniform datapath, that of its regular twin.
    pub(super) opcode: Opcode,
    pub(super) nan_bits: Option<u32>,
    /// Its relocation is taken out by whatever applies it.
    pub(super) place: Place<'a>,
    pub(super) slots: &'a mut Slots,
    /// Those not yet read.
    pub(super) operands: &'a [Operand],
    modifiers: SmallVec<[&'a str; 8]>,
    pub(super) op: Op,
    temporaries: usize,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(line: &'a Line, place: Place<'a>, slots: &'a mut Slots) -> Decoded<Self> {
        let instruction = &line.instruction;
        let (actions, reads, writes) = Default::default();
        let mut decoder = Self {
            instruction,
            opcode: instruction.opcode.regular_twin(),
            nan_bits: line.nan_bits,
            place,
            slots,
            operands: instruction.guard.as_slice(),
            modifiers: instruction.modifiers().collect(),
            op: Op { guard: None, actions, effect: None, reads, writes, is_lanewise: true },
            temporaries: 0,
        };
        if instruction.guard.is_some() && !decoder.next_is_predicate() {
            return Err("the guard is not a predicate".into());
        }
        decoder.op.guard = decoder.condition()?;
        decoder.operands = &instruction.operands;
        Ok(decoder)
    }

    pub(super) fn finish(self) -> Decoded<Op> {
        if let Some(modifier) = self.modifiers.first() {
            Err(format!("the modifier `.{modifier}` is not understood here"))
        } else if !self.operands.is_empty() {
            let number = self.instruction.operands.len() - self.operands.len() + 1;
            Err(format!("operand {number} is one too many"))
        } else if let Some(Relocation { part, reference, .. }) = self.place.relocation {
            Err(format!("its relocation ({part:?}, of `{reference}`) is not implemented"))
        } else {
            Ok(self.op)
        }
    }

    /// Takes a modifier, if the instruction has it.
    pub(super) fn flag(&mut self, name: &str) -> bool {
        self.choice(&[(name, ())]).is_some()
    }

    /// Takes the first modifier that is among these.
    pub(super) fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.modifier(|own| choices.iter().find(|(name, _)| *name == own).map(|&(_, value)| value))
    }

    pub(super) fn required<T: Copy>(&mut self, choices: &[(&str, T)]) -> Decoded<T> {
        self.choice(choices).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| format!(".{name}")).collect();
            format!("it needs one of the modifiers {}", names.join(" "))
        })
    }

    /// Takes the first modifier that `parse` understands.
    pub(super) fn modifier<T>(&mut self, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut modifiers = self.modifiers.iter().enumerate();
        let (at, value) = modifiers.find_map(|(at, own)| Some((at, parse(own)?)))?;
        self.modifiers.remove(at);
        Some(value)
    }

    /// Takes modifiers that change no value; `names` has blanks between them.
    pub(super) fn ignore(&mut self, names: &str) {
        self.modifiers.retain(|own| !names.split(' ').any(|name| name == *own));
    }

    pub(super) fn arch(&self) -> Arch {
        self.place.layout.module.arch()
    }

    pub(super) fn temporary(&mut self) -> Slot {
        self.temporaries += 1;
        assert!(self.temporaries <= Slot::TEMPORARIES, "no instruction needs more");
        Slot::own(self.temporaries)
    }

    pub(super) fn immediate(&mut self, value: u32) -> Slot {
        self.slots.constant(Constant::Immediate(value))
    }

    /// The lanes that it writes besides the active ones: all, if its results are uniform.
    pub(super) fn extra_lanes(&self) -> u32 {
        let class = self.instruction.class();
        if matches!(class, OpClass::Uniform | OpClass::ToUniform) { ALL_LANES } else { 0 }
    }

    pub(super) fn effect(&mut self, effect: Effect) -> Decoded {
        self.op.effect = Some(effect);
        Ok(())
    }

    /// Adds an action that sees all lanes at once.
    pub(super) fn warpwide(
        &mut self,
        body: impl Fn(&mut Registers<'_>, u32) + Send + Sync + 'static,
    ) {
        self.op.is_lanewise = false;
        self.op.actions.push(simd::action(body));
    }

    /// Adds an action that applies `rule` in each lane. It must not panic, whatever it is given,
    /// because it also runs on the stale values of lanes that are off.
    pub(super) fn lanewise<const M: usize, const N: usize>(
        &mut self,
        to: [Slot; M],
        from: [Slot; N],
        rule: impl Fn([u32; N]) -> [u32; M] + Send + Sync + 'static,
    ) {
        let extra_lanes = self.extra_lanes();
        self.op.actions.push(simd::action(
            #[inline(always)]
            move |registers: &mut Registers<'_>, mask| {
                let mut sources = [registers.get(from[0]); N];
                for n in 1..N {
                    sources[n] = registers.get(from[n]);
                }
                let mut results = [Row::default(); M];
                for lane in 0..LANES {
                    let mut values = [0; N];
                    for n in 0..N {
                        values[n] = sources[n][lane];
                    }
                    let values = rule(values);
                    for m in 0..M {
                        results[m][lane] = values[m];
                    }
                }
                for m in 0..M {
                    registers.set(to[m], &results[m], mask | extra_lanes);
                }
            },
        ));
    }

    pub(super) fn copy(&mut self, to: Slot, from: Slot) {
        self.lanewise([to], [from], |value| value);
    }

    /// A temporary that holds `rule` applied to `from`.
    pub(super) fn derived(
        &mut self,
        from: Slot,
        rule: impl Fn(u32) -> u32 + Send + Sync + 'static,
    ) -> Slot {
        let to = self.temporary();
        self.lanewise([to], [from], move |[value]| [rule(value)]);
        to
    }
}
