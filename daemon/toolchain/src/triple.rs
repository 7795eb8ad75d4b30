//! Queries on target triples, which need not be normalised.

/// The architectures of LLVM's X86 and AArch64 back ends, which read no file but their input. BPF's, for example, reads
/// the source that the debug info names.
const HERMETIC_ARCHITECTURES: &str = "\
    aarch64 aarch64_32 aarch64_be amd64 arm64 arm64_32 arm64e arm64ec i386 i486 i586 i686 x86 x86-64 x86_64 x86_64h";

const WINDOWS_SYSTEMS: [&str; 5] = ["windows", "win32", "mingw", "cygwin", "msys"];

/// The operating systems that [`normalize_triple`] recognises, each with the default environment that llc appends.
const DEFAULT_ENVIRONMENTS: &[(&str, &str)] = &[
    ("linux", ""),
    ("darwin", ""),
    ("macos", ""),
    ("macosx", ""),
    ("ios", ""),
    ("freebsd", ""),
    ("netbsd", ""),
    ("openbsd", ""),
    ("fuchsia", ""),
    ("unknown", ""),
    ("windows", "-msvc"),
];

/// `architecture` is the value of `-march`, or the first component of a triple.
pub fn is_hermetic_architecture(architecture: &str) -> bool {
    HERMETIC_ARCHITECTURES.split(' ').any(|known_architecture| known_architecture == architecture)
}

pub fn get_architecture(triple: &str) -> &str {
    triple.split('-').next().unwrap_or_default()
}

pub fn is_windows(triple: &str) -> bool {
    triple.split('-').any(|component| WINDOWS_SYSTEMS.iter().any(|system| component.starts_with(system)))
}

/// Whether debug info may be CodeView, which records the value of `-o`.
pub fn may_use_codeview(triple: &str) -> bool {
    is_windows(triple) || triple.contains("uefi")
}

/// Returns `triple` as llc records it, or `None` for an uncommon spelling that only llc can normalise.
pub fn normalize_triple(triple: &str) -> Option<String> {
    let get_default_environment = |component: &str| {
        let name = component.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        DEFAULT_ENVIRONMENTS.iter().find(|(known_system, _)| *known_system == name).map(|&(_, environment)| environment)
    };
    let mut components: Vec<_> =
        triple.split('-').map(|component| if component.is_empty() { "unknown" } else { component }).collect();
    if components.get(1).is_some_and(|&second| second != "unknown" && get_default_environment(second).is_some()) {
        components.insert(1, "unknown");
    }
    let is_vendor = |component| matches!(component, "unknown" | "pc" | "apple" | "none");
    let suffix = match components[..] {
        [_] => "",
        [_, vendor] if is_vendor(vendor) => "",
        [_, vendor, name] if is_vendor(vendor) => get_default_environment(name)?,
        [_, vendor, name, "gnu" | "musl" | "msvc" | "android" | "unknown"] if is_vendor(vendor) => {
            get_default_environment(name).map(|_| "")?
        }
        _ => return None,
    };
    Some(components.join("-") + suffix)
}
