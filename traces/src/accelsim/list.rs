//! Kernel lists, and finding one in a folder.

use std::path::{Path, PathBuf};

use super::protobuf;
use super::tokens::{decimal, hex};
use crate::error::excerpt;
use crate::lines::Lines;
use crate::{Command, Input, LaunchInput, TraceError};

const COMPRESSED: [&str; 4] = [".xz", ".gz", ".zst", ".zstd"];

/// The file itself, or the same file after someone compressed or unpacked it.
pub(crate) fn find_compressed(path: &Path) -> Option<PathBuf> {
    let name = without_compression(path.file_name()?.to_str()?);
    let others =
        [""].iter().chain(&COMPRESSED).map(|end| path.with_file_name(format!("{name}{end}")));
    let packed = path.with_file_name(name).with_extension("tracez");
    [path.to_owned()]
        .into_iter()
        .chain(others)
        .chain(name.ends_with(".traceg").then_some(packed))
        .find(|path| path.is_file())
}

fn without_compression(name: &str) -> &str {
    COMPRESSED.iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}

/// Reads the folder's list. Without one, its kernel files run in the order of their ids.
pub(crate) fn open_folder(folder: &Path) -> Result<Input, TraceError> {
    let entries = folder.read_dir();
    let entries = entries.map_err(|error| TraceError::unreadable(folder, &error))?;
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    names.sort();

    if names.iter().any(|name| name == protobuf::INDEX)
        && !names.iter().any(|name| name.starts_with("kernelslist"))
    {
        return protobuf::open(&folder.join(protobuf::INDEX));
    }
    let is_grouped = |name: &str| without_compression(name).ends_with(".g");
    let mut lists: Vec<_> = names.iter().filter(|name| name.starts_with("kernelslist")).collect();
    if lists.iter().any(|name| is_grouped(name)) {
        lists.retain(|name| is_grouped(name));
    }
    if let Some((first, others)) = lists.split_first() {
        let mut input = read_list(&folder.join(first))?;
        input.warnings.extend(others.iter().map(|other| {
            format!(
                "{}: using {first}; name {other} as the input to use that list",
                folder.display()
            )
        }));
        return Ok(input);
    }

    // A grouped file sorts before its raw twin, which is then dropped.
    let mut kernels: Vec<_> =
        names.iter().filter_map(|name| Some((kernel_key(name)?, name))).collect();
    kernels.sort();
    kernels.dedup_by_key(|&mut ((id, stem, _), _)| (id, stem));
    if !kernels.is_empty() {
        let launch =
            |(_, name): &(_, &String)| Command::Launch(LaunchInput::text(folder.join(name)));
        return Ok(Input::of(kernels.iter().map(launch).collect()));
    }
    // The tracer writes into `traces/` under the folder in which the program ran.
    match folder.join("traces") {
        inner if inner.is_dir() && !inner.is_symlink() => open_folder(&inner),
        _ => Err(TraceError::in_file(
            folder,
            "found no kernelslist.g, kernel-N.traceg or dynamic_trace.pb here; name the folder that holds them",
        )),
    }
}

/// The id of a kernel file, its name without extensions, and whether it is raw.
fn kernel_key(name: &str) -> Option<(u64, &str, bool)> {
    let (stem, extension) = without_compression(name).rsplit_once('.')?;
    let id = stem.strip_prefix("kernel-")?.split('-').next()?.parse().ok()?;
    ["traceg", "tracez", "trace"].contains(&extension).then_some((id, stem, extension == "trace"))
}

pub(crate) fn read_list(path: &Path) -> Result<Input, TraceError> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut lines = Lines::open(path, None)?;
    let mut input = Input { index: Some(path.into()), ..Input::of(Vec::new()) };
    while lines.advance()? {
        let line = lines.text();
        let name = std::str::from_utf8(line).unwrap_or_default();
        if let Some(fields) = line.strip_prefix(b"MemcpyHtoD") {
            let expected = "expected `MemcpyHtoD,0x<address>,<bytes>`";
            let copy = host_copy(fields);
            input.commands.push(
                copy.ok_or_else(|| lines.error(format!("{expected}, found `{}`", excerpt(line))))?,
            );
        } else if name.starts_with('#') || name.starts_with("Memcpy") {
            // Copies towards the host change nothing on the GPU.
        } else if name.starts_with("kernel") || name.contains(".trace") {
            input.commands.push(Command::Launch(match find_compressed(&folder.join(name)) {
                Some(file) => LaunchInput::text(file),
                None => LaunchInput::missing(lines.error(format!(
                    "`{}` is listed but is not in the folder; restore it or remove this line",
                    excerpt(line)
                ))),
            }));
        } else if line.starts_with(b"NVR\0") {
            let message = "an Nsight Compute report has no trace; name it in a launch file";
            return Err(TraceError::in_file(path, message));
        } else if name.starts_with("version https://git-lfs") {
            return Err(lines.error("this is a Git LFS pointer, not the trace; run `git lfs pull`"));
        } else {
            return Err(lines.error(format!(
                "expected a kernel file's name, `MemcpyHtoD,...` or a `-kernel name` header, found `{}`; \
                 is this an Accel-Sim trace? In a list, `#` starts a comment",
                excerpt(line)
            )));
        }
    }
    if input.launches().next().is_none() {
        return Err(TraceError::in_file(
            path,
            "it is empty or lists no kernel; trace the program again",
        ));
    }
    Ok(input)
}

pub(super) fn host_copy(fields: &[u8]) -> Option<Command> {
    let fields: Vec<_> = fields.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).collect();
    let [b"", address, bytes] = fields[..] else { return None };
    Some(Command::HostCopy { address: hex(address)?, bytes: decimal(bytes)?.try_into().ok()? })
}
