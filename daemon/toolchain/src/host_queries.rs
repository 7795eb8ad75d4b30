//! Queries the local llc for its defaults. Results are cached on disk, since starting llc is slower than a cache hit.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Seek;
use std::process::Stdio;

use mir_targets::LlvmVersion;

use crate::cache_directory::{create_temporary_cache_file, read_boot_id};
use crate::process::create_memory_file;
use crate::watch::FileStamp;
use crate::{Llc, LlcCommandLine, extract_major, get_default_cache_directory, parse_llc_name};

const NATIVE_CPU_FLAG: &str = "-mcpu=native";

impl Llc {
    /// Returns the major version, or `None` if the program reports none.
    pub fn query_major(&self) -> Option<u32> {
        self.get_cached_major().or_else(|| extract_major(&self.probe_version().ok()?))
    }

    /// Like [`Self::query_major`], but never runs a wrapper, whose result cannot be cached. A name such as `llc-19` is
    /// used without a check.
    pub fn get_cached_major(&self) -> Option<u32> {
        let named_major = self.path().file_name().and_then(parse_llc_name).flatten().map(LlvmVersion::major);
        named_major.or_else(|| extract_major(&self.query_description()))
    }

    /// Returns the version and the default target, which a remote daemon's llc must match. For a wrapper, and after an
    /// error, the result is empty and matches no daemon.
    pub fn query_description(&self) -> String {
        self.get_cached_query(env!("CARGO_PKG_VERSION"), "description", || self.probe_description()).unwrap_or_default()
    }

    /// Replaces `-mcpu=native` in `flags` with the host's CPU name and features. If the query fails, the flag remains
    /// and a remote daemon declines the job. `build_id` is part of the cache key.
    pub fn expand_native_cpu(&self, flags: &mut Vec<String>, build_id: &str) {
        if flags.iter().rfind(|flag| flag.starts_with("-mcpu=")).is_some_and(|flag| flag == NATIVE_CPU_FLAG)
            && let Some(native_flags) = self.get_cached_query(build_id, "native", || self.probe_native_flags())
        {
            flags.retain(|flag| !flag.starts_with("-mcpu="));
            // Insert at the front, because the user's `-mattr` flags override the host's features.
            flags.splice(..0, native_flags.lines().map(String::from));
        }
    }

    /// Reads the CPU name and features from the attributes that llc adds to each function. Returns one flag per line.
    fn probe_native_flags(&self) -> Option<String> {
        let mut module = create_memory_file(&[b"define void @f() { ret void }"]).ok()?;
        module.rewind().ok()?;
        let command_line = LlcCommandLine::new([NATIVE_CPU_FLAG, "-stop-after=finalize-isel"]);
        let output = self.make_command(command_line).stdin(module).stderr(Stdio::null()).output().ok()?;
        let mir = String::from_utf8(output.stdout).ok()?;
        let find_attribute = |name| mir.split_once(&format!("\"{name}\"=\""))?.1.split('"').next();
        let features = find_attribute("target-features").map(|features| format!("\n-mattr={features}"));
        Some(format!("-mcpu={}{}", find_attribute("target-cpu")?, features.unwrap_or_default()))
    }

    /// A cached result is valid until llc is replaced or the machine reboots.
    fn get_cached_query(&self, build_id: &str, name: &str, probe: impl FnOnce() -> Option<String>) -> Option<String> {
        let get_cache_path = || {
            let (stamp, mut hasher) = (FileStamp::from(&self.path().metadata().ok()?), DefaultHasher::new());
            (build_id, read_boot_id().ok()?, self.path(), stamp).hash(&mut hasher);
            Some(get_default_cache_directory()?.join("llc").join(format!("{:016x}.{name}", hasher.finish())))
        };
        let Some(path) = get_cache_path() else { return probe() };
        fs::read_to_string(&path).ok().filter(|result| !result.is_empty()).or_else(|| {
            let result = probe()?;
            // A failed write only makes the next process repeat the probe.
            let _ = create_temporary_cache_file(&path, result.as_bytes()).map(|file| file.persist(&path));
            Some(result)
        })
    }
}
