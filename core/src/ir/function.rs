//! Queries on the header of an IR function.

use rustc_hash::FxHashMap;

use super::body::LocalNames;
use super::index::{Entity, EntityKind, Span};
use super::lexer::{Lexer, Token, TokenKind, unescape, unquote};
use super::{IrEdit, IrModule, MetadataId};

/// The key and value of each attribute, by the number of its group. String keys keep their quotes.
pub(super) type AttributeGroups = FxHashMap<u32, Vec<(Span, Span)>>;

/// A function that the IR defines or declares.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IrFunction<'m> {
    module: &'m IrModule<'m>,
    entity: &'m Entity,
    /// The parameter list, in its parentheses.
    parameters: &'m str,
    /// The header after the parameter list.
    header_suffix: &'m str,
}

impl<'m> IrFunction<'m> {
    pub(super) fn new(module: &'m IrModule<'m>, entity: &'m Entity) -> Self {
        let after_name = &module.text[entity.name.range().end..entity.line.range().end];
        let parameters = Lexer::new(after_name).next_token_tree().map_or("", |list| list.text);
        Self { module, entity, parameters, header_suffix: &after_name[parameters.len()..] }
    }

    /// Whether the function has a keyword attribute such as `optnone`, or a string attribute with this key.
    pub(crate) fn has_attribute(&self, name: &str) -> bool {
        self.get_string_attribute(name).is_some()
    }

    /// The value of `"key"="value"`. It is empty if the attribute has none.
    pub(crate) fn get_string_attribute(&self, key: &str) -> Option<&'m str> {
        let text = &*self.module.text;
        let mut attribute_value = None;
        for (name, value) in parse_attributes(self.header_suffix) {
            if let Some(number) = name.strip_prefix('#') {
                let group = number.parse().ok().and_then(|number| self.module.attribute_groups().get(&number));
                let mut members = group.into_iter().flatten();
                let member = members.rfind(|(name, _)| unquote(name.slice(text)) == key);
                attribute_value = member.map(|(_, value)| value.slice(text)).or(attribute_value);
            } else if unquote(name) == key {
                attribute_value = Some(value);
            }
        }
        attribute_value
    }

    /// The keyword of the calling convention, or `cc N`. It is empty for the default.
    pub(crate) fn calling_convention(&self) -> &'m str {
        let prefix = self.header_prefix();
        let mut tokens = Lexer::new(prefix);
        while let Some(token) = tokens.next_token_tree() {
            match token.text {
                "ccc" | "cc0" => break,
                "cc" => return tokens.next().filter(|n| n.text != "0").map_or("", |n| &prefix[token.start..n.end()]),
                word if token.kind == TokenKind::Word && is_calling_convention(word) => return word,
                _ => {}
            }
        }
        ""
    }

    /// The name of the personality function, without `@` or quotes.
    pub(crate) fn personality(&self) -> Option<&'m str> {
        let mut tokens = Lexer::new(self.header_suffix).skip_while(|token| token.text != "personality");
        tokens.find(|token| token.kind == TokenKind::Global).map(|token| unquote(&token.text[1..]))
    }

    /// The profiled `function_entry_count`.
    pub(crate) fn entry_count(&self) -> Option<u64> {
        let mut operands = self.module.get_node(self.find_attachment("!prof")?)?.operands();
        operands.next().filter(|kind| *kind == "!\"function_entry_count\"")?;
        // A count of -1 means no samples, and fails to parse as `u64`.
        operands.next()?.strip_prefix("i64 ")?.parse().ok()
    }

    /// Whether `%ir.name` is defined. `name` is unescaped, or a slot number.
    pub(crate) fn has_value(&self, name: &str) -> bool {
        self.locals().values.contains(name.as_bytes())
    }

    /// Whether `%ir-block.name` is defined. `name` is unescaped, or a slot number.
    pub(crate) fn has_block(&self, name: &str) -> bool {
        self.locals().blocks.contains(name.as_bytes())
    }

    pub(super) fn find_attachment(&self, kind: &str) -> Option<MetadataId> {
        let mut tokens = Lexer::new(self.header_suffix).skip_while(|token| token.text != kind);
        MetadataId::parse(tokens.nth(1)?.text)
    }

    /// Whether the function has local linkage.
    pub(super) fn is_local(&self) -> bool {
        matches!(self.linkage(), "private" | "internal")
    }

    /// Whether the definition cannot be replaced at link time or by the compiler, as in LLVM's `hasExactDefinition`.
    pub(super) fn has_exact_definition(&self) -> bool {
        let is_dso_local = || {
            self.is_local()
                || Lexer::new(self.header_prefix())
                    .any(|word| matches!(word.text, "dso_local" | "hidden" | "protected"))
        };
        let is_interposable =
            self.module.get_module_flag("SemanticInterposition").is_some_and(|value| value != "i32 0");
        !matches!(self.linkage(), "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "available_externally")
            && !self.has_attribute("nobuiltin")
            && (!is_interposable || is_dso_local())
    }

    /// The word after `define`, which is the linkage if there is one.
    fn linkage(&self) -> &'m str {
        self.header_prefix().split(' ').nth(1).unwrap_or_default()
    }

    pub(super) fn parameters(&self) -> &'m str {
        self.parameters
    }

    pub(super) fn header_suffix(&self) -> &'m str {
        self.header_suffix
    }

    /// The header up to the name.
    pub(super) fn header_prefix(&self) -> &'m str {
        &self.module.text[self.entity.line.range().start..self.entity.name.range().start]
    }

    /// The parts of the header that contain the return type and the parameters.
    pub(crate) fn signature(&self) -> [&'m str; 2] {
        [self.header_prefix(), self.parameters]
    }

    /// `@name`, in quotes if it needs them.
    pub(crate) fn get_spelling(&self) -> &'m str {
        self.entity.name.slice(&self.module.text)
    }

    pub(super) fn get_body(&self) -> &'m str {
        self.entity.body.slice(&self.module.text)
    }

    /// Returns the edit that appends an unreachable block called `name`.
    pub(crate) fn plan_unreachable_block(&self, name: &str) -> IrEdit {
        let (end, indent) = (self.entity.body.range().end, self.module.indent);
        (end..end, format!("{indent}\n{indent}{name}:\n{indent}  unreachable\n"))
    }

    pub(crate) fn has_gc_roots(&self) -> bool {
        Lexer::new(self.header_suffix).any(|token| token.text == "gc") && self.get_body().contains("@llvm.gcroot(")
    }

    fn locals(&self) -> &'m LocalNames {
        let body = self.get_body();
        self.entity
            .locals
            .get_or_init(|| Box::new(LocalNames::from_function(self.parameters, body, self.module.indent.len())))
    }
}

