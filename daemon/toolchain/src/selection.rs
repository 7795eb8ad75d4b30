//! Selects one of the installed llc programs.

use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;

use mir_targets::LlvmVersion;

use crate::{Llc, LocateError};

/// Selects llc by the link's name, then by `MIRCTL_LLC`, then by the input. Each search runs at most once.
#[derive(Debug, Default)]
pub struct LlcSelector {
    link_version: Option<LlvmVersion>,
    /// The program in `MIRCTL_LLC`, unless it contradicts `link_version`.
    override_llc: OnceLock<Result<Option<Llc>, LocateError>>,
    installed: [OnceLock<Result<Llc, LocateError>>; LlvmVersion::ALL.len()],
}

impl LlcSelector {
    /// `link_version` is the version in the name of the link through which mirctl was run.
    pub fn new(link_version: Option<LlvmVersion>) -> Self {
        Self { link_version, ..Self::default() }
    }

    pub fn link_version(&self) -> Option<LlvmVersion> {
        self.link_version
    }

    /// The version that the user chose. A wrapper's version cannot be cached, so it is queried only if `is_needed`.
    pub fn get_explicit_version(&self, is_needed: impl FnOnce() -> bool) -> Option<LlvmVersion> {
        self.link_version.or_else(|| {
            let llc = self.find_override().ok()??;
            LlvmVersion::from_major(llc.get_cached_major().or_else(|| is_needed().then(|| llc.query_major())?)?)
        })
    }

    /// Without a choice by the user, prefers `input_version`, then the default version, then the newest.
    pub fn select_llc(&self, input_version: Option<LlvmVersion>) -> Result<&Llc, LocateError> {
        match (self.find_override()?, self.link_version) {
            (Some(llc), _) => Ok(llc),
            (None, Some(version)) => self.find_version(version),
            (None, None) => (input_version.into_iter().chain(list_versions_by_preference()))
                .find_map(|version| self.find_version(version).ok())
                .ok_or(LocateError::NotFound),
        }
    }

    /// Lists the program in `MIRCTL_LLC`, `configured_llcs`, and the installed llc of each other version, in that order
    /// of preference. The list is not empty.
    pub fn list_llcs(&self, configured_llcs: Vec<Llc>) -> Result<Vec<Llc>, LocateError> {
        let mut llcs: Vec<_> = self.find_override()?.cloned().into_iter().chain(configured_llcs).collect();
        let listed_majors: Vec<_> = llcs.iter().filter_map(Llc::get_cached_major).collect();
        let other_versions = list_versions_by_preference().filter(|version| !listed_majors.contains(&version.major()));
        llcs.extend(other_versions.filter_map(|version| self.find_version(version).ok().cloned()));
        if llcs.is_empty() { Err(LocateError::NotFound) } else { Ok(llcs) }
    }

    fn find_override(&self) -> Result<Option<&Llc>, LocateError> {
        let resolve_override = || {
            let Some(path) = env::var_os("MIRCTL_LLC").filter(|path| !path.is_empty()).map(PathBuf::from) else {
                return Ok(None);
            };
            let llc = Llc::find_program(&path).ok_or(LocateError::InvalidOverride(path))?;
            let is_other_version =
                |version: LlvmVersion| llc.query_major().is_some_and(|major| major != version.major());
            Ok((!self.link_version.is_some_and(is_other_version)).then_some(llc))
        };
        self.override_llc.get_or_init(resolve_override).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    fn find_version(&self, version: LlvmVersion) -> Result<&Llc, LocateError> {
        self.installed[version.index()].get_or_init(|| Llc::find_version(version)).as_ref().map_err(Clone::clone)
    }
}

fn list_versions_by_preference() -> impl Iterator<Item = LlvmVersion> {
    let default_version = LlvmVersion::default();
    [default_version]
        .into_iter()
        .chain(LlvmVersion::ALL.into_iter().rev().filter(move |&version| version != default_version))
}
