use std::path::PathBuf;

use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::Cli;
use crate::console::report_write_result;
use crate::error::CommandResult;
use crate::files::write_output;
use crate::options::create_directory;

const EXAMPLES: &str = "\
Examples:
  mirctl manual ~/.local/share/man/man1";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Manual {
    /// The directory for mirctl.1, and for a page such as mirctl-hoist.1 for each command
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl Manual {
    pub(crate) fn run(&self) -> CommandResult {
        let mut mirctl = Cli::command().disable_help_subcommand(true);
        mirctl.build();
        create_directory(&self.directory)?;
        let write_result = mirctl.get_subcommands().chain([&mirctl]).try_for_each(|command| {
            let (name, page) = render_page(command);
            write_output(&self.directory.join(name), &[&page])
        });
        Ok(report_write_result(write_result))
    }
}

/// Returns the file name and the contents of the page.
fn render_page(command: &clap::Command) -> (String, Vec<u8>) {
    // clap_mangen would reflow the examples into one paragraph.
    let man = Man::new(command.clone().after_help(None)).source(concat!("mirctl ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render(&mut page).expect("writing to memory does not fail");
    page.extend(render_examples(&command.get_after_help().map(ToString::to_string).unwrap_or_default()).bytes());
    (man.get_filename(), page)
}

/// Renders the text after a command's options in `--help`: notes as paragraphs, and examples verbatim.
fn render_examples(help: &str) -> String {
    let mut roff = Roff::new();
    for paragraph in help.split("\n\n") {
        match paragraph.strip_prefix("Examples:\n") {
            Some(lines) => roff.control("SH", ["EXAMPLES"]).control("nf", []).text([roman(lines)]).control("fi", []),
            None => roff.control("SH", ["NOTES"]).text([roman(paragraph)]),
        };
    }
    roff.render()
}
