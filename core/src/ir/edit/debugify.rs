//! The IR part of `debugify`: adds a line for each instruction, and a variable for each value.
//!
//! Old nodes keep their numbers and new ones follow them, so machine code needs no renumbering.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::instructions::{InstructionInfo, collect_instructions, error_has_debug_info, split_attachments};
use super::records::{DEBUG_VERSION_FLAG, DEBUGIFY_RECORDS, IR_DEBUGIFY_COUNTS, MIR_DEBUGIFY_COUNTS, SyntheticRecord};
use crate::append::Append;
use crate::ir::index::{Entity, EntityKind};
use crate::ir::lexer::{Lexer, TokenKind, quote, unescape};
use crate::ir::metadata::format_node_list;
use crate::ir::opcode::Opcode;
use crate::ir::types::TypeLayouts;
use crate::ir::{IrFunction, IrModule, MetadataId};
use crate::{Error, Result};

/// The upper bound on the first new node number, so that new numbers cannot overflow for the largest input.
const MAX_FIRST_NUMBER: u32 = 1 << 31;

/// The synthetic debug info of one IR function.
#[derive(Debug)]
pub(crate) struct SyntheticFunction {
    pub subprogram: MetadataId,
    pub first_line: u32,
    first_location: MetadataId,
    /// The variable of each line, indexed from `first_line`.
    pub variables: Vec<Option<MetadataId>>,
}

impl SyntheticFunction {
    /// Returns the location node of line `first_line + offset`, or `None` if the IR function has fewer lines.
    pub(crate) fn get_location(&self, offset: u32) -> Option<MetadataId> {
        ((offset as usize) < self.variables.len()).then(|| MetadataId(self.first_location.0 + offset))
    }
}

/// Adds synthetic debug info to a module.
#[derive(Debug)]
pub(crate) struct Debugifier<'m> {
    module: &'m IrModule<'m>,
    sizes: TypeLayouts<'m>,
    adds_variables: bool,
    /// The output text, which covers the input up to offset `copied`.
    output: String,
    copied: usize,
    nodes: NodeEmitter,
    unit: MetadataId,
    /// `, file: !N, line: `, which most new nodes have.
    file_and_line: String,
    subroutine_type: MetadataId,
    basic_types: FxHashMap<u64, MetadataId>,
    line_count: u32,
    variable_count: u32,
    /// Keyed by the function's entity index.
    functions: FxHashMap<usize, SyntheticFunction>,
}

#[derive(Debug)]
struct NodeEmitter {
    indent: &'static str,
    next: u32,
    text: String,
}

impl NodeEmitter {
    #[inline(always)]
    fn add_node(&mut self, definition: impl Append) -> MetadataId {
        let id = MetadataId(self.next);
        self.next += 1;
        (self.indent, id, " = ", definition, "\n").append_to(&mut self.text);
        id
    }
}

