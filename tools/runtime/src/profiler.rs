//! Takes launches out of a running program, as a profiler does, in place of timing them all.

use anyhow::Result;
use cyclewarp_exec::Summary;
use cyclewarp_isa::{Kernel, Launch};

/// What becomes of a launch in its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It computes its results.
    Executed,
    /// It leaves memory as it is.
    Omitted,
    /// The program is ended here.
    Last,
}

/// Sees each launch of a program before it runs. For the program, launches then take no time.
pub trait Profiler: Send {
    /// `steps` gives the launch as often as it is needed, each time on the memory as it is now.
    fn before(
        &mut self,
        launch: &Launch,
        arguments: &[u8],
        steps: &mut dyn FnMut() -> Result<Kernel>,
    ) -> Fate;

    /// Follows [`Fate::Executed`].
    fn after(&mut self, summary: &Summary);
}
