//! The IR part of `extract`: keeps the requested functions and their transitive dependencies.

use rustc_hash::{FxHashMap, FxHashSet};

use super::records::{DEBUGIFY_RECORDS, IR_DEBUGIFY_COUNTS, MIR_DEBUGIFY_COUNTS};
use super::rewriter::{Rewriter, StripOptions};
use crate::ir::body::parse_parameter_names;
use crate::ir::index::{Entity, EntityKind};
use crate::ir::lexer::{Lexer, TokenKind, split_list_items, unescape};
use crate::ir::types::find_first_type;
use crate::ir::{IrFunction, IrModule, MetadataId};

const COMPILE_UNIT_LIST: &str = "!llvm.dbg.cu";
/// Named metadata that describes the module as a whole.
const MODULE_LISTS: [&str; 5] =
    ["!llvm.module.flags", "!llvm.ident", "!llvm.errno.tbaa", IR_DEBUGIFY_COUNTS, MIR_DEBUGIFY_COUNTS];
/// Named metadata with an entry for each function, which has the function's name as a string.
const FUNCTION_LISTS: [&str; 2] = [DEBUGIFY_RECORDS, "!llvm.pseudo_probe_desc"];
/// This module flag references every callee in the profile, so it is removed.
const CALL_GRAPH_FLAG: &str = "CG Profile";
const BLOCK_ADDRESS: &str = "blockaddress(";
/// The lookahead limit. It covers the type and attributes of the first argument.
const MAX_TOKENS_TO_FUNCTION: usize = 16;

/// How much of an entity the output retains.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Retention {
    Omitted,
    /// The definition is replaced by this declaration.
    Declaration(String),
    Definition,
}

/// Computes the transitive dependencies of a set of functions.
#[derive(Debug)]
pub(crate) struct Extractor<'m> {
    module: &'m IrModule<'m>,
    retentions: Vec<Retention>,
    /// The entity indices of the requested functions.
    requested: FxHashSet<usize>,
    /// The entity index of each type and comdat, keyed by sigil and unescaped name.
    entity_indices: FxHashMap<(u8, Box<[u8]>), usize>,
    nodes: FxHashSet<MetadataId>,
    units: Vec<MetadataId>,
    /// Retained text that has not been scanned for references yet.
    worklist: Vec<std::borrow::Cow<'m, str>>,
}

impl<'m> Extractor<'m> {
    pub(crate) fn new(module: &'m IrModule<'m>) -> Self {
        let entities = module.index().entities.iter().enumerate();
        let types_and_comdats =
            entities.filter(|(_, entity)| matches!(entity.kind, EntityKind::Type | EntityKind::Comdat));
        let mut extractor = Self {
            module,
            retentions: vec![Retention::Omitted; module.index().entities.len()],
            entity_indices: types_and_comdats
                .map(|(entity_index, entity)| (make_entity_key(entity.name.slice(&module.text)), entity_index))
                .collect(),
            requested: FxHashSet::default(),
            nodes: FxHashSet::default(),
            units: Vec::new(),
            worklist: Vec::new(),
        };
        let module_nodes = MODULE_LISTS.iter().flat_map(|name| module.get_named_metadata(name));
        for id in
            module_nodes.filter(|&id| module.parse_module_flag(id).is_none_or(|(name, _)| name != CALL_GRAPH_FLAG))
        {
            extractor.keep_node(id);
        }
        extractor
    }

    /// Keeps the definition of the function with this unescaped name.
    pub(crate) fn keep_function(&mut self, name: &str) {
        if let Some(&entity_index) = self.module.index().symbols.get(name.as_bytes()) {
            self.requested.insert(entity_index);
            self.keep_definition(entity_index);
        }
    }

    /// Keeps the definition of everything that takes the address of a block of a function in `function_names`. LLVM
    /// counts a block as address-taken only while a `blockaddress` constant names it.
    pub(crate) fn keep_block_address_users(&mut self, function_names: &FxHashSet<&[u8]>) {
        let (module, finder) = (self.module, memchr::memmem::Finder::new(BLOCK_ADDRESS));
        let takes_address = |text: &str| {
            finder.find_iter(text.as_bytes()).any(|offset| {
                let function = Lexer::new(&text[offset + BLOCK_ADDRESS.len()..]).next();
                function.is_some_and(|token| {
                    token.kind == TokenKind::Global && function_names.contains(&*unescape(&token.text[1..]))
                })
            })
        };
        for (index, entity) in module.index().entities.iter().enumerate() {
            if takes_address(entity.line.slice(&module.text)) || takes_address(module.get_body(entity)) {
                self.keep_definition(index);
            }
        }
    }

