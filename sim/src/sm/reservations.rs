//! Which of a port's recent and coming turns are taken.

/// A sliding window of 128 turns. What lies beyond it counts as free.
#[derive(Clone, Copy, Default)]
pub(super) struct Reservations {
    first: u64,
    taken: u128,
}

impl Reservations {
    /// Forgets the turns before `first`.
    #[inline]
    pub(super) fn slide_to(&mut self, first: u64) {
        self.taken = self.taken.unbounded_shr((first - self.first).min(128) as u32);
        self.first = first;
    }

    /// Takes `count` turns in a row.
    #[inline]
    pub(super) fn take(&mut self, turn: u64, count: u8) {
        self.taken |= ((1_u128 << count) - 1).unbounded_shl(self.offset(turn));
    }

    /// The first free turn from `turn` on.
    #[inline]
    pub(super) fn first_free(&self, turn: u64) -> u64 {
        turn + u64::from(self.taken.unbounded_shr(self.offset(turn)).trailing_ones())
    }

    #[inline]
    fn offset(&self, turn: u64) -> u32 {
        (turn - self.first) as u32
    }
}
