//! The body of a raw kernel file (`.trace`): the lines of all warps, mixed as they arrived.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use cyclewarp_isa::{Dim3, LanePattern, Launch, Opcode, Step};

use super::decoder::{Decoder, Line};
use super::recorder::{OpenWarp, Recorder, block_rank, no_room, warp_index};
use super::tokens::{Tokens, count};
use crate::TraceError;
use crate::lines::Lines;
use crate::store::Track;

/// Any warp can go on at any time, so all are kept to the end of the file.
#[derive(Default)]
struct RawWarp {
    track: Track,
    last: Option<Step>,
    /// None after an exit, so that a warp which has ended takes little memory.
    running: Option<Box<Running>>,
}

#[derive(Default)]
struct Running {
    warp: OpenWarp,
    /// `LDGSTS` takes two lines: the shared address, then the global one.
    after_shared_half: bool,
    shared_access: Option<(u64, Arc<LanePattern>)>,
}

/// Reads from the current line to the end of the file.
pub(super) fn read(
    lines: &mut Lines,
    launch: &Launch,
    decoder: &mut Decoder<'_>,
    recorder: &mut Recorder,
) -> Result<(), TraceError> {
    let mut blocks: BTreeMap<u64, Vec<RawWarp>> = BTreeMap::new();
    while !lines.text().is_empty() {
        let (rank, index) = read_ids(lines.text(), launch).map_err(|why| lines.error(why))?;
        let warps = blocks.entry(rank).or_insert_with(|| {
            place_in_cluster(lines.text())
                .into_iter()
                .for_each(|place| recorder.saw_place_in_cluster(place));
            Vec::new()
        });
        warps.resize_with(warps.len().max(index + 1), RawWarp::default);
        let warp = &mut warps[index];
        if let Some(line) = decoder.decode(lines, warp.last).map_err(|why| lines.error(why))? {
            let awaits_half = warp.running.as_ref().is_some_and(|warp| warp.after_shared_half);
            if awaits_half && line.opcode != Opcode::LDGSTS {
                let message =
                    "expected the second line of this warp's LDGSTS; trace the kernel again";
                return Err(lines.error(message));
            }
            warp.record(&line, recorder).map_err(|error| no_room(lines.path(), &error))?;
        }
        lines.advance()?;
    }

    for (rank, warps) in blocks {
        // Nothing else shows that a raw file was cut between two lines.
        if let Some(index) = warps.iter().position(|warp| warp.running.is_some()) {
            let block = launch.grid.position_of(rank);
            return Err(lines.error(format!(
                "the file ends before warp {index} of block {block} exits, so it was cut off: \
                 copy or trace it again"
            )));
        }
        let mut tracks: Vec<_> = warps.into_iter().map(|warp| warp.track).collect();
        recorder.add_block(rank, &mut tracks).map_err(|error| no_room(lines.path(), &error))?;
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

/// Newer tracers go on with the cluster's x, y and z, those of the block in it, and its rank. The pc
/// and the mask of eight digits come after.
fn place_in_cluster(line: &[u8]) -> Option<Dim3> {
    let ids = Tokens(line).take_while(|token| token.len() != 8).take(12).collect::<Vec<_>>();
    let [.., x, y, z, _, _] = <[_; 12]>::try_from(ids).ok()?;
    Some(Dim3::new(count(x)?, count(y)?, count(z)?))
}

impl RawWarp {
    fn record(&mut self, line: &Line<'_>, recorder: &mut Recorder) -> io::Result<()> {
        let running = self.running.get_or_insert_default();
        if line.opcode == Opcode::LDGSTS {
            running.after_shared_half ^= true;
            if running.after_shared_half {
                running.shared_access =
                    line.access.map(|(base, pattern)| (base, Arc::clone(pattern)));
                return Ok(());
            }
        }
        recorder.record(line, &mut running.warp, &mut self.track)?;
        self.last = Some(line.step);
        if let Some((base, pattern)) =
            running.shared_access.take().filter(|_| line.access.is_some())
        {
            running.warp.chunk.push_access(base, &pattern);
        }
        if matches!(line.opcode, Opcode::EXIT | Opcode::KILL | Opcode::BPT) {
            recorder.flush(&mut running.warp, &mut self.track)?;
            recorder.packer.park(&mut self.track)?;
            self.running = None;
        }
        Ok(())
    }
}
