//! Which SMs get the next block or cluster.
//!
//! Blocks go round-robin. A cluster starts all at once within one GPC, each block on an SM of its
//! own, and neighbouring ranks share a TPC (measured: nvl-launch).

use std::cmp::Reverse;

use crate::SmId;
use crate::plan::Plan;

pub(super) struct Placement {
    /// Free places for blocks, by SM.
    room: Vec<u32>,
    /// Clusters go to these, in turn. Single blocks go to groups of one SM.
    groups: Vec<Vec<SmId>>,
    group_of: Vec<usize>,
    next_group: usize,
    /// How many SMs of each group have room, and how many groups have enough of those.
    free_sms: Vec<usize>,
    open_groups: usize,
    size: usize,
    blocks_per_sm: u32,
}

impl Placement {
    pub(super) fn new(plan: &Plan<'_>) -> Self {
        let (size, sms) =
            (plan.launch.blocks_per_cluster() as usize, (0..plan.config.sm.count as u16).map(SmId));
        let (groups, group_of): (Vec<_>, _) = match size {
            1 => sms.map(|sm| (vec![sm], sm.index())).unzip(),
            _ => (plan.topology.gpcs.clone(), sms.map(|sm| plan.topology.gpc_of(sm)).collect()),
        };
        Self {
            room: vec![plan.occupancy.blocks; plan.config.sm.count as usize],
            free_sms: groups.iter().map(Vec::len).collect(),
            open_groups: groups.iter().filter(|group| group.len() >= size).count(),
            groups,
            group_of,
            next_group: 0,
            size,
            blocks_per_sm: plan.occupancy.blocks,
        }
    }

    pub(super) fn has_room(&self) -> bool {
        self.open_groups > 0
    }

    /// Gives the SMs in the order of the blocks' ranks.
    pub(super) fn take(&mut self, chosen: &mut Vec<SmId>) {
        let mut in_turn = (self.next_group..self.groups.len()).chain(0..self.next_group);
        let group =
            in_turn.find(|&group| self.free_sms[group] >= self.size).expect("some group has room");
        self.next_group = group + 1;
        chosen.clone_from(&self.groups[group]);
        chosen.sort_by_key(|sm| Reverse(self.room[sm.index()]));
        chosen.truncate(self.size);
        chosen.sort_unstable();
        for sm in chosen {
            self.room[sm.index()] -= 1;
            self.free_sms[group] -= usize::from(self.room[sm.index()] == 0);
        }
        self.open_groups -= usize::from(self.free_sms[group] < self.size);
    }

    /// Gives up the SMs that hold none of its blocks.
    pub(super) fn release_empty(&mut self, mut released: impl FnMut(SmId)) {
        for (sm, room) in
            self.room.iter_mut().enumerate().filter(|(_, room)| **room == self.blocks_per_sm)
        {
            let free = &mut self.free_sms[self.group_of[sm]];
            self.open_groups -= usize::from(*free == self.size);
            (*room, *free) = (0, *free - 1);
            released(SmId(sm as u16));
        }
    }

    pub(super) fn acquire(&mut self, sm: SmId) {
        self.free(sm);
        self.room[sm.index()] = self.blocks_per_sm;
    }

    pub(super) fn free(&mut self, sm: SmId) {
        self.room[sm.index()] += 1;
        if self.room[sm.index()] == 1 {
            let free = &mut self.free_sms[self.group_of[sm.index()]];
            *free += 1;
            self.open_groups += usize::from(*free == self.size);
        }
    }
}
