//! The fields of a function's YAML document other than its body.

use std::ops::Index;

use super::{Block, Inst, Metadata, Reg, StackSlot, Text, VirtReg, keywords};
use crate::ir::MetadataId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub name: Text,
    pub alignment: u64,
    pub exposes_returns_twice: bool,
    pub legalized: bool,
    pub reg_bank_selected: bool,
    pub selected: bool,
    pub failed_isel: bool,
    pub tracks_liveness: bool,
    pub has_win_cfi: bool,
    /// The reader computes `no_phis`, `is_ssa`, `no_vregs` and `has_fake_uses` if the text omits them.
    pub no_phis: Option<bool>,
    pub is_ssa: Option<bool>,
    pub no_vregs: Option<bool>,
    pub has_fake_uses: Option<bool>,
    pub calls_eh_return: bool,
    pub calls_unwind_init: bool,
    pub has_eh_cont_target: bool,
    pub has_eh_scopes: bool,
    pub has_eh_funclets: bool,
    pub is_outlined: bool,
    pub uses_debug_instr_ref: bool,
    pub fails_verification: bool,
    pub tracks_debug_user_values: bool,
    pub registers: Vec<RegisterEntry>,
    pub live_ins: Vec<FunctionLiveIn>,
    pub callee_saved_registers: Option<Vec<Reg>>,
    pub info: FrameInfo,
    pub fixed_stack: Vec<StackObject>,
    pub stack: Vec<StackObject>,
    pub entry_values: Vec<EntryValue>,
    pub call_sites: Vec<CallSite>,
    pub substitutions: Vec<Substitution>,
    pub constants: Vec<Constant>,
    pub target_info: TargetInfo,
    pub jump_tables: JumpTables,
    pub machine_metadata: Vec<MachineMetadata>,
    pub called_globals: Vec<CalledGlobal>,
    /// Block IDs and call indices, as text.
    pub prefetch_targets: Vec<Text>,
}

impl Frame {
    pub(crate) fn stack_objects(&self) -> impl Iterator<Item = &StackObject> {
        self.fixed_stack.iter().chain(&self.stack)
    }

    /// The variables of every stack object and entry value.
    pub(crate) fn slot_variables(&self) -> impl Iterator<Item = &SlotVariables> {
        let objects = self.stack_objects().map(|object| &object.variables);
        objects.chain(self.entry_values.iter().map(|entry| &entry.variables))
    }

    pub(crate) fn slot_variables_mut(&mut self) -> impl Iterator<Item = &mut SlotVariables> {
        let objects = self.fixed_stack.iter_mut().chain(&mut self.stack).map(|object| &mut object.variables);
        objects.chain(self.entry_values.iter_mut().map(|entry| &mut entry.variables))
    }

    /// Whether the prologue has been inserted, so that every stack object has its final offset.
    pub(crate) fn is_laid_out(&self) -> bool {
        self.info.is_callee_saved_info_valid || self.stack_objects().any(|object| object.saved_register != Reg::NONE)
    }

    /// While PHIs are allowed, only they may carry a value from one block to the next.
    pub(crate) fn may_have_phis(&self) -> bool {
        self.no_phis == Some(false)
    }

    /// Whether any entry references a block or an instruction, so that its text changes when those move.
    pub(crate) fn references_code(&self) -> bool {
        !(self.call_sites.is_empty()
            && self.called_globals.is_empty()
            && self.jump_tables.entries.is_empty()
            && self.info.save_points.is_empty()
            && self.info.restore_points.is_empty())
    }
}

impl Index<StackSlot> for Frame {
    type Output = StackObject;

