//! Copies selected entities of a module, with only the metadata and attribute groups that they reference.
//!
//! Nodes are numbered in order of first use, as in llc, so the output does not depend on what was removed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::records::DEBUGIFY_RECORDS;
use crate::Result;
use crate::append::Append;
use crate::ir::format::is_llc_comment_line;
use crate::ir::index::{Entity, EntityKind};
use crate::ir::lexer::{Lexer, find_line_end, find_string_end};
use crate::ir::metadata::{Node, find_node_references};
use crate::ir::{IrModule, MetadataId};

/// The constructs that are omitted from all copied text.
#[derive(Debug, Default)]
pub(super) struct StripOptions {
    /// Attachment kinds, including the `!` prefix.
    pub attachments: &'static [&'static str],
    pub debug_records: bool,
}

/// A named metadata list. Its operands use the input module's node numbers.
#[derive(Debug)]
pub(super) struct NamedMetadata<'m> {
    pub name: &'m str,
    pub operands: Vec<&'m str>,
}

/// A new module under construction.
#[derive(Debug)]
pub(crate) struct Rewriter<'m> {
    module: &'m IrModule<'m>,
    strip_options: StripOptions,
    /// The named metadata that has not been written yet.
    pub(super) named_metadata: Vec<NamedMetadata<'m>>,
    /// Replacement definitions of input nodes. `None` omits attachments of the node.
    pub(super) replacements: FxHashMap<MetadataId, Option<String>>,
    numbers: FxHashMap<MetadataId, MetadataId>,
    node_count: u32,
    used_groups: FxHashSet<&'m str>,
    undefined: Option<MetadataId>,
    last_kind: EntityKind,
    output: String,
    named_text: String,
    node_text: String,
}

impl<'m> Rewriter<'m> {
    pub(super) fn new(module: &'m IrModule<'m>, strip_options: StripOptions) -> Self {
        let named_metadata = module.entities(EntityKind::NamedMetadata).map(|entity| NamedMetadata {
            name: entity.name.slice(&module.text),
            operands: Node::new(module.get_value(entity)).operands().collect(),
        });
        Self {
            module,
            strip_options,
            named_metadata: named_metadata.collect(),
            replacements: FxHashMap::default(),
            numbers: FxHashMap::default(),
            node_count: 0,
            used_groups: FxHashSet::default(),
            undefined: None,
            last_kind: EntityKind::Header,
            output: module.module_id_line().to_owned(),
            named_text: String::new(),
            node_text: String::new(),
        }
    }

    /// Retains the operands of the list `name` for which `keep` returns true, and removes the list if it becomes empty.
    /// The `DEBUGIFY_RECORDS` list always stays, because it identifies which tool's debugify ran.
    pub(super) fn filter_named_metadata(&mut self, name: &str, mut keep: impl FnMut(MetadataId) -> bool) {
        self.named_metadata.retain_mut(|list| {
            if list.name == name {
                list.operands.retain(|operand| MetadataId::parse(operand).is_none_or(&mut keep));
            }
            list.name != name || name == DEBUGIFY_RECORDS || !list.operands.is_empty()
        });
    }

    pub(super) fn remove_module_flags(&mut self, names: &[&str]) {
        let module = self.module;
        self.filter_named_metadata("!llvm.module.flags", |id| {
            !module.parse_module_flag(id).is_some_and(|(name, _)| names.contains(&name))
        });
    }

    /// Copies `entity`. Attribute groups and named metadata are skipped: `finish` writes them.
    pub(super) fn copy_entity(&mut self, entity: &Entity) {
        self.copy_entity_with_body(entity, [self.module.get_body(entity)]);
    }

    /// Copies `entity`. If it is a function definition, `body` replaces its body.
    pub(super) fn copy_entity_with_body(&mut self, entity: &Entity, body: impl IntoIterator<Item = &'m str>) {
        if matches!(entity.kind, EntityKind::Attributes | EntityKind::NamedMetadata) {
            return;
        }
        self.write_first_line(entity, entity.line.slice(&self.module.text));
        if entity.kind == EntityKind::Definition {
            body.into_iter().for_each(|lines| self.copy_text(lines));
            self.output.extend([self.module.indent, "}\n"]);
        }
    }

    /// Writes `line` as the first line of `entity`, with the blank line and comments that precede it.
    pub(super) fn write_first_line(&mut self, entity: &Entity, line: &'m str) {
        let indent = self.module.indent;
        let is_function = matches!(entity.kind, EntityKind::Declaration | EntityKind::Definition);
        if is_function && !self.named_metadata.is_empty() {
            self.write_named_metadata();
        }
        let preceding_text = &self.module.text[..entity.line.range().start - indent.len()];
        let mut lines_before = preceding_text.split_inclusive('\n').rev().peekable();
        let comments = std::iter::from_fn(|| lines_before.next_if(|line| is_llc_comment_line(line.trim_ascii())));
        let comments = &preceding_text[preceding_text.len() - comments.map(str::len).sum::<usize>()..];
        let follows_blank_line = lines_before.next().is_some_and(|line| line.trim_ascii().is_empty());
        if !self.output.is_empty() && (follows_blank_line || is_function || entity.kind != self.last_kind) {
            self.output.extend([indent, "\n"]);
        }
        self.last_kind = entity.kind;
        self.output.extend([comments, indent]);
        self.copy_text(line);
        self.output.push('\n');
    }

