//! The type of the value that an instruction produces.

use std::borrow::Cow;

use super::{TypeKind, TypeLayouts, find_first_type};
use crate::ir::body::Instruction;
use crate::ir::lexer::split_list_items;
use crate::ir::opcode::Opcode;

impl<'m> TypeLayouts<'m> {
    /// The type of `instruction`'s result, or `None` if its operands are malformed.
    pub(in crate::ir) fn infer_result_type(&self, instruction: &Instruction<'m>) -> Option<Cow<'m, str>> {
        let operands = instruction.operands;
        let get_operand_type = |index| find_first_type(split_list_items(operands).nth(index)?);
        Some(match instruction.opcode {
            Opcode::FirstType | Opcode::Phi | Opcode::LandingPad | Opcode::Call | Opcode::CallAndBranch => {
                find_first_type(operands)?.into()
            }
            Opcode::SecondType => get_operand_type(1)?.into(),
            Opcode::Cast => find_first_type(&operands[memchr::memmem::rfind(operands.as_bytes(), b" to ")?..])?.into(),
            Opcode::Compare => widen_to_vector(find_first_type(operands)?, "i1"),
            Opcode::Alloca => match split_list_items(operands).find(|item| item.starts_with("addrspace")) {
                Some(space) => format!("ptr {space}").into(),
                None => "ptr".into(),
            },
            Opcode::GetElementPtr => infer_gep_type(operands)?,
            Opcode::CmpXchg => format!("{{ {}, i1 }}", get_operand_type(1)?).into(),
            Opcode::ExtractElement => get_element_type(find_first_type(operands)?)?.into(),
            Opcode::ShuffleVector => {
                widen_to_vector(get_operand_type(2)?, get_element_type(find_first_type(operands)?)?)
            }
            Opcode::ExtractValue => {
                let mut indices = split_list_items(operands).skip(1).map_while(|index| index.parse().ok());
                let mut bounded_indices = indices.by_ref().take(Self::MAX_DEPTH);
                let member = bounded_indices
                    .try_fold(find_first_type(operands)?, |outer, index| self.get_member_type(outer, index))?;
                indices.next().is_none().then_some(member)?.into()
            }
            Opcode::FuncletPad | Opcode::CatchSwitch => "token".into(),
            Opcode::NoResult | Opcode::Terminator => return None,
        })
    }

    fn get_member_type(&self, aggregate: &'m str, index: usize) -> Option<&'m str> {
        match TypeKind::parse(self.get_definition(aggregate).unwrap_or(aggregate))? {
            TypeKind::Array { element, .. } => Some(element),
            TypeKind::Struct { fields, .. } => split_list_items(fields).nth(index),
            _ => None,
        }
    }
}

/// The result of a `getelementptr` has its base's type, widened to a vector if an index is a vector.
fn infer_gep_type(operands: &str) -> Option<Cow<'_, str>> {
    if memchr::memchr2(b'<', b'(', operands.as_bytes()).is_none() {
        // Without vectors or address spaces, the result is always `ptr`.
        return Some("ptr".into());
    }
    let mut types = split_list_items(operands).skip(1).map_while(find_first_type);
    let base = types.next()?;
    if base.starts_with('<') {
        return Some(base.into());
    }
    let base = if base.ends_with('*') { "ptr" } else { base };
    Some(types.find(|index| index.starts_with('<')).map_or(base.into(), |index| widen_to_vector(index, base)))
}

fn widen_to_vector<'t>(template_type: &str, element: &'t str) -> Cow<'t, str> {
    match template_type.starts_with('<').then(|| TypeKind::parse(template_type)) {
        Some(Some(TypeKind::Vector { lanes, .. })) => format!("<{lanes}{element}>").into(),
        _ => element.into(),
    }
}

fn get_element_type(vector: &str) -> Option<&str> {
    match TypeKind::parse(vector)? {
        TypeKind::Vector { element, .. } => Some(element),
        _ => None,
    }
}
