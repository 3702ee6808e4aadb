//! A component that keeps its counts and what it sends to itself, so that it can run on any thread.

use std::ops::{Deref, DerefMut};

use rayon::prelude::*;

use crate::{Cycle, Stats};

/// A task has at least so many components, since each has little to do in a window.
const LEAST_PER_TASK: usize = 8;

pub(super) struct Apart<C, M> {
    component: C,
    /// For each launch.
    stats: Vec<Stats>,
    sent: Vec<(Cycle, M)>,
}

impl<C: Send, M: Send> Apart<C, M> {
    pub(super) fn new(component: C, launches: usize) -> Self {
        Self { component, stats: vec![Stats::default(); launches], sent: Vec::new() }
    }

    #[inline]
    pub(super) fn run_all(
        all: &mut [Self],
        in_parallel: bool,
        run: impl Fn(&mut C, &mut [Stats], &mut Vec<(Cycle, M)>) + Sync,
    ) {
        let run = |own: &mut Self| run(&mut own.component, &mut own.stats, &mut own.sent);
        if in_parallel {
            all.par_iter_mut().with_min_len(LEAST_PER_TASK).for_each(run);
        } else {
            all.iter_mut().for_each(run);
        }
    }

    /// Each message with its sender's number and its time.
    #[inline]
    pub(super) fn take_sent(all: &mut [Self]) -> impl Iterator<Item = (usize, Cycle, M)> {
        let each = all.iter_mut().enumerate().filter(|(_, own)| !own.sent.is_empty());
        each.flat_map(|(id, own)| own.sent.drain(..).map(move |(at, message)| (id, at, message)))
    }

    pub(super) fn stats(&self) -> &[Stats] {
        &self.stats
    }
}

impl<C, M> Deref for Apart<C, M> {
    type Target = C;

    #[inline]
    fn deref(&self) -> &C {
        &self.component
    }
}

impl<C, M> DerefMut for Apart<C, M> {
    #[inline]
    fn deref_mut(&mut self) -> &mut C {
        &mut self.component
    }
}