    /// Keeps at least a declaration of the global with the unescaped `name`.
    pub(crate) fn keep_symbol(&mut self, name: &[u8]) {
        let Some(&entity_index) = self
            .module
            .index()
            .symbols
            .get(name)
            .filter(|&&entity_index| self.retentions[entity_index] == Retention::Omitted)
        else {
            return;
        };
        let entity = &self.module.index().entities[entity_index];
        let declaration = match entity.kind {
            EntityKind::Definition => Some(declare_function(self.module, entity)),
            EntityKind::Global => declare_global(entity.name.slice(&self.module.text), self.module.get_value(entity)),
            _ => None,
        };
        match declaration {
            Some(text) => {
                self.worklist.push(text.clone().into());
                self.retentions[entity_index] = Retention::Declaration(text);
            }
            None => self.keep_definition(entity_index),
        }
    }

    /// Keeps every global, type, comdat and node that `text` references.
    pub(crate) fn keep_references_in(&mut self, text: &str) {
        let mut tokens = Lexer::new(text);
        while let Some(token) = tokens.next() {
            // These reference a block or a frame slot of a function, so they need its definition.
            if matches!(token.text, "blockaddress" | "@llvm.localrecover")
                && let Some(function) =
                    tokens.clone().take(MAX_TOKENS_TO_FUNCTION).find(|next| next.kind == TokenKind::Global)
                && let Some(&entity_index) = self.module.index().symbols.get(&*unescape(&function.text[1..]))
            {
                self.keep_definition(entity_index);
            }
            match token.kind {
                TokenKind::Global => self.keep_symbol(&unescape(&token.text[1..])),
                TokenKind::Local | TokenKind::Comdat => self.keep_type_or_comdat(make_entity_key(token.text)),
                TokenKind::NodeNumber => MetadataId::parse(token.text).into_iter().for_each(|id| self.keep_node(id)),
                _ => {}
            }
        }
    }

    pub(crate) fn keep_node(&mut self, id: MetadataId) {
        if !self.nodes.insert(id) {
            return;
        }
        if self.module.get_metadata_kind(id) == Some("DICompileUnit") {
            self.units.push(id);
            self.worklist.push(self.prune_compile_unit(id, false).into());
        } else {
            self.worklist.extend(self.module.get_metadata_text(id).map(Into::into));
        }
    }

    fn keep_type_or_comdat(&mut self, key: (u8, Box<[u8]>)) {
        if let Some(&entity_index) = self.entity_indices.get(&key) {
            self.keep_definition(entity_index);
        }
    }

    fn keep_definition(&mut self, entity_index: usize) {
        if std::mem::replace(&mut self.retentions[entity_index], Retention::Definition) == Retention::Definition {
            return;
        }
        let (entity, text) = (&self.module.index().entities[entity_index], &*self.module.text);
        self.worklist.extend([entity.line.slice(text).into(), self.module.get_body(entity).into()]);
        // `comdat` without an argument refers to the comdat with the global's name.
        if let Some(name) = entity.name.slice(text).strip_prefix('@')
            && entity.line.slice(text).contains(" comdat")
        {
            self.keep_type_or_comdat((b'$', unescape(name).into()));
        }
    }

    /// Returns the compile unit `id` without its enums, retained types, imports and macros.
    fn prune_compile_unit(&self, id: MetadataId, keeps_globals: bool) -> String {
        let fields = self.module.get_node(id).into_iter().flat_map(|unit| unit.operands());
        let retained_fields = fields.filter(|field| match field.split(':').next() {
            Some("enums" | "retainedTypes" | "imports" | "macros") => false,
            Some("globals") => keeps_globals,
            _ => true,
        });
        format!("distinct !DICompileUnit({})", retained_fields.collect::<Vec<_>>().join(", "))
    }

    fn drain_worklist(&mut self) {
        while let Some(text) = self.worklist.pop() {
            self.keep_references_in(&text);
        }
    }

    /// Whether `id`, an entry of one of the `FUNCTION_LISTS`, describes a requested function.
    fn describes_requested_function(&self, id: MetadataId) -> bool {
        let name = self.module.get_node(id).and_then(|node| node.operands().find(|operand| operand.starts_with("!\"")));
        let entity_index = name.and_then(|name| self.module.index().symbols.get(&*unescape(&name[1..])));
        entity_index.is_some_and(|entity_index| self.requested.contains(entity_index))
    }

    pub(crate) fn rewrite(&mut self) -> Rewriter<'_> {
        let module = self.module;
        self.drain_worklist();
        for id in FUNCTION_LISTS.iter().flat_map(|name| module.get_named_metadata(name)) {
            if self.describes_requested_function(id) {
                self.keep_node(id);
            }
        }
        self.drain_worklist();

