//! Address expressions such as `0x1000+4*tid+512*visit`.

use cyclewarp_isa::{Dim3, LANES, Launch};

/// Who executes an instruction, and for which time.
pub(super) struct Place<'a> {
    pub(super) launch: &'a Launch,
    pub(super) block: Dim3,
    pub(super) block_rank: u64,
    pub(super) warp: u32,
    /// How often this warp has executed the instruction before.
    pub(super) visit: u64,
}

#[derive(Clone, Copy, Debug)]
enum Variable {
    Lane,
    Warp,
    Thread,
    ThreadX,
    ThreadY,
    Block,
    BlockX,
    BlockY,
    GlobalThread,
    Visit,
}

const VARIABLES: [(&str, Variable); 10] = [
    ("lane", Variable::Lane),
    ("warp", Variable::Warp),
    ("tid", Variable::Thread),
    ("tid.x", Variable::ThreadX),
    ("tid.y", Variable::ThreadY),
    ("block", Variable::Block),
    ("block.x", Variable::BlockX),
    ("block.y", Variable::BlockY),
    ("gid", Variable::GlobalThread),
    ("visit", Variable::Visit),
];

/// A constant plus a sum of multiples of variables.
#[derive(Clone, Debug, Default)]
pub(super) struct Expression {
    constant: u64,
    terms: Vec<(u64, Variable)>,
}

/// Decimal or `0x` hex, with optional underscores.
pub(super) fn number(text: &str) -> Result<u64, String> {
    let digits = text.replace('_', "").to_ascii_lowercase();
    let parsed = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    parsed.map_err(|_| format!("expected a whole number, found `{text}`"))
}

impl Expression {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut expression = Self::default();
        for term in text.split('+') {
            let (factor, name) = term.split_once('*').unwrap_or(("1", term));
            if name == term && term.starts_with(|c: char| c.is_ascii_digit()) {
                expression.constant = expression.constant.wrapping_add(number(term)?);
                continue;
            }
            let variable = VARIABLES.iter().find(|&&(own, _)| own == name).ok_or_else(|| {
                let names = VARIABLES.map(|(name, _)| name).join(", ");
                format!("expected a number, or a number times one of {names}, found `{term}`")
            })?;
            expression.terms.push((number(factor)?, variable.1));
        }
        Ok(expression)
    }

    /// One lane's address. With `wrap`, the part that varies is taken modulo it.
    pub(super) fn evaluate(&self, place: &Place<'_>, lane: u32, wrap: Option<u64>) -> u64 {
        let thread = u64::from(place.warp * LANES + lane);
        let shape = place.launch.block;
        let value = |variable| match variable {
            Variable::Lane => lane.into(),
            Variable::Warp => place.warp.into(),
            Variable::Thread => thread,
            Variable::ThreadX => shape.position_of(thread).x.into(),
            Variable::ThreadY => shape.position_of(thread).y.into(),
            Variable::Block => place.block_rank,
            Variable::BlockX => place.block.x.into(),
            Variable::BlockY => place.block.y.into(),
            Variable::GlobalThread => {
                place.block_rank.wrapping_mul(shape.volume()).wrapping_add(thread)
            }
            Variable::Visit => place.visit,
        };
        let products =
            self.terms.iter().map(|&(factor, variable)| factor.wrapping_mul(value(variable)));
        let offset = products.fold(0, u64::wrapping_add);
        self.constant.wrapping_add(wrap.map_or(offset, |wrap| offset % wrap))
    }
}
