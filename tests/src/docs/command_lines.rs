//! Extracts the command lines from a script without running it, for validation by a program's argument parser.

use anyhow::{Context, Result};

use super::{BlockKind, load_pages};

/// Shell words that may precede the program name.
const PREFIXES: [&str; 4] = ["sudo", "do", "then", "time"];

/// The words of each simple command in `script`, from the program on, without redirections.
pub fn parse_command_lines(script: &str) -> Result<Vec<Vec<String>>> {
    let mut commands = Vec::new();
    for line in script.replace("\\\n", " ").replace("; ", " ; ").lines() {
        let words = shlex::split(line).with_context(|| format!("cannot split `{line}`"))?;
        for command in words.split(|word| ["|", "||", "&&", "&", ";"].contains(&word.as_str())) {
            let words = command.iter().skip_while(|word| word.contains('=') || PREFIXES.contains(&word.as_str()));
            commands.push(words.take_while(|word| !word.starts_with(['<', '>'])).cloned().collect::<Vec<_>>());
        }
    }
    commands.retain(|command| !command.is_empty());
    Ok(commands)
}

/// Asserts that `parser` accepts every invocation of `program` in the `not-run` blocks and in its help examples.
///
/// # Panics
/// If `parser` rejects an invocation, or there is none.
pub fn assert_accepted(program: &str, mut parser: clap::Command) {
    parser.build();
    let blocks =
        load_pages().expect("every code block has a valid info string").into_iter().flat_map(|page| page.blocks);
    let mut scripts: Vec<_> = blocks.filter(|block| block.kind == BlockKind::NotRun).map(|block| block.text).collect();
    scripts.extend(parser.get_subcommands().chain([&parser]).filter_map(extract_help_examples));

    let mut invocations: Vec<_> = scripts
        .iter()
        .flat_map(|script| parse_command_lines(script).expect("the script is valid shell syntax"))
        .collect();
    invocations.iter_mut().for_each(replace_cargo_run);
    invocations.retain(|words| words[0].rsplit('/').next() == Some(program));
    assert!(!invocations.is_empty(), "the docs never use {program}");
    for words in invocations {
        if let Some(error) = parser.try_get_matches_from_mut(&words).err().filter(clap::Error::use_stderr) {
            panic!("the documented command `{}` was rejected: {error}", words.join(" "));
        }
    }
}

fn extract_help_examples(command: &clap::Command) -> Option<String> {
    let help = command.get_after_help()?.to_string();
    let lines = help.split_once("Examples:\n")?.1.lines().take_while(|line| !line.is_empty());
    // A comment may follow after three spaces.
    Some(lines.filter_map(|line| line.trim().split("   ").next()).collect::<Vec<_>>().join("\n"))
}

/// Without a package, `cargo run` runs mirctl.
fn replace_cargo_run(words: &mut Vec<String>) {
    if words.starts_with(&["cargo".into(), "run".into()])
        && let Some(separator_index) = words.iter().position(|word| word == "--")
        && !words[..separator_index].contains(&"-p".into())
    {
        words.splice(..=separator_index, ["mirctl".into()]);
    }
}
