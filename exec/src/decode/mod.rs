//! Turns an instruction into an [`Op`], once. Each family of opcodes has a file, in which one
//! function both reads an instruction's form and says what it computes.
//!
//! Decoding is strict: a modifier, operand or decoration that nothing asked for is an error.

mod access;
mod asynchronous;
mod atomic;
mod bits;
mod block_scales;
mod compare;
mod control;
mod convert;
mod decoder;
mod exchange;
mod float;
mod half;
mod integer;
mod matrix;
mod operands;
mod pack_floats;
mod packed;
mod pairs;
mod quad_pairs;
mod sparsity;
mod special;
mod texture;
mod wgmma;

use cyclewarp_isa::{Arch, Instruction, OpClass, Opcode};

pub(crate) use control::CONVERGENCE_BARRIERS;
use decoder::Decoder;
pub(crate) use decoder::{Place, Slots};

use crate::module::Line;
use crate::op::Op;

/// The error says what is not understood.
type Decoded<T = ()> = Result<T, String>;

pub(crate) fn decode(line: &Line, place: Place<'_>, slots: &mut Slots) -> Decoded<Op> {
    let mut decoder = Decoder::new(line, place, slots)?;
    rule(&line.instruction, place.layout.module.arch())?(&mut decoder)?;
    decoder.finish()
}

fn rule(instruction: &Instruction, arch: Arch) -> Decoded<fn(&mut Decoder<'_>) -> Decoded> {
    use Opcode::*;
    Ok(match instruction.opcode.regular_twin() {
        _ if instruction.class() == OpClass::TensorMemory => {
            return Err("`tcgen05` and tensor memory are not modelled".into());
        }
        IADD | IADD3 if instruction.works_on_pairs() => pairs::add,
        MOV | SEL if instruction.works_on_pairs() => pairs::select,
        ISETP if instruction.works_on_pairs() => compare::pairs,
        IMNMX if instruction.works_on_pairs() => pairs::extreme,

        IADD | IADD3 => integer::add,
        VIADD => packed::add,
        IMAD => integer::multiply_add,
        LEA => integer::shift_add,
        IABS => integer::absolute,
        IMNMX | VIMNMX | VIMNMX3 | VIADDMNMX => packed::extreme,
        IDP => packed::dot_product,
        VABSDIFF | VABSDIFF4 => packed::difference,

        MOV => bits::copy,
        SEL | FSEL => bits::select,
        LOP3 => bits::logic,
        PLOP3 => bits::predicate_logic,
        SHF => bits::funnel_shift,
        PRMT => bits::permute,
        POPC | BREV | FLO => bits::scan,
        SGXT | BMSK => bits::field,
        P2R | UP2UR => bits::pack_predicates,
        R2P | UR2UP => bits::unpack_predicates,

        ISETP => compare::integers,
        FSETP | FSET => compare::singles,
        DSETP => compare::doubles,
        HSETP2 | HSET2 => compare::halves,

        FADD | FMUL | FFMA => float::single,
        FADD2 | FMUL2 | FFMA2 => float::two_singles,
        DADD | DMUL | DFMA => float::double,
        FMNMX | FMNMX3 => float::extreme,
        FCHK => float::check_division,
        MUFU => float::function,
        HADD2 | HMUL2 | HFMA2 => half::arithmetic,
        HMNMX2 => half::extreme,

        I2F | I2FP => convert::integer_to_float,
        F2I => convert::float_to_integer,
        F2F | FRND => convert::float_to_float,
        F2FP => pack_floats::pack,
        I2IP | F2IP => convert::pack_integers,
        I2I => convert::clamp_integer,

        SHFL => exchange::shuffle,
        VOTE | VOTEU => exchange::vote,
        MATCH => exchange::find_equal,
        REDUX | CREDUX => exchange::reduce,
        R2UR => exchange::to_uniform,
        ELECT => exchange::elect,
        MOVM => exchange::transpose,
        HMMA if instruction.has("884") => quad_pairs::multiply_add,
        HMMA | IMMA | BMMA | DMMA | QMMA | OMMA => matrix::multiply_add,
        HGMMA | QGMMA | IGMMA => wgmma::multiply_add,
        WARPGROUP => wgmma::order,

        SYNCS => asynchronous::mbarrier,
        ARRIVES if arch >= Arch::SM90 => asynchronous::mbarrier,
        STAS | REDAS => asynchronous::store,
        UTMALDG | UTMASTG | UTMAREDG | UTMAPF | UBLKCP | UBLKRED | UBLKPF | UTMACCTL
        | UTMACMDFLUSH => asynchronous::copy,
        UCGABAR_ARV | UCGABAR_WAIT => asynchronous::cluster_barrier,
        USETMAXREG => asynchronous::set_registers,

        LD | LDG | LDS | LDL | ST | STG | STS | STL => access::load_or_store,
        LDC => access::constant,
        LDGSTS => access::copy,
        LDSM | STSM => access::matrices,
        QSPC => access::query_space,
        ATOM | ATOMG | ATOMS | RED | REDG | ARRIVES => atomic::atomic,
        TEX | TLD | TLD4 | TXD => texture::fetch,
        TXQ => texture::query,
        SULD | SUST => texture::surface,

        S2R | S2UR | CS2R => special::read,
        B2R => special::barrier_vote,
        NOP | MEMBAR | ERRBAR | CGAERRBAR | CCTL | FENCE | LDGDEPBAR | DEPBAR | ENDCOLLECTIVE => {
            special::ordering
        }

        // They order a launch after the one before it, and launches never overlap.
        ACQBULK | PREEXIT => special::ordering,

        BRA => control::branch,
        CALL | RET | BRX | BRXU => control::jump,
        LEPC => control::own_address,
        BSSY | BSYNC | BREAK => control::convergence,
        RPCMOV => control::move_return_address,
        BMOV => control::move_barrier,
        EXIT | BPT | YIELD | NANOSLEEP | WARPSYNC => control::stop_or_wait,
        BAR => control::barrier,

        _ => return Err("this opcode is not implemented".into()),
    })
}
