//! The x86-64 target.

mod branches;
mod registers;

use std::sync::Arc;

use crate::{
    BranchInfo, Description, FunctionTraits, InstrInfo, LlvmVersion, OpcodeInfo, Platform, RegionMarker, RegisterInfo,
    TargetError,
};

#[derive(Debug)]
pub(crate) struct X86InstrInfo;

impl InstrInfo for X86InstrInfo {
    fn create_register_info(&self, description: &Description<'_>, _: &Platform) -> Arc<dyn RegisterInfo> {
        Arc::new(registers::X86RegisterInfo::new(description))
    }

    fn get_branch_info(&self, description: &Description<'_>) -> Result<BranchInfo, TargetError> {
        branches::get_branch_info(description)
    }

    fn invert_condition_code(&self, code: i64) -> i64 {
        code ^ 1
    }

    fn get_data_layout_suffix(&self, _: &Platform, _: LlvmVersion) -> String {
        "p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128".to_owned()
    }

    fn read_function_attributes(&self, function: &mut FunctionTraits<'_>, has_attribute: &dyn Fn(&str) -> bool) {
        function.no_caller_saved_registers = has_attribute("no_caller_saved_registers");
        function.no_callee_saved_registers = has_attribute("no_callee_saved_registers");
    }

    fn get_conditional_tail_call(&self, opcode: &str, external_callee: Option<&str>) -> Option<&'static str> {
        // The Linux kernel patches calls to its retpoline thunk, and expects them to be unconditional.
        (opcode == "TCRETURNdi64" && external_callee != Some("&__x86_indirect_thunk_r11")).then_some("TCRETURNdi64cc")
    }

    fn find_commutable_operands(
        &self,
        opcode: &str,
        get_immediate: &dyn Fn(usize) -> Option<i64>,
    ) -> Option<[usize; 2]> {
        match opcode {
            "TEST8rr" | "TEST16rr" | "TEST32rr" | "TEST64rr" => Some([0, 1]),
            // The base and the index, if the scale is 1.
            "LEA64r" | "LEA64_32r" => (get_immediate(2) == Some(1)).then_some([1, 3]),
            "ADD32rr_ND" | "ADD64rr_ND" | "AND32rr_ND" | "AND64rr_ND" | "OR32rr_ND" | "OR64rr_ND" | "XOR32rr_ND"
            | "XOR64rr_ND" | "IMUL32rr_ND" | "IMUL64rr_ND" | "VPADDBrr" | "VPADDWrr" | "VPADDDrr" | "VPADDQrr"
            | "VPADDBYrr" | "VPADDWYrr" | "VPADDDYrr" | "VPADDQYrr" | "VPANDrr" | "VPANDYrr" | "VPORrr" | "VPORYrr"
            | "VPXORrr" | "VPXORYrr" => Some([1, 2]),
            _ => None,
        }
    }

    fn get_region_marker(&self, opcode: &str) -> Option<RegionMarker> {
        match opcode {
            "SEH_BeginEpilogue" | "ADJCALLSTACKDOWN32" | "ADJCALLSTACKDOWN64" => Some(RegionMarker::Begin),
            "SEH_EndEpilogue" | "ADJCALLSTACKUP32" | "ADJCALLSTACKUP64" => Some(RegionMarker::End),
            // LLVM 19 and 20.
            "SEH_Epilogue" => Some(RegionMarker::BeginUnterminated),
            "SEH_EndPrologue" => Some(RegionMarker::PrologueEnd),
            _ => None,
        }
    }

    /// Every x87 instruction writes the status word.
    fn get_register_stack_status(&self) -> Option<&'static str> {
        Some("fpsw")
    }

    fn is_pseudo_return(&self, opcode: &str) -> bool {
        matches!(opcode, "RET" | "IRET") || opcode.starts_with("TCRETURN")
    }

    fn is_indirect_branch_landing(&self, opcode: &str, _: Option<i64>) -> bool {
        matches!(opcode, "ENDBR32" | "ENDBR64")
    }

    fn is_prefix(&self, opcode: &str) -> bool {
        opcode.ends_with("_PREFIX") || opcode == "KCFI_CHECK"
    }

    fn get_branch_range(&self, _: &str) -> Option<u64> {
        None
    }

    fn get_max_size(&self, _: OpcodeInfo<'_>, _: &[i64]) -> u64 {
        // A pseudo can expand to any number of instructions, and no x86 branch range depends on the size.
        u64::MAX
    }

    fn get_initial_cfa(&self) -> (&'static str, i64) {
        ("$rsp", 8)
    }

    fn get_max_instruction_length(&self) -> u64 {
        15
    }

    fn has_amx_program_model(&self) -> bool {
        true
    }

    /// The `POP64r` that reads the flags keeps the `implicit-def $esp` of the pseudo that it was expanded from.
    fn is_misprinted_stack_pointer_def(&self, opcode: &str, register: &str) -> bool {
        opcode == "POP64r" && register == "esp"
    }

    fn get_renamed_opcode(&self, old_name: &str) -> Option<&'static str> {
        match old_name {
            "RETQ" => Some("RET64"),
            "RETL" => Some("RET32"),
            "JE_1" | "JNE_1" | "JG_1" | "JGE_1" | "JL_1" | "JLE_1" | "JA_1" | "JAE_1" | "JB_1" | "JBE_1" | "JS_1"
            | "JNS_1" => Some("JCC_1"),
            "SEH_Epilogue" => Some("SEH_BeginEpilogue"),
            _ => None,
        }
    }
}
