//! Checks that each IR value, block and global that the machine code references is defined.

use crate::ir::{IrModule, unescape};
use crate::mir::{AddressBase, Function, Inst, IrBlockRef, Operand, Pointer};
use crate::{Error, Result};

pub(super) fn check(ir: &IrModule<'_>, func: &Function<'_>) -> Result<()> {
    let Some(function) = ir.find_function(func.name()) else { return Ok(()) };
    for block in func.blocks() {
        let source = match func[block].ir_block {
            IrBlockRef::Plain(name) | IrBlockRef::Reference(name) => Some(func.text(name)),
            IrBlockRef::None => None,
        };
        let mut names = source.into_iter().chain(func.text(func[block].ir_address_taken).strip_prefix("%ir-block."));
        if let Some(name) = names.find(|name| !is_name_defined(name, |name| function.has_block(name))) {
            return Err(Error::at(func.block_offset(block), format!("the IR function has no block `{name}`")));
        }
    }
    for inst in func.all_insts() {
        let is_defined = |name: &str| match (name.strip_prefix('@'), name.strip_prefix("%ir.")) {
            (Some(global), _) => is_name_defined(global, |name| ir.has_global(name)),
            (_, Some(value)) => is_name_defined(value, |name| function.has_value(name)),
            (None, None) => is_block_address_defined(ir, name),
        };
        if let Some(name) = get_referenced_names(func, inst).find(|name| !is_defined(name)) {
            return Err(Error::at(func.inst_offset(inst), format!("the IR does not define `{name}`")));
        }
    }
    Ok(())
}

fn get_referenced_names<'f>(func: &'f Function<'_>, inst: Inst) -> impl Iterator<Item = &'f str> {
    let operand_names = func.operands(inst).iter().filter_map(|operand| match *operand {
        Operand::Address(address) => match func[address].base {
            AddressBase::Global(name) | AddressBase::IrBlock(name) => Some(name),
            _ => None,
        },
        _ => None,
    });
    let memory_operand_names = func.memory_operands(inst).iter().filter_map(|access| match access.pointer {
        Pointer::Ir(name) => Some(name),
        _ => None,
    });
    operand_names.chain(memory_operand_names).map(|name| func.text(name))
}

/// A name that is not valid UTF-8 cannot be looked up, and is assumed to be defined.
fn is_name_defined(spelling: &str, contains_name: impl Fn(&str) -> bool) -> bool {
    str::from_utf8(&unescape(spelling)).ok().is_none_or(contains_name)
}

/// Also true if `text` is not a `blockaddress`, as for a constant expression.
fn is_block_address_defined(ir: &IrModule<'_>, text: &str) -> bool {
    let arguments = text.strip_prefix("blockaddress(@").and_then(|rest| rest.strip_suffix(')'));
    arguments.and_then(|arguments| arguments.split_once(", %ir-block.")).is_none_or(|(function, block)| {
        is_name_defined(function, |name| {
            ir.find_function(name).is_some_and(|function| is_name_defined(block, |name| function.has_block(name)))
        })
    })
}
