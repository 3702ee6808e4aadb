//! Opens a file that may be compressed, whatever its name says.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

/// All three decoders go on past the first of several concatenated streams.
pub(crate) fn decompressed(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let mut file = BufReader::new(File::open(path)?);
    Ok(match file.fill_buf()? {
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(file))
        }
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        // `pzstd` starts with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(file)?)
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            return Err(io::Error::other("it is UTF-16 text; save it as UTF-8"));
        }
        _ => Box::new(file),
    })
}
