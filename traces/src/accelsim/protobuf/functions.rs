//! The static code beside a protobuf trace, in `enhanced_execution_info.json`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use cyclewarp_isa::{Instruction, Listing};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::TraceError;

#[derive(Deserialize)]
struct Document {
    kernels: Vec<Function>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Function {
    unique_function_id: i32,
    /// Otherwise its control bits are all zero, and mean nothing.
    pub(super) is_captured_from_binary: bool,
    instructions: Vec<Described>,
}

/// The file's parsed fields lose information, so only the disassembler's text and the encoding are used.
#[derive(Debug, Deserialize)]
struct Described {
    pc_num_dec: u32,
    op_code: String,
    is_predicated: bool,
    is_uniform_predicate: bool,
    is_predicate_negate: bool,
    predicate_register: i32,
    #[serde(default)]
    encoded_instruction: Vec<String>,
    #[serde(default)]
    operands: Vec<Operand>,
}

#[derive(Debug, Deserialize)]
struct Operand {
    operand_string: String,
}

/// By their ids.
pub(super) type Functions = FxHashMap<i32, Function>;

pub(super) fn read(path: &Path) -> Result<Functions, TraceError> {
    let unreadable = |error| TraceError::unreadable(path, &error);
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let mark = "\u{feff}".as_bytes();
    if file.fill_buf().map_err(unreadable)?.starts_with(mark) {
        file.consume(mark.len());
    }
    let document: Document = serde_json::from_reader(file)
        .map_err(|error| TraceError::in_file(path, format!("{error}; copy or trace it again")))?;
    let by_id = |mut function: Function| {
        function.instructions.sort_by_key(|own| own.pc_num_dec);
        (function.unique_function_id, function)
    };
    Ok(document.kernels.into_iter().map(by_id).collect())
}

impl Function {
    pub(super) fn instruction(&self, pc: u32) -> Result<Instruction, String> {
        let at = self.instructions.binary_search_by_key(&pc, |own| own.pc_num_dec);
        let own = &self.instructions[at.map_err(|_| "the static code has no such instruction")?];
        let (not, uniform) = (
            if own.is_predicate_negate { "!" } else { "" },
            if own.is_uniform_predicate { "U" } else { "" },
        );
        let guard = match (own.is_predicated, own.predicate_register) {
            (false, _) => String::new(),
            (_, 7) => format!("@{not}{uniform}PT"),
            (_, number) => format!("@{not}{uniform}P{number}"),
        };
        let operands: Vec<_> = own.operands.iter().map(|own| own.operand_string.as_str()).collect();
        let encoding = match &own.encoded_instruction[..] {
            [low, high] if self.is_captured_from_binary => format!("/* {low} */\n/* {high} */"),
            _ if self.is_captured_from_binary => return Err("its encoding is missing".into()),
            _ => String::new(),
        };
        let listing = Listing::parse(&format!(
            "/*{pc:04x}*/ {guard} {} {} ; {encoding}\n",
            own.op_code,
            operands.join(", ")
        ));
        let listed = listing
            .map_err(|error| error.message)?
            .functions
            .pop()
            .and_then(|mut own| own.instructions.pop());
        Ok(listed.ok_or("it has no opcode")?.instruction)
    }
}
