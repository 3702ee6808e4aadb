//! The one opcode table. To add an opcode, add it to a row.
//!
//! The classes follow the pipeline list of the Nsight Compute Profiling Guide; which opcodes
//! carry dependence counters was read from compiled code.

use std::fmt;

/// A group of instructions that share their units and timing. A GPU config gives each its units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OpClass {
    /// Single-precision add, multiply and multiply-add.
    Fp32,
    /// Integer multiplies and dot products.
    IntMultiply,
    /// Integer add, logic, shifts, moves, selects and compares.
    Alu,
    /// Packed half precision.
    Fp16,
    /// Double precision.
    Fp64,
    /// The uniform datapath.
    Uniform,
    /// Branches, calls, convergence and exit.
    Branch,
    /// Instructions that need only an issue slot: `NOP`, `BAR`, `DEPBAR`, fences.
    IssueOnly,
    /// Warp-level matrix multiply-add.
    Tensor,
    /// Transcendentals, bit counts and conversions of up to 32 bits.
    Special,
    /// Conversions from or to 64 bits.
    Convert64,
    /// Exchanges between lanes.
    Shuffle,
    /// Reads of special registers, and cache control.
    SystemRegister,
    /// Variable-latency moves into the uniform datapath.
    ToUniform,
    /// Texture and surface accesses.
    Texture,
    /// Loads, stores and atomics.
    Memory,
    /// `LDGSTS` and the instructions that close its groups.
    AsyncCopy,
    /// Matrix multiply-add by four warps together.
    WarpgroupTensor,
    /// Operations on mbarriers, and the stores that deliver bytes to one.
    Mbarrier,
    /// Commands to the TMA unit.
    Tma,
    /// `tcgen05`: the tensor cores of sm_100 and their tensor memory, which are not modelled.
    TensorMemory,
}

impl OpClass {
    /// Whether, on a fixed-latency unit, its sources go through the register-file cache.
    pub fn uses_register_cache(self) -> bool {
        use OpClass::{Alu, Fp16, Fp32, Fp64, IntMultiply, Tensor};
        matches!(self, Fp32 | IntMultiply | Alu | Fp16 | Fp64 | Tensor)
    }
}

/// Which leading operands an opcode writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outputs {
    Nothing,
    /// One register, with any predicates before it or right after it.
    Register,
    /// Up to two predicates.
    Predicates,
    /// All but the last operand.
    AllButLast,
}

macro_rules! opcodes {
    ($($class:ident, $outputs:ident, $since:literal: $($name:ident)+;)+) => {
        /// A SASS mnemonic without its modifiers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, non_camel_case_types, reason = "the variants are SASS mnemonics")]
        #[non_exhaustive]
        pub enum Opcode { $($($name,)+)+ }

        impl Opcode {
            /// The opcode with this mnemonic.
            pub fn parse(mnemonic: &str) -> Option<Self> {
                match mnemonic {
                    $($(stringify!($name) => Some(Self::$name),)+)+
                    // Other spellings in Accel-Sim's tables.
                    "KIL" => Some(Self::KILL),
                    "UCGABARARV" => Some(Self::UCGABAR_ARV),
                    "UCGABARWAIT" => Some(Self::UCGABAR_WAIT),
                    "UCGABARGET" => Some(Self::UCGABAR_GET),
                    "UCGABARSET" => Some(Self::UCGABAR_SET),
                    _ => None,
                }
            }

            /// Its mnemonic.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$name => stringify!($name),)+)+ }
            }

            /// The first SM version that has it, or 60 if it is older.
            pub fn since(self) -> u32 {
                match self { $($(Self::$name)|+ => $since,)+ }
            }

            pub(crate) fn class(self) -> OpClass {
                match self { $($(Self::$name)|+ => OpClass::$class,)+ }
            }

            pub(crate) fn outputs(self) -> Outputs {
                match self { $($(Self::$name)|+ => Outputs::$outputs,)+ }
            }
        }
    };
}

