//! Changes the target that a module records, as llc's `-mtriple`, `-mcpu` and `-mattr` do.

use mir_targets::Target;

use super::Module;
use crate::{Error, Result};

/// An empty field changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retarget<'r> {
    pub triple: &'r str,
    pub cpu: &'r str,
    pub features: &'r str,
}

impl Retarget<'_> {
    pub(super) fn is_empty(self) -> bool {
        self == Self::default()
    }
}

impl Module<'_> {
    pub(super) fn retarget(&mut self, Retarget { triple, cpu, features }: Retarget<'_>) -> Result<()> {
        if !triple.is_empty() {
            self.set_triple(triple)?;
        }
        self.set_processor(cpu, features)
    }

    /// Records `triple` in the IR. It must describe the same machine as the one that the module was read for.
    pub fn set_triple(&mut self, triple: &str) -> Result<()> {
        let target =
            Target::with_version(triple, self.llvm_version(), None).map_err(|error| Error::new(error.to_string()))?;
        let get_platform = |target: &Target<'_>| (target.arch(), target.is_windows(), target.is_darwin());
        if get_platform(&target) != get_platform(self.target()) || target.data_layout() != self.target().data_layout() {
            return Err(Error::new(format!("the file is for another kind of target than {triple}")));
        }
        let described_target = Target::new(triple, Some(self.target.target.description()));
        (self.target.target, self.target.triple) =
            (described_target.expect("the architecture is the same"), triple.into());
        self.ir.set_triple(triple)
    }

    /// Records `name` as the `source_filename` if the IR has none. llc would take that of whichever file it was given.
    pub fn name_source(&mut self, name: &str) -> Result<()> {
        self.ir.set_default_source_filename(name)
    }

    /// Sets `cpu` on each function without a CPU, and appends `features` to each function's. Either may be empty.
    pub fn set_processor(&mut self, cpu: &str, features: &str) -> Result<()> {
        if cpu.is_empty() && features.is_empty() {
            return Ok(());
        }
        let description = self.target().description();
        if !cpu.is_empty() && !description.cpus().any(|known| known == cpu) {
            return Err(Error::new(format!("there is no processor `{cpu}`")).with_suggestion(cpu, description.cpus()));
        }
        for name in features.split_terminator(',').map(|feature| feature.trim_start_matches(['+', '-'])) {
            if !description.features().any(|known| known == name) {
                return Err(
                    Error::new(format!("there is no feature `{name}`")).with_suggestion(name, description.features())
                );
            }
        }
        self.ir.set_processor(cpu, features)
    }
}

#[cfg(test)]
mod tests {
    use mir_targets::{Arch, Description};

    use crate::{Module, ReadOptions, Source};

    #[test]
    fn recording_the_triple_keeps_a_given_description() {
        let user_description = Description::builtin(Arch::AArch64, mir_targets::LlvmVersion::default()).clone();
        let source = Source::new("in", b"name: f").unwrap();
        let options = ReadOptions {
            triple: Some("aarch64"),
            description: Some(&user_description),
            llvm_version: None,
            threads: 1,
        };
        assert!(std::ptr::eq(Module::parse(&source, &options).unwrap().target().description(), &user_description));
    }
}
