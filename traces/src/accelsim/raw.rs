//! The body of a raw kernel file (`.trace`): the lines of all warps, mixed as they arrived.

use std::collections::BTreeMap;

use cyclewarp_isa::{Chunk, Dim3, Launch, Opcode};

use super::decoder::Line;
use super::recorder::{OpenWarp, Recorder, block_rank, warp_index};
use super::tokens::{Tokens, count};
use crate::TraceError;
use crate::lines::Lines;

/// Any warp can go on at any time, so all stay open. Their chunks are stored after this many lines.
const LINES_BETWEEN_FLUSHES: u64 = 1 << 20;

#[derive(Default)]
struct RawWarp {
    open: OpenWarp,
    /// `LDGSTS` takes two lines: the shared address, then the global one.
    shared_half: Option<Line>,
    last_opcode: Option<Opcode>,
}

/// Reads from the current line to the end of the file.
pub(super) fn read(
    lines: &mut Lines,
    launch: &Launch,
    recorder: &mut Recorder,
) -> Result<(), TraceError> {
    let mut blocks: BTreeMap<u64, Vec<RawWarp>> = BTreeMap::new();
    let mut unflushed = 0;
    while !lines.text().is_empty() {
        let (rank, index) = read_ids(lines.text(), launch).map_err(|why| lines.error(why))?;
        let warps = blocks.entry(rank).or_default();
        warps.resize_with(warps.len().max(index + 1), RawWarp::default);
        warps[index].read_line(lines, recorder)?;

        unflushed += 1;
        if unflushed == LINES_BETWEEN_FLUSHES {
            unflushed = 0;
            blocks.values_mut().flatten().try_for_each(|warp| warp.flush(lines, recorder))?;
        }
        lines.advance()?;
    }

    for (rank, warps) in blocks {
        let mut stored = Vec::new();
        for (index, mut warp) in warps.into_iter().enumerate() {
            // Nothing else shows that a raw file was cut between two lines.
            if !matches!(warp.last_opcode, None | Some(Opcode::EXIT | Opcode::KILL | Opcode::BPT)) {
                let block = launch.grid.position_of(rank);
                return Err(lines.error(format!(
                    "the file ends before warp {index} of block {block} exits, so it was cut off: \
                     copy or trace it again"
                )));
            }
            warp.flush(lines, recorder)?;
            stored.push(warp.open.stored);
        }
        recorder.add_block(lines, rank, &stored)?;
    }
    Ok(())
}

fn read_ids(line: &[u8], launch: &Launch) -> Result<(u64, usize), String> {
    let mut tokens = Tokens(line);
    let mut id =
        || tokens.expect("a block's x, y and z and a warp id at the start of a raw line", count);
    let rank = block_rank(launch.grid, Dim3::new(id()?, id()?, id()?))?;
    Ok((rank, warp_index(launch.warps_per_block(), id()?)?))
}

impl RawWarp {
    fn read_line(&mut self, lines: &Lines, recorder: &mut Recorder) -> Result<(), TraceError> {
        let Some(line) = recorder.decode(lines, &self.open)? else { return Ok(()) };
        self.last_opcode = Some(line.opcode);
        match (self.shared_half.take(), line.opcode == Opcode::LDGSTS) {
            (None, true) => self.shared_half = Some(line),
            (None, false) => recorder.record(lines, &mut self.open, &line)?,
            (Some(shared), true) => {
                recorder.record(lines, &mut self.open, &line)?;
                if let Some((base, pattern)) = shared.access.filter(|_| line.access.is_some()) {
                    self.open.chunk.push_access(base, &pattern);
                }
            }
            (Some(_), false) => {
                return Err(lines.error(
                    "expected the second line of this warp's LDGSTS; trace the kernel again",
                ));
            }
        }
        Ok(())
    }

    fn flush(&mut self, lines: &Lines, recorder: &mut Recorder) -> Result<(), TraceError> {
        recorder.flush(lines, &mut self.open)?;
        // Most warps have ended by now, so give their buffers back.
        self.open.chunk = Chunk::default();
        Ok(())
    }
}