opcodes! {
    Fp32, Register, 60: FADD FADD32I FMUL FMUL32I FFMA FFMA32I FSWZADD RRO;
    Fp32, Register, 100: FADD2 FMUL2 FFMA2;
    IntMultiply, Register, 60: IMAD IMAD32I IMADSP IMUL IMUL32I IDP IDP4A XMAD;

    Alu, Register, 60: IADD IADD3 IADD32I IABS IMNMX ISCADD ISCADD32I ISET ICMP LEA LOP LOP3 LOP32I
        SHF SHL SHR BFE BFI BMSK SGXT PRMT SEL MOV MOV32I P2R PSET CSET CS2R LEPC I2I I2IP
        VABSDIFF VABSDIFF4 VADD VMAD VMNMX VSET VSHL VSHR FMNMX FSEL FSET FCMP;
    Alu, Register, 70: BITEXTRACT GETFPFLAGS;
    Alu, Register, 80: GATHER SCATTER GENMETADATA SPMETADATA;
    Alu, Register, 75: F2FP;
    Alu, Register, 86: I2FP F2IP;
    Alu, Register, 90: VIADD VIADDMNMX VIMNMX VIMNMX3;
    Alu, Register, 100: FMNMX3;
    Alu, Predicates, 60: ISETP FSETP PSETP CSETP VSETP PLOP3 R2P;

    Fp16, Register, 60: HADD2 HADD2_32I HMUL2 HMUL2_32I HFMA2 HFMA2_32I HSET2;
    Fp16, Register, 80: HMNMX2;
    Fp16, Register, 90: VHMNMX;
    Fp16, Predicates, 60: HSETP2;

    Fp64, Register, 60: DADD DMUL DFMA DMNMX DSET;
    Fp64, Register, 80: CLMAD;
    Fp64, Predicates, 60: DSETP;

    Uniform, Register, 75: UIADD3 UIMAD ULEA ULOP ULOP3 ULOP32I USHF USHL USHR UMOV UMOV32I USEL
        UPRMT USGXT UBMSK UBREV UFLO UPOPC UCLEA UP2UR ULDC;
    Uniform, Register, 90: UF2FP ULEPC UCGABAR_GET;
    Uniform, Register, 100: CS2UR UVIRTCOUNT;
    Uniform, Register, 120: UFADD UFMUL UFFMA UFMNMX UFSEL UFSET UFRND UF2F UF2I UF2IP UI2F UI2FP
        UI2I UI2IP UIABS UIMNMX UVIADD UVIMNMX;
    Uniform, Predicates, 120: UFSETP;
    Uniform, Predicates, 75: UISETP UPLOP3 UPSETP UR2UP;
    Uniform, AllButLast, 75: VOTEU;

    Branch, Nothing, 60: BRA BRX JMP JMX CALL RET EXIT KILL BPT BSSY BSYNC BREAK WARPSYNC YIELD RTT
        SSY SYNC PBK BRK PCNT CONT CAL JCAL PRET PEXIT;
    Branch, Nothing, 75: BRXU JMXU;
    Branch, Nothing, 90: ENDCOLLECTIVE;

    IssueOnly, Nothing, 60: NOP BAR DEPBAR MEMBAR NANOSLEEP PMTRIG SETCTAID SETLMEMBASE IDE;
    IssueOnly, Nothing, 70: CSMTEST VOTE_VTG NANOTRAP SETFPFLAGS;
    IssueOnly, Nothing, 90: FENCE CGAERRBAR ACQBULK PREEXIT WARPGROUP WARPGROUPSET UCGABAR_ARV
        UCGABAR_WAIT UCGABAR_SET USETSHMSZ;
    IssueOnly, Register, 60: RPCMOV;
    IssueOnly, AllButLast, 60: VOTE;
    IssueOnly, Predicates, 90: ELECT;

    Tensor, Register, 70: HMMA IMMA;
    Tensor, Register, 75: BMMA;
    Tensor, Register, 80: DMMA;
    Tensor, Register, 89: QMMA;
    Tensor, Register, 120: OMMA;

    Special, Register, 60: MUFU F2F F2I I2F FRND POPC FLO BREV;
    Special, Predicates, 60: FCHK;

    Shuffle, Register, 60: SHFL MATCH;
    Shuffle, Register, 75: MOVM;
    SystemRegister, Register, 60: S2R B2R BMOV GETLMEMBASE QSPC;
    SystemRegister, Nothing, 60: R2B CCTL CCTLL CCTLT SUCCTL;
    ToUniform, Nothing, 60: ERRBAR;
    ToUniform, Register, 75: S2UR R2UR;
    ToUniform, Register, 80: REDUX;
    ToUniform, Register, 100: CREDUX LDCU;
    ToUniform, Predicates, 90: USETMAXREG;

    Texture, Register, 60: TEX TEXS TLD TLDS TLD4 TLD4S TMML TXA TXD TXQ SULD SUATOM SUQUERY;
    Texture, Register, 75: FOOTPRINT;
    Texture, Nothing, 60: SUST SURED;

    Memory, Register, 60: LD LDG LDL LDS LDC ATOM ATOMG ATOMS;
    Memory, Nothing, 60: ST STG STL STS RED;
    Memory, Register, 75: LDSM;
    Memory, Register, 90: LDGMC;
    Memory, Nothing, 90: REDG STSM;
    AsyncCopy, Nothing, 80: LDGSTS LDGDEPBAR ARRIVES;

    WarpgroupTensor, Register, 90: HGMMA IGMMA QGMMA BGMMA;
    Mbarrier, Register, 90: SYNCS;
    Mbarrier, Nothing, 90: STAS REDAS;
    Tma, Nothing, 90: UTMALDG UTMASTG UTMAPF UTMAREDG UTMACCTL UTMACMDFLUSH UBLKCP UBLKPF UBLKRED;
    Tma, Nothing, 100: UGETNEXTWORKID UMEMSETS;
    TensorMemory, Register, 100: LDT LDTM;
    TensorMemory, Nothing, 100: STT STTM UTCHMMA UTCQMMA UTCIMMA UTCOMMA UTCBAR UTCCP UTCSHIFT
        UTCATOMSWS;
}

