//! A module's text and its index.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::OnceLock;

use super::balance::is_balanced;
use super::body::{Statement, parse_statements};
use super::format::format_module;
use super::function::AttributeGroups;
use super::index::{Entity, EntityKind, Index, Span, TextFormat};
use super::lexer::{quote, quote_name_if_needed, unquote};
use super::merge::ScopeCache;
use super::metadata::{ModuleFlags, find_node_references};
use super::source_map::SourceMap;
use super::{BodyLoader, IrFunction};
use crate::yaml_markers::find_end_marker;
use crate::{Error, Output, Result};

/// The YAML indentation of each line of an embedded module.
const EMBEDDED_INDENT: &str = "  ";

/// An IR module, stored as text in llc's canonical format. Parsing only indexes its entities.
#[derive(Debug)]
pub struct IrModule<'a> {
    pub(super) text: Cow<'a, str>,
    /// The prefix of every line of `text`.
    pub(super) indent: &'static str,
    /// Built lazily for generated text, and eagerly otherwise.
    index: OnceLock<Index>,
    source_map: SourceMap,
    /// Loads bodies and nodes if `text` is only an outline.
    pub(super) loader: Option<&'a dyn BodyLoader>,
    pub(super) attribute_groups: OnceLock<AttributeGroups>,
    pub(super) module_flags: OnceLock<ModuleFlags>,
    pub(super) scope_cache: ScopeCache,
}

impl<'a> IrModule<'a> {
    /// Parses the indented lines of a MIR file's `--- |` document, which start at `offset` in the source.
    pub(crate) fn parse_embedded(text: &'a str, offset: usize) -> Result<Self> {
        Self::parse_indented(text, offset, EMBEDDED_INDENT)
    }

    /// Parses a `.ll` file.
    pub fn parse(text: &'a str) -> Result<Self> {
        Self::parse_indented(text, 0, "")
    }

    /// Parses the output of [`write_embedded`](Self::write_embedded), which starts at `offset` in the source.
    pub(crate) fn parse_canonical(text: &'a str, offset: usize) -> Result<Self> {
        let index = Index::build(text, EMBEDDED_INDENT.len(), TextFormat::Canonical);
        let index = index.map_err(|error| Error::at(offset + error.position, error.message))?;
        Ok(Self::new(text.into(), EMBEDDED_INDENT, index.into(), SourceMap::starting_at(offset)))
    }

    /// Parses the result of [`build_outline`](Self::build_outline). The module supports only extraction.
    pub(crate) fn from_outline(outline: &'a str, loader: &'a dyn BodyLoader) -> Result<Self> {
        Ok(Self { loader: Some(loader), source_map: SourceMap::default(), ..Self::parse_canonical(outline, 0)? })
    }

    fn parse_indented(text: &'a str, offset: usize, indent: &'static str) -> Result<Self> {
        if text.strip_prefix(indent).is_some_and(|text| text.starts_with("; ModuleID = '"))
            && let Ok(index) = Index::build(text, indent.len(), TextFormat::Unknown)
        {
            return Ok(Self::new(text.into(), indent, index.into(), SourceMap::starting_at(offset)));
        }
        if let Some(marker) = find_end_marker(text).filter(|_| !indent.is_empty()) {
            return Err(Error::at(offset + marker, "expected `---` after the end of the IR module"));
        }
        tracing::debug!("laying out hand-written IR");
        let (text, source_map) = format_module(text, offset, indent)?;
        let module = IrModule::from_canonical_text(text, indent, source_map)?;
        module.check_references()?;
        Ok(module)
    }

    /// Runs the checks that parsing skips for canonical text: balanced brackets and defined node references.
    pub fn verify(&self) -> Result<()> {
        if let Cow::Borrowed(text) = self.text
            && !(is_balanced(text)
                && self.entities(EntityKind::Definition).all(|entity| self.has_complete_body(entity)))
        {
            format_module(text, self.source_map.to_source_offset(0).unwrap_or(0), self.indent)?;
        }
        self.check_references()
    }

    /// Whether every statement is of a known kind, and the last of each block is an instruction.
    fn has_complete_body(&self, definition: &Entity) -> bool {
        let mut statements = parse_statements(definition.body.slice(&self.text), self.indent.len());
        let ends_with_instruction = statements.try_fold(false, |follows_instruction, (_, statement)| match statement {
            Statement::Instruction(_) => Some(true),
            Statement::Blank => follows_instruction.then_some(true),
            Statement::Label(_) | Statement::Record => Some(false),
            Statement::Other => None,
        });
        ends_with_instruction == Some(true)
    }

    fn check_references(&self) -> Result<()> {
        let code = &self.text[self.module_id_line().len()..];
        match find_node_references(code).find(|&(_, id)| !self.has_metadata(id)) {
            Some((_, id)) => Err(self.error_undefined_node(id)),
            None => Ok(()),
        }
    }

    /// The `; ModuleID` line with its line feed, or an empty string.
    pub(super) fn module_id_line(&self) -> &str {
        let first_line = self.text.split_inclusive('\n').next();
        first_line.filter(|line| line.trim_start().starts_with("; ModuleID")).unwrap_or_default()
    }

