//! The AArch64 target.

mod branches;
mod registers;

use std::sync::Arc;

use target_lexicon::BinaryFormat;

use crate::{
    BranchInfo, Description, FunctionTraits, InstrInfo, LlvmVersion, OpcodeFlags, OpcodeInfo, Platform, RegionMarker,
    RegisterInfo, TargetError,
};

const INSTRUCTION_SIZE: u64 = 4;
/// Bounds the sequence that the assembly printer emits for a pseudo with no size in the tables.
const MAX_PSEUDO_SIZE: u64 = 64;

#[derive(Debug)]
pub(crate) struct AArch64InstrInfo;

impl InstrInfo for AArch64InstrInfo {
    fn create_register_info(&self, description: &Description<'_>, platform: &Platform) -> Arc<dyn RegisterInfo> {
        Arc::new(registers::AArch64RegisterInfo::new(description, platform))
    }

    fn get_branch_info(&self, description: &Description<'_>) -> Result<BranchInfo, TargetError> {
        branches::get_branch_info(description)
    }

    fn invert_condition_code(&self, code: i64) -> i64 {
        code ^ 1
    }

    fn get_data_layout_suffix(&self, platform: &Platform, version: LlvmVersion) -> String {
        let address_spaces = if version >= LlvmVersion::V20 { "p270:32:32-p271:32:32-p272:64:64-" } else { "" };
        let format_specific_layout = match platform.format {
            BinaryFormat::Macho => "",
            BinaryFormat::Coff => "p:64:64-i32:32-",
            _ => "i8:8:32-i16:16:32-",
        };
        format!("{address_spaces}{format_specific_layout}i64:64-i128:128-n32:64-S128-Fn32")
    }

    fn read_function_attributes(&self, function: &mut FunctionTraits<'_>, has_attribute: &dyn Fn(&str) -> bool) {
        let is_locally_streaming = has_attribute("aarch64_pstate_sm_body");
        function.is_streaming = is_locally_streaming || has_attribute("aarch64_pstate_sm_enabled");
        function.is_streaming_compatible = has_attribute("aarch64_pstate_sm_compatible");
        function.has_streaming_mode_changes |= is_locally_streaming;
    }

    fn find_commutable_operands(
        &self,
        opcode: &str,
        get_immediate: &dyn Fn(usize) -> Option<i64>,
    ) -> Option<[usize; 2]> {
        match opcode {
            // The two sources, if the shift amount is 0.
            "ADDWrs" | "ADDXrs" | "ADDSWrs" | "ADDSXrs" | "ANDWrs" | "ANDXrs" | "ANDSWrs" | "ANDSXrs" | "EORWrs"
            | "EORXrs" | "ORRWrs" | "ORRXrs" => (get_immediate(3) == Some(0)).then_some([1, 2]),
            "ADDWrr" | "ADDXrr" | "ADDSWrr" | "ADDSXrr" | "ANDWrr" | "ANDXrr" | "ANDSWrr" | "ANDSXrr" | "EORWrr"
            | "EORXrr" | "ORRWrr" | "ORRXrr" | "MADDWrrr" | "MADDXrrr" | "MSUBWrrr" | "MSUBXrrr" | "SMADDLrrr"
            | "UMADDLrrr" | "SMULHrr" | "UMULHrr" => Some([1, 2]),
            _ => None,
        }
    }

    fn get_region_marker(&self, opcode: &str) -> Option<RegionMarker> {
        match opcode {
            "SEH_EpilogStart" | "ADJCALLSTACKDOWN" => Some(RegionMarker::Begin),
            "SEH_EpilogEnd" | "ADJCALLSTACKUP" => Some(RegionMarker::End),
            "SEH_PrologEnd" => Some(RegionMarker::PrologueEnd),
            _ => None,
        }
    }

    /// The linker rewrites a load from the GOT together with the preceding `ADRP`.
    fn ends_relaxable_sequence(&self, target_flags: &str) -> bool {
        target_flags.contains("aarch64-got") && target_flags.contains("aarch64-pageoff")
    }

    fn get_relaxable_flag_names(&self, flags: u16) -> Option<&'static str> {
        const MO_FRAGMENT: u16 = 0x7;
        const MO_PAGEOFF: u16 = 0x2;
        const MO_GOT: u16 = 0x10;
        (flags & (MO_FRAGMENT | MO_GOT) == MO_PAGEOFF | MO_GOT).then_some("aarch64-pageoff, aarch64-got")
    }

    fn is_pseudo_return(&self, opcode: &str) -> bool {
        opcode == "RET_ReallyLR"
    }

    fn is_indirect_branch_landing(&self, opcode: &str, immediate: Option<i64>) -> bool {
        match opcode {
            // PACIASP, PACIBSP and the four forms of BTI.
            "HINT" => matches!(immediate, Some(25 | 27 | 32 | 34 | 36 | 38)),
            _ => matches!(opcode, "PACIASP" | "PACIBSP" | "PACIASPPC" | "PACIBSPPC"),
        }
    }

    fn is_prefix(&self, opcode: &str) -> bool {
        opcode.starts_with("MOVPRFX") || matches!(opcode, "KCFI_CHECK" | "PACM")
    }

    fn uses_compressed_jump_table(&self, opcode: &str) -> bool {
        matches!(opcode, "JumpTableDest8" | "JumpTableDest16")
    }

    fn get_branch_range(&self, opcode: &str) -> Option<u64> {
        let displacement_bits = match opcode {
            "TBZW" | "TBZX" | "TBNZW" | "TBNZX" => 14,
            "Bcc" | "BCcc" | "CBZW" | "CBZX" | "CBNZW" | "CBNZX" => 19,
            "B" => 26,
            _ if opcode.starts_with("CB") => 9,
            _ => return None,
        };
        Some((INSTRUCTION_SIZE << (displacement_bits - 1)) - INSTRUCTION_SIZE)
    }

    fn get_max_size(&self, opcode: OpcodeInfo<'_>, immediates: &[i64]) -> u64 {
        let get_byte_count = |index: usize| immediates.get(index).map_or(0, |count| count.unsigned_abs());
        match opcode.name() {
            "SPACE" => get_byte_count(0),
            "STACKMAP" | "PATCHPOINT" | "STATEPOINT" => get_byte_count(1).max(INSTRUCTION_SIZE),
            "BUNDLE" => 0,
            _ if opcode.flags().contains(OpcodeFlags::META) => 0,
            _ if opcode.size() != 0 => opcode.size().into(),
            _ => MAX_PSEUDO_SIZE,
        }
    }

    fn get_initial_cfa(&self) -> (&'static str, i64) {
        ("$wsp", 0)
    }

    fn get_max_instruction_length(&self) -> u64 {
        INSTRUCTION_SIZE
    }

    fn is_erratum_memory_access(&self, opcode: &str, flags: OpcodeFlags) -> bool {
        (flags.intersects(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE) || opcode.starts_with("PRF"))
            && !flags.contains(OpcodeFlags::PSEUDO)
            && opcode != "HINT"
    }

    /// Cortex-A53 erratum 835769 affects 64-bit multiply-accumulates. One whose addend is `xzr` is a plain multiply.
    fn needs_padding_after_memory_access(&self, opcode: &str, register_names: &[&str], features: &str) -> bool {
        matches!(opcode, "MADDXrrr" | "MSUBXrrr" | "SMADDLrrr" | "SMSUBLrrr" | "UMADDLrrr" | "UMSUBLrrr")
            && register_names.get(3) != Some(&"xzr")
            && features.contains("+fix-cortex-a53-835769")
    }
}
