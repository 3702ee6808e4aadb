//! Several launch files as one.

use std::path::Path;

use super::LaunchFile;

impl LaunchFile {
    /// The launches of all `files` in turn, each over buffers of its own. There is at least one file.
    pub(crate) fn joined(path: &Path, files: Vec<Self>) -> Self {
        let all_buffers = files.iter().map(|file| file.buffers.len()).sum();
        let (mut first_buffer, mut first_map) = (0, all_buffers);
        let renumbered = files.into_iter().map(|mut file| {
            file.renumber(first_buffer, first_map);
            first_buffer += file.buffers.len();
            first_map += file.maps.len();
            file
        });
        let joined = renumbered.reduce(|mut all, file| {
            all.buffers.extend(file.buffers);
            all.maps.extend(file.maps);
            all.launches.extend(file.launches);
            all.finally.extend(file.finally);
            all.warnings.extend(file.warnings);
            all
        });
        Self { path: path.into(), ..joined.expect("there is a file") }
    }

    fn renumber(&mut self, first_buffer: usize, first_map: usize) {
        let buffers = self.buffers.len();
        let positions = (self.launches.iter_mut())
            .flat_map(|launch| &mut launch.arguments.pointers)
            .map(|pointer| &mut pointer.buffer)
            .chain(self.maps.iter_mut().map(|map| &mut map.buffer))
            .chain(self.buffers.iter_mut().filter_map(|buffer| buffer.points_into.as_mut()))
            .chain(&mut self.finally);
        for position in positions {
            *position += if *position < buffers { first_buffer } else { first_map - buffers };
        }
    }
}