impl Opcode {
    /// Whether it writes a register and not only predicates.
    pub fn writes_register(self) -> bool {
        self.outputs() == Outputs::Register
    }

    /// Whether its results are predicates alone, as with compares.
    pub fn writes_predicates(self) -> bool {
        self.outputs() == Outputs::Predicates
    }

    /// Whether it needs hardware that Hopper added, and is not just a new name for an old operation.
    pub fn needs_hopper(self) -> bool {
        use Opcode::*;
        matches!(self.class(), OpClass::WarpgroupTensor | OpClass::Mbarrier | OpClass::Tma)
            || matches!(self, WARPGROUP | WARPGROUPSET | USETMAXREG | UCGABAR_ARV | UCGABAR_WAIT)
            || matches!(self, STSM | LDGMC | ELECT | VIADDMNMX | VIMNMX3)
    }

    /// Whether it is one of the simple ALU operations, for which sm_120 has a second pipe
    /// (sassdoc-gb202).
    pub fn is_light_alu(self) -> bool {
        use Opcode::*;
        matches!(self, IADD | VIADD | MOV | SEL | FSEL | ISETP | FSETP | FSET)
            || matches!(self, IMNMX | VIMNMX | FMNMX)
    }

    /// The regular opcode that computes what this one of the uniform datapath does, or else itself.
    pub fn regular_twin(self) -> Self {
        let without_u = || Self::parse(&self.name().replacen('U', "", 1));
        match self {
            Self::LDCU => Self::LDC,
            _ if self.class() == OpClass::Uniform => without_u().unwrap_or(self),
            _ => self,
        }
    }

    /// Whether it writes no operand at all.
    pub fn writes_nothing(self) -> bool {
        self.outputs() == Outputs::Nothing
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
