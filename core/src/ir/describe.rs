//! Extracts source-level information from debug metadata, independently of node numbers.

use rustc_hash::FxHashMap;

use super::lexer::unescape;
use super::{IrModule, MetadataId};

/// The subprogram of each scope that has been visited, so that nested scopes are walked once.
pub(crate) type SubprogramCache = FxHashMap<MetadataId, Option<MetadataId>>;

/// The source declaration of a variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Declaration {
    pub file: String,
    pub line: u32,
    /// Empty for a parameter that has no name.
    pub name: String,
    /// The 1-based parameter index, or 0 for a local variable.
    pub parameter_index: u32,
    /// The name of the enclosing subprogram.
    pub function: String,
    /// The line and column at which its innermost scope starts.
    scope: (u32, u32),
}

impl IrModule<'_> {
    /// The file name of the scope or variable `id`, or an empty string.
    pub(crate) fn get_file_name(&self, id: MetadataId) -> String {
        let file = self.get_node(id).and_then(|node| node.get_reference("file"));
        file.map(|file| self.get_string_field(file, "filename")).unwrap_or_default()
    }

    /// The file name of the first compile unit.
    pub(crate) fn main_file_name(&self) -> String {
        self.get_named_metadata("!llvm.dbg.cu").next().map(|unit| self.get_file_name(unit)).unwrap_or_default()
    }

    fn get_parent_scope(&self, id: MetadataId) -> Option<MetadataId> {
        self.get_node(id)?.get_reference("scope")
    }

    fn find_subprogram(&self, scope: MetadataId, cache: &mut SubprogramCache) -> Option<MetadataId> {
        let (mut visited, mut next) = (Vec::new(), Some(scope));
        let subprogram = loop {
            let Some(scope) = next.filter(|&scope| self.get_metadata_kind(scope) != Some("DISubprogram")) else {
                break next;
            };
            if let Some(&cached) = cache.get(&scope) {
                break cached;
            }
            // This placeholder terminates the loop if the scopes form a cycle.
            cache.insert(scope, None);
            visited.push(scope);
            next = self.get_parent_scope(scope);
        };
        cache.extend(visited.into_iter().map(|scope| (scope, subprogram)));
        subprogram
    }

    pub(crate) fn describe_variable(&self, variable: MetadataId, cache: &mut SubprogramCache) -> Declaration {
        let scope = self.get_parent_scope(variable);
        let subprogram = scope.and_then(|scope| self.find_subprogram(scope, cache));
        let scope = scope.map(|scope| (self.get_number_field(scope, "line"), self.get_number_field(scope, "column")));
        Declaration {
            file: self.get_file_name(variable),
            line: self.get_number_field(variable, "line"),
            name: self.get_string_field(variable, "name"),
            parameter_index: self.get_number_field(variable, "arg"),
            function: subprogram.map(|subprogram| self.get_string_field(subprogram, "name")).unwrap_or_default(),
            scope: scope.unwrap_or_default(),
        }
    }

    fn get_string_field(&self, id: MetadataId, name: &str) -> String {
        let value = self.get_node(id).and_then(|node| node.get_field(name));
        String::from_utf8_lossy(&unescape(value.unwrap_or_default())).into_owned()
    }

    fn get_number_field(&self, id: MetadataId, name: &str) -> u32 {
        self.get_node(id).and_then(|node| node.get_field(name)?.parse().ok()).unwrap_or(0)
    }
}
