//! Builds llc's arguments, for the command line, the daemon and the probes alike.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::is_aggressive_flag;

/// The arguments of one llc process, without the program name.
///
/// Generated file arguments precede the caller's, whose order is preserved: an unknown flag may take the next argument
/// as its value.
#[derive(Clone, Debug, Default)]
pub struct LlcCommandLine {
    plugin: Option<PathBuf>,
    is_mir: bool,
    input: Option<PathBuf>,
    output_flags: Vec<OsString>,
    arguments: Vec<OsString>,
}

impl LlcCommandLine {
    /// Passes `arguments` to llc verbatim.
    pub fn new(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { arguments: arguments.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Translates the `flags` of a job. Returns `None` if they include `-aggressive` and `plugin` is `None`.
    pub fn from_job_flags(flags: &[&str], plugin: Option<&Path>) -> Option<Self> {
        let command_line = Self::default().with_job_flags(flags);
        Some(if requires_plugin(flags) { command_line.with_plugin(plugin?) } else { command_line })
    }

    /// Inserts `flags` after the existing flags and before any `--`. Omits `-aggressive`: see [`requires_plugin`].
    pub fn with_job_flags(mut self, flags: &[&str]) -> Self {
        let index = self.arguments.iter().position(|argument| argument == "--").unwrap_or(self.arguments.len());
        self.arguments.splice(index..index, flags.iter().filter(|flag| !is_aggressive_flag(flag)).map(Into::into));
        self
    }

    pub fn with_plugin(self, plugin: &Path) -> Self {
        Self { plugin: Some(plugin.into()), ..self }
    }

    /// If `is_mir`, llc parses the input as MIR regardless of its file name.
    pub fn with_mir_language(self, is_mir: bool) -> Self {
        Self { is_mir, ..self }
    }

    pub fn with_input(self, input: impl Into<PathBuf>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    pub fn with_output(self, output: impl AsRef<OsStr>) -> Self {
        self.with_side_output("o", output)
    }

    /// `flag_name` is a flag such as `split-dwarf-output`, whose value is a file that llc writes.
    pub fn with_side_output(mut self, flag_name: &str, output: impl AsRef<OsStr>) -> Self {
        self.output_flags.push(format_flag(flag_name, output.as_ref()));
        self
    }

    pub fn into_arguments(self) -> Vec<OsString> {
        let load_flag = self.plugin.map(|plugin| format_flag("load", plugin.as_os_str()));
        (load_flag.into_iter())
            .chain(self.is_mir.then(|| "-x=mir".into()))
            .chain(self.input.map(Into::into))
            .chain(self.output_flags)
            .chain(self.arguments)
            .collect()
    }
}

/// Whether llc must load the plugin to compile with the `flags` of a job.
pub fn requires_plugin(flags: &[&str]) -> bool {
    flags.iter().any(|flag| is_aggressive_flag(flag))
}

/// Uses a single argument, because llc would expand a separate `value` that starts with `@` as a response file.
fn format_flag(name: &str, value: &OsStr) -> OsString {
    let mut flag = OsString::from(format!("-{name}="));
    flag.push(value);
    flag
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn job_flags_precede_the_end_of_options_marker() {
        let command_line = LlcCommandLine::new(["-unknown", "value", "--", "-"])
            .with_job_flags(&["-O=2"])
            .with_output("@a.o")
            .with_mir_language(true);
        assert_eq!(command_line.into_arguments(), ["-x=mir", "-o=@a.o", "-unknown", "value", "-O=2", "--", "-"]);
    }

    #[test]
    fn only_the_aggressive_flag_loads_the_plugin() {
        let build_arguments =
            |flags, plugin| LlcCommandLine::from_job_flags(flags, plugin).map(LlcCommandLine::into_arguments);
        let plugin = Some(Path::new("p.so"));
        assert_eq!(build_arguments(&["-O=2", "-aggressive"], plugin).unwrap(), ["-load=p.so", "-O=2"]);
        assert_eq!(build_arguments(&["-O=2"], plugin).unwrap(), ["-O=2"]);
        assert_eq!(build_arguments(&["-aggressive"], None), None);
    }
}
