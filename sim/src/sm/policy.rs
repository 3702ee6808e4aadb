//! Issue policies. To add one, implement [`Policy`] and give it a name in the config's `IssuePolicy`.

use cyclewarp_configs::IssuePolicy;

use super::warp_set::WarpSet;

/// What a policy chooses from. Eligibility is settled before, so no policy can break a dependence.
pub(super) struct Choice<'a> {
    /// Never empty.
    pub(super) eligible: WarpSet,
    /// The warp that issued most recently, even if bubbles have come since.
    pub(super) last: Option<u8>,
    /// All resident warps.
    pub(super) youngest_first: &'a [u8],
}

pub(super) trait Policy: Send {
    /// Returns an eligible warp. It issues unless its constant operand misses.
    fn pick(&mut self, choice: &Choice<'_>) -> u8;
}

pub(super) fn new(policy: IssuePolicy) -> Box<dyn Policy> {
    match policy {
        IssuePolicy::Cggty => Box::new(GreedyThenYoungest),
        IssuePolicy::Gto => Box::new(GreedyThenOldest),
        IssuePolicy::Lrr => Box::new(RoundRobin::default()),
        IssuePolicy::Oldest => Box::new(OldestFirst),
        other => unreachable!("{other:?} has no implementation"),
    }
}

impl Choice<'_> {
    #[inline]
    fn first_of(&self, order: impl IntoIterator<Item = u8>) -> u8 {
        order
            .into_iter()
            .find(|&warp| self.eligible.contains(warp))
            .expect("eligible warps are resident")
    }

    #[inline]
    fn by_age(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.youngest_first.iter().copied()
    }
}

/// CGGTY, the hardware's policy (the paper, figure 4). The compiler guides it through stall and yield.
struct GreedyThenYoungest;

impl Policy for GreedyThenYoungest {
    fn pick(&mut self, choice: &Choice<'_>) -> u8 {
        choice.first_of(choice.last.into_iter().chain(choice.by_age()))
    }
}

struct GreedyThenOldest;

impl Policy for GreedyThenOldest {
    fn pick(&mut self, choice: &Choice<'_>) -> u8 {
        choice.first_of(choice.last.into_iter().chain(choice.by_age().rev()))
    }
}

struct OldestFirst;

impl Policy for OldestFirst {
    fn pick(&mut self, choice: &Choice<'_>) -> u8 {
        choice.first_of(choice.by_age().rev())
    }
}

#[derive(Default)]
struct RoundRobin {
    next: u8,
}

impl Policy for RoundRobin {
    fn pick(&mut self, choice: &Choice<'_>) -> u8 {
        let from_next = choice.eligible.iter().filter(|&warp| warp >= self.next);
        let warp = choice.first_of(from_next.chain(choice.eligible.iter()));
        self.next = warp + 1;
        warp
    }
}
