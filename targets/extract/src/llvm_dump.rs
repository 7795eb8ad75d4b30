//! The dumper's output, read but not yet interpreted. Numbers are LLVM's.

use anyhow::{Context, Result, bail};

#[derive(Debug, Default)]
pub struct LlvmDump<'a> {
    pub version: &'a str,
    pub opcodes: Vec<Opcode<'a>>,
    /// Indexed by register number, so the first is `noreg`.
    pub registers: Vec<Register<'a>>,
    /// Indexed by sub-register index. Index 0 means no sub-register and has no name.
    pub sub_reg_indices: Vec<&'a str>,
    pub classes: Vec<NamedSet<'a>>,
    pub masks: Vec<NamedSet<'a>>,
    pub banks: Vec<&'a str>,
    pub target_flags: Vec<&'a str>,
    pub memory_operand_flags: Vec<&'a str>,
    pub target_indices: Vec<&'a str>,
    pub features: Vec<Implication<'a>>,
    pub cpus: Vec<Implication<'a>>,
}

#[derive(Debug)]
pub struct Opcode<'a> {
    pub name: &'a str,
    /// One bit for each `MCID::Flag`.
    pub flags: u64,
    pub def_count: u8,
    pub size: u8,
    pub implicit_defs: Vec<u16>,
    pub implicit_uses: Vec<u16>,
    pub operands: Vec<Operand>,
}

#[derive(Debug)]
pub struct Operand {
    /// An `MCOI::OperandType`, or one of the target's own.
    pub kind: u8,
    pub class: Option<u16>,
    pub tied_to: Option<u8>,
    pub is_early_clobber: bool,
    pub is_optional_def: bool,
    pub class_depends_on_mode: bool,
}

#[derive(Debug, Default)]
pub struct Register<'a> {
    pub name: &'a str,
    pub is_artificial: bool,
    pub is_constant: bool,
    pub sub_registers: Vec<u16>,
    pub sub_register_indices: Vec<u16>,
    pub super_registers: Vec<u16>,
    pub aliases: Vec<u16>,
    pub units: Vec<u16>,
}

#[derive(Debug)]
pub struct NamedSet<'a> {
    pub name: &'a str,
    pub registers: Vec<u16>,
}

/// A CPU or a feature, with the features that it enables directly.
#[derive(Debug)]
pub struct Implication<'a> {
    pub name: &'a str,
    pub implies: Vec<&'a str>,
}

impl<'a> LlvmDump<'a> {
    pub fn parse(dump: &'a str) -> Result<Self> {
        let no_register = Register { name: "noreg", ..Register::default() };
        let mut llvm_dump = Self { registers: vec![no_register], sub_reg_indices: vec![""], ..Self::default() };
        for line in dump.lines() {
            llvm_dump.read_line(line).with_context(|| format!("cannot read the dumper's line {line:?}"))?;
        }
        Ok(llvm_dump)
    }

    fn read_line(&mut self, line: &'a str) -> Result<()> {
        match *line.split('\t').collect::<Vec<_>>() {
            ["version", version] => self.version = version,
            ["opcode", name, flags, def_count, size, defs, uses] => self.opcodes.push(Opcode {
                name,
                flags: flags.parse()?,
                def_count: def_count.parse()?,
                size: size.parse()?,
                implicit_defs: parse_numbers(defs)?,
                implicit_uses: parse_numbers(uses)?,
                operands: Vec::new(),
            }),
            ["operand", kind, class, tied_to, early_clobber, optional_def, depends_on_mode] => {
                self.opcodes.last_mut().context("operand record without a preceding opcode record")?.operands.push(
                    Operand {
                        kind: kind.parse()?,
                        class: (class != "-1").then(|| class.parse()).transpose()?,
                        tied_to: (tied_to != "-1").then(|| tied_to.parse()).transpose()?,
                        is_early_clobber: early_clobber == "1",
                        is_optional_def: optional_def == "1",
                        class_depends_on_mode: depends_on_mode == "1",
                    },
                );
            }
            ["register", name, artificial, constant, subs, indices, supers, aliases, units] => {
                self.registers.push(Register {
                    name,
                    is_artificial: artificial == "1",
                    is_constant: constant == "1",
                    sub_registers: parse_numbers(subs)?,
                    sub_register_indices: parse_numbers(indices)?,
                    super_registers: parse_numbers(supers)?,
                    aliases: parse_numbers(aliases)?,
                    units: parse_numbers(units)?,
                });
            }
            ["sub-reg-index", name] => self.sub_reg_indices.push(name),
            ["class", name, members] => self.classes.push(NamedSet { name, registers: parse_numbers(members)? }),
            ["mask", name, preserved_registers] => {
                self.masks.push(NamedSet { name, registers: parse_numbers(preserved_registers)? })
            }
            ["bank", name] => self.banks.push(name),
            ["target-flag", name] => self.target_flags.push(name),
            ["memory-operand-flag", name] => self.memory_operand_flags.push(name),
            ["target-index", name] => self.target_indices.push(name),
            ["feature", name, implies] => self.features.push(Implication { name, implies: split_words(implies) }),
            ["cpu", name, implies] => self.cpus.push(Implication { name, implies: split_words(implies) }),
            _ => bail!("unknown record kind"),
        }
        Ok(())
    }
}

fn split_words(list: &str) -> Vec<&str> {
    list.split_whitespace().collect()
}

/// Reads one of the dumper's lists of numbers.
pub fn parse_numbers(list: &str) -> Result<Vec<u16>> {
    Ok(list.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
}
