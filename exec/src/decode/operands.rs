//! Reads operands in order, each as the type that its instruction expects, and notes what the
//! instruction reads and writes. A decoration such as `-` becomes an action of its own.

use cyclewarp_isa::{AddressPart, Operand, OperandKind, Register};

use super::{Decoded, Decoder};
use crate::number::{Half, Rounding};
use crate::op::{Condition, Constant, Role};
use crate::registers::{Slot, split};

/// A term of a sum with its carries: `-x` is `!x + 1`, so `-0` carries.
#[derive(Clone, Copy)]
pub(super) struct Sign {
    pub(super) flip: u32,
    pub(super) one: u32,
}

impl<'a> Decoder<'a> {
    /// The next operand, which may have these of the prefixes `-~|` and these suffixes.
    pub(super) fn take(&mut self, prefixes: &str, suffixes: &[&str]) -> Decoded<&'a Operand> {
        let operand = self.operands.split_off_first().ok_or("an operand is missing")?;
        let used = [(operand.negated, '-'), (operand.inverted, '~'), (operand.absolute, '|')];
        let is_known = |suffix: &str| suffix == "reuse" || suffixes.contains(&suffix);
        let is_plain = used.iter().all(|&(is_used, prefix)| !is_used || prefixes.contains(prefix))
            && operand.suffixes.iter().all(|suffix| is_known(suffix));
        if is_plain {
            Ok(operand)
        } else {
            self.refuse("has a sign or suffix that is not understood")
        }
    }

    /// An error about the operand that was taken last.
    pub(super) fn refuse<T>(&self, problem: &str) -> Decoded<T> {
        let number = self.instruction.operands.len().saturating_sub(self.operands.len());
        Err(format!("operand {number} {problem}"))
    }

    pub(super) fn next_is_predicate(&self) -> bool {
        let register = self.operands.first().and_then(Operand::register);
        register.is_some_and(|register| register.file().holds_predicates())
    }

    /// The row of the `n`th register from `first` on; None for `RZ` and its kin.
    fn row(&mut self, first: Register, n: usize) -> Decoded<Option<Slot>> {
        if first.is_constant() {
            return Ok(None);
        }
        let number = first.number().checked_add(n as u8);
        match number.and_then(|number| Register::new(first.file(), number)) {
            Some(register) if !register.is_constant() => Ok(Some(self.slots.register(register))),
            _ => self.refuse("reaches past the last register"),
        }
    }

    pub(super) fn read(&mut self, first: Register, n: usize, role: Role) -> Decoded<Slot> {
        let constant = if first.file().holds_predicates() { Slot::TRUE } else { Slot::ZERO };
        let slot = self.row(first, n)?;
        self.op.reads.extend(slot.map(|slot| (slot, role)));
        Ok(slot.unwrap_or(constant))
    }

    pub(super) fn write(&mut self, first: Register, n: usize) -> Decoded<Slot> {
        let slot = self.row(first, n)?;
        self.op.writes.extend(slot);
        Ok(slot.unwrap_or(Slot::SINK))
    }

    pub(super) fn pooled(&mut self, constant: Constant, role: Role) -> Slot {
        let slot = self.slots.constant(constant);
        self.op.reads.push((slot, role));
        slot
    }

    /// A destination of `count` registers. The rest of the array is the sink.
    pub(super) fn results<const N: usize>(&mut self, count: usize) -> Decoded<[Slot; N]> {
        let register = self.take("", &[])?.register();
        let Some(first) = register.filter(|register| !register.file().holds_predicates()) else {
            return self.refuse("is not a register");
        };
        self.several(count, Slot::SINK, |this, n| this.write(first, n))
    }

    fn several<const N: usize>(
        &mut self,
        count: usize,
        rest: Slot,
        mut slot: impl FnMut(&mut Self, usize) -> Decoded<Slot>,
    ) -> Decoded<[Slot; N]> {
        if count > N {
            return self.refuse("is too wide");
        }
        let mut slots = [rest; N];
        for (n, place) in slots.iter_mut().enumerate().take(count) {
            *place = slot(self, n)?;
        }
        Ok(slots)
    }

    pub(super) fn result(&mut self) -> Decoded<Slot> {
        self.results(1).map(|[slot]| slot)
    }

    /// A predicate destination. The disassembler leaves out many that are not used.
    pub(super) fn predicate_result(&mut self) -> Decoded<Slot> {
        if !self.next_is_predicate() {
            return Ok(Slot::SINK);
        }
        let register = self.take("", &[])?.register().expect("it is a predicate");
        self.write(register, 0)
    }

    /// The `n`th word of an operand that was just taken. Immediates must be integers.
    pub(super) fn word(&mut self, operand: &Operand, n: usize, role: Role) -> Decoded<Slot> {
        match operand.kind {
            OperandKind::Register(first) if !first.file().holds_predicates() => {
                self.read(first, n, role)
            }
            OperandKind::Integer(value) if n == 0 && (-1 << 31..1 << 32).contains(&value) => {
                let is_word = |part| matches!(part, AddressPart::Low | AddressPart::High);
                Ok(match self.place.relocation.take_if(|relocation| is_word(relocation.part)) {
                    Some(relocation) => {
                        let reference = relocation.reference.clone();
                        let is_high = relocation.part == AddressPart::High;
                        self.pooled(Constant::Address { reference, is_high }, role)
                    }
                    None => self.immediate(value as u32),
                })
            }
            OperandKind::Constant { bank, address } if is_direct(&address) => {
                // The upper half of a bank is printed with negative offsets.
                let upper = i16::try_from(address.offset).map(i16::cast_unsigned);
                let Ok(offset) = u16::try_from(address.offset).or(upper) else {
                    return self.refuse("lies outside its constant bank");
                };
                Ok(self.pooled(
                    Constant::Bank { bank, offset: u32::from(offset) + 4 * n as u32 },
                    role,
                ))
            }
            OperandKind::Name(ref name) if name.starts_with("32@") => {
                self.refuse("is relocated, as in -G and -rdc code, which needs its cubin")
            }
            _ => self.refuse("is of a kind that is not understood here"),
        }
    }

    /// The first `count` words of an operand. The rest of the array is zero.
    pub(super) fn words<const N: usize>(
        &mut self,
        operand: &Operand,
        count: usize,
        role: Role,
    ) -> Decoded<[Slot; N]> {
        self.several(count, Slot::ZERO, |this, n| this.word(operand, n, role))
    }

    /// An undecorated source of `count` words.
    pub(super) fn sources<const N: usize>(
        &mut self,
        count: usize,
        role: Role,
    ) -> Decoded<[Slot; N]> {
        let operand = self.take("", &[])?;
        self.words(operand, count, role)
    }

    /// A 64-bit integer, with any `-` or `~` left to the caller. An immediate is printed whole.
    pub(super) fn pair(&mut self, prefixes: &str, role: Role) -> Decoded<([Slot; 2], Sign)> {
        let operand = self.take(prefixes, &[])?;
        let words = match operand.integer() {
            Some(value) => split(value as u64).map(|word| self.immediate(word)),
            None => self.words(operand, 2, role)?,
        };
        Ok((words, Sign::of(operand)))
    }

    /// A 32-bit integer, with any `-` or `~` left to the caller.
    pub(super) fn term(&mut self, role: Role) -> Decoded<(Slot, Sign)> {
        let operand = self.take("-~", &[])?;
        Ok((self.word(operand, 0, role)?, Sign::of(operand)))
    }

    pub(super) fn integer_as(&mut self, role: Role) -> Decoded<Slot> {
        Ok(match self.term(role)? {
            (slot, Sign { flip: 0, .. }) => slot,
            (slot, Sign { flip, one }) => self.derived(slot, move |x| (x ^ flip).wrapping_add(one)),
        })
    }

    pub(super) fn integers<const N: usize>(&mut self) -> Decoded<[Slot; N]> {
        self.several(N, Slot::ZERO, |this, _| this.integer_as(Role::Data))
    }

    /// An immediate that is part of the instruction's form, such as a truth table.
    pub(super) fn literal(&mut self, most: u32) -> Decoded<u32> {
        match self.take("", &[])?.integer().and_then(|value| u32::try_from(value).ok()) {
            Some(value) if value <= most => Ok(value),
            _ => self.refuse(&format!("is not a number up to {most:#x}")),
        }
    }

    /// A source whose byte or half is chosen by a suffix, moved to the low bits.
    pub(super) fn part(&mut self, prefixes: &str) -> Decoded<(Slot, &'a Operand)> {
        const PARTS: [&str; 8] = ["B0", "B1", "B2", "B3", "H0", "H0_H0", "H1", "H1_H1"];
        const SHIFTS: [u32; 8] = [0, 8, 16, 24, 0, 0, 16, 16];
        let operand = self.take(prefixes, &PARTS)?;
        let slot = self.word(operand, 0, Role::Index)?;
        Ok(match PARTS.iter().position(|part| operand.has_suffix(part)).map(|at| SHIFTS[at]) {
            None | Some(0) => (slot, operand),
            Some(shift) => (self.derived(slot, move |x| x >> shift), operand),
        })
    }

    /// Applies `-` and `|x|` to the floats whose sign bits are `signs`.
    pub(super) fn signed(&mut self, slot: Slot, operand: &Operand, signs: u32) -> Slot {
        let keep = if operand.absolute { !signs } else { !0 };
        let flip = if operand.negated { signs } else { 0 };
        match (keep, flip) {
            (u32::MAX, 0) => slot,
            _ if slot == Slot::ZERO => self.immediate(flip),
            _ => self.derived(slot, move |x| x & keep ^ flip),
        }
    }

    /// The word that holds a float immediate. Without the encoding a NaN is the usual quiet one.
    fn float_immediate(&mut self, is_nan: bool, printed: u32) -> Slot {
        self.immediate(self.nan_bits.filter(|_| is_nan).unwrap_or(printed))
    }

    pub(super) fn single(&mut self) -> Decoded<Slot> {
        let operand = self.take("-|", &["F32"])?;
        if let OperandKind::Float(value) = operand.kind {
            return Ok(self.float_immediate(value.is_nan(), (value as f32).to_bits()));
        }
        let slot = self.word(operand, 0, Role::Data)?;
        Ok(self.signed(slot, operand, 1 << 31))
    }

    /// `count` is 2, or 1 where only the high word is given.
    pub(super) fn double(&mut self, count: usize) -> Decoded<[Slot; 2]> {
        let operand = self.take("-|", &[])?;
        if let OperandKind::Float(value) = operand.kind {
            return match split(value.to_bits()) {
                [0, high] => Ok([Slot::ZERO, self.float_immediate(value.is_nan(), high)]),
                _ => self.refuse("has more bits than an immediate holds"),
            };
        }
        let high = self.word(operand, count - 1, Role::Data)?;
        let low = if count == 2 { self.word(operand, 0, Role::Data)? } else { Slot::ZERO };
        Ok([low, self.signed(high, operand, 1 << 31)])
    }

    /// Two 16-bit floats. As an immediate they are two operands, the high half first.
    pub(super) fn halves(&mut self, format: Half) -> Decoded<Slot> {
        let operand = self.take("-|", &["H0_H0", "H1_H1", "H1_H0", "H0_NH1"])?;
        if let OperandKind::Float(high) = operand.kind {
            let OperandKind::Float(low) = self.take("", &[])?.kind else {
                return self.refuse("is not the second half of an immediate");
            };
            let printed =
                format.bits(high, Rounding::Nearest) << 16 | format.bits(low, Rounding::Nearest);
            return Ok(self.float_immediate(high.is_nan() || low.is_nan(), printed));
        }
        let slot = self.word(operand, 0, Role::Data)?;
        let slot = self.signed(slot, operand, 0x8000_8000);
        if operand.has_suffix("H0_NH1") {
            return Ok(self.derived(slot, |x| x.rotate_left(16) ^ 0x8000));
        }
        let chosen = ["H0_H0", "H1_H1"].iter().position(|suffix| operand.has_suffix(suffix));
        let Some(half) = chosen else { return Ok(slot) };
        let to = if slot.is_pooled() || slot.index() > Slot::TEMPORARIES {
            self.temporary()
        } else {
            slot
        };
        self.lanewise([to], [slot], move |[x]| [(x >> (16 * half) & 0xffff) * 0x1_0001]);
        Ok(to)
    }

    pub(super) fn predicate(&mut self) -> Decoded<Slot> {
        if !self.next_is_predicate() {
            let operand = self.take("", &["SIGN"])?;
            if !operand.has_suffix("SIGN") {
                return self.refuse("is not a predicate");
            }
            let slot = self.word(operand, 0, Role::Choice)?;
            return Ok(self.derived(slot, |x| x >> 31));
        }
        Ok(match self.predicate_as(Role::Choice)? {
            Condition { predicate, inverted: false } => predicate,
            Condition { predicate: Slot::TRUE, .. } => Slot::ZERO,
            Condition { predicate, .. } => self.derived(predicate, |p| p ^ 1),
        })
    }

    pub(super) fn predicate_as(&mut self, role: Role) -> Decoded<Condition> {
        let operand = self.take("~", &[])?;
        let predicate = self.read(operand.register().expect("it is a predicate"), 0, role)?;
        Ok(Condition { predicate, inverted: operand.inverted })
    }

    /// A predicate that steers, if one is next and it is not `PT`.
    pub(super) fn condition(&mut self) -> Decoded<Option<Condition>> {
        let condition = self.next_is_predicate().then(|| self.predicate_as(Role::Steering));
        Ok(condition.transpose()?.filter(|own| own.predicate != Slot::TRUE || own.inverted))
    }

    pub(super) fn rounding(&mut self) -> Rounding {
        use Rounding::{Down, Nearest, Up, Zero};
        self.choice(&[("RN", Nearest), ("RZ", Zero), ("RM", Down), ("RP", Up)]).unwrap_or(Nearest)
    }
}

impl Sign {
    pub(super) const PLUS: Self = Self { flip: 0, one: 0 };

    pub(super) fn of(operand: &Operand) -> Self {
        let flips = operand.negated || operand.inverted;
        Self { flip: if flips { !0 } else { 0 }, one: operand.negated.into() }
    }

    #[inline(always)]
    pub(super) fn apply(self, value: u32) -> u64 {
        u64::from(value ^ self.flip) + u64::from(self.one)
    }
}

/// Whether a constant's address uses no register.
pub(super) fn is_direct(address: &cyclewarp_isa::Address) -> bool {
    address.base.into_iter().chain(address.uniform).all(Register::is_constant)
}
