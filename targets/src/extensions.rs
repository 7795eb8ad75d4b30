//! The few instruction-set extensions that change which registers a function may use or must save.

use bitflags::bitflags;

use crate::{Description, FunctionTraits, RegSet};

bitflags! {
    /// Each flag is named after LLVM's feature, in upper case and with `_` for `-`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Extensions: u8 {
        const SSE = 1;
        const AVX = 1 << 1;
        const AVX512F = 1 << 2;
        const EGPR = 1 << 3;
        const SVE = 1 << 4;
        const SME = 1 << 5;
        const SME2 = 1 << 6;
        const SME_FA64 = 1 << 7;
    }
}

/// The effect of a function's CPU and features on its registers.
pub(crate) struct Features {
    pub(crate) extensions: Extensions,
    /// The registers named by `+reserve-REGISTER`, with their aliases.
    pub(crate) reserved: RegSet,
}

impl Description<'_> {
    /// `baseline` is enabled on every CPU. As in LLVM, an unknown CPU or feature has no effect.
    pub(crate) fn read_features(&self, function: &FunctionTraits<'_>, baseline: Extensions) -> Features {
        let cpu = self.tables.cpu_names.find(function.cpu.as_bytes());
        let mut extensions =
            baseline | Extensions::from_bits_truncate(cpu.map_or(0, |number| self.tables.cpus[usize::from(number)]));
        let mut reserved_by_name = RegSet::EMPTY;
        for (name, enable) in function.iter_feature_settings() {
            let Some(number) = self.tables.feature_names.find(name) else { continue };
            // `+feature` also enables the features that it implies; `-feature` also disables the features that imply
            // it.
            let row = self.tables.features[usize::from(number)];
            extensions.set(Extensions::from_bits_truncate(if enable { row.enables } else { row.disables }), enable);
            // `reserve-edi` applies only in 32-bit mode.
            let register_name = name.strip_prefix(b"reserve-").filter(|&name| name != b"edi");
            match register_name.and_then(|name| self.find_register(name)) {
                Some(register) if enable => reserved_by_name.insert(register),
                Some(register) => reserved_by_name.remove(register),
                None => {}
            }
        }
        let reserved = reserved_by_name.iter().fold(RegSet::EMPTY, |set, register| set | self.alias_set(register));
        Features { extensions, reserved }
    }
}
