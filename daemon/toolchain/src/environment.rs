//! The environment variables that determine which code llc runs.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use crate::Llc;
use crate::process::LIBRARY_PATH_VARIABLE;

/// Variables that make the dynamic loader add code to llc, bind its symbols differently or print messages.
const LOADER_VARIABLES: [&str; 8] = [
    "LD_ASSUME_KERNEL",
    "LD_AUDIT",
    "LD_DEBUG",
    "LD_DYNAMIC_WEAK",
    "LD_HWCAP_MASK",
    "LD_ORIGIN_PATH",
    "LD_PRELOAD",
    "LD_SHOW_AUXV",
];

/// Finds a loader variable that is set in this process. A daemon's llc runs without it, and so may behave differently.
pub fn find_loader_variable() -> Option<&'static str> {
    let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    // The `glibc.cpu.` tunables select other variants of libraries and of their functions.
    let masks_cpu_features = |name: &&str| env::var(name).is_ok_and(|tunables| tunables.contains("glibc.cpu."));
    LOADER_VARIABLES.into_iter().find(is_set).or(Some("GLIBC_TUNABLES").filter(masks_cpu_features))
}

/// Returns `LD_LIBRARY_PATH` with its relative entries made absolute.
pub(crate) fn get_library_path() -> OsString {
    let value = env::var_os(LIBRARY_PATH_VARIABLE).unwrap_or_default();
    if value.is_empty() {
        return value;
    }
    let make_absolute = |entry: &[u8]| {
        let path = Path::new(std::ffi::OsStr::from_bytes(entry));
        let is_absolute = entry.starts_with(b"/") || entry.starts_with(b"$ORIGIN") || entry.starts_with(b"${ORIGIN}");
        // An empty entry is the working directory.
        let absolute = (!is_absolute).then(|| path::absolute(Path::new(".").join(path)).ok()).flatten();
        absolute.unwrap_or_else(|| path.into()).into_os_string()
    };
    let entries: Vec<_> = value.as_bytes().split(|byte| b":;".contains(byte)).map(make_absolute).collect();
    entries.join(":".as_ref())
}

/// The llc that a client on the daemon's machine would run itself. It is sent in `Compile::client_llc`.
#[derive(Debug, PartialEq, Eq)]
pub struct ClientLlc {
    /// `None` if the client has no llc.
    pub program: Option<PathBuf>,
    pub library_path: OsString,
}

impl ClientLlc {
    /// Describes `llc`, as this process would run it.
    pub fn new(llc: Option<&Llc>) -> Self {
        Self { program: llc.map(|llc| llc.path().into()), library_path: get_library_path() }
    }

    /// Returns `None` if a path is not UTF-8.
    pub fn encode(&self) -> Option<String> {
        Some(format!("{}\0{}", self.program.as_deref().map_or(Some(""), Path::to_str)?, self.library_path.to_str()?))
    }

    pub fn decode(text: &str) -> Option<Self> {
        let (program, library_path) = text.split_once('\0')?;
        Some(Self { program: (!program.is_empty()).then(|| program.into()), library_path: library_path.into() })
    }
}
