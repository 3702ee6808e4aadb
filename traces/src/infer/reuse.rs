//! Sets reuse bits where the next instruction to read a source slot reads the same register there.

use cyclewarp_isa::{InstructionId, Program, RegisterFile, RegisterRange};

use super::Analysis;

/// How many instructions ahead the compiler is taken to look.
const LOOKAHEAD: usize = 4;

pub(super) fn assign(program: &mut Program, analysis: &Analysis<'_>) {
    let sources: Vec<Vec<RegisterRange>> = program
        .instructions
        .iter()
        .map(|instruction| {
            let cached = instruction.class().uses_register_cache()
                && analysis.distances.has_fixed_latency(instruction);
            let sources = instruction.register_use().sources.into_iter();
            sources
                .filter(|source| cached && source.first.file() == RegisterFile::Regular)
                .collect()
        })
        .collect();
    for &id in &analysis.order {
        let reused = sources[id.index()]
            .iter()
            .filter(|source| is_reused(program, analysis, &sources, id, source));
        let slots = reused.filter_map(|source| source.slot.filter(|&slot| slot < 3));
        program.instructions[id.index()].control.reuse =
            slots.fold(0, |bits, slot| bits | 1 << slot);
    }
}

fn is_reused(
    program: &Program,
    analysis: &Analysis<'_>,
    sources: &[Vec<RegisterRange>],
    mut id: InstructionId,
    source: &RegisterRange,
) -> bool {
    let registers = source.registers().collect();
    // The compiler assumes two banks, and one cache entry for each bank and slot.
    let same_entry = |other: &&RegisterRange| {
        let same_bank = other.first.number() % 2 == source.first.number() % 2;
        other.slot == source.slot && (same_bank || other.count > 1 || source.count > 1)
    };
    for _ in 0..LOOKAHEAD {
        let mut successors = analysis.flow.successors(id);
        let (Some(next), None) = (successors.next(), successors.next()) else { return false };
        if program[id].control.yields || analysis.registers[id.index()].writes.overlaps(&registers)
        {
            return false;
        }
        if let Some(reader) = sources[next.index()].iter().find(same_entry) {
            return reader.first == source.first;
        }
        id = next;
    }
    false
}
