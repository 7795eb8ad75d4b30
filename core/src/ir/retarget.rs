//! Edits the triple, CPU and features in the IR, as llc's `-mtriple`, `-mcpu` and `-mattr` do.

use std::collections::BTreeSet;
use std::ops::Range;

use super::index::{Entity, EntityKind, Span};
use super::lexer::{Lexer, TokenKind, quote};
use super::{IrFunction, IrModule};
use crate::{Error, Result};

const CPU_ATTRIBUTE: &str = "\"target-cpu\"";
const FEATURES_ATTRIBUTE: &str = "\"target-features\"";

/// A range of the module's text and its replacement.
pub(crate) type IrEdit = (Range<usize>, String);

impl IrModule<'_> {
    /// Sets `source_filename` if the IR has none. Otherwise llc would use the path of its input file.
    pub(crate) fn set_default_source_filename(&mut self, name: &str) -> Result<()> {
        if self.find_header("source_filename").is_some() {
            return Ok(());
        }
        let line = format!("{}source_filename = {}\n", self.indent, quote(name.as_bytes()));
        self.splice(vec![(empty_range_at(self.module_id_line().len()), line)])
    }

    fn find_header(&self, keyword: &str) -> Option<&Entity> {
        self.entities(EntityKind::Header).filter(|header| header.name.slice(&self.text) == keyword).last()
    }

    pub(crate) fn set_triple(&mut self, triple: &str) -> Result<()> {
        if self.triple().is_some_and(|(old, _)| old == triple) {
            return Ok(());
        }
        let line = format!("target triple = {}", quote(triple.as_bytes()));
        let preceding_header = self.find_header("datalayout").or(self.find_header("source_filename"));
        let splice = match (self.find_header("triple"), preceding_header) {
            (Some(old), _) => (old.line.range(), line),
            (None, Some(preceding_header)) => {
                (empty_range_at(preceding_header.line.range().end), format!("\n{}{line}", self.indent))
            }
            (None, None) => (empty_range_at(self.module_id_line().len()), format!("{}{line}\n", self.indent)),
        };
        self.splice(vec![splice])
    }

    pub(crate) fn set_processor(&mut self, cpu: &str, features: &str) -> Result<()> {
        let parse_group_number =
            |group: &Entity| group.name.slice(&self.text).strip_prefix('#')?.parse::<u32>().ok().map(u64::from);
        let new_group_id =
            self.entities(EntityKind::Attributes).filter_map(parse_group_number).max().map_or(0, |last| last + 1);
        let (mut edits, mut used_groups) = (Vec::new(), BTreeSet::new());
        for entity in self.entities(EntityKind::Declaration).chain(self.entities(EntityKind::Definition)) {
            let header_suffix = IrFunction::new(self, entity).header_suffix();
            let groups: Vec<_> = Lexer::new(header_suffix).filter(|token| token.kind == TokenKind::Hash).collect();
            match groups[..] {
                _ if groups.len() > 1
                    || header_suffix.contains(CPU_ATTRIBUTE)
                    || header_suffix.contains(FEATURES_ATTRIBUTE) =>
                {
                    return Err(Error::new(format!(
                        "cannot add target attributes to {}: it has inline target attributes or several attribute groups",
                        entity.name.slice(&self.text)
                    )));
                }
                [group] => drop(used_groups.insert(group.text)),
                _ => edits.push((
                    empty_range_at(Span::from_subslice(&self.text, skip_to_attributes(header_suffix)).range().start),
                    format!(" #{new_group_id}"),
                )),
            }
        }
        if !edits.is_empty() {
            let members = add_processor_attributes("", cpu, features);
            let (position, gap) = match self.entities(EntityKind::Attributes).last() {
                Some(last) => (last.line.range().end + 1, String::new()),
                None => (self.text.len(), format!("{}\n", self.indent)),
            };
            edits.push((
                empty_range_at(position),
                format!("{gap}{}attributes #{new_group_id} = {{ {members} }}\n", self.indent),
            ));
        }
        for group in
            self.entities(EntityKind::Attributes).filter(|group| used_groups.contains(group.name.slice(&self.text)))
        {
            let old_value = self.get_value(group);
            let members =
                add_processor_attributes(old_value.trim_start_matches('{').trim_end_matches('}'), cpu, features);
            edits.push((Span::from_subslice(&self.text, old_value).range(), format!("{{ {members} }}")));
        }
        self.splice(edits)
    }

    /// Sets `convention` on the functions in `names`, which must have the default convention or `fastcc`.
    pub(crate) fn set_calling_convention(&mut self, names: &[&str], convention: &str) -> Result<()> {
        const LINKAGE_KEYWORDS: &str = "define private internal available_externally linkonce weak common appending \
            extern_weak linkonce_odr weak_odr external dso_local dso_preemptable default hidden protected dllimport \
            dllexport";
        let plan_edit = |function: IrFunction<'_>| {
            let header_prefix = function.header_prefix();
            let next =
                Lexer::new(header_prefix).find(|token| !LINKAGE_KEYWORDS.split(' ').any(|word| word == token.text))?;
            let start = Span::from_subslice(&self.text, header_prefix).range().start + next.start;
            let replaced_len = if matches!(next.text, "fastcc" | "ccc") { next.text.len() + 1 } else { 0 };
            Some((start..start + replaced_len, format!("{convention} ")))
        };
        let edits = names.iter().filter_map(|name| plan_edit(self.find_function(name)?)).collect();
        self.splice(edits)
    }

    pub(crate) fn splice(&mut self, mut edits: Vec<IrEdit>) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        edits.sort_by_key(|(range, _)| range.start);
        let (mut text, mut copied_len) = (String::with_capacity(self.text.len()), 0);
        for (range, replacement) in edits {
            text.extend([&self.text[copied_len..range.start], &replacement]);
            copied_len = range.end;
        }
        text += &self.text[copied_len..];
        *self = Self::from_canonical_text(text, self.indent, Default::default())?;
        Ok(())
    }
}

fn empty_range_at(position: usize) -> Range<usize> {
    position..position
}

/// Returns the part of a header suffix that starts where function attributes are inserted.
fn skip_to_attributes(tail: &str) -> &str {
    let (mut tokens, mut start) = (Lexer::new(tail), 0);
    while let Some(token) = tokens.next_token_tree() {
        if !(token.text.ends_with("unnamed_addr") || token.text == "addrspace" || token.text.starts_with('(')) {
            break;
        }
        start = token.end();
    }
    &tail[start..]
}

/// Returns the attribute group `members` with `cpu` and `features` added.
fn add_processor_attributes(members: &str, cpu: &str, features: &str) -> String {
    let mut members = members.trim().to_owned();
    let find_value_end = |members: &str, key| {
        let mut tokens = Lexer::new(members);
        tokens.find(|token| token.text == key).and_then(|_| tokens.nth(1)).map(|value| value.end() - 1)
    };
    if !cpu.is_empty() && find_value_end(&members, CPU_ATTRIBUTE).is_none() {
        let position = members.find(FEATURES_ATTRIBUTE).map_or(members.len(), |next| next.saturating_sub(1));
        members.insert_str(position, &format!(" {CPU_ATTRIBUTE}=\"{cpu}\" "));
    }
    match find_value_end(&members, FEATURES_ATTRIBUTE) {
        _ if features.is_empty() => {}
        Some(end) if members[..end].ends_with('"') => members.insert_str(end, features),
        Some(end) => members.insert_str(end, &format!(",{features}")),
        None => members += &format!(" {FEATURES_ATTRIBUTE}=\"{features}\""),
    }
    members.replace("\"  \"", "\" \"").trim().to_owned()
}