    pub(super) fn from_canonical_text(
        text: String,
        indent: &'static str,
        source_map: SourceMap,
    ) -> Result<IrModule<'static>> {
        check_size(&text)?;
        let index = Index::build(&text, indent.len(), TextFormat::Canonical)
            .map_err(|error| source_map.error_at(error.position, error.message))?;
        Ok(IrModule::new(text.into(), indent, index.into(), source_map))
    }

    fn new(text: Cow<'a, str>, indent: &'static str, index: OnceLock<Index>, source_map: SourceMap) -> Self {
        Self {
            text,
            indent,
            index,
            source_map,
            loader: None,
            attribute_groups: OnceLock::new(),
            module_flags: OnceLock::new(),
            scope_cache: ScopeCache::default(),
        }
    }

    /// The module that llc synthesises for a MIR file without IR. Duplicates in `function_names` are defined once.
    pub(crate) fn placeholder(source_name: &str, data_layout: &str, function_names: &[&str]) -> IrModule<'static> {
        let mut text = String::new();
        if !source_name.contains(['\n', '\r']) {
            let _ = writeln!(text, "  ; ModuleID = '{source_name}'");
        }
        let _ = writeln!(text, "  source_filename = {}", quote(source_name.as_bytes()));
        let _ = writeln!(text, "  target datalayout = {}", quote(data_layout.as_bytes()));
        let mut defined_names = rustc_hash::FxHashSet::default();
        for name in function_names.iter().filter(|&name| defined_names.insert(name)) {
            let _ = writeln!(
                text,
                "  \n  define void @{}() {{\n  entry:\n    unreachable\n  }}",
                quote_name_if_needed(name)
            );
        }
        IrModule::new(text.into(), EMBEDDED_INDENT, OnceLock::new(), SourceMap::default())
    }

    /// The target triple, and its offset in the source.
    pub fn triple(&self) -> Option<(&str, usize)> {
        self.get_header_value("triple").map(|triple| (triple, self.get_source_offset(triple)))
    }

    /// The offset in the source of `part`, which is a slice of this module's text.
    pub(super) fn get_source_offset(&self, part: &str) -> usize {
        self.source_map.to_source_offset(self.get_position(part)).unwrap_or(0)
    }

    pub(crate) fn data_layout(&self) -> Option<&str> {
        self.get_header_value("datalayout")
    }

    /// Finds a function by its unescaped name.
    pub(crate) fn find_function(&self, name: &str) -> Option<IrFunction<'_>> {
        let entity = &self.index().entities[*self.index().symbols.get(name.as_bytes())?];
        (entity.kind != EntityKind::Global).then(|| IrFunction::new(self, entity))
    }

    /// Whether a machine function may be called `name`. llc prints an empty name for a numbered function like `@0`.
    pub(crate) fn has_function(&self, name: &str) -> bool {
        self.find_function(name).is_some() || (name.is_empty() && self.has_global("0"))
    }

    /// Whether a variable, alias or function has this unescaped name or number.
    pub(crate) fn has_global(&self, name: &str) -> bool {
        self.index().symbols.contains_key(name.as_bytes())
    }

    /// Prints the indented lines of a MIR file's `--- |` document.
    pub(crate) fn write_embedded<'s>(&'s self, out: &mut Output<'s>) {
        self.write_indented(EMBEDDED_INDENT, out);
    }

    /// Prints a `.ll` file.
    pub fn write<'s>(&'s self, out: &mut Output<'s>) {
        self.write_indented("", out);
    }

    fn write_indented<'s>(&'s self, indent: &str, out: &mut Output<'s>) {
        if indent == self.indent {
            return out.push_borrowed(&self.text);
        }
        for line in self.text.split_inclusive('\n') {
            out.push(indent);
            out.push_borrowed(line.strip_prefix(self.indent).unwrap_or(line));
        }
    }

    fn get_header_value(&self, keyword: &str) -> Option<&str> {
        let entity =
            self.entities(EntityKind::Header).filter(|entity| entity.name.slice(&self.text) == keyword).last()?;
        Some(unquote(self.get_value(entity))).filter(|value| !value.is_empty())
    }

    pub(super) fn entities(&self, kind: EntityKind) -> impl Iterator<Item = &Entity> {
        self.index().entities.iter().filter(move |entity| entity.kind == kind)
    }

    /// The text after the `= ` of `entity`.
    pub(super) fn get_value(&self, entity: &Entity) -> &str {
        &self.text[entity.name.range().end + " = ".len()..entity.line.range().end]
    }

    /// The offset of `part`, which must be a subslice of this module's text.
    pub(super) fn get_position(&self, part: &str) -> usize {
        Span::from_subslice(&self.text, part).range().start
    }

    /// An error at `part`, a slice of this module's text.
    pub(super) fn error_at(&self, part: &str, message: impl Into<String>) -> Error {
        self.source_map.error_at(self.get_position(part), message)
    }

    /// Builds and indexes a module from `text`, the output of an edit of this module.
    pub(super) fn with_edited_text(&self, text: String) -> Result<IrModule<'static>> {
        Self::from_canonical_text(text, self.indent, SourceMap::default())
    }

    /// Like `with_edited_text`, but indexes lazily. `text` must only add well-formed IR, so that indexing cannot fail.
    pub(super) fn with_extended_text(&self, text: String) -> Result<IrModule<'static>> {
        check_size(&text)?;
        Ok(IrModule::new(text.into(), self.indent, OnceLock::new(), SourceMap::default()))
    }

    #[inline]
    pub(super) fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            Index::build(&self.text, self.indent.len(), TextFormat::Canonical).expect("generated text is well formed")
        })
    }
}

fn check_size(text: &str) -> Result<()> {
    u32::try_from(text.len()).map(drop).map_err(|_| Error::new("the IR is larger than the limit of 4 GiB"))
}
