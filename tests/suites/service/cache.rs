//! Tests the cache key, eviction, and recovery from corruption and disk errors.

use std::fs;
use std::process::Command;

use anyhow::Result;
use mir_tests::generator::{self, Arch};
use mir_tests::service::{Daemon, generate_numbered_ir, wait_until};
use mir_tests::{RunCommand, create_mirctl_command};
use rustix::process::{Pid, Resource, Rlimit};

use crate::support::*;

#[test]
fn key_includes_content_and_flags_but_not_the_path() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    for (name, number) in [("a.ll", 1), ("copy.ll", 1), ("other.ll", 2)] {
        fs::write(daemon.path(name), generate_numbered_ir(number))?;
    }
    for (arguments, expected) in [
        ("-O2 a.ll -o x.s", (0, 1)),
        ("--O=2 copy.ll -o y.s", (1, 1)),
        ("-O2 other.ll -o x.s", (1, 2)),
        ("-O0 a.ll -o x.s", (1, 3)),
    ] {
        assert_matches_llc(&daemon, arguments, &[&arguments[arguments.len() - 3..]])?;
        assert_eq!(get_hits_and_misses(&daemon)?, expected, "{arguments}");
    }
    Ok(())
}

#[test]
fn key_includes_a_file_name_that_appears_in_the_output() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    for name in ["a", "b", "a"] {
        let path = daemon.path(&format!("{name}.ll"));
        fs::write(&path, "define void @f() {\n  ret void\n}\n")?;
        let output = assert_matches_llc(&daemon, &format!("{} -o -", path.display()), &[])?;
        assert!(String::from_utf8(output.stdout)?.contains(&format!("{name}.ll")));

        let path = daemon.path(&format!("{name}.mir"));
        fs::copy(get_example_path("func.mir"), &path)?;
        assert_eq!(
            create_no_fallback_client(&daemon, "debugify").arg(&path).read_stdout()?,
            create_mirctl_command().arg("debugify").arg(&path).read_stdout()?
        );
    }
    assert_eq!(get_hits_and_misses(&daemon)?, (2, 4));
    Ok(())
}

#[test]
fn replacing_llc_causes_a_cache_miss() -> Result<()> {
    let daemon = start_gated_daemon(&[])?;
    open_gate(&daemon)?;
    let compile = || create_no_fallback_client(&daemon, "llc").pipe_text(&generate_numbered_ir(1));
    compile().and_then(|_| compile())?;
    // Modify llc in a subprocess: `exec` fails with ETXTBSY while any thread here has it open for writing.
    Command::new("truncate").arg("--size=+1").arg(daemon.path("llc")).read_stdout()?;
    compile()?;
    assert_eq!(get_hits_and_misses(&daemon)?, (1, 2));
    Ok(())
}

#[test]
fn entries_persist_after_a_kill_and_corrupt_entries_miss() -> Result<()> {
    let mut daemon = Daemon::start(&[])?;
    let compile_all = |daemon: &Daemon| -> Result<Vec<_>> {
        (0..5).map(|number| create_no_fallback_client(daemon, "llc").pipe_text(&generate_numbered_ir(number))).collect()
    };
    let expected = compile_all(&daemon)?;
    daemon.kill();
    let files = daemon.list_cache_files();
    let mut bytes = fs::read(&files[0])?;
    bytes[100] ^= 1;
    fs::write(&files[0], &bytes)?;
    fs::write(&files[1], &fs::read(&files[1])?[..50])?;
    fs::write(&files[2], "")?;
    fs::copy(&files[4], &files[3])?;
    daemon.restart()?;
    assert_eq!(compile_all(&daemon)?, expected);
    assert_eq!((get_hits_and_misses(&daemon)?, daemon.get_status()?.cache_damaged), ((1, 4), 4));
    Ok(())
}

#[test]
fn eviction_respects_the_size_limit_and_keeps_unrelated_files() -> Result<()> {
    let daemon = Daemon::start(&["--cache-size", "20KiB", "--memory-cache-size", "0"])?;
    fs::create_dir(daemon.path("cache"))?;
    fs::write(daemon.path("cache/notes"), vec![b'x'; 100_000])?;
    for number in 1..10 {
        // Module 0 is requested in every iteration, so it is never evicted.
        [0, number].iter().try_for_each(|&number| {
            create_no_fallback_client(&daemon, "llc").pipe_text(&generate_numbered_ir(number)).map(drop)
        })?;
        wait_until("eviction ends", || daemon.list_cache_files().len() <= 5)?;
    }
    assert_eq!(get_hits_and_misses(&daemon)?, (8, 10));
    assert!(daemon.path("cache/notes").exists());
    Ok(())
}

#[test]
fn unwritable_directory_disables_only_the_disk_cache() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    fs::write(daemon.path("cache"), "not a directory")?;
    for _ in 0..2 {
        assert_eq!(
            create_no_fallback_client(&daemon, "llc").pipe_text(&generate_numbered_ir(1))?,
            create_llc_command(&daemon, "").pipe_text(&generate_numbered_ir(1))?
        );
    }
    assert_eq!(get_hits_and_misses(&daemon)?, (1, 1));
    assert!(create_no_fallback_client(&daemon, "status").read_stdout()?.contains("off: Not a directory"));
    Ok(())
}

/// Filling a real disk would need a mount. `RLIMIT_FSIZE` causes the same kind of partial write.
#[test]
fn full_disk_keeps_existing_entries_and_stores_no_partial_entry() -> Result<()> {
    let daemon = Daemon::start(&["--memory-cache-size", "0"])?;
    let compile = || create_no_fallback_client(&daemon, "llc").pipe_text(&generate_numbered_ir(1));
    let expected = compile()?;
    let limit = Rlimit { current: Some(4096), maximum: Some(4096) };
    rustix::process::prlimit(Pid::from_raw(daemon.pid() as i32), Resource::Fsize, limit)?;

    // The input is large enough for the disk cache, and the output shares no bytes with it.
    let text = generator::generate_module(Arch::X86_64, 0..20) + &"\n".repeat(4 << 20);
    let pack = |client: &mut Command| client.args(["pack", "-", "-o", "-"]).run_with_input(text.as_bytes());
    assert!(pack(&mut create_no_fallback_client(&daemon, ""))? == pack(&mut create_mirctl_command())?);
    assert!(daemon.get_status()?.cache_disk_error.is_some_and(|error| error.contains("too large")));
    assert_eq!(fs::read_dir(daemon.path("cache"))?.count(), 1);
    assert_eq!((compile()?, get_hits_and_misses(&daemon)?), (expected, (1, 2)));
    Ok(())
}
