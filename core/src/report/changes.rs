//! How each block and edge of a function differs after a pass.

use rustc_hash::FxHashSet;
use similar::{Algorithm, ChangeTag};

use crate::mir::{Block, Function};

/// Unchanged lines shown on each side of a change.
const CONTEXT_LINES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ChangeKind {
    Kept,
    Removed,
    Added,
}

#[derive(Debug, Default)]
pub(super) struct Changes {
    /// In the order of the new layout, and then those that were removed.
    pub(super) blocks: Vec<BlockChanges>,
}

#[derive(Debug)]
pub(super) struct BlockChanges {
    pub(super) number: u32,
    /// Whether the block was kept, added or removed.
    pub(super) mark: ChangeKind,
    /// Empty if the block is unchanged. Long unchanged ranges are elided.
    pub(super) lines: Vec<(ChangeKind, String)>,
    /// The numbers of its successors before and after the pass.
    pub(super) successors: Vec<(ChangeKind, u32)>,
}

impl Changes {
    pub(super) fn new(before: &Function<'_>, after: &Function<'_>) -> Self {
        let removed_blocks = before.blocks().filter(|&block| !after.contains_block(block));
        Self {
            blocks: after.blocks().chain(removed_blocks).map(|block| BlockChanges::new(before, after, block)).collect(),
        }
    }

    pub(super) fn changed(&self) -> impl Iterator<Item = &BlockChanges> {
        self.blocks.iter().filter(|block| !block.lines.is_empty())
    }
}

impl BlockChanges {
    fn new(before: &Function<'_>, after: &Function<'_>, block: Block) -> Self {
        let versions = [before, after].map(|func| Some(func).filter(|func| func.contains_block(block)));
        let [old_text, new_text] =
            versions.map(|version| version.map(|func| func.block_to_string(block)).unwrap_or_default());
        let [old_successors, new_successors] =
            versions.map(|version| version.into_iter().flat_map(move |func| func.successors(block)));
        let (old_set, new_set): (FxHashSet<_>, FxHashSet<_>) =
            (old_successors.clone().collect(), new_successors.clone().collect());
        let successors =
            new_successors.map(|to| (if old_set.contains(&to) { ChangeKind::Kept } else { ChangeKind::Added }, to));
        let successors =
            successors.chain(old_successors.filter(|to| !new_set.contains(to)).map(|to| (ChangeKind::Removed, to)));
        Self {
            number: after[block].number,
            mark: match versions {
                [None, _] => ChangeKind::Added,
                [_, None] => ChangeKind::Removed,
                _ => ChangeKind::Kept,
            },
            lines: if old_text == new_text { Vec::new() } else { diff_lines(&old_text, &new_text) },
            successors: successors.map(|(mark, to)| (mark, after[to].number)).collect(),
        }
    }
}

fn diff_lines(old: &str, new: &str) -> Vec<(ChangeKind, String)> {
    let [old, new] = [old, new].map(|text| text.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>());
    let steps = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    let lines: Vec<_> = steps.iter().flat_map(|step| step.iter_changes(&old, &new)).collect();
    let is_shown = |index: usize| {
        let context_range = index.saturating_sub(CONTEXT_LINES)..lines.len().min(index + CONTEXT_LINES + 1);
        index == 0 || lines[context_range].iter().any(|line| line.tag() != ChangeTag::Equal)
    };
    let mut shown_lines = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let mark = match line.tag() {
            ChangeTag::Equal => ChangeKind::Kept,
            ChangeTag::Delete => ChangeKind::Removed,
            ChangeTag::Insert => ChangeKind::Added,
        };
        if is_shown(index) {
            shown_lines.push((mark, line.value().to_owned()));
        } else if is_shown(index - 1) {
            shown_lines.push((mark, "    ...".to_owned()));
        }
    }
    shown_lines
}

impl ChangeKind {
    pub(super) fn sign(self) -> char {
        match self {
            Self::Kept => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}
