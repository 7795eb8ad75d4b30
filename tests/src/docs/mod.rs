//! Parses the code blocks of the README and the docs. `docs/testing.md` lists the supported info strings.

mod command_lines;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::{find_files, get_repository_root};
pub use command_lines::{assert_accepted, parse_command_lines};

#[derive(Debug)]
pub struct Page {
    /// The path relative to the repository root.
    pub name: String,
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
pub struct Block {
    pub line: usize,
    pub kind: BlockKind,
    pub text: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum BlockKind {
    /// Commands that must succeed.
    Script,
    /// Commands that cannot run in a test.
    NotRun,
    /// Commands prefixed with `$ `, each followed by its expected output.
    Console,
    /// The expected output of this command.
    OutputOf(String),
    /// The contents of a file with this name, for use by later blocks.
    File(String),
}

/// Loads the README and the docs, with their command, output and file blocks.
pub fn load_pages() -> Result<Vec<Page>> {
    let load_page = |path: &Path| {
        let name = path.strip_prefix(get_repository_root())?.display().to_string();
        Ok(Page { blocks: parse_blocks(&fs::read_to_string(path)?).with_context(|| name.clone())?, name })
    };
    find_files(&["README.md", "docs"].map(|name| get_repository_root().join(name)), &["md"])?
        .iter()
        .map(|path| load_page(path))
        .collect()
}

fn parse_blocks(markdown: &str) -> Result<Vec<Block>> {
    let (mut blocks, mut current_block) = (Vec::new(), None);
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(fence)) => {
                let line = markdown[..span.start].matches('\n').count() + 1;
                let info_string = if let CodeBlockKind::Fenced(info_string) = &fence { info_string } else { "" };
                let kind = parse_block_kind(info_string).with_context(|| format!("line {line}"))?;
                current_block = kind.map(|kind| Block { line, kind, text: String::new() });
            }
            Event::Text(text) => current_block.iter_mut().for_each(|block| block.text += &text),
            Event::End(TagEnd::CodeBlock) => blocks.extend(current_block.take()),
            _ => {}
        }
    }
    Ok(blocks)
}

/// Returns `None` for an untested language.
fn parse_block_kind(info_string: &str) -> Result<Option<BlockKind>> {
    let (language, attribute) = info_string.split_once(' ').unwrap_or((info_string, ""));
    Ok(Some(match (language, attribute.split_once(": ").unwrap_or((attribute, ""))) {
        ("sh", ("", _)) => BlockKind::Script,
        ("console", ("", _)) => BlockKind::Console,
        ("sh", ("not-run", reason)) if !reason.is_empty() => BlockKind::NotRun,
        (_, ("output", command)) if !command.is_empty() => BlockKind::OutputOf(command.into()),
        (_, ("file", name)) if !name.is_empty() => BlockKind::File(name.into()),
        (_, ("", _)) if !["", "bash", "shell", "zsh", "shell-session"].contains(&language) => return Ok(None),
        _ => bail!("unsupported code block info string `{info_string}`; see docs/testing.md"),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_unmarked_command_blocks() {
        for markdown in ["```\nls\n```", "```bash\nls\n```", "```sh not-run\nls\n```", "    ls\n"] {
            assert!(parse_blocks(markdown).is_err(), "{markdown}");
        }
        let parsed_blocks = parse_blocks("1. Run:\n\n   ```sh\n   ls\n   ```\n```json\n{}\n```").unwrap();
        assert!(matches!(&parsed_blocks[..], [Block { line: 3, kind: BlockKind::Script, text }] if text == "ls\n"));
    }
}
