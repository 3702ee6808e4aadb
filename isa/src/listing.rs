//! SASS listings: the output of `cuobjdump -sass` or `nvdisasm -hex`, or text written by hand.
//!
//! Control bits come from the encoding that the tools print in comments, or from words after
//! the semicolon: `LDG.E R2, [R4.64] ; stall=2 write=SB0 wait=SB1,SB3 yield`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Arch, Control, Instruction, OperandKind, Pc};

const INSTRUCTION_BYTES: u32 = 16;

/// What is wrong with a listing, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ListingError {
    /// The line, from 1.
    pub line: usize,
    /// What was expected there.
    pub message: String,
}

/// An instruction as it stands in a listing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Listed {
    /// Its line, from 1.
    pub line: usize,
    /// The instruction, with labels resolved to addresses.
    pub instruction: Instruction,
    /// The `key=value` words beside it that are not control bits.
    pub notes: Vec<(String, String)>,
}

/// A line that starts with a dot, such as `.grid 4`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Directive {
    /// Its line, from 1.
    pub line: usize,
    /// Its first word, without the dot.
    pub name: String,
    /// The rest.
    pub value: String,
}

/// The code of one kernel or device function.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Function {
    /// Its name; empty if the listing gives none.
    pub name: String,
    /// The line that gives its name, from 1; 0 if there is none.
    pub line: usize,
    /// What it was compiled for, if the listing says.
    pub arch: Option<Arch>,
    /// Its instructions, in order.
    pub instructions: Vec<Listed>,
}

/// A parsed listing.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Listing {
    /// The functions that have code.
    pub functions: Vec<Function>,
    /// The directives that this parser does not interpret itself.
    pub directives: Vec<Directive>,
}

impl Listing {
    /// Parses a whole listing.
    pub fn parse(text: &str) -> Result<Self, ListingError> {
        let mut parser = ListingParser::default();
        for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            parser.line(line, text).map_err(|message| ListingError { line, message })?;
        }
        parser.start_function("", 0);
        match parser.half_encoded {
            Some((line, _)) => Err(ListingError { line, message: HALF_ENCODED.into() }),
            None => Ok(parser.listing),
        }
    }
}

const HALF_ENCODED: &str =
    "the second word of an encoding is missing; it must follow the instruction on the next line";

#[derive(Default)]
struct ListingParser {
    listing: Listing,
    function: Function,
    arch: Option<Arch>,
    labels: FxHashMap<String, Pc>,
    /// The line and low word of an instruction whose high word is still to come.
    half_encoded: Option<(usize, u64)>,
    /// Inside the `key = value` preamble that `cuobjdump` prints for each part of a fatbin.
    in_preamble: bool,
    /// The source line of the instructions that follow.
    source: Option<Arc<str>>,
}

impl ListingParser {
    fn line(&mut self, line: usize, text: &str) -> Result<(), String> {
        let (text, comment) = text.split_once("//").unwrap_or((text, ""));
        self.source = source_line(comment).or(self.source.take());
        let text = text.trim();
        if let Some((_, low)) = self.half_encoded.take() {
            let high = encoding_word(text).ok_or(HALF_ENCODED)?;
            let listed = self.function.instructions.last_mut().expect("it has the low word");
            listed.instruction.encoding = Some(u128::from(high) << 64 | u128::from(low));
            listed.instruction.control = Control::decode(high);
        } else if let Some(arch) = text.strip_prefix("code for ").or(text.strip_prefix(".target")) {
            self.in_preamble = false;
            self.arch = Some(arch.trim().parse()?);
        } else if self.in_preamble || text.starts_with("Fatbin ") {
            self.in_preamble = true;
        } else if let Some(name) = text.strip_prefix("Function :") {
            self.start_function(name.trim(), line);
        } else if let Some(label) = text.strip_suffix(':').filter(|label| !label.contains(' ')) {
            if let Some(name) = label.strip_prefix(".text.") {
                self.start_function(name, line);
            } else if self.labels.insert(label.into(), self.next_pc()).is_some() {
                return Err(format!("the label `{label}` is defined twice; rename one"));
            }
        } else if let Some(directive) = text.strip_prefix('.') {
            let (name, value) =
                directive.split_once(char::is_whitespace).unwrap_or((directive, ""));
            let (name, value) = (name.into(), value.trim().into());
            self.listing.directives.push(Directive { line, name, value });
        } else if !text.is_empty() {
            self.instruction(line, text)?;
        }
        Ok(())
    }

    fn instruction(&mut self, line: usize, text: &str) -> Result<(), String> {
        let (pc, text) = match text.strip_prefix("/*").and_then(|text| text.split_once("*/")) {
            Some((pc, text)) => {
                let parsed = u32::from_str_radix(pc, 16);
                (Pc(parsed.map_err(|_| format!("expected a hex offset, found `{pc}`"))?), text)
            }
            None => (self.next_pc(), text),
        };
        let (code, beside) = text.split_once(';').unwrap_or((text, ""));
        // `nvdisasm` adds remarks such as `(*"BRANCH_TARGETS .L_x_1"*)`.
        let mut instruction = Instruction::parse(pc, code.split("(*").next().unwrap_or(code))?;
        let (words, comment) = beside.split_at(beside.find("/*").unwrap_or(beside.len()));
        let mut notes = Vec::new();
        for word in words.split_whitespace() {
            let (key, value) = word.split_once('=').unwrap_or((word, ""));
            if !instruction.control.annotate(key, value)? {
                notes.push((key.into(), value.into()));
            }
        }
        self.half_encoded = encoding_word(comment).map(|low| (line, low));
        self.function.arch = self.arch;
        instruction.source.clone_from(&self.source);
        self.function.instructions.push(Listed { line, instruction, notes });
        Ok(())
    }

    fn next_pc(&self) -> Pc {
        let last = self.function.instructions.last();
        Pc(last.map_or(0, |listed| listed.instruction.pc.0.saturating_add(INSTRUCTION_BYTES)))
    }

    fn start_function(&mut self, name: &str, line: usize) {
        let next = Function { name: name.into(), line, ..Function::default() };
        let mut done = std::mem::replace(&mut self.function, next);
        for operand in done.instructions.iter_mut().flat_map(|l| &mut l.instruction.operands) {
            if let Some(pc) = operand.name().and_then(|name| self.labels.get(name)) {
                operand.kind = OperandKind::Integer(pc.0.into());
            }
        }
        self.labels.clear();
        self.source = None;
        if !done.instructions.is_empty() {
            self.listing.functions.push(done);
        }
    }
}

/// Reads `/* 0x000fc40000000f00 */`.
fn encoding_word(comment: &str) -> Option<u64> {
    let digits =
        comment.trim().strip_prefix("/*")?.strip_suffix("*/")?.trim().strip_prefix("0x")?;
    u64::from_str_radix(digits, 16).ok()
}

/// Reads `## File "/src/a.cu", line 12`, which `nvdisasm -g` prints, as `a.cu:12`.
fn source_line(comment: &str) -> Option<Arc<str>> {
    let (path, rest) = comment.strip_prefix("## File \"")?.split_once("\", line ")?;
    let (file, line) = (path.rsplit(['/', '\\']).next()?, rest.split_whitespace().next()?);
    Some(format!("{file}:{line}").into())
}
