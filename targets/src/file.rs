//! A description that is read from a file.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::{error, fmt, io};

use self_cell::self_cell;

use crate::Description;

/// About forty times the size of the x86-64 description.
const MAX_FILE_BYTES: u64 = 64 << 20;

self_cell!(
    struct OwnedDescription {
        owner: Vec<u8>,
        #[covariant]
        dependent: Description,
    }
);

/// The contents of a description file that has passed validation.
pub struct DescriptionFile(OwnedDescription);

impl DescriptionFile {
    /// Reads and validates the file. Later changes to the file have no effect.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, DescriptionError> {
        // The file type is checked first, because opening a FIFO blocks until it has a writer.
        let metadata = fs::metadata(&path)?;
        if !metadata.is_file() {
            return Err(DescriptionError::NotADescription);
        }
        if metadata.len() > MAX_FILE_BYTES {
            return Err(DescriptionError::TooLarge);
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        OwnedDescription::try_new(bytes, |bytes| Description::from_bytes(bytes)).map(Self)
    }

    pub fn description(&self) -> &Description<'_> {
        self.0.borrow_dependent()
    }

    /// The contents of the file, for use in a cache key.
    pub fn bytes(&self) -> &[u8] {
        self.0.borrow_owner()
    }
}

impl fmt::Debug for DescriptionFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DescriptionFile").field(self.description()).finish()
    }
}

/// Why a description cannot be used. The message does not name the file.
#[derive(Debug)]
pub enum DescriptionError {
    Io(io::Error),
    NotADescription,
    TooLarge,
    UnsupportedVersion { found: u32, expected: u32 },
    Corrupt(&'static str),
}

impl From<io::Error> for DescriptionError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl fmt::Display for DescriptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => write!(f, "cannot read the target description: {error}"),
            Self::NotADescription => f.write_str("not a target description file"),
            Self::TooLarge => write!(f, "a target description may have at most {} MiB", MAX_FILE_BYTES >> 20),
            Self::UnsupportedVersion { found, expected } => {
                write!(f, "the target description has format version {found}; expected {expected}: regenerate it")
            }
            Self::Corrupt(reason) => write!(f, "the target description is corrupt: {reason}"),
        }
    }
}

impl error::Error for DescriptionError {}
