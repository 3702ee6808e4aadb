//! Gives a trace its true instructions and control bits, from a listing of the same binary.

use cyclewarp_isa::{
    Arch, Barrier, Control, ControlOrigin, Function, Instruction, Listed, Listing, Opcode, Operand,
    Pc, Program,
};

use crate::{LoadOptions, spelling};

const SAME_BUILD: &str = "give --sass the very binary that was traced";

/// The listing of one traced kernel.
pub(crate) struct TrueCode<'a> {
    listing: &'a Listing,
    kernel: &'a Function,
}

impl<'a> TrueCode<'a> {
    /// Looks a kernel up in the listing of `options`, if there is one.
    ///
    /// A program also launches the kernels of its libraries, so a missing one is only a warning.
    pub(crate) fn find(
        options: &'a LoadOptions,
        name: &str,
        arch: Option<Arch>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Self>, String> {
        let Some(listing) = options.sass.as_deref() else { return Ok(None) };
        let is_only = listing.functions.len() == 1;
        let named = || {
            listing
                .functions
                .iter()
                .filter(|own| own.name == name || is_only && own.name.is_empty())
        };
        let Some(any) = named().next() else {
            warnings
                .push("it is not in the --sass listing, so its control bits are inferred".into());
            return Ok(None);
        };
        let fits = |own: &&Function| arch.zip(own.arch).is_none_or(|(traced, own)| traced == own);
        let kernel = named().find(fits).ok_or_else(|| {
            let [traced, listed] = [arch, any.arch].map(|arch| arch.map_or(0, Arch::version));
            format!("`{name}` ran as sm_{traced} code, but is listed as sm_{listed}; {SAME_BUILD}")
        })?;
        let has_bits = |Listed { instruction, .. }: &Listed| {
            instruction.encoding.is_some()
                || Control { reuse: 0, ..instruction.control } != Control::default()
        };
        if !kernel.instructions.iter().any(has_bits) {
            let remedy = "make it with `cuobjdump -sass` or `nvdisasm -hex`";
            return Err(format!("the listing of `{name}` has no control bits; {remedy}"));
        }
        Ok(Some(Self { listing, kernel }))
    }

    /// The barrier of the `BAR` at `pc`, unless it comes from a register.
    pub(crate) fn barrier(&self, pc: Pc) -> Option<Barrier> {
        let bar = at(self.kernel, pc).map(|listed| &listed.instruction);
        let operands = &bar.filter(|bar| bar.opcode == Opcode::BAR)?.operands;
        let id = u8::try_from(operands.first()?.integer()?).ok()?;
        let threads = operands.get(1).and_then(Operand::integer).and_then(|n| n.try_into().ok());
        (usize::from(id) < Barrier::COUNT).then_some(Barrier { id, threads })
    }

    /// Replaces each instruction with the listed one at its pc.
    pub(crate) fn join(
        &self,
        program: &mut Program,
        warnings: &mut Vec<String>,
    ) -> Result<(), String> {
        let calls = program.instructions.iter().any(|own| own.opcode == Opcode::CALL);
        let mut first_difference = None;
        for traced in &mut program.instructions {
            let own = at(self.kernel, traced.pc);
            let same = own.filter(|own| own.instruction.opcode == traced.opcode);
            let listed = match same {
                Some(listed) if !calls || resembles(listed, traced) => Some(listed),
                _ if calls => self.in_callee(traced).or(same),
                _ => None,
            };
            let listed = listed.ok_or_else(|| self.difference(traced, own) + "; " + SAME_BUILD)?;
            if !resembles(listed, traced) {
                first_difference.get_or_insert_with(|| self.difference(traced, Some(listed)));
            }
            *traced = listed.instruction.clone();
        }
        warnings.extend(first_difference.map(|what| format!("{what}; is it the same build?")));
        program.control = ControlOrigin::Given;
        Ok(())
    }

    /// A function that is compiled apart starts again at pc 0, and the trace does not name it.
    fn in_callee(&self, traced: &Instruction) -> Option<&'a Listed> {
        let functions = self.listing.functions.iter().filter(|own| own.arch == self.kernel.arch);
        let returns = |own: &&Function| {
            own.instructions.iter().all(|listed| listed.instruction.opcode != Opcode::EXIT)
        };
        functions
            .filter(returns)
            .filter_map(|own| at(own, traced.pc))
            .find(|own| resembles(own, traced))
    }

    fn difference(&self, traced: &Instruction, listed: Option<&Listed>) -> String {
        let listed = listed.map_or_else(
            || "nothing".into(),
            |listed| format!("`{}` (its line {})", listed.instruction, listed.line),
        );
        let (pc, name) = (traced.pc, &self.kernel.name);
        let mut traced = traced.clone();
        spelling::respell(&mut traced);
        format!("at pc {pc} of `{name}` the trace has `{traced}`, but the listing has {listed}")
    }
}

fn at(function: &Function, pc: Pc) -> Option<&Listed> {
    let code = &function.instructions;
    code.binary_search_by_key(&pc, |listed| listed.instruction.pc).ok().map(|index| &code[index])
}

/// Whether they agree in their modifiers and in the register that a trace calls the destination.
fn resembles(Listed { instruction: listed, .. }: &Listed, traced: &Instruction) -> bool {
    let destination = |own: &Instruction| {
        let first = own.operands.first().and_then(Operand::register);
        first.filter(|first| first.file() == cyclewarp_isa::RegisterFile::Regular)
    };
    listed.form() == traced.form() && destination(listed) == destination(traced)
}
