//! A warp's groups of asynchronous copies.
//!
//! Compiled code closes a group of `LDGSTS` with an `LDGDEPBAR` that names a write counter, and
//! later waits on that counter with `DEPBAR.LE`. So `LDGDEPBAR` does not hold its warp: it
//! finishes when its group and all earlier ones have written shared memory.

use std::collections::VecDeque;

use cyclewarp_isa::InstructionId;

/// A group's number within its warp.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Group(u32);

/// What closes a group: an `LDGDEPBAR`, or the errand of an `ARRIVES`, which then signals its mbarrier.
#[derive(Clone, Copy)]
pub(super) enum Closer {
    Instruction(InstructionId),
    Errand(u32),
}

#[derive(Default)]
struct Open {
    unfinished: u32,
    closed_by: Option<Closer>,
}

#[derive(Default)]
pub(super) struct CopyGroups {
    groups: VecDeque<Open>,
    first: u32,
}

impl CopyGroups {
    /// Adds a copy to the open group.
    pub(super) fn add(&mut self) -> Group {
        if self.groups.back().is_none_or(|group| group.closed_by.is_some()) {
            self.groups.push_back(Open::default());
        }
        let last = self.groups.len() - 1;
        self.groups[last].unfinished += 1;
        Group(self.first.wrapping_add(last as u32))
    }

    /// The closing instruction is the group's last member.
    pub(super) fn close(&mut self, by: Closer) -> Group {
        let group = self.add();
        self.get(group).closed_by = Some(by);
        group
    }

    pub(super) fn member_finished(&mut self, group: Group) {
        self.get(group).unfinished -= 1;
    }

    /// What closed the oldest group, if that group is through.
    pub(super) fn pop_finished(&mut self) -> Option<Closer> {
        let group =
            self.groups.pop_front_if(|group| group.unfinished == 0 && group.closed_by.is_some())?;
        self.first = self.first.wrapping_add(1);
        group.closed_by
    }

    fn get(&mut self, group: Group) -> &mut Open {
        &mut self.groups[group.0.wrapping_sub(self.first) as usize]
    }
}
