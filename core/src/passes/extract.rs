//! `extract`: reduces a module to some of its functions.

use rustc_hash::FxHashSet;

use super::renumber;
use crate::Result;
use crate::ir::{Extractor, IrModule};
use crate::mir::{AddressBase, Function, Operand, Pointer};

/// Returns the part of `ir` that `functions` use, and renumbers their metadata to match.
pub(crate) fn extract_ir(ir: &IrModule<'_>, functions: &mut [Function<'_>]) -> Result<IrModule<'static>> {
    let mut extractor = Extractor::new(ir);
    for func in &*functions {
        extractor.keep_function(func.name());
        add_referenced_names(func, &mut extractor);
    }
    let has_taken_address = |func: &&Function<'_>| func.blocks().any(|block| !func[block].ir_address_taken.is_empty());
    let names: FxHashSet<_> = functions.iter().filter(has_taken_address).map(|func| func.name().as_bytes()).collect();
    if !names.is_empty() {
        extractor.keep_block_address_users(&names);
    }
    renumber::finish_rewrite(extractor.rewrite(), functions)
}

/// Machine code may reference a global, a type or a metadata node that its IR function no longer does.
fn add_referenced_names(func: &Function<'_>, extractor: &mut Extractor<'_>) {
    renumber::for_each_ir_node(func, |id| extractor.keep_node(id));
    for global in &func.frame().called_globals {
        extractor.keep_symbol(func.text(global.callee).as_bytes());
    }
    let mut keep_references = |text| extractor.keep_references_in(func.text(text));
    func.frame().constants.iter().for_each(|constant| keep_references(constant.value));
    for inst in func.all_insts() {
        for operand in func.operands(inst) {
            if let Operand::Address(address) = *operand
                && let AddressBase::Global(text) | AddressBase::IrBlock(text) = func[address].base
            {
                keep_references(text);
            }
        }
        for access in func.memory_operands(inst) {
            if let Pointer::Ir(text) | Pointer::Other(text) = access.pointer {
                keep_references(text);
            }
        }
        func.attributes(inst)
            .and_then(|attributes| attributes.deactivation_symbol)
            .into_iter()
            .for_each(&mut keep_references);
    }
}
