//! A compile through a daemon produces the same stdout, stderr and output files as llc.

use std::fs;
use std::process::Command;

use anyhow::Result;
use mir_tests::RunCommand;
use mir_tests::service::{Daemon, generate_numbered_ir};

use crate::support::*;

/// Runs `command` on a pseudo-terminal of type `term` and returns its output.
fn run_on_terminal(command: &Command, term: &str) -> Result<String> {
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy());
    let line = shlex::try_join(words.collect::<Vec<_>>().iter().map(|word| &**word))?;
    let mut script = Command::new("script");
    script.args(["-qec", &line, "/dev/null"]).env("TERM", term);
    script.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    script.current_dir(command.get_current_dir().unwrap_or(".".as_ref())).read_stdout()
}

#[test]
fn messages_are_coloured_where_llc_colours_them() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    fs::write(daemon.path("a.ll"), "source_filename = \"a\"\nmodule asm \".warning \\22careful\\22\"")?;
    for (term, flag, is_coloured) in
        [("xterm", "", true), ("dumb", "", false), ("xterm", "-color=0", false), ("screen-256color", "", true)]
    {
        let arguments = format!("{flag} -filetype=obj a.ll");
        let actual = run_on_terminal(&create_no_fallback_client(&daemon, &format!("llc {arguments}")), term)?;
        assert_eq!(actual, run_on_terminal(&create_llc_command(&daemon, &arguments), term)?);
        assert_eq!(actual.contains('\x1b'), is_coloured, "{term} {flag}");
    }
    assert_eq!(get_hits_and_misses(&daemon)?, (1, 3));

    // A compile without messages has one entry, with or without a terminal.
    fs::write(daemon.path("a.ll"), generate_numbered_ir(1))?;
    run_on_terminal(&create_no_fallback_client(&daemon, "llc a.ll"), "xterm")?;
    create_no_fallback_client(&daemon, "llc a.ll").read_stdout()?;
    assert_eq!(get_hits_and_misses(&daemon)?, (2, 4));

    // The cached entry must not suppress llc's error for an invalid `--color` value.
    assert!(!create_no_fallback_client(&daemon, "llc a.ll --color=always").run_with_input(&[])?.status.success());
    Ok(())
}

#[test]
fn a_failed_compile_deletes_the_files_that_llc_deletes() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    let names = ["a.o", "a.dwo", "a.yaml"];
    for (text, keeps_output) in [("module asm \"no_such_instruction\"", false), ("syntax error", true)] {
        fs::write(daemon.path("a.ll"), format!("source_filename = \"a\"\n{text}"))?;
        for flags in ["", "-o a.o -split-dwarf-file=a.dwo -split-dwarf-output=a.dwo -pass-remarks-output=a.yaml"] {
            let run = |mut command: Command| -> Result<_> {
                names.iter().try_for_each(|name| fs::write(daemon.path(name), "stale"))?;
                let output =
                    command.args(["-filetype=obj", "a.ll"]).args(flags.split_whitespace()).run_with_input(&[])?;
                Ok((output, names.map(|name| fs::read(daemon.path(name)).ok())))
            };
            let actual = run(create_no_fallback_client(&daemon, "llc"))?;
            assert_eq!(actual, run(create_llc_command(&daemon, ""))?, "{text} {flags}");
            assert_eq!(actual.1[0].is_some(), keeps_output, "{text} {flags}");
        }
        for stream in ["-", "/proc/self/fd/1"] {
            for file_type in ["asm", "obj"] {
                let arguments = format!("a.ll -filetype={file_type} -o {stream}");
                assert!(!assert_matches_llc(&daemon, &arguments, &[])?.status.success());
            }
        }
    }
    assert_eq!(daemon.get_status()?.jobs_failed, 10);
    Ok(())
}

#[test]
fn text_that_assembly_prints_goes_to_standard_output() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    fs::write(daemon.path("a.ll"), "source_filename = \"a\"\nmodule asm \".print \\22hello\\22\"")?;
    assert_eq!(assert_matches_llc(&daemon, "a.ll", &["a.s"])?.stdout, b"hello\n");
    assert_matches_llc(&daemon, "a.ll -o -", &[]).map(drop)
}

#[test]
fn the_file_directive_names_the_input_unless_the_module_names_its_source() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    for text in [
        "define void @f() {\n  br label %source_filename\nsource_filename:\n  ret void\n}",
        "/*\nsource_filename = \"comment.c\"\n*/",
        "define void @f() gc \"ocaml\" { ret void }",
    ] {
        for name in ["a.ll", "b.ll"] {
            fs::write(daemon.path(name), text)?;
            let output = assert_matches_llc(&daemon, &format!("{name} -o -"), &[])?;
            assert!(String::from_utf8(output.stdout)?.contains(&format!(".file\t\"{name}\"")));
        }
    }
    Ok(())
}

#[test]
fn default_output_names_match_llc() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    for (input, flags, output) in [
        (".ll", "", ".s"),
        ("a.ll.txt", "", "a.ll.txt.s"),
        ("a.ll", "-filetype=obj -mtriple=x86_64-pc-windows-elf", "a.obj"),
        ("a.ll", "-filetype=obj -mtriple=i686-w64-mingw32", "a.obj"),
        ("a.ll", "-filetype=obj -mtriple=x86_64-unknown-uefi", "a.o"),
        ("a.ll", "-filetype=obj -mtriple=i386-apple-darwin", "a.o"),
    ] {
        fs::write(daemon.path(input), generate_numbered_ir(1))?;
        assert_matches_llc(&daemon, &format!("{flags} {input}"), &[output])?;
    }
    assert_eq!(daemon.get_status()?.jobs_done, 6);
    assert!(!assert_matches_llc(&daemon, "a.ll -o absent/a.s", &[])?.status.success());
    Ok(())
}

#[test]
fn mach_o_records_the_path_of_the_remarks_file() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    fs::write(daemon.path("a.ll"), generate_numbered_ir(1))?;
    for (file_type, format) in [("asm", "bitstream"), ("obj", "bitstream"), ("asm", "yaml")] {
        let flags = format!("-filetype={file_type} -pass-remarks-format={format} -pass-remarks-output=a.remarks");
        assert_matches_llc(&daemon, &format!("-mtriple=arm64-apple-macos13 {flags} a.ll -o -"), &["a.remarks"])?;
    }
    assert_eq!(count_declined(&daemon, "a path that reaches the output")?, 2);
    Ok(())
}
