//! The supported major versions of LLVM.

use std::str::FromStr;
use std::{error, fmt};

/// A major version of LLVM that has built-in descriptions. Versions are ordered by age, the oldest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LlvmVersion {
    V19 = 19,
    V20,
    V21,
    #[default]
    V22,
    V23,
}

impl LlvmVersion {
    pub const ALL: [Self; 5] = [Self::V19, Self::V20, Self::V21, Self::V22, Self::V23];
    pub const OLDEST: Self = Self::ALL[0];
    pub const NEWEST: Self = Self::ALL[Self::ALL.len() - 1];

    pub fn from_major(major: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|version| version.major() == major)
    }

    /// The supported version that is closest to `release`, such as `22.1.8` or `24.0.0git`. `None` if `release` does
    /// not start with a number.
    pub fn find_closest(release: &str) -> Option<Self> {
        let major: u32 = release.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        Self::ALL.into_iter().min_by_key(|version| version.major().abs_diff(major))
    }

    pub const fn major(self) -> u32 {
        self as u32
    }

    /// The index in [`Self::ALL`].
    pub const fn index(self) -> usize {
        self as usize - Self::OLDEST as usize
    }
}

/// Prints the major version alone.
impl fmt::Display for LlvmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.major().fmt(f)
    }
}

impl FromStr for LlvmVersion {
    type Err = UnsupportedLlvmVersion;

    fn from_str(major: &str) -> Result<Self, Self::Err> {
        major.parse().ok().and_then(Self::from_major).ok_or_else(|| UnsupportedLlvmVersion(major.into()))
    }
}

/// A string that is not the number of an [`LlvmVersion`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnsupportedLlvmVersion(String);

impl fmt::Display for UnsupportedLlvmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unsupported LLVM version {:?}; expected {} to {}", self.0, LlvmVersion::OLDEST, LlvmVersion::NEWEST)
    }
}

impl error::Error for UnsupportedLlvmVersion {}