impl<'m> Debugifier<'m> {
    /// `first_number` must exceed the node numbers that machine functions define.
    pub(crate) fn run(
        module: &'m IrModule<'m>,
        file_name: &str,
        data_layout: &str,
        adds_variables: bool,
        first_number: u32,
    ) -> Result<Self> {
        if module.has_debug_info() || module.is_debugified() {
            return Err(error_has_debug_info(Error::new));
        }
        let first_node_number = first_number.max(module.index().nodes.first_free_number());
        if first_node_number > MAX_FIRST_NUMBER {
            return Err(Error::new(format!("debugify needs metadata numbers below {MAX_FIRST_NUMBER}")));
        }
        let [file, empty_tuple] = [1, 3].map(|offset| MetadataId(first_node_number + offset));
        let mut nodes = NodeEmitter {
            indent: module.indent,
            next: first_node_number,
            text: String::with_capacity(module.text.len() * 3),
        };
        let unit = nodes.add_node(&format!(
            "distinct !DICompileUnit(language: DW_LANG_C, file: {file}, producer: \"debugify\", isOptimized: true, \
             runtimeVersion: 0, emissionKind: FullDebug)"
        ));
        nodes.add_node(("!DIFile(filename: ", &quote(file_name.as_bytes()), ", directory: \"/\")"));
        let subroutine_type = nodes.add_node(&format!("!DISubroutineType(types: {empty_tuple})"));
        nodes.add_node("!{}");
        let mut debugifier = Self {
            module,
            sizes: TypeLayouts::new(module, module.data_layout().unwrap_or(data_layout)),
            adds_variables,
            output: String::with_capacity(module.text.len() * 5),
            copied: 0,
            nodes,
            unit,
            file_and_line: format!(", file: {file}, line: "),
            subroutine_type,
            basic_types: FxHashMap::default(),
            line_count: 0,
            variable_count: 0,
            functions: FxHashMap::default(),
        };
        for (entity_index, entity) in module.index().entities.iter().enumerate() {
            if entity.kind == EntityKind::Definition && IrFunction::new(module, entity).has_exact_definition() {
                let function = debugifier.add_to_function(entity)?;
                debugifier.functions.insert(entity_index, function);
            }
        }
        Ok(debugifier)
    }

    /// Returns the entity index and debug info of the function `name`, or `None` if it was skipped.
    pub(crate) fn find_function(&self, name: &str) -> Option<(usize, &SyntheticFunction)> {
        let entity_index = *self.module.index().symbols.get(name.as_bytes())?;
        Some((entity_index, self.functions.get(&entity_index)?))
    }

    fn add_to_function(&mut self, entity: &'m Entity) -> Result<SyntheticFunction> {
        let function = IrFunction::new(self.module, entity);
        let instructions = collect_instructions(self.module, &function, entity)?;
        let mut value_indices = Vec::with_capacity(instructions.len());
        if self.adds_variables {
            value_indices.extend((0..instructions.len()).filter(|&index| {
                instructions[index].has_result && !instructions[index].ends_block && !instructions[index].is_in_eh_pad
            }));
            if value_indices.is_empty() {
                value_indices.extend(instructions.iter().position(|info| info.ends_block));
            }
        }
        let mut values = Vec::with_capacity(value_indices.len());
        for index in value_indices {
            values.push(self.describe_value(index, &instructions[index])?);
        }
        let first_line = self.line_count + 1;
        self.line_count += instructions.len() as u32;

        let mut variables = vec![None; instructions.len()];
        let subprogram = self.add_subprogram(&function, entity, first_line, &values, &mut variables);
        let first_location = MetadataId(self.nodes.next);
        let scope = format!(", column: 1, scope: {subprogram})");
        for line in first_line..=self.line_count {
            self.nodes.add_node(("!DILocation(line: ", line, &scope));
        }
        let synthetic_function = SyntheticFunction { subprogram, first_line, first_location, variables };

        let make_unclosed_error =
            || self.module.error_at(entity.name.slice(&self.module.text), "unclosed parameter list");
        let tail = function.header_suffix().strip_suffix('{').ok_or_else(make_unclosed_error)?;
        let attachment = Lexer::new(tail).find(|token| token.kind == TokenKind::MetadataName);
        self.copy_through(&tail[..attachment.map_or(tail.len(), |token| token.start)]);
        self.output.push_str(&format!("!dbg {subprogram} "));
        self.write_body(&instructions, &values, &synthetic_function)?;
        Ok(synthetic_function)
    }

