//! The allow-list of llc flags that a daemon accepts.
//!
//! No listed flag makes llc read a file, write a file that is not returned, or produce nondeterministic output.
//! A job with any other flag runs on its client, so an omission affects only performance.

use std::ops::RangeInclusive;

/// The name of the flag that `mirctl llc` adds to llc's. It loads the plugin.
pub const AGGRESSIVE_FLAG_NAME: &str = "aggressive";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagKind {
    /// Takes a value only after `=`.
    Switch,
    /// Takes a value after `=` or in the next argument.
    Value,
    /// Takes the path of an additional output file.
    SideOutput,
}

const SWITCH_FLAGS: &str = "\
    aarch64-enable-atomic-cfg-tidy aarch64-enable-global-merge \
    aarch64-mark-bti-property aarch64-use-aa addrsig asm-show-inst asm-verbose basic-block-address-map \
    call-graph-section color crel data-sections debug-entry-values disable-branch-fold disable-simplify-libcalls \
    disable-tail-calls disable-tail-duplicate disable-verify dwarf-directory dwarf64 emit-call-site-info \
    emit-compact-unwind-non-canonical emulated-tls enable-global-merge enable-ipra enable-machine-outliner \
    enable-misched enable-no-infs-fp-math enable-no-nans-fp-math enable-no-signed-zeros-fp-math \
    enable-no-trapping-fp-math enable-shrink-wrap enable-tail-merge enable-tlsdesc \
    experimental-debug-variable-locations fast-isel fatal-warnings force-dwarf-frame-section function-sections \
    generate-arange-section generate-type-units global-isel gsframe implicit-mapsyms mc-relax-all no-deprecated-warn \
    no-integrated-as no-warn nozero-initialized-in-bss pass-remarks-with-hotness save-temp-labels \
    separate-named-sections show-mc-encoding split-machine-functions stack-size-section stack-symbol-ordering \
    stackrealign strict-dwarf tailcallopt trap-unreachable no-trap-after-noreturn unique-basic-block-section-names \
    unique-section-names use-ctors verify-machineinstrs x86-branches-within-32B-boundaries x86-relax-relocations \
    x86-sse2avx xray-function-index";

const VALUE_FLAGS: &str = "\
    O aarch64-min-jump-table-entries aarch64-neon-syntax accel-tables align-all-blocks align-all-functions \
    align-loops basic-block-sections binutils-version code-model debugger-tune denormal-fp-math \
    denormal-fp-math-f32 dwarf-version emit-dwarf-unwind exception-model filetype float-abi fp-contract \
    frame-pointer global-isel-abort large-data-threshold march mattr max-jump-table-size mcpu meabi \
    min-jump-table-entries mtriple output-asm-variant pass-remarks pass-remarks-analysis pass-remarks-filter \
    pass-remarks-format pass-remarks-missed regalloc relocation-model split-dwarf-file start-after start-before \
    swift-async-fp tail-dup-size tail-merge-size tail-merge-threshold target-abi thread-model tls-size \
    x86-align-branch x86-align-branch-boundary x86-asm-syntax x86-pad-max-prefix-size";

const SIDE_OUTPUT_FLAGS: &str = "pass-remarks-output split-dwarf-output";

/// The listed flags that some supported llc lacks, each with the major versions that have it.
const VERSIONED_FLAGS: [(&str, RangeInclusive<u32>); 7] = [
    ("call-graph-section", 22..=u32::MAX),
    ("enable-no-infs-fp-math", 0..=22),
    ("enable-no-nans-fp-math", 0..=22),
    ("enable-no-signed-zeros-fp-math", 0..=22),
    ("gsframe", 22..=u32::MAX),
    ("implicit-mapsyms", 20..=u32::MAX),
    ("output-asm-variant", 21..=u32::MAX),
];

/// Whether the llc of LLVM `major` has the listed flag `name`. An llc without it could parse it as another flag.
pub fn is_flag_in_version(name: &str, major: u32) -> bool {
    VERSIONED_FLAGS.iter().all(|(versioned_name, majors)| *versioned_name != name || majors.contains(&major))
}