fn is_calling_convention(word: &str) -> bool {
    word.ends_with("cc")
        || word.starts_with("aarch64_")
        || word.strip_prefix("cc").is_some_and(|number| number.parse::<u32>().is_ok())
}

/// The key and value of each attribute or group reference in `text`.
fn parse_attributes(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut tokens = Lexer::new(text);
    std::iter::from_fn(move || {
        loop {
            let Token { kind, text: key, .. } = tokens.next_token_tree()?;
            if matches!(key, "section" | "partition" | "gc") {
                tokens.next();
            } else if matches!(kind, TokenKind::Word | TokenKind::String | TokenKind::Hash) {
                let has_value = text[tokens.position()..].starts_with('=');
                let value = if has_value { tokens.nth(1) } else { None };
                return Some((key, value.map_or(&key[..0], |value| unquote(value.text))));
            }
        }
    })
}

impl IrModule<'_> {
    /// The unescaped name and the source offset of each named function for which llc emits code.
    pub(crate) fn list_compiled_functions(&self) -> impl Iterator<Item = (String, usize)> {
        let definitions = self.entities(EntityKind::Definition).map(|entity| IrFunction::new(self, entity));
        definitions.filter(|function| function.linkage() != "available_externally").map(|function| {
            let spelling = function.get_spelling();
            (String::from_utf8_lossy(&unescape(&spelling[1..])).into_owned(), self.get_source_offset(spelling))
        })
    }

    fn attribute_groups(&self) -> &AttributeGroups {
        self.attribute_groups.get_or_init(|| {
            let text = &*self.text;
            let parse_group = |entity: &Entity| {
                let members = parse_attributes(entity.line.slice(text).split_once('{')?.1);
                let members =
                    members.map(|(key, value)| (Span::from_subslice(text, key), Span::from_subslice(text, value)));
                Some((entity.name.slice(text).strip_prefix('#')?.parse().ok()?, members.collect()))
            };
            self.entities(EntityKind::Attributes).filter_map(parse_group).collect()
        })
    }
}