        let mut rewriter = Rewriter::new(module, StripOptions::default());
        rewriter.remove_module_flags(&[CALL_GRAPH_FLAG]);
        rewriter.named_metadata.retain(|list| {
            list.name == COMPILE_UNIT_LIST || MODULE_LISTS.contains(&list.name) || FUNCTION_LISTS.contains(&list.name)
        });
        for name in FUNCTION_LISTS.into_iter().chain([COMPILE_UNIT_LIST]) {
            rewriter.filter_named_metadata(name, |id| self.nodes.contains(&id));
        }
        for &unit in &self.units {
            let list = module.get_node(unit).and_then(|unit| unit.get_reference("globals"));
            let globals = list.and_then(|list| module.get_node(list)).into_iter().flat_map(|list| list.operands());
            let globals: Vec<_> =
                globals.filter(|global| MetadataId::parse(global).is_some_and(|id| self.nodes.contains(&id))).collect();
            rewriter.replacements.insert(unit, Some(self.prune_compile_unit(unit, !globals.is_empty())));
            if let Some(list) = list.filter(|_| !globals.is_empty()) {
                rewriter.replacements.insert(list, Some(format!("!{{{}}}", globals.join(", "))));
            }
        }
        for (entity, retention) in module.index().entities.iter().zip(&self.retentions) {
            match retention {
                Retention::Declaration(text) => rewriter.write_first_line(entity, text),
                Retention::Omitted if entity.kind != EntityKind::Header => {}
                _ => rewriter.copy_entity(entity),
            }
        }
        rewriter
    }
}

fn make_entity_key(spelling: &str) -> (u8, Box<[u8]>) {
    (spelling.as_bytes()[0], unescape(&spelling[1..]).into())
}

/// Removes from `keywords` the linkage keywords that a declaration cannot have. Appends a space to each keyword.
fn make_declaration_prefix(keywords: &str) -> String {
    let mut prefix = String::new();
    let mut tokens = Lexer::new(keywords);
    while let Some(token) = tokens.next_token_tree() {
        match token.text {
            "private" | "internal" if !keywords.contains("dso_local") => prefix.push_str("dso_local "),
            "private"
            | "internal"
            | "external"
            | "available_externally"
            | "linkonce"
            | "linkonce_odr"
            | "weak"
            | "weak_odr"
            | "common"
            | "appending"
            | "dllexport" => {}
            word => prefix.extend([word, if keywords[token.end()..].starts_with(['(', '*']) { "" } else { " " }]),
        }
    }
    prefix
}

fn declare_function(module: &IrModule, entity: &Entity) -> String {
    let function = IrFunction::new(module, entity);
    let prefix = make_declaration_prefix(&function.header_prefix()["define".len()..]);
    let list = function.parameters();
    let mut names = parse_parameter_names(list);
    let parameters = split_list_items(&list[1..]).map(|parameter| match names.next().flatten() {
        Some(name) => parameter[..parameter.len() - name.len() - "%".len()].trim_end(),
        None => parameter,
    });
    let parameters = parameters.collect::<Vec<_>>().join(", ");
    let mut tokens = Lexer::new(function.header_suffix());
    let first_definition_only_token = std::iter::from_fn(|| tokens.next_token_tree()).find(|token| {
        matches!(token.text, "section" | "partition" | "comdat" | "prefix" | "prologue" | "personality" | "{")
            || token.kind == TokenKind::MetadataName
    });
    let attributes = function.header_suffix()[..first_definition_only_token.map_or(0, |token| token.start)].trim_end();
    format!("declare {prefix}{}({parameters}){attributes}", entity.name.slice(&module.text))
}

/// Declares a variable, an alias or an ifunc. `None` if it is a declaration already, or a variable local to the module.
fn declare_global(name: &str, definition: &str) -> Option<String> {
    let keyword =
        Lexer::new(definition).find(|token| matches!(token.text, "global" | "constant" | "alias" | "ifunc"))?;
    let (keywords, rest) = (&definition[..keyword.start], &definition[keyword.end()..]);
    let prefix = make_declaration_prefix(keywords);
    let value_type = find_first_type(rest)?;
    if matches!(keyword.text, "alias" | "ifunc") {
        let parameters = split_list_items(rest).next()?.strip_prefix(value_type)?.trim_start();
        return Some(match parameters {
            "" => format!("{name} = external {prefix}global {value_type}"),
            _ => {
                let prefix = prefix.replace("local_unnamed_addr ", "").replace("unnamed_addr ", "");
                format!("declare {prefix}{value_type} {name}{parameters}")
            }
        });
    }
    if matches!(keywords.split(' ').next(), Some("private" | "internal" | "external" | "extern_weak")) {
        return None;
    }
    let placement = split_list_items(rest).filter(|item| item.starts_with("align ") || item.starts_with("code_model "));
    let placement: String = placement.flat_map(|item| [", ", item]).collect();
    Some(format!("{name} = external {prefix}{} {value_type}{placement}", keyword.text))
}