/// Returns `None` if the flag is not in the allow-list. `name` has no leading dashes.
pub fn get_flag_kind(name: &str) -> Option<FlagKind> {
    let tables = [
        (VALUE_FLAGS, FlagKind::Value),
        (SWITCH_FLAGS, FlagKind::Switch),
        (AGGRESSIVE_FLAG_NAME, FlagKind::Switch),
        (SIDE_OUTPUT_FLAGS, FlagKind::SideOutput),
    ];
    tables.into_iter().find(|(names, _)| names.split(' ').any(|listed_name| listed_name == name)).map(|(_, kind)| kind)
}

/// Whether a daemon passes `flag`, of the form `-name` or `-name=value`, to llc.
pub fn is_allowed_flag(flag: &str) -> bool {
    let Some(flag) = flag.strip_prefix('-').filter(|flag| !flag.contains('\0')) else { return false };
    match flag.split_once('=') {
        None => get_flag_kind(flag) == Some(FlagKind::Switch),
        // Any other value names a file of profile data.
        Some(("basic-block-sections", value)) => matches!(value, "all" | "none"),
        // The content key omits this flag, so a value that llc rejects would get a cached success.
        Some(("color", value)) => matches!(value, "0" | "1" | "false" | "true"),
        Some(("mcpu" | "mattr", value)) if value.contains("help") => false,
        Some((AGGRESSIVE_FLAG_NAME, _)) => false,
        Some((name, _)) => matches!(get_flag_kind(name), Some(FlagKind::Switch | FlagKind::Value)),
    }
}

/// Whether `flag`, in job syntax, is `--aggressive`.
pub fn is_aggressive_flag(flag: &str) -> bool {
    flag.strip_prefix('-') == Some(AGGRESSIVE_FLAG_NAME)
}

/// Whether `flag`, in job syntax, only sets the colour of messages.
pub fn is_color_flag(flag: &str) -> bool {
    flag.split('=').next() == Some("-color")
}

#[cfg(test)]
mod tests {
    use mir_targets::LlvmVersion;

    use super::*;
    use crate::{Llc, LlcCommandLine};

    #[test]
    fn flag_kinds_match_llc_help() {
        for version in [LlvmVersion::OLDEST, LlvmVersion::default()] {
            let mut llc = Llc::find_version(version).unwrap().make_command(LlcCommandLine::new(["--help-hidden"]));
            let help = String::from_utf8(llc.output().unwrap().stdout).unwrap();
            let listed_flags: Vec<_> = help.split_whitespace().filter_map(|token| token.strip_prefix('-')).collect();
            let is_listed = |predicate: &dyn Fn(&str) -> bool| {
                listed_flags.iter().any(|token| predicate(token.trim_start_matches('-')))
            };
            let is_expected = |name| is_flag_in_version(name, version.major());
            for name in SWITCH_FLAGS.split(' ') {
                assert_eq!(is_listed(&|token| token == name), is_expected(name), "{name} in LLVM {version}");
            }
            for name in VALUE_FLAGS.split(' ').chain(SIDE_OUTPUT_FLAGS.split(' ')).filter(|&name| name != "O") {
                let takes_value = is_listed(&|token| token.starts_with(&format!("{name}=")));
                assert_eq!(takes_value, is_expected(name), "{name} in LLVM {version}");
            }
        }
    }

    #[test]
    fn flags_that_access_files_are_rejected() {
        for flag in ["-load=a.so", "-o=a", "-I=a", "@a", "a.ll", "-split-dwarf-output=a", "-basic-block-sections=a"] {
            assert!(!is_allowed_flag(flag), "{flag}");
        }
        assert!(!is_allowed_flag("-mtriple"), "-mtriple without a value would consume the next argument");
        assert!(
            ["-O=2", "-function-sections", "-asm-verbose=0", "-basic-block-sections=all"]
                .into_iter()
                .all(is_allowed_flag)
        );
    }
}
