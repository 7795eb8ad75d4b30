//! The conventions that depend on the triple and on the function.

mod platform;
mod traits;

use std::sync::Arc;
use std::{error, fmt};

use crate::{Arch, Description, LlvmVersion, RegSet, RegisterInfo};
pub use platform::Platform;
pub use traits::FunctionTraits;

/// An architecture's description with a platform's conventions.
#[derive(Clone, Debug)]
pub struct Target<'a> {
    description: &'a Description<'a>,
    pub(crate) platform: Platform,
    register_info: Arc<dyn RegisterInfo>,
}

impl<'a> Target<'a> {
    /// The target for an LLVM triple. With no `description`, the built-in one of the default LLVM version is used.
    pub fn new(triple: &str, description: Option<&'a Description<'a>>) -> Result<Self, TargetError> {
        Self::with_version(triple, LlvmVersion::default(), description)
    }

    /// The target for an LLVM triple. With no `description`, the built-in one of `version` is used.
    pub fn with_version(
        triple: &str,
        version: LlvmVersion,
        description: Option<&'a Description<'a>>,
    ) -> Result<Self, TargetError> {
        let version = description.map_or(version, Description::version);
        let platform =
            Platform::parse(triple, version).ok_or_else(|| TargetError::Unsupported { triple: triple.into() })?;
        let description = description.unwrap_or_else(|| Description::builtin(platform.arch, version));
        if description.arch() != platform.arch {
            return Err(TargetError::WrongDescription { triple: triple.into(), described: description.arch() });
        }
        let register_info = description.instr_info().create_register_info(description, &platform);
        Ok(Self { description, platform, register_info })
    }

    /// The triple that this program was built for.
    pub fn host_triple() -> String {
        target_lexicon::HOST.to_string()
    }

    #[inline]
    pub fn description(&self) -> &'a Description<'a> {
        self.description
    }

    #[inline]
    pub fn arch(&self) -> Arch {
        self.platform.arch
    }

    /// Windows with any toolchain, MinGW and Cygwin included.
    pub fn is_windows(&self) -> bool {
        self.platform.is_windows()
    }

    /// Whether the default calling convention is Microsoft's: on Windows, and from LLVM 21 on UEFI.
    pub fn has_microsoft_abi(&self) -> bool {
        self.is_windows() || (self.platform.is_windows_or_uefi() && self.description.version() >= LlvmVersion::V21)
    }

    /// Any of Apple's systems.
    pub fn is_darwin(&self) -> bool {
        self.platform.is_darwin()
    }

    /// Whether frames are described by `SEH_*` pseudos instead of DWARF call frame information.
    pub fn uses_windows_unwind_info(&self) -> bool {
        self.platform.uses_windows_unwind_info()
    }

    /// Whether pointers are 32 bits wide, as on x32 and `arm64_32`.
    pub fn has_32_bit_pointers(&self) -> bool {
        self.platform.has_32_bit_pointers
    }

    /// The data layout that llc uses for a module that specifies no data layout.
    pub fn data_layout(&self) -> &str {
        &self.platform.data_layout
    }

    /// The registers that the allocator may not use in this function, and whose liveness is not tracked.
    pub fn get_reserved_registers(&self, function: &FunctionTraits<'_>) -> RegSet {
        self.register_info.get_reserved_registers(self, function)
    }

    /// The registers that the function's calling convention makes it preserve, without their sub-registers.
    pub fn get_default_callee_saved(&self, function: &FunctionTraits<'_>) -> RegSet {
        let mask = self.register_info.get_callee_saved_mask(self, function);
        let mask = self.description.find_mask(mask.as_bytes());
        mask.map_or(RegSet::EMPTY, |mask| self.description.tables.saved[mask.index()].get())
    }
}

impl Description<'_> {
    /// The registers called `names` and all their aliases. A description from a file may lack some of them.
    pub(crate) fn get_named_aliases(&self, names: &[&str]) -> RegSet {
        self.get_named_registers(names).iter().fold(RegSet::EMPTY, |set, register| set | self.alias_set(register))
    }

    /// The registers in `names` that the description defines, without their aliases.
    pub(crate) fn get_named_registers(&self, names: &[&str]) -> RegSet {
        names.iter().filter_map(|name| self.find_register(name.as_bytes())).collect()
    }

    /// `preferred` if the description has that register mask, and otherwise `fallback`.
    pub(crate) fn choose_mask(&self, preferred: &'static str, fallback: &'static str) -> &'static str {
        if self.find_mask(preferred.as_bytes()).is_some() { preferred } else { fallback }
    }
}

/// The reason why a target cannot be created.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TargetError {
    Unsupported { triple: String },
    WrongDescription { triple: String, described: Arch },
    MissingOpcode { name: &'static str },
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported { triple } => {
                let supported = Arch::ALL.map(Arch::name).join(" or ");
                write!(f, "unsupported target {triple:?}: the triple must be for {supported}")
            }
            Self::MissingOpcode { name } => write!(f, "the target description has no opcode `{name}`"),
            Self::WrongDescription { triple, described } => {
                write!(f, "the target description is for {described}, but the triple is {triple:?}")
            }
        }
    }
}

impl error::Error for TargetError {}
