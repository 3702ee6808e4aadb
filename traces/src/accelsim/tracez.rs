//! `.tracez`: a text header, then each warp's lines as zstd frames, then an index of the blocks.
//! This reader unpacks it into the grouped text that it was made from.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use zstd::bulk::Decompressor;

const LONGEST_HEADER: u64 = 16 << 20;
const LARGEST_DICTIONARY: u32 = 1 << 20;
/// A chunk normally has 2,048 lines, but can be a whole warp.
const LARGEST_CHUNK: u64 = 1 << 30;
const POINTER_BYTES: u64 = 8;
/// A block's entry in the index, without those of its warps.
const BLOCK_BYTES: u64 = 44;

pub(super) struct Unpacker {
    data: BufReader<File>,
    index: io::Take<BufReader<File>>,
    /// Where the data ends.
    index_start: u64,
    frames: Decompressor<'static>,
    /// What the file, the block and the warp have left.
    blocks: u32,
    warps: std::ops::Range<u32>,
    chunks: u32,
    is_in_block: bool,
    text: io::Cursor<Vec<u8>>,
}

fn damaged(what: &str) -> io::Error {
    io::Error::other(format!("as a `.tracez` file, {what}"))
}

fn words<const N: usize>(from: &mut impl Read) -> io::Result<[u32; N]> {
    let mut bytes = [[0; 4]; N];
    from.read_exact(bytes.as_flattened_mut()).map_err(|_| damaged("it ends too soon"))?;
    Ok(bytes.map(u32::from_le_bytes))
}

fn offset(from: &mut impl Read) -> io::Result<u64> {
    words(from).map(|[low, high]| u64::from(high) << 32 | u64::from(low))
}

/// Allocates only what is really there.
fn bytes(from: &mut impl Read, count: u32) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take(count.into()).read_to_end(&mut bytes)?;
    if bytes.len() == count as usize { Ok(bytes) } else { Err(damaged("it ends too soon")) }
}

impl Unpacker {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let (mut data, mut header) = (BufReader::new(File::open(path)?), Vec::new());
        (&mut data).take(LONGEST_HEADER).read_until(0, &mut header)?;
        if header.pop() != Some(0) || !matches!(header.trim_ascii_start(), [b'-' | b'#', ..]) {
            return Err(damaged("it must start with its header, and not be compressed again"));
        }
        header.push(b'\n');
        let [dictionary, _lines_per_chunk] = words(&mut data)?;
        if dictionary > LARGEST_DICTIONARY {
            return Err(damaged("its dictionary is over 1 MiB"));
        }
        let frames = Decompressor::with_dictionary(&bytes(&mut data, dictionary)?)?;

        let mut index = BufReader::new(File::open(path)?);
        let index_end = index.seek(SeekFrom::End(-(POINTER_BYTES as i64)))?;
        let index_start = offset(&mut index)?;
        if !(data.stream_position()?..index_end).contains(&index_start) {
            return Err(damaged("it has no index at its end"));
        }
        index.seek(SeekFrom::Start(index_start))?;
        let mut index = index.take(index_end - index_start);
        let [blocks] = words(&mut index)?;
        if u64::from(blocks) * BLOCK_BYTES > index.limit() {
            return Err(damaged("it has no index at its end"));
        }
        Ok(Self {
            data,
            index,
            index_start,
            frames,
            blocks,
            warps: 0..0,
            chunks: 0,
            is_in_block: false,
            text: io::Cursor::new(header),
        })
    }

    /// Appends the next piece of text, if there is one.
    fn unpack(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        if self.chunks > 0 {
            self.chunks -= 1;
            // The chunk's count of lines: the warp's is checked instead.
            words::<1>(&mut self.index)?;
            let [length] = words(&mut self.data)?;
            let frame = bytes(&mut self.data, length)?;
            let size = zstd::zstd_safe::get_frame_content_size(&frame).ok().flatten();
            // A zstd block of four bytes gives 128 KiB at most.
            let size = size.filter(|&size| size <= LARGEST_CHUNK.min(u64::from(length) << 15));
            let size = size.ok_or_else(|| {
                damaged("a chunk states no size, or one that is over 1 GiB or impossible")
            })?;
            text.reserve(size as usize + 1);
            self.frames.decompress_to_buffer(&frame, text)?;
            text.push(b'\n');
        } else if let Some(warp) = self.warps.next() {
            let ([lines, chunks], start) = (words(&mut self.index)?, offset(&mut self.index)?);
            let here = self.data.stream_position()?;
            if start >= self.index_start {
                return Err(damaged("its index points past its data"));
            }
            self.data.seek_relative(start as i64 - here as i64)?;
            if words(&mut self.data)? != [lines, chunks] {
                return Err(damaged("its index and its data disagree"));
            }
            self.chunks = chunks;
            writeln!(text, "warp = {warp}\ninsts = {lines}")?;
        } else if std::mem::take(&mut self.is_in_block) {
            text.extend(b"#END_TB\n");
        } else if self.blocks > 0 {
            let [x, y, z, _, _, _, cluster_x, cluster_y, cluster_z, _rank, warps] =
                words(&mut self.index)?;
            (self.blocks, self.warps, self.is_in_block) = (self.blocks - 1, 0..warps, true);
            writeln!(
                text,
                "#BEGIN_TB\nthread block = {x},{y},{z}\ncluster cta = {cluster_x},{cluster_y},{cluster_z}"
            )?;
        } else if self.index.limit() > 0 {
            return Err(damaged("its index is longer than its blocks"));
        }
        Ok(())
    }
}

impl Read for Unpacker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.text.fill_buf()?.is_empty() {
            let mut text = std::mem::take(&mut self.text).into_inner();
            text.clear();
            self.unpack(&mut text)?;
            self.text = io::Cursor::new(text);
        }
        self.text.read(buffer)
    }
}
