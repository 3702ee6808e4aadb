//! The body of a grouped kernel file (`.traceg`): block by block, warp by warp.

use cyclewarp_isa::Launch;

use super::recorder::{OpenWarp, Recorder, block_rank, warp_index};
use super::tokens::{count, decimal, dim3, key_value, unexpected};
use crate::TraceError;
use crate::lines::Lines;
use crate::store::ChunkList;

/// Reads from the current line to the end of the file.
pub(super) fn read(
    lines: &mut Lines,
    launch: &Launch,
    recorder: &mut Recorder,
) -> Result<(), TraceError> {
    let mut warp = OpenWarp::default();
    while !lines.text().is_empty() {
        match lines.text() {
            b"#BEGIN_TB" => read_block(lines, launch, recorder, &mut warp)?,
            [b'#', comment @ ..] if !b"BEGIN_TB".starts_with(comment) && comment != b"END_TB" => {}
            other => return Err(lines.error(unexpected("`#BEGIN_TB`", Some(other)))),
        }
        lines.advance()?;
    }
    Ok(())
}

fn read_block(
    lines: &mut Lines,
    launch: &Launch,
    recorder: &mut Recorder,
    warp: &mut OpenWarp,
) -> Result<(), TraceError> {
    let position = next_value(lines, "thread block", "x,y,z", dim3)?;
    let rank = block_rank(launch.grid, position).map_err(|why| lines.error(why))?;
    if recorder.has_block(rank) {
        return Err(lines.error(format!(
            "block {position} comes twice; remove one, or trace the kernel again"
        )));
    }
    let mut warps: Vec<Option<ChunkList>> = Vec::new();
    loop {
        advance_within_block(lines)?;
        match key_value(lines.text()) {
            Some((b"warp", id)) => {
                let id = count(id).ok_or_else(|| unexpected("a warp id", Some(id)));
                let index = id.and_then(|id| warp_index(launch.warps_per_block(), id));
                let index = index.map_err(|why| lines.error(why))?;
                warps.resize(warps.len().max(index + 1), None);
                if warps[index].is_some() {
                    return Err(
                        lines.error(format!("warp {index} comes twice in this block; remove one"))
                    );
                }
                warps[index] = Some(read_warp(lines, recorder, warp)?);
            }
            Some((key, _)) if key.starts_with(b"cluster ") => {}
            _ if lines.text() == b"#END_TB" => break,
            _ => {
                let what = unexpected("`warp = N` or `#END_TB`", Some(lines.text()));
                return Err(
                    lines.error(what + "; does the warp have more lines than its `insts` says?")
                );
            }
        }
    }
    let warps: Vec<_> = warps.into_iter().map(Option::unwrap_or_default).collect();
    recorder.add_block(lines, rank, &warps)
}

fn read_warp(
    lines: &mut Lines,
    recorder: &mut Recorder,
    warp: &mut OpenWarp,
) -> Result<ChunkList, TraceError> {
    let length = next_value(lines, "insts", "N", |token| u64::try_from(decimal(token)?).ok())?;
    warp.last = None;
    for read in 0..length {
        advance_within_block(lines)?;
        if matches!(lines.text(), [b'#' | b'w' | b't', ..]) {
            let what = unexpected(
                &format!("line {} of the warp's {length}", read + 1),
                Some(lines.text()),
            );
            return Err(lines.error(what + "; correct `insts`, or trace the kernel again"));
        }
        if let Some(line) = recorder.decode(lines, warp)? {
            recorder.record(lines, warp, &line)?;
        }
    }
    recorder.flush(lines, warp)?;
    Ok(std::mem::take(&mut warp.stored))
}

/// Reads a line `key = value`.
fn next_value<T>(
    lines: &mut Lines,
    key: &str,
    form: &str,
    read: impl Fn(&[u8]) -> Option<T>,
) -> Result<T, TraceError> {
    advance_within_block(lines)?;
    let value = key_value(lines.text()).filter(|&(own, _)| own == key.as_bytes());
    let value = value.and_then(|(_, value)| read(value));
    value.ok_or_else(|| lines.error(unexpected(&format!("`{key} = {form}`"), Some(lines.text()))))
}

#[inline]
fn advance_within_block(lines: &mut Lines) -> Result<(), TraceError> {
    if lines.advance()? {
        return Ok(());
    }
    Err(lines.error("the file ends before `#END_TB`, so it was cut off: copy or trace it again"))
}
