//! Locates llc programs, skipping mirctl itself when it is installed as `llc` or `llc-N`.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::{env, iter};

use mir_targets::LlvmVersion;

use crate::Llc;
use crate::environment::get_library_path;
use crate::llc::VISITED_VARIABLE;

/// No usable llc was found.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LocateError {
    #[error(
        "there is no llc of LLVM {} to {} on the PATH; install one, or set MIRCTL_LLC to its path",
        LlvmVersion::OLDEST,
        LlvmVersion::NEWEST
    )]
    NotFound,
    #[error("there is no llc of LLVM {0} on the PATH; install it, or set MIRCTL_LLC to its path")]
    VersionNotFound(LlvmVersion),
    #[error("MIRCTL_LLC is {}, which is not an executable file or is mirctl itself", .0.display())]
    InvalidOverride(PathBuf),
}

/// Returns `Some(None)` for `llc`, and the version for a name such as `llc-19`.
pub fn parse_llc_name(file_name: &OsStr) -> Option<Option<LlvmVersion>> {
    match file_name.to_str()?.strip_prefix("llc")? {
        "" => Some(None),
        suffix => suffix.strip_prefix('-')?.parse().ok().map(Some),
    }
}

impl Llc {
    /// Finds the program at `path`, or on the `PATH` if that is a bare name. Does not check its version.
    pub fn find_program(path: &Path) -> Option<Self> {
        let search = Search::new();
        if path.components().count() == 1 { search.list_on_path(path).next() } else { search.make_candidate(path) }
    }

    /// Finds the first `llc-N` on the `PATH`, or else the first `llc` there or in `/usr/lib/llvm-N/bin` that reports
    /// `version`.
    pub fn find_version(version: LlvmVersion) -> Result<Self, LocateError> {
        let search = Search::new();
        let find_by_probing = || {
            let packaged_paths =
                iter::once_with(|| search.make_candidate(format!("/usr/lib/llvm-{version}/bin/llc").as_ref()));
            let mut candidates = search.list_on_path("llc".as_ref()).chain(packaged_paths.flatten());
            candidates.find(|llc| llc.query_major() == Some(version.major()))
        };
        let versioned_llc = search.list_on_path(format!("llc-{version}").as_ref()).next();
        versioned_llc.or_else(find_by_probing).ok_or(LocateError::VersionNotFound(version))
    }
}

struct Search {
    directories: Vec<PathBuf>,
    /// The identifiers of this executable and of those that forwarded to it.
    visited: String,
}

impl Search {
    fn new() -> Self {
        let own_id = env::current_exe().ok().and_then(|path| get_executable_id(&path)).unwrap_or_default();
        Self {
            directories: env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect(),
            visited: env::var(VISITED_VARIABLE).unwrap_or_default() + &own_id,
        }
    }

    fn make_candidate(&self, path: &Path) -> Option<Llc> {
        let id = get_executable_id(path).filter(|id| !self.visited.contains(id))?;
        Some(Llc {
            path: path::absolute(path).ok()?,
            library_path: get_library_path(),
            visited: self.visited.clone() + &id,
        })
    }

    fn list_on_path(&self, name: &Path) -> impl Iterator<Item = Llc> {
        self.directories.iter().filter_map(move |directory| self.make_candidate(&directory.join(name)))
    }
}

/// Returns the device and inode of an executable file, which all links to it share.
fn get_executable_id(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)?;
    Some(format!("[{}:{}]", metadata.dev(), metadata.ino()))
}
