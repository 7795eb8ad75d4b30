//! The target of one module.

use mir_targets::{LlvmVersion, Target};

use crate::analysis::BranchAnalyzer;
use crate::{Error, ReadOptions, Result};

#[derive(Debug)]
pub(crate) struct TargetContext<'a> {
    /// The triple that the IR names, or else the one that the module was read for.
    pub(crate) triple: String,
    pub(crate) target: Target<'a>,
    pub(crate) branches: BranchAnalyzer,
}

impl<'a> TargetContext<'a> {
    /// `offset` is the position of `triple` in the source, if it is there. A description in `options` overrides `version`.
    pub(crate) fn new(
        triple: String,
        offset: Option<usize>,
        version: LlvmVersion,
        options: &ReadOptions<'a>,
    ) -> Result<Self> {
        let target = Target::with_version(&triple, version, options.description).map_err(|error| match offset {
            Some(offset) => Error::at(offset, error.to_string()),
            None => Error::new(error.to_string()),
        })?;
        Ok(Self { branches: BranchAnalyzer::new(target.description())?, triple, target })
    }
}