    fn describe_value(&mut self, index: usize, info: &InstructionInfo<'m>) -> Result<TrackedValue<'m>> {
        if !info.has_result {
            return Ok(TrackedValue { index, type_text: "i32".into(), name: "0".into(), bits: 32 });
        }
        let make_error = |message: String| self.module.error_at(info.lines.trim_start(), message);
        let type_text = self.sizes.infer_result_type(&info.instruction);
        let type_text =
            type_text.ok_or_else(|| make_error("cannot infer the result type of this instruction".into()))?;
        let bits = self.sizes.get_alloc_size_in_bits(&type_text).ok_or_else(|| {
            let limit = TypeLayouts::MAX_DEPTH;
            make_error(format!("the type `{type_text:.80}` is malformed, undefined or nested over {limit} deep"))
        })?;
        let name = info.instruction.result.map_or_else(|| format!("%{}", info.number).into(), Cow::Borrowed);
        Ok(TrackedValue { index, type_text, name, bits })
    }

    /// Adds a subprogram, the list of its variables, and those variables with their types.
    fn add_subprogram(
        &mut self,
        function: &IrFunction,
        entity: &Entity,
        line: u32,
        values: &[TrackedValue],
        variables: &mut [Option<MetadataId>],
    ) -> MetadataId {
        let spelling = &entity.name.slice(&self.module.text)[1..];
        let name = quote(&unescape(spelling));
        let is_numbered = spelling.starts_with(|first: char| first.is_ascii_digit());
        let names = if is_numbered { String::new() } else { format!("name: {name}, linkageName: {name}, ") };
        let local_flag = if function.is_local() { "DISPFlagLocalToUnit | " } else { "" };
        let retained_nodes_field =
            if values.is_empty() { String::new() } else { format!(", retainedNodes: !{}", self.nodes.next + 1) };
        let (file_and_line, subroutine_type, unit) = (&self.file_and_line, self.subroutine_type, self.unit);
        let subprogram = self.nodes.add_node(&format!(
            "distinct !DISubprogram({names}scope: null{file_and_line}{line}, type: {subroutine_type}, scopeLine: {line}, \
             spFlags: {local_flag}DISPFlagDefinition | DISPFlagOptimized, unit: {unit}{retained_nodes_field})"
        ));
        if values.is_empty() {
            return subprogram;
        }
        let first_variable = self.nodes.next + 1;
        let ids = (first_variable..).map(MetadataId).take(values.len());
        self.nodes.add_node(("!{", &format_node_list(ids), "}"));
        let scope = format!("\", scope: {subprogram}{file_and_line}");
        let mut new_sizes = Vec::new();
        for value in values {
            let basic_type = *self.basic_types.entry(value.bits).or_insert_with(|| {
                new_sizes.push(value.bits);
                MetadataId(first_variable + (values.len() + new_sizes.len() - 1) as u32)
            });
            self.variable_count += 1;
            variables[value.index] = Some(self.nodes.add_node((
                "!DILocalVariable(name: \"",
                self.variable_count,
                &scope,
                line + value.index as u32,
                ", type: ",
                basic_type,
                ")",
            )));
        }
        for bits in new_sizes {
            let size = if bits == 0 { String::new() } else { format!(", size: {bits}") };
            self.nodes.add_node(&format!("!DIBasicType(name: \"ty{bits}\"{size}, encoding: DW_ATE_unsigned)"));
        }
        subprogram
    }

    fn write_body(
        &mut self,
        instructions: &[InstructionInfo<'m>],
        mut values: &[TrackedValue],
        function: &SyntheticFunction,
    ) -> Result<()> {
        let get_location = |index: usize| MetadataId(function.first_location.0 + index as u32);
        for (index, info) in instructions.iter().enumerate() {
            // A record follows its value, but is never inserted between PHIs or after a terminator.
            let is_ready = |value: &&TrackedValue| value.index < index || value.index == index && info.ends_block;
            while let Some(value) = values.first().filter(is_ready).filter(|_| info.instruction.opcode != Opcode::Phi) {
                self.copy_through(&info.lines[..0]);
                let variable = function.variables[value.index].expect("each value has a variable");
                let start = (self.module.indent, "    #dbg_value(", &value.type_text, " ", &value.name);
                (start, ", ", variable, ", !DIExpression(), ", get_location(value.index), ")\n")
                    .append_to(&mut self.output);
                values = &values[1..];
            }
            let (operands, attachments) = split_attachments(info.lines);
            if attachments.contains("!dbg ") {
                return Err(error_has_debug_info(|message| self.module.error_at(attachments, message)));
            }
            self.copy_through(operands);
            (", !dbg ", get_location(index)).append_to(&mut self.output);
        }
        Ok(())
    }

    /// Copies the input up to the end of `subslice`, which must borrow from the input.
    #[inline(always)]
    fn copy_through(&mut self, subslice: &str) {
        let end = self.module.get_position(subslice) + subslice.len();
        self.output.push_str(&self.module.text[self.copied..end]);
        self.copied = end;
    }

    /// Adds the line and variable counts and `records`, which are in IR order.
    pub(crate) fn finish(mut self, records: &[SyntheticRecord]) -> Result<IrModule<'static>> {
        let module = self.module;
        let mut lists = vec![("!llvm.dbg.cu", vec![self.unit])];
        let mut count_nodes = FxHashMap::default();
        let mut get_count_node =
            |count: u32| *count_nodes.entry(count).or_insert_with(|| self.nodes.add_node(&format!("!{{i32 {count}}}")));
        if let Some(last) = records.last().filter(|_| self.adds_variables) {
            let variables = records.iter().map(|record| record.variables.len() as u32).sum();
            lists.push((MIR_DEBUGIFY_COUNTS, vec![get_count_node(last.lines.end - 1), get_count_node(variables)]));
        }
        lists.push((IR_DEBUGIFY_COUNTS, vec![get_count_node(self.line_count), get_count_node(self.variable_count)]));
        if !module.has_module_flag(DEBUG_VERSION_FLAG) {
            let flag = self.nodes.add_node(("!{i32 2, !\"", DEBUG_VERSION_FLAG, "\", i32 3}"));
            self.add_module_flag(flag, &mut lists);
        }
        lists.push((
            DEBUGIFY_RECORDS,
            records.iter().map(|record| self.nodes.add_node(&record.format_node())).collect(),
        ));

        let last = module.index().entities.iter().rfind(|entity| entity.kind != EntityKind::Other);
        self.copy_through(&module.text[..last.map_or(module.text.len(), |entity| entity.end(module.indent))]);
        if last.is_some_and(|entity| entity.kind != EntityKind::NamedMetadata) {
            self.output.extend([module.indent, "\n"]);
        }
        for (name, operands) in lists {
            self.output.extend([module.indent, name, " = !{", &format_node_list(operands), "}\n"]);
        }
        if self.copied == module.text.len() {
            self.output.extend([module.indent, "\n"]);
        }
        self.copy_through(&module.text);
        self.output.push_str(&self.nodes.text);
        module.with_extended_text(self.output)
    }

    fn add_module_flag(&mut self, flag: MetadataId, new_lists: &mut Vec<(&str, Vec<MetadataId>)>) {
        const MODULE_FLAGS_LIST: &str = "!llvm.module.flags";
        let module = self.module;
        let mut lists = module.entities(EntityKind::NamedMetadata);
        // A list that precedes a function is already copied. LLVM concatenates lists with the same name.
        match lists
            .find(|list| list.name.slice(&module.text) == MODULE_FLAGS_LIST && list.line.range().start >= self.copied)
        {
            Some(list) => {
                let unclosed_list = list.line.slice(&module.text).trim_end_matches('}');
                self.copy_through(unclosed_list);
                self.output.push_str(if unclosed_list.ends_with('{') { "" } else { ", " });
                flag.append_to(&mut self.output);
            }
            None => new_lists.push((MODULE_FLAGS_LIST, vec![flag])),
        }
    }
}

/// An IR value for which a variable is synthesised.
struct TrackedValue<'m> {
    /// The index of the defining instruction in its function.
    index: usize,
    type_text: Cow<'m, str>,
    name: Cow<'m, str>,
    bits: u64,
}
