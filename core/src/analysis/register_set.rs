//! A set of registers with constant-time overlap queries.

use mir_targets::{Description, RegSet};
use rustc_hash::FxHashSet;

use crate::mir::{Function, Inst, Reg, VirtReg};

#[derive(Clone, Debug, Default)]
pub(crate) struct RegisterAliasSet {
    /// Every physical register that overlaps an inserted register.
    physical: RegSet,
    virtual_regs: FxHashSet<VirtReg>,
}

impl RegisterAliasSet {
    pub(crate) fn insert(&mut self, description: &Description<'_>, reg: Reg) {
        match reg {
            Reg::Physical(reg) => self.physical.insert_aliases(description, reg),
            Reg::Virtual(reg) => drop(self.virtual_regs.insert(reg)),
        }
    }

    pub(crate) fn insert_all(&mut self, other: &Self) {
        self.physical |= other.physical;
        self.virtual_regs.extend(&other.virtual_regs);
    }

    /// Removes `reg` and its sub-registers. Its super-registers stay in the set.
    pub(crate) fn remove(&mut self, description: &Description<'_>, reg: Reg) {
        match reg {
            Reg::Physical(reg) => self.physical.remove_with_sub_registers(description, reg),
            Reg::Virtual(reg) => drop(self.virtual_regs.remove(&reg)),
        }
    }

    pub(crate) fn overlaps(&self, reg: Reg) -> bool {
        match reg {
            Reg::Physical(reg) => self.physical.contains(reg),
            Reg::Virtual(reg) => self.virtual_regs.contains(&reg),
        }
    }

    /// Adds the registers that `inst` defines or clobbers through a register mask.
    pub(crate) fn insert_clobbered(&mut self, func: &Function<'_>, inst: Inst) {
        let description = func.description();
        for operand in func.iter_bundle(inst).flat_map(|member| func.operands(member)) {
            if let Some(def) = operand.reg().filter(|reg| reg.is_def()) {
                self.insert(description, def.reg);
            } else if let Some(preserved_regs) = func.get_preserved_registers(operand) {
                self.physical |= description.registers().collect::<RegSet>() - preserved_regs;
            }
        }
    }
}
