//! The descriptions that are embedded in the executable.

use std::sync::OnceLock;

use crate::format::Tables;
use crate::{Arch, Description, LlvmVersion};

/// The files of each version, in the order of [`Arch::ALL`].
macro_rules! include_descriptions {
    ($($major:literal),*) => {
        [$([
            include_bytes!(concat!("../data/", $major, "/x86_64.bin")),
            include_bytes!(concat!("../data/", $major, "/aarch64.bin")),
        ]),*]
    };
}

type PerDescription<T> = [[T; Arch::ALL.len()]; LlvmVersion::ALL.len()];

static FILES: PerDescription<&[u8]> = include_descriptions!(19, 20, 21, 22, 23);

impl Description<'static> {
    /// The description that is embedded in the executable. No page of another description is read.
    pub fn builtin(arch: Arch, version: LlvmVersion) -> &'static Self {
        static DESCRIPTIONS: PerDescription<OnceLock<Description<'static>>> =
            [const { [const { OnceLock::new() }; _] }; _];
        DESCRIPTIONS[version.index()][arch as usize].get_or_init(|| {
            // Skips validation: the generator and the tests validate the built-in bytes.
            let tables = Tables::locate(FILES[version.index()][arch as usize]);
            Self { tables: tables.expect("the built-in descriptions are in the current format"), version }
        })
    }
}
