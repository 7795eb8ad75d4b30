//! The allocas of a function: their sizes, the arrays that they contain, and their uses.

use rustc_hash::FxHashMap;

use super::body::{Statement, parse_statements};
use super::index::Span;
use super::lexer::{Lexer, TokenKind, split_list_items};
use super::types::{ArraySizes, TypeLayouts, find_first_type};
use super::{IrEdit, IrFunction, IrModule};

#[derive(Debug)]
pub(crate) struct Alloca<'m> {
    /// `%name`, as written in its definition.
    name: &'m str,
    /// The whole statement.
    definition: &'m str,
    /// The size of its stack object, in bytes.
    pub size: u64,
    /// Whether it has a constant size and is in the entry block.
    pub is_static: bool,
    pub arrays: ArraySizes,
    pub is_used: bool,
    /// Its name in each call of `llvm.lifetime.start` or `llvm.lifetime.end`.
    pub lifetime_operands: Vec<&'m str>,
    lifetime_start_count: usize,
}

impl Alloca<'_> {
    /// The name or number, without `%`.
    pub(crate) fn get_name(&self) -> &str {
        &self.name[1..]
    }

    pub(crate) fn is_unnamed(&self) -> bool {
        self.get_name().bytes().all(|byte| byte.is_ascii_digit())
    }

    pub(crate) fn has_several_lifetimes(&self) -> bool {
        self.lifetime_start_count > 1
    }
}

#[derive(Debug)]
pub(crate) struct AllocaReader<'m> {
    module: &'m IrModule<'m>,
    sizes: TypeLayouts<'m>,
}

impl<'m> AllocaReader<'m> {
    pub(crate) fn new(module: &'m IrModule<'m>, default_data_layout: &str) -> Self {
        Self { module, sizes: TypeLayouts::new(module, module.data_layout().unwrap_or(default_data_layout)) }
    }

    /// Returns the allocas of `function` in textual order.
    pub(crate) fn read_allocas(&mut self, function: IrFunction<'m>) -> Vec<Alloca<'m>> {
        let (mut allocas, mut indices) = (Vec::<Alloca<'m>>::new(), FxHashMap::default());
        let mut is_in_entry_block = true;
        for (definition, statement) in parse_statements(function.get_body(), self.module.indent.len()) {
            let Statement::Instruction(instruction) = statement else { continue };
            if let ("alloca", Some(name)) = (instruction.keyword, instruction.result) {
                indices.insert(name, allocas.len());
                allocas.push(self.read_alloca(name, definition, instruction.operands, is_in_entry_block));
                continue;
            }
            is_in_entry_block &= !instruction.opcode.is_terminator();
            let marker = instruction.operands.split_once("@llvm.lifetime.").map(|(_, rest)| rest);
            for token in Lexer::new(instruction.operands).filter(|token| token.kind == TokenKind::Local) {
                let Some(&index) = indices.get(token.text) else { continue };
                allocas[index].is_used = true;
                allocas[index].lifetime_operands.extend(marker.map(|_| token.text));
                allocas[index].lifetime_start_count +=
                    usize::from(marker.is_some_and(|rest| rest.starts_with("start")));
            }
        }
        allocas
    }

    fn read_alloca(
        &mut self,
        name: &'m str,
        definition: &'m str,
        operands: &str,
        is_in_entry_block: bool,
    ) -> Alloca<'m> {
        let element = find_first_type(operands).unwrap_or_default();
        let element_count = split_list_items(operands)
            .nth(1)
            .filter(|item| item.starts_with('i'))
            .and_then(|item| item.rsplit(' ').next());
        let element_count = element_count.map_or(Some(1), |element_count| element_count.parse::<u64>().ok());
        let size =
            (self.sizes.get_alloc_size_in_bits(element).unwrap_or(0) / 8).saturating_mul(element_count.unwrap_or(0));
        let arrays = match element_count {
            Some(1) => self.sizes.find_arrays(element),
            _ => ArraySizes { largest: Some(size), largest_of_bytes: Some(size) },
        };
        Alloca {
            name,
            definition,
            size: size.max(1),
            is_static: is_in_entry_block && element_count.is_some(),
            arrays,
            is_used: false,
            lifetime_operands: Vec::new(),
            lifetime_start_count: 0,
        }
    }

    /// Plans the edits that rename `alloca` to `new_name`. A bitcast reuses the old slot number, so that later `%ir.N`
    /// references stay valid. Lifetime intrinsics accept only the alloca itself.
    pub(crate) fn plan_rename(&self, alloca: &Alloca<'m>, new_name: &str) -> Vec<IrEdit> {
        let get_range = |text| Span::from_subslice(&self.module.text, text).range();
        let names = std::iter::once(&alloca.name).chain(&alloca.lifetime_operands);
        let mut edits: Vec<_> = names.map(|name| (get_range(name), format!("%{new_name}"))).collect();
        let end = get_range(alloca.definition).end;
        edits.push((end..end, format!("\n{}  {} = bitcast ptr %{new_name} to ptr", self.module.indent, alloca.name)));
        edits
    }
}
