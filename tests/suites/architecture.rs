//! Checks that each directory of `core` imports only those that `docs/design.md` lists above it.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use mir_tests::{find_files, get_repository_root};
use regex::Regex;

#[test]
fn core_directories_import_only_lower_layers() -> Result<()> {
    let design = fs::read_to_string(get_repository_root().join("docs/design.md"))?;
    let section = design.split("\n## ").find(|section| section.starts_with("The directories of `core`")).unwrap();
    let layers = Vec::from_iter(section.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()));
    let source_root = get_repository_root().join("core/src");

    // The crate root re-exports items, so `crate::Module` is an import of `module`.
    let word = Regex::new(r"\w+")?;
    let library = fs::read_to_string(source_root.join("lib.rs"))?;
    let mut directories_by_name = BTreeMap::from_iter(layers.iter().map(|&layer| (layer, layer)));
    for export in Regex::new(r"pub use (\w+)::([^;]*);")?.captures_iter(&library) {
        let (_, [directory, names]) = export.extract();
        directories_by_name.extend(word.find_iter(names).map(|name| (name.as_str(), directory)));
    }

    let import = Regex::new(r"crate::(\{[^}]*\}|\w+)")?;
    let mut violations = Vec::new();
    for file in find_files(&[&source_root], &["rs"])? {
        let relative_path = file.strip_prefix(&source_root)?;
        let Some(directory) = relative_path.parent().and_then(|parent| parent.iter().next()) else { continue };
        let layer_index = layers.iter().position(|&layer| directory == layer).expect("design.md omits a directory");
        let text = fs::read_to_string(&file)?;
        let code = Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n");
        let names = import.find_iter(&code).flat_map(|path| word.find_iter(path.as_str()));
        for name in names.map(|name| name.as_str()) {
            if directories_by_name.get(name).is_some_and(|imported| layers[layer_index + 1..].contains(imported)) {
                violations.push(format!("{} imports {name}", relative_path.display()));
            }
        }
    }
    assert!(violations.is_empty(), "{violations:#?}");
    Ok(())
}