    fn index(&self, slot: StackSlot) -> &StackObject {
        match slot {
            StackSlot::Fixed(index) => &self.fixed_stack[index as usize],
            StackSlot::Local(index) => &self.stack[index as usize],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RegisterEntry {
    pub reg: Option<VirtReg>,
    /// A register class, a bank, or `_`.
    pub class: Text,
    pub preferred: Reg,
    pub flags: Vec<Text>,
    /// The state of register allocation: the original of a split register, and the physical register.
    pub split_from: Reg,
    pub assigned: Reg,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FunctionLiveIn {
    pub reg: Reg,
    pub virtual_reg: Reg,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FrameInfo {
    pub is_frame_address_taken: bool,
    pub is_return_address_taken: bool,
    pub has_stack_map: bool,
    pub has_patch_point: bool,
    pub stack_size: u64,
    pub offset_adjustment: i64,
    pub max_alignment: u64,
    pub adjusts_stack: bool,
    pub has_calls: bool,
    pub frame_pointer_policy: FramePointerPolicy,
    /// A reference to a stack object, or empty, as is `function_context`.
    pub stack_protector: Text,
    pub function_context: Text,
    /// `None` until it has been computed.
    pub max_call_frame_size: Option<u32>,
    pub codeview_callee_saved_bytes: u32,
    pub has_opaque_sp_adjustment: bool,
    pub has_va_start: bool,
    pub has_must_tail_in_var_arg_func: bool,
    pub has_tail_call: bool,
    pub is_callee_saved_info_valid: bool,
    pub local_frame_size: u32,
    pub save_points: Vec<SavePoint>,
    pub restore_points: Vec<SavePoint>,
}

keywords! {
    /// The values of the IR attribute `"frame-pointer"`. `None` leaves the decision to that attribute.
    #[derive(Default)]
    pub enum FramePointerPolicy {
        #[default]
        None = "none",
        NonLeaf = "non-leaf",
        All = "all",
        Reserved = "reserved",
        NonLeafNoReserve = "non-leaf-no-reserve",
    }
}

/// The block in which shrink-wrapping inserts a prologue or an epilogue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SavePoint {
    pub block: Option<Block>,
    pub registers: Vec<Reg>,
}

keywords! {
    #[derive(Default)]
    pub enum StackObjectKind {
        #[default]
        Default = "default",
        SpillSlot = "spill-slot",
        VariableSized = "variable-sized",
    }
}

keywords! {
    #[derive(Default)]
    pub enum StackId {
        #[default]
        Default = "default",
        SgprSpill = "sgpr-spill",
        ScalableVector = "scalable-vector",
        ScalablePredicateVector = "scalable-predicate-vector",
        WasmLocal = "wasm-local",
        NoAlloc = "noalloc",
    }
}

/// An optional field is `None` on the kinds of object that do not print it.
#[derive(Clone, Debug, PartialEq)]
pub struct StackObject {
    pub id: u32,
    pub name: Text,
    pub kind: StackObjectKind,
    pub offset: i64,
    pub size: Option<u64>,
    pub alignment: u64,
    pub stack_id: StackId,
    pub is_immutable: Option<bool>,
    pub is_aliased: Option<bool>,
    pub saved_register: Reg,
    pub is_restored: bool,
    pub local_offset: Option<i64>,
    pub variables: SlotVariables,
}

impl Default for StackObject {
    fn default() -> Self {
        Self {
            id: 0,
            name: Text::EMPTY,
            kind: StackObjectKind::Default,
            offset: 0,
            size: None,
            alignment: 0,
            stack_id: StackId::Default,
            is_immutable: None,
            is_aliased: None,
            saved_register: Reg::NONE,
            is_restored: true,
            local_offset: None,
            variables: SlotVariables::default(),
        }
    }
}

impl StackObject {
    pub(crate) fn get_unused_id(objects: &[Self]) -> u32 {
        objects.iter().map(|object| object.id.wrapping_add(1)).max().unwrap_or(0)
    }

    /// Creates a separate object at the same offset for each additional variable of a slot.
    pub(crate) fn split_shared_slots(objects: &mut Vec<Self>) {
        let mut next_id = Self::get_unused_id(objects);
        for index in 0..objects.len() {
            let mut single_variables = std::mem::take(&mut objects[index].variables).split();
            objects[index].variables = single_variables.next().unwrap_or_default();
            for variables in single_variables {
                objects.push(Self { id: next_id, variables, ..objects[index].clone() });
                next_id = next_id.wrapping_add(1);
            }
        }
    }
}

/// The source variables of one stack slot or entry value, as three lists of equal length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SlotVariables {
    pub variables: Vec<Metadata>,
    pub expressions: Vec<Metadata>,
    pub locations: Vec<Metadata>,
}

impl SlotVariables {
    pub(crate) fn is_empty(&self) -> bool {
        self.variables.is_empty()
    }

    /// One list of length 1 for each variable.
    pub(crate) fn split(self) -> impl Iterator<Item = Self> {
        (0..self.variables.len()).map(move |index| Self {
            variables: vec![self.variables[index]],
            expressions: vec![self.expressions[index]],
            locations: vec![self.locations[index]],
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EntryValue {
    pub reg: Reg,
    pub variables: SlotVariables,
}

/// The call instruction of a table entry. The entry is dropped if the call is erased.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CallRef {
    pub inst: Option<Inst>,
    /// The block number and offset of `inst` in the text. Valid only during parsing and printing.
    pub(crate) block: u32,
    pub(crate) offset: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallSite {
    pub call: CallRef,
    pub forwarded: Vec<ForwardedArgument>,
    pub callee_type_ids: Vec<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForwardedArgument {
    pub argument: u32,
    pub reg: Reg,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CalledGlobal {
    pub call: CallRef,
    pub callee: Text,
    pub flags: u32,
}

/// Redirects a `dbg-instr-ref` from one instruction number and operand to another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Substitution {
    pub from_number: u32,
    pub from_operand: u32,
    pub to_number: u32,
    pub to_operand: u32,
    pub sub_reg: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constant {
    pub id: u32,
    /// IR text.
    pub value: Text,
    pub alignment: u64,
    pub is_target_specific: bool,
}

/// `machineFunctionInfo`: the first field is x86's, the rest AArch64's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TargetInfo {
    pub amx_model: Option<AmxModel>,
    pub has_red_zone: Option<bool>,
    /// The whole scalable area, in a version that has no separate area for predicates.
    pub zpr_stack_size: Option<u64>,
    pub ppr_stack_size: Option<u64>,
    pub has_stack_frame: Option<bool>,
    pub has_streaming_mode_changes: Option<bool>,
}

keywords! {
    pub enum AmxModel {
        None = "None",
        DirectReg = "DirectReg",
        ManagedRa = "ManagedRA",
    }
}

keywords! {
    #[derive(Default)]
    pub enum JumpTableKind {
        BlockAddress = "block-address",
        GpRel64 = "gp-rel64-block-address",
        GpRel32 = "gp-rel32-block-address",
        LabelDifference32 = "label-difference32",
        LabelDifference64 = "label-difference64",
        Inline = "inline",
        #[default]
        Custom32 = "custom32",
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JumpTables {
    pub kind: JumpTableKind,
    pub entries: Vec<JumpTable>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JumpTable {
    pub id: u32,
    pub blocks: Vec<Block>,
}

/// A metadata tuple that only this function's machine code uses. Its number is local to the function.
#[derive(Clone, Debug, PartialEq)]
pub struct MachineMetadata {
    pub id: MetadataId,
    pub is_distinct: bool,
    pub elements: Vec<MachineMetadataElement>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MachineMetadataElement {
    Node(MetadataId),
    /// The string of `!"string"`, in its quotes.
    String(Text),
}
