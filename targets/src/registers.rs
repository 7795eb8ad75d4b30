//! Look-ups of registers, sub-register indices, classes, banks and masks. Lists are in LLVM's order.

use zerocopy::little_endian::U16;

use crate::{Description, PhysReg, RegClass, RegMask, RegSet, SubRegIndex};

#[inline]
pub(crate) fn decode_registers(list: &[U16]) -> impl ExactSizeIterator<Item = PhysReg> + Clone {
    list.iter().map(|number| PhysReg(number.get()))
}

impl<'a> Description<'a> {
    /// Takes the name as MIR prints it, without the `$`. `noreg` is [`PhysReg::NONE`].
    #[inline]
    pub fn find_register(&self, name: &[u8]) -> Option<PhysReg> {
        self.tables.register_names.find(name).map(PhysReg)
    }

    #[inline]
    pub fn register_name(&self, register: PhysReg) -> &'a str {
        self.tables.register_names.get(register.0)
    }

    /// Every register but [`PhysReg::NONE`].
    pub fn registers(&self) -> impl ExactSizeIterator<Item = PhysReg> + use<> {
        self.tables.register_names.numbers().skip(1).map(PhysReg)
    }

    /// One more than the highest register number: the length of a table indexed by register.
    #[inline]
    pub fn register_count(&self) -> usize {
        self.tables.register_names.count()
    }

    /// The sub-registers of `register`, excluding itself.
    #[inline]
    pub fn sub_registers(&self, register: PhysReg) -> impl ExactSizeIterator<Item = PhysReg> + Clone + use<'a> {
        decode_registers(self.tables.sub_registers.get(register.index()))
    }

    /// The super-registers of `register`, excluding itself.
    #[inline]
    pub fn super_registers(&self, register: PhysReg) -> impl ExactSizeIterator<Item = PhysReg> + Clone + use<'a> {
        decode_registers(self.tables.super_registers.get(register.index()))
    }

    /// The registers that overlap `register`, including `register` itself.
    #[inline]
    pub fn aliases(&self, register: PhysReg) -> impl ExactSizeIterator<Item = PhysReg> + Clone + use<'a> {
        decode_registers(self.tables.aliases.get(register.index()))
    }

    /// The register units of `register`. Two registers overlap if they share a unit.
    #[inline]
    pub fn units(&self, register: PhysReg) -> impl ExactSizeIterator<Item = u16> + Clone + use<'a> {
        self.tables.units.get(register.index()).iter().map(|unit| unit.get())
    }

    /// [`Self::aliases`] as a set.
    #[inline]
    pub fn alias_set(&self, register: PhysReg) -> RegSet {
        self.tables.alias_sets[register.index()].get()
    }

    /// `register` and its sub-registers.
    #[inline]
    pub fn sub_register_set(&self, register: PhysReg) -> RegSet {
        self.tables.sub_register_sets[register.index()].get()
    }

    /// Whether two registers share any bits. [`PhysReg::NONE`] overlaps nothing, not even itself.
    #[inline]
    pub fn registers_overlap(&self, a: PhysReg, b: PhysReg) -> bool {
        self.tables.alias_sets[a.index()].contains(b)
    }

    /// Whether `inner` is `outer` or one of its sub-registers.
    #[inline]
    pub fn covers(&self, outer: PhysReg, inner: PhysReg) -> bool {
        self.tables.sub_register_sets[outer.index()].contains(inner)
    }

    /// The sub-register of `register` at `index`, if it has one. [`SubRegIndex::NONE`] selects none.
    pub fn sub_register(&self, register: PhysReg, index: SubRegIndex) -> Option<PhysReg> {
        let indices = self.tables.sub_register_indices.get(register.index());
        self.sub_registers(register)
            .zip(indices)
            .find_map(|(sub_register, &sub_index)| (sub_index == index.0).then_some(sub_register))
    }

    /// Whether `register` only models the unaddressable remainder of another, as `hax` does.
    #[inline]
    pub fn is_artificial(&self, register: PhysReg) -> bool {
        self.tables.registers[register.index()].is_artificial != 0
    }

    /// Whether `register` has a constant value, as `xzr` does.
    #[inline]
    pub fn is_constant(&self, register: PhysReg) -> bool {
        self.tables.registers[register.index()].is_constant != 0
    }

    /// `rsp` or `sp`.
    #[inline]
    pub fn stack_pointer(&self) -> PhysReg {
        PhysReg(self.tables.stack_pointer)
    }

    /// `rbp` or `fp`.
    #[inline]
    pub fn frame_pointer(&self) -> PhysReg {
        PhysReg(self.tables.frame_pointer)
    }

    /// `eflags` or `nzcv`.
    #[inline]
    pub fn flags_register(&self) -> PhysReg {
        PhysReg(self.tables.flags_register)
    }

    #[inline]
    pub fn find_sub_reg_index(&self, name: &[u8]) -> Option<SubRegIndex> {
        self.tables.sub_reg_index_names.find(name).map(SubRegIndex).filter(|&index| index != SubRegIndex::NONE)
    }

    /// Empty for [`SubRegIndex::NONE`].
    #[inline]
    pub fn sub_reg_index_name(&self, index: SubRegIndex) -> &'a str {
        self.tables.sub_reg_index_names.get(index.0)
    }

    /// Every index but [`SubRegIndex::NONE`].
    pub fn sub_reg_indices(&self) -> impl ExactSizeIterator<Item = SubRegIndex> + use<> {
        self.tables.sub_reg_index_names.numbers().skip(1).map(SubRegIndex)
    }

    /// Takes the name in lower case, as in MIR operands.
    #[inline]
    pub fn find_class(&self, name: &[u8]) -> Option<RegClass> {
        self.tables.class_names.find(name).map(RegClass)
    }

    /// The name in LLVM's own case, as the comments on inline assembly print it.
    #[inline]
    pub fn class_name(&self, class: RegClass) -> &'a str {
        self.tables.class_display_names.get(class.0)
    }

    /// The name in lower case, as in MIR operands.
    #[inline]
    pub fn class_mir_name(&self, class: RegClass) -> &'a str {
        self.tables.class_names.get(class.0)
    }

    pub fn classes(&self) -> impl ExactSizeIterator<Item = RegClass> + use<> {
        self.tables.class_names.numbers().map(RegClass)
    }

    #[inline]
    pub fn class_contains(&self, class: RegClass, register: PhysReg) -> bool {
        self.tables.class_members[class.index()].contains(register)
    }

    #[inline]
    pub fn class_members(&self, class: RegClass) -> RegSet {
        self.tables.class_members[class.index()].get()
    }

    /// The banks of generic registers, in lower case.
    pub fn register_banks(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        self.tables.bank_names.iter()
    }

    /// Takes the name in lower case, as MIR prints it.
    #[inline]
    pub fn find_mask(&self, name: &[u8]) -> Option<RegMask> {
        self.tables.mask_names.find(name).map(RegMask)
    }

    #[inline]
    pub fn mask_name(&self, mask: RegMask) -> &'a str {
        self.tables.mask_names.get(mask.0)
    }

    pub fn masks(&self) -> impl ExactSizeIterator<Item = RegMask> + use<> {
        self.tables.mask_names.numbers().map(RegMask)
    }

    /// The registers that keep their values across a call with `mask`.
    #[inline]
    pub fn get_preserved_registers(&self, mask: RegMask) -> RegSet {
        self.tables.preserved[mask.index()].get()
    }
}
