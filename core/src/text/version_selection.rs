//! Selects the LLVM version that a file is read as.
//!
//! A header that llc printed determines the version. A hand-written file is read as the requested version. Otherwise
//! it is read as the default version, and the other versions are tried only after a parse error.

use mir_targets::LlvmVersion;

use super::Documents;
use super::printed_version::{describe_header, find_printed_version};
use super::version_errors::{add_printed_version_note, add_unsupported_version_note};
use crate::{Error, ReadOptions, Result};

/// One attempt to read a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VersionChoice {
    pub(crate) version: LlvmVersion,
    /// The version that printed the first complete header. All complete headers must have this version.
    pub(crate) printed_version: Option<LlvmVersion>,
}

/// Calls `read` with the version of the file, and returns its result.
///
/// `probe` parses only the function that contains a source offset. It rules a version out without reading the file.
pub(crate) fn read_with_version<R>(
    documents: &Documents<'_>,
    text: &str,
    options: &ReadOptions<'_>,
    read: impl Fn(VersionChoice) -> Result<R>,
    probe: impl Fn(VersionChoice, usize) -> Result<()>,
) -> Result<R> {
    let printed_version = documents.functions.iter().copied().find_map(find_printed_version);
    let preferred_version = options.llvm_version.unwrap_or_default();
    let described = options.description.map(|description| description.version());
    let first_version = described.or(printed_version).unwrap_or(preferred_version);
    let make_choice = |version| VersionChoice { version, printed_version };
    let error = match read(make_choice(first_version)) {
        Err(error) if error.is_parse_error() => error,
        result => return result,
    };
    let error = match (described, printed_version) {
        (Some(described), Some(printed)) if described != printed => error.with_note(format!(
            "the target description selects LLVM {described}, but the header is LLVM {printed}'s: {}",
            describe_header(printed)
        )),
        (Some(_), _) => error,
        (None, _) => {
            // A header may have been copied from another version's dump, so `preferred_version` is tried too.
            let mut fallback_versions = match printed_version {
                Some(_) => vec![preferred_version],
                None if options.llvm_version.is_some() => Vec::new(),
                None => list_by_preference(preferred_version),
            };
            fallback_versions.retain(|&version| version != first_version);
            let offset = error.offset().unwrap_or(0);
            let mut rejections = Vec::new();
            for version in fallback_versions {
                match probe(make_choice(version), offset).and_then(|()| read(make_choice(version))) {
                    Err(rejection) if rejection.is_parse_error() => rejections.push((version, rejection)),
                    result => return result,
                }
            }
            explain_failure(error, rejections, printed_version)
        }
    };
    Err(add_unsupported_version_note(error, text))
}

/// Returns all versions by distance from `preferred_version`. A tie is ordered newest first.
fn list_by_preference(preferred_version: LlvmVersion) -> Vec<LlvmVersion> {
    let mut versions = LlvmVersion::ALL.to_vec();
    versions.sort_by_key(|&version| (version.major().abs_diff(preferred_version.major()), version < preferred_version));
    versions
}

/// Selects the error to report when no version reads a file. `error` is that of the first version that was tried.
#[cold]
fn explain_failure(error: Error, rejections: Vec<(LlvmVersion, Error)>, printed_version: Option<LlvmVersion>) -> Error {
    if error.accepting_versions().is_empty() {
        return error;
    } else if let Some(printed) = printed_version {
        return add_printed_version_note(error, printed);
    }
    let accepting_rejections =
        rejections.into_iter().filter(|(version, _)| error.accepting_versions().contains(version));
    match accepting_rejections.min_by_key(|(_, rejection)| !rejection.accepting_versions().is_empty()) {
        Some((version, rejection)) if rejection.accepting_versions().is_empty() => {
            let reason = error.help().unwrap_or_default();
            rejection.with_note(format!("the file was read as LLVM {version}, since {reason}"))
        }
        Some((_, rejection)) => {
            let conflict = rejection.into_first().with_note("the file mixes LLVM versions: none has both constructs");
            error.into_first().followed_by(std::iter::once(conflict))
        }
        None => error,
    }
}