    /// Copies `text`, applying `strip_options` and renumbering node references.
    fn copy_text(&mut self, text: &'m str) {
        let bytes = text.as_bytes();
        let (mut copied_len, mut position) = (0, 0);
        while let Some(distance) = memchr::memchr3(b'!', b'"', b'#', &bytes[position..]) {
            let offset = position + distance;
            position = offset + 1;
            match bytes[offset..] {
                [b'"', ..] => position = find_string_end(text, offset).unwrap_or(text.len()),
                [b'#', b'd', ..] if self.strip_options.debug_records => {
                    self.output.push_str(text[copied_len..offset].trim_end_matches(' '));
                    position = text.len().min(find_line_end(text, offset) + 1);
                    copied_len = position;
                }
                [b'#', b'0'..=b'9', ..] => self.used_groups.extend(Lexer::new(&text[offset..]).next().map(|t| t.text)),
                [b'!', b'0'..=b'9', ..] => {
                    if let Some((old_id, digit_count)) = MetadataId::parse_digits(&bytes[position..]) {
                        self.output.push_str(&text[copied_len..offset]);
                        let new_id = self.copy_node(old_id);
                        new_id.append_to(&mut self.output);
                        position += digit_count;
                        copied_len = position;
                    }
                }
                [b'!', ..] => {
                    if let Some(length) = self.match_omitted_attachment(&text[offset..]) {
                        let retained_text = text[copied_len..offset].trim_ascii_end();
                        self.output.push_str(retained_text.strip_suffix(',').unwrap_or(retained_text));
                        position = offset + length;
                        copied_len = position;
                    }
                }
                _ => {}
            }
        }
        self.output.push_str(&text[copied_len..]);
    }

    /// Returns the length of the attachment at the start of `text`, if it is omitted.
    #[inline]
    fn match_omitted_attachment(&self, text: &str) -> Option<usize> {
        let kind_len = text.bytes().position(|byte| matches!(byte, b' ' | b'\n' | b'('))?;
        let value = text[kind_len..].strip_prefix(" !")?;
        let is_omitted_kind = self.strip_options.attachments.contains(&&text[..kind_len]);
        if let Some((id, digit_count)) = MetadataId::parse_digits(value.as_bytes()) {
            let is_omitted = is_omitted_kind || matches!(self.replacements.get(&id), Some(None));
            return is_omitted.then_some(kind_len + " !".len() + digit_count);
        }
        let mut tokens = Lexer::new(text);
        let inline_node =
            std::iter::from_fn(|| tokens.next_token_tree()).find(|token| token.text.ends_with([')', '}']));
        inline_node.filter(|_| is_omitted_kind).map(|node| node.end())
    }

    /// Copies `root` and all nodes reachable from it, and returns the new number of `root`.
    pub(crate) fn copy_node(&mut self, root: MetadataId) -> MetadataId {
        if let Some(&new_id) = self.numbers.get(&root) {
            return new_id;
        }
        let Self { module, replacements, numbers, node_count, node_text, undefined, .. } = self;
        let get_definition =
            |id| replacements.get(&id).and_then(Option::as_deref).or_else(|| module.get_metadata_text(id));
        let (mut worklist, mut reached_nodes) = (vec![root], Vec::new());
        while let Some(id) = worklist.pop() {
            let std::collections::hash_map::Entry::Vacant(entry) = numbers.entry(id) else { continue };
            let new_id = *entry.insert(MetadataId(*node_count));
            *node_count += 1;
            let Some(text) = get_definition(id) else {
                undefined.get_or_insert(id);
                continue;
            };
            reached_nodes.push((new_id, text));
            let first_operand_index = worklist.len();
            worklist.extend(find_node_references(text).map(|(_, operand)| operand));
            worklist[first_operand_index..].reverse();
        }
        for (new_id, text) in reached_nodes {
            node_text.push_str(module.indent);
            new_id.append_to(node_text);
            node_text.push_str(" = ");
            let mut copied_len = 0;
            for (range, operand) in find_node_references(text) {
                node_text.push_str(&text[copied_len..range.start]);
                numbers[&operand].append_to(node_text);
                copied_len = range.end;
            }
            node_text.extend([&text[copied_len..], "\n"]);
        }
        numbers[&root]
    }

    /// The first node number available to machine functions. Call it after the last `copy_node`.
    pub(crate) fn first_free_number(&mut self) -> u32 {
        self.write_named_metadata();
        self.node_count
    }

    /// Removes the mapping of `id`, so that its next use creates a new copy.
    pub(super) fn unmap_node(&mut self, id: MetadataId) {
        self.numbers.remove(&id);
    }

    fn write_named_metadata(&mut self) {
        std::mem::swap(&mut self.output, &mut self.named_text);
        for list in std::mem::take(&mut self.named_metadata) {
            self.output.extend([self.module.indent, list.name, " = !{"]);
            for (index, operand) in list.operands.into_iter().enumerate() {
                self.output.push_str(if index == 0 { "" } else { ", " });
                self.copy_text(operand);
            }
            self.output.push_str("}\n");
        }
        std::mem::swap(&mut self.output, &mut self.named_text);
    }

    pub(crate) fn finish(mut self) -> Result<IrModule<'static>> {
        self.write_named_metadata();
        let Self { module, mut output, .. } = self;
        if let Some(id) = self.undefined {
            return Err(module.error_undefined_node(id));
        }
        let groups = module.entities(EntityKind::Attributes);
        let groups = groups.filter(|group| self.used_groups.contains(group.name.slice(&module.text)));
        let groups: String = groups.flat_map(|group| [module.indent, group.line.slice(&module.text), "\n"]).collect();
        for section in [groups, self.named_text, self.node_text].iter().filter(|section| !section.is_empty()) {
            output.extend([module.indent, "\n", section]);
        }
        module.with_edited_text(output)
    }
}
