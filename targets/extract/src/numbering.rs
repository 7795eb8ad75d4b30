//! Orders LLVM's opcodes so that each constant of `Opcode` has its index.

use anyhow::{Context, Result};
use mir_targets::Opcode;
use mir_targets::format::Rows;
use zerocopy::little_endian::U16;

use crate::llvm_dump;

/// LLVM's number for each index. The opcodes without a constant fill the remaining indices in LLVM's order.
pub(crate) fn order_opcodes(opcodes: &[llvm_dump::Opcode<'_>]) -> Result<Vec<usize>> {
    let find_number = |&(opcode, name): &(Opcode, &str)| {
        let number = opcodes.iter().position(|candidate| candidate.name == name);
        number.map(|number| (opcode.index(), number)).with_context(|| format!("LLVM has no opcode {name}"))
    };
    let shared = Opcode::SHARED.iter().map(find_number).collect::<Result<Vec<_>>>()?;
    let mut order: Vec<_> =
        (0..opcodes.len()).filter(|&number| shared.iter().all(|&(_, other)| other != number)).collect();
    // `SHARED` is sorted by index, so no insertion shifts a previously inserted opcode.
    for (index, number) in shared {
        order.insert(index, number);
    }
    Ok(order)
}

/// `order` without the trailing entries that equal their index.
pub(crate) fn build_number_table(order: &[usize]) -> Result<Rows<'static, U16>> {
    let length =
        order.iter().enumerate().rposition(|(index, &number)| index != number).map_or(0, |last_index| last_index + 1);
    order[..length].iter().map(|&number| Ok(U16::new(number.try_into()?))).collect()
}
