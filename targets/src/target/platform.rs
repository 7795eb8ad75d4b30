//! Reads a triple as LLVM does.
//!
//! target-lexicon requires a complete, canonical triple, while LLVM lets any component be empty, missing, unknown or
//! followed by a version. Each component is therefore parsed separately.

use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, Environment, OperatingSystem};

use crate::{Arch, LlvmVersion};

/// A parsed triple.
#[derive(Clone, Debug)]
pub struct Platform {
    pub(crate) arch: Arch,
    pub(crate) os: OperatingSystem,
    pub(crate) environment: Environment,
    pub(crate) format: BinaryFormat,
    pub(crate) has_32_bit_pointers: bool,
    /// Windows's ABI for AArch64 code that mixes with emulated x86-64.
    pub(crate) is_arm64ec: bool,
    /// Lightweight Fault Isolation, a sandbox that reserves registers.
    pub(crate) is_lfi: bool,
    pub(crate) data_layout: String,
}

impl Platform {
    /// Returns `None` if the architecture of `triple` is neither x86-64 nor AArch64.
    pub(crate) fn parse(triple: &str, version: LlvmVersion) -> Option<Self> {
        let mut parts = triple.split('-');
        let arch_name = parts.next()?;
        let (arch, is_big_endian) = match canonicalize_arch(arch_name).parse().ok()? {
            Architecture::X86_64 | Architecture::X86_64h => (Arch::X86_64, false),
            Architecture::Aarch64(order) => (Arch::AArch64, order == Aarch64Architecture::Aarch64be),
            _ => return None,
        };
        let mut platform = Self {
            arch,
            os: OperatingSystem::Unknown,
            environment: Environment::Unknown,
            format: BinaryFormat::Unknown,
            has_32_bit_pointers: arch_name.ends_with("_32"),
            is_arm64ec: arch_name == "arm64ec",
            is_lfi: arch_name == "aarch64_lfi",
            data_layout: String::new(),
        };
        parts.for_each(|part| platform.parse_component(part));
        if platform.format == BinaryFormat::Unknown {
            platform.format = platform.get_default_format();
        }
        platform.data_layout = platform.build_data_layout(is_big_endian, version);
        Some(platform)
    }

    fn parse_component(&mut self, part: &str) {
        self.has_32_bit_pointers |= matches!(part, "gnux32" | "muslx32" | "gnu_ilp32");
        let name = canonicalize_system(part.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
        // `unknown` and `none` may be the vendor, and carry no information in any position.
        if matches!(name, "unknown" | "none") {
            return;
        }
        if let (OperatingSystem::Unknown, Ok(os)) = (self.os, name.parse()) {
            self.os = os;
        } else if let Ok(environment) = name.parse() {
            self.environment = environment;
        } else if let Ok(format) = name.parse() {
            self.format = format;
        }
    }

    fn get_default_format(&self) -> BinaryFormat {
        if self.is_darwin() {
            BinaryFormat::Macho
        } else if self.is_windows_or_uefi() {
            BinaryFormat::Coff
        } else {
            BinaryFormat::Elf
        }
    }

    fn build_data_layout(&self, is_big_endian: bool, version: LlvmVersion) -> String {
        let endianness = if is_big_endian { 'E' } else { 'e' };
        let mangling = match self.format {
            BinaryFormat::Macho => 'o',
            BinaryFormat::Coff => 'w',
            _ => 'e',
        };
        let pointer_layout = if self.has_32_bit_pointers { "-p:32:32" } else { "" };
        format!(
            "{endianness}-m:{mangling}{pointer_layout}-{}",
            self.arch.instr_info().get_data_layout_suffix(self, version)
        )
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.os == OperatingSystem::Windows
    }

    pub(crate) fn is_windows_or_uefi(&self) -> bool {
        matches!(self.os, OperatingSystem::Windows | OperatingSystem::Uefi)
    }

    pub(crate) fn is_darwin(&self) -> bool {
        self.os.is_like_darwin()
    }

    pub(crate) fn uses_windows_unwind_info(&self) -> bool {
        self.format == BinaryFormat::Coff
    }
}

/// target-lexicon's name for the architectures that have an LLVM-specific name.
fn canonicalize_arch(name: &str) -> &str {
    match name {
        "amd64" | "x86_64h" => "x86_64",
        "arm64" | "arm64e" | "arm64ec" | "arm64_32" | "aarch64_32" | "aarch64_lfi" => "aarch64",
        other => other,
    }
}

/// target-lexicon's name for an operating system or environment, given without its version suffix.
fn canonicalize_system(name: &str) -> &str {
    match name {
        "win" | "mingw" | "cygwin" | "msys" => "windows",
        "macos" | "macosx" | "driverkit" | "bridgeos" | "xros" => "darwin",
        "liteos" => "ohos",
        other => other,
    }
}
