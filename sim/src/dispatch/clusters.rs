//! Gathers a source's blocks, which come with x fastest, into whole clusters.

use std::collections::BTreeMap;

use cyclewarp_isa::{Block, Launch, SourceError, StepSource};

pub(super) struct Clusters<'a> {
    launch: &'a Launch,
    /// None once it has given its last block.
    steps: Option<Box<dyn StepSource>>,
    /// The clusters that lack blocks, by number.
    open: BTreeMap<u64, Vec<Block>>,
}

impl<'a> Clusters<'a> {
    pub(super) fn new(launch: &'a Launch, steps: Box<dyn StepSource>) -> Self {
        Self { launch, steps: Some(steps), open: BTreeMap::new() }
    }

    /// Puts the next cluster's blocks into `blocks` by rank. It stays empty at the end.
    pub(super) fn next(&mut self, blocks: &mut Vec<Block>) -> Result<(), SourceError> {
        let (launch, size) = (self.launch, self.launch.blocks_per_cluster() as usize);
        blocks.clear();
        let mut whole = None;
        while whole.is_none()
            && let Some(steps) = &mut self.steps
        {
            match steps.next_block()? {
                None => self.steps = None,
                Some(block) if size == 1 => {
                    blocks.push(block);
                    return Ok(());
                }
                Some(block) => {
                    let (number, _) = launch.place_in_cluster(block.position);
                    let gathered = self.open.entry(number).or_default();
                    gathered.push(block);
                    if gathered.len() == size {
                        whole = self.open.remove_entry(&number);
                    }
                }
            }
        }
        if let Some((number, mut gathered)) = whole.or_else(|| self.open.pop_first()) {
            // A trace can lack blocks.
            blocks.extend((0..size as u8).map(|rank| {
                let position = launch.block_of_cluster(number, rank);
                let found = gathered.iter().position(|block| block.position == position);
                found.map_or(Block { position, warps: Vec::new() }, |at| gathered.swap_remove(at))
            }));
        }
        Ok(())
    }
}
