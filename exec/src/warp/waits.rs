//! Waits for other warps. A wait that would not pass is not executed, so a polling loop runs once
//! and is recorded as one wait.

use cyclewarp_isa::{Chunk, SharedAddress};

use super::Warp;
use crate::asynchronous::Turn;
use crate::op::Asynchronous;
use crate::surroundings::Surroundings;

/// What a warp that cannot go on waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Awaited {
    Phase(SharedAddress, bool),
    Warpgroup,
    Cluster,
}

/// A warp's part in what several do together.
#[derive(Default)]
pub(crate) struct Progress {
    pub(crate) cluster_arrivals: u32,
    pub(crate) products: u64,
    pub(crate) awaited: Option<Awaited>,
    /// Its next test of an open phase fails, as on the hardware after a while.
    pub(crate) times_out: bool,
    /// The paths that have met a wait since it last paused.
    pub(super) tried: usize,
}

impl Warp {
    /// What keeps these lanes from executing an instruction.
    pub(super) fn obstacle(
        &mut self,
        what: &Asynchronous,
        lanes: u32,
        around: &mut Surroundings<'_>,
    ) -> Result<Option<Awaited>, String> {
        let Progress { cluster_arrivals, products, ref mut times_out, .. } = self.progress;
        Ok(match what {
            Asynchronous::Mbarrier(access) if !std::mem::take(times_out) => {
                let registers = around.plan.registers(&mut self.rows);
                let open = access.open_phase(lanes, &registers, around)?;
                open.map(|(barrier, is_odd)| Awaited::Phase(barrier, is_odd))
            }
            Asynchronous::AwaitWgmma if around.group_products < products => {
                Some(Awaited::Warpgroup)
            }
            Asynchronous::ClusterWait if around.cluster_arrivals < cluster_arrivals => {
                Some(Awaited::Cluster)
            }
            _ => None,
        })
    }

    pub(super) fn execute_asynchronous(
        &mut self,
        what: &Asynchronous,
        (lanes, moves_data): (u32, bool),
        around: &mut Surroundings<'_>,
        chunk: Option<&mut Chunk>,
    ) -> Result<(), String> {
        let registers = &mut around.plan.registers(&mut self.rows);
        let turn = Turn { lanes, moves_data, registers, around, chunk };
        match what {
            Asynchronous::Mbarrier(access) => access.execute(turn)?,
            Asynchronous::Store(store) => store.execute(turn)?,
            Asynchronous::Copy(copy) => copy.execute(turn)?,
            Asynchronous::Wgmma(product) if moves_data => {
                self.progress.products += 1;
                product.execute(self.who.warp, turn)?;
            }
            Asynchronous::ClusterArrive => self.progress.cluster_arrivals += 1,
            Asynchronous::Wgmma(_) | Asynchronous::AwaitWgmma | Asynchronous::ClusterWait => {}
        }
        Ok(())
    }
}
