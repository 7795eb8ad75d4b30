//! Parses a command line as llc does, without a complete table of llc's flags.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use mir_toolchain::{AGGRESSIVE_FLAG_NAME, FlagKind, get_flag_kind};

use super::response_file::expand_response_files;
use crate::files::has_packed_extension;

/// Flags that the front end interprets and that are not in the daemon's allow-list.
const VALUE_FLAGS: &str = "I debugify-level load load-pass-plugin o out-dir passes run-pass stop-after stop-before x";
const SWITCH_FLAGS: &str = "debugify-quiet mir-strip-debugify-only simplify-mir";

#[derive(Debug)]
pub(super) struct Flag {
    /// Without dashes.
    pub(super) name: String,
    pub(super) value: Option<OsString>,
    /// The one or two arguments that the flag was parsed from.
    pub(super) raw_arguments: Vec<OsString>,
}

impl Flag {
    /// Formats the flag as `-name` or `-name=value`.
    pub(super) fn to_job_flag(&self) -> Option<String> {
        match &self.value {
            None => Some(format!("-{}", self.name)),
            Some(value) => Some(format!("-{}={}", self.name, value.to_str()?)),
        }
    }

    pub(super) fn is_aggressive(&self) -> bool {
        self.name == AGGRESSIVE_FLAG_NAME && self.value.is_none()
    }

    pub(super) fn text(&self) -> Option<&str> {
        self.value.as_deref()?.to_str()
    }

    pub(super) fn parse_bool(&self) -> Option<bool> {
        match self.value.as_deref().map_or(Some(""), OsStr::to_str)? {
            "" | "1" | "true" | "True" | "TRUE" => Some(true),
            "0" | "false" | "False" | "FALSE" => Some(false),
            _ => None,
        }
    }

    /// Accepts only canonical decimal, because llc reads a leading 0 as octal.
    pub(super) fn parse_number(&self) -> Option<usize> {
        let number: u32 = self.text()?.parse().ok()?;
        (self.text()? == number.to_string()).then_some(number as usize)
    }
}

#[derive(Debug, Default)]
pub(super) struct Arguments {
    pub(super) flags: Vec<Flag>,
    pub(super) inputs: Vec<PathBuf>,
    /// The whole command line, with response files expanded.
    pub(super) expanded: Vec<OsString>,
}

impl Arguments {
    pub(super) fn parse(tokens: &[OsString]) -> Self {
        let mut arguments = Self { expanded: expand_response_files(tokens), ..Self::default() };
        let mut tokens = arguments.expanded.clone().into_iter().peekable();
        while let Some(token) = tokens.next() {
            if token == "--" {
                arguments.inputs.extend(tokens.by_ref().map(PathBuf::from));
            } else if let Some((name, mut value)) = split_flag(&token) {
                let mut raw_arguments = vec![token];
                if value.is_none() {
                    value = tokens.next_if(|next_token| takes_as_value(&name, next_token));
                    raw_arguments.extend(value.clone());
                }
                arguments.flags.push(Flag { name, value, raw_arguments });
            } else {
                arguments.inputs.push(token.into());
            }
        }
        arguments
    }

    /// Returns the last occurrence of the flag, which is the one that llc uses.
    pub(super) fn find_flag(&self, name: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.name == name)
    }

    pub(super) fn get_text(&self, name: &str) -> Option<&str> {
        self.find_flag(name)?.text()
    }

    pub(super) fn get_path(&self, name: &str) -> Option<&Path> {
        self.find_flag(name)?.value.as_deref().filter(|value| !value.is_empty()).map(Path::new)
    }

    pub(super) fn is_mir(&self, input: &Path) -> bool {
        let has_mir_extension = || input.as_os_str().as_bytes().ends_with(b".mir") || has_packed_extension(input);
        self.get_text("x").map_or_else(has_mir_extension, |language| language == "mir")
    }

    /// Returns the triple for an input that has none.
    pub(super) fn get_default_triple(&self) -> Option<String> {
        let derive_from_march = || Some(self.get_text("march")?.replace('-', "_") + "-linux-gnu");
        self.get_text("mtriple").map(String::from).or_else(derive_from_march)
    }

    /// Whether llc would list the CPUs and features of a target, and read no input.
    pub(super) fn lists_cpus(&self) -> bool {
        ["mcpu", "mattr"].iter().any(|name| self.get_text(name) == Some("help"))
    }

    /// Whether llc would output MIR instead of assembly or an object.
    pub(super) fn outputs_mir(&self) -> bool {
        ["run-pass", "stop-before", "stop-after", "passes"].iter().any(|name| self.find_flag(name).is_some())
    }
}

fn split_flag(token: &OsStr) -> Option<(String, Option<OsString>)> {
    let flag = token.as_bytes().strip_prefix(b"-").filter(|flag| !flag.is_empty())?;
    let flag = flag.strip_prefix(b"-").unwrap_or(flag);
    let (name, value) = match (flag, flag.iter().position(|&byte| byte == b'=')) {
        ([b'O', _], None) => (&flag[..1], Some(&flag[1..])),
        (_, Some(equals_index)) => (&flag[..equals_index], Some(&flag[equals_index + 1..])),
        (_, None) => (flag, None),
    };
    Some((String::from_utf8_lossy(name).into(), value.map(|value| OsStr::from_bytes(value).into())))
}

/// A job with an unknown flag goes to llc, so misclassifying its next argument can only skip the MIR checks.
fn takes_as_value(name: &str, next_argument: &OsStr) -> bool {
    let is_listed_in = |names: &str| names.split(' ').any(|listed_name| listed_name == name);
    match get_flag_kind(name) {
        Some(kind) => kind != FlagKind::Switch,
        None if is_listed_in(VALUE_FLAGS) || is_listed_in(SWITCH_FLAGS) => is_listed_in(VALUE_FLAGS),
        None => !next_argument.as_bytes().starts_with(b"-") && !Path::new(next_argument).exists(),
    }
}
