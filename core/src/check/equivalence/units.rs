//! Sets of register units. Two registers overlap if they share a unit.

use cranelift_entity::EntityRef;
use mir_targets::{Description, PhysReg, RegSet};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::check::target::TargetModel;
use crate::mir::Reg;

/// One of the description's register units, an upper half that it has no unit for, or a whole virtual register.
pub(super) type Unit = u32;

const FIRST_UPPER_HALF: Unit = 1 << 16;
const FIRST_VIRTUAL: Unit = FIRST_UPPER_HALF + RegSet::CAPACITY as Unit;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Units(SmallVec<Unit, 8>);

impl Units {
    pub(super) fn iter(&self) -> impl Iterator<Item = Unit> {
        self.0.iter().copied()
    }

    pub(super) fn contains(&self, unit: Unit) -> bool {
        self.0.binary_search(&unit).is_ok()
    }

    pub(super) fn iter_intersection(&self, other: &Self) -> impl Iterator<Item = Unit> {
        self.iter().filter(|&unit| other.contains(unit))
    }

    pub(super) fn intersects(&self, other: &Self) -> bool {
        self.iter_intersection(other).next().is_some()
    }
}

impl FromIterator<Unit> for Units {
    fn from_iter<I: IntoIterator<Item = Unit>>(units: I) -> Self {
        let mut units = SmallVec::from_iter(units);
        units.sort_unstable();
        units.dedup();
        Self(units)
    }
}

pub(super) struct UnitTable<'d> {
    description: &'d Description<'d>,
    /// The registers whose upper half needs a unit that the description lacks, as `$q8` does in LLVM 19.
    undivided: RegSet,
    reserved: Units,
    /// The units that a write to a sub-register zeroes, as a write to `$w0` zeroes the upper half of `$x0`.
    zeroed_parts: Units,
    clobbered: FxHashMap<RegSet, Units>,
}

impl<'d> UnitTable<'d> {
    pub(super) fn new(description: &'d Description<'d>, model: &dyn TargetModel, reserved: RegSet) -> Self {
        let (empty_units, clobbered) = (Units::default(), FxHashMap::default());
        let class = model.get_half_preserved_class().and_then(|name| description.find_class(name.as_bytes()));
        let members = class.map_or(RegSet::EMPTY, |class| description.class_members(class));
        let undivided_registers = members.iter().filter(|&reg| description.units(reg).len() == 1).collect();
        let mut table = Self {
            description,
            undivided: undivided_registers,
            reserved: empty_units.clone(),
            zeroed_parts: empty_units,
            clobbered,
        };
        // `reserved` also contains each tuple with a reserved member, and on AArch64 every register's upper half.
        let is_own_unit = |&reg: &PhysReg| description.sub_registers(reg).len() == 0 && !description.is_artificial(reg);
        table.reserved = table.collect_units(reserved.iter().filter(is_own_unit));
        if model.zeroes_artificial_registers() {
            let artificial_units =
                table.collect_units(description.registers().filter(|&reg| description.is_artificial(reg)));
            table.zeroed_parts =
                artificial_units.iter().chain(undivided_registers.iter().map(get_upper_half_unit)).collect();
        }
        table
    }

    /// The units of `registers` and of the reserved ones.
    pub(super) fn collect_with_reserved(&self, registers: RegSet) -> Units {
        self.collect_units(registers).iter().chain(self.reserved.iter()).collect()
    }

    fn collect_units(&self, registers: impl IntoIterator<Item = PhysReg>) -> Units {
        registers.into_iter().flat_map(|reg| self.iter_units(reg)).collect()
    }

    fn iter_units(&self, reg: PhysReg) -> impl Iterator<Item = Unit> + Clone {
        let parts = (!self.undivided.is_empty()).then(|| self.description.sub_registers(reg).chain([reg]));
        let halves = parts.into_iter().flatten().filter(|&part| self.undivided.contains(part));
        self.description.units(reg).map(Unit::from).chain(halves.map(get_upper_half_unit))
    }

    pub(super) fn get_read_units(&self, reg: Reg) -> SmallVec<Unit, 8> {
        match reg {
            Reg::Virtual(reg) => SmallVec::from([FIRST_VIRTUAL + reg.index() as Unit]),
            Reg::Physical(reg) if self.description.is_constant(reg) => SmallVec::new(),
            Reg::Physical(reg) => self.iter_units(reg).collect(),
        }
    }

    pub(super) fn get_written_units(&self, reg: Reg) -> SmallVec<Unit, 8> {
        let mut units = self.get_read_units(reg);
        if let Some(reg) = reg.physical().filter(|_| !self.zeroed_parts.0.is_empty()) {
            for super_register in self.description.super_registers(reg) {
                let additional_units = self.iter_units(super_register).filter(|unit| !units.contains(unit));
                if additional_units.clone().all(|unit| self.zeroed_parts.contains(unit)) {
                    units.extend(additional_units.collect::<SmallVec<_, 8>>());
                }
            }
        }
        units
    }

    /// The units that a call clobbers if its mask preserves `preserved`.
    pub(super) fn get_clobbered_units(&mut self, preserved: RegSet) -> &Units {
        if !self.clobbered.contains_key(&preserved) {
            let (all_units, preserved_units) =
                (self.collect_units(self.description.registers()), self.collect_with_reserved(preserved));
            self.clobbered
                .insert(preserved, all_units.iter().filter(|&unit| !preserved_units.contains(unit)).collect());
        }
        &self.clobbered[&preserved]
    }
}

fn get_upper_half_unit(reg: PhysReg) -> Unit {
    FIRST_UPPER_HALF + reg.index() as Unit
}

#[cfg(test)]
mod tests {
    use mir_targets::{Arch, LlvmVersion};

    use super::*;
    use crate::check::target::get_target_model;
    use crate::mir::Function;

    #[test]
    fn a_call_clobbers_the_upper_half_of_a_callee_saved_vector_register() {
        for version in LlvmVersion::ALL {
            let description = Description::builtin(Arch::AArch64, version);
            let model = get_target_model(&Function::with_inst_capacity(description, 0));
            let mut table = UnitTable::new(description, model, RegSet::EMPTY);
            let [d8, q8] = [b"d8", b"q8"].map(|name| Reg::Physical(description.find_register(name).unwrap()));
            let [d8_read, q8_read, d8_written] =
                [table.get_read_units(d8), table.get_read_units(q8), table.get_written_units(d8)].map(Units::from_iter);
            assert!(q8_read.iter().all(|unit| d8_written.contains(unit)), "LLVM {version}");
            let mask = description.find_mask(b"csr_aarch64_aapcs").unwrap();
            let clobbered_units = table.get_clobbered_units(description.get_preserved_registers(mask));
            assert!(clobbered_units.intersects(&q8_read) && !clobbered_units.intersects(&d8_read), "LLVM {version}");
        }
    }
}
