//! The requests that a TLS daemon rejects while it continues to serve other clients.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;
use std::{fs, io, thread};

use anyhow::Result;
use mir_ipc::transport::{Connection, Credentials, tls};
use mir_ipc::wire::{self, Header};
use mir_ipc::{Client, Compile, Error, Job, Language, Pipeline, Task};
use mir_tests::farm::{Remote, send_signal};
use mir_tests::service::wait_until;
use mir_tests::{RunCommand, create_llvm_command, get_repository_root};
use rustix::process::Signal;

use crate::{
    CLIENT_CERTIFICATE_FLAGS, capture_failure, compile_and_check, count_declined, create_curl_command,
    create_llc_script, create_site, generate_ir_module, write_with_mode,
};

pub(crate) fn connect(remote: Remote<'_>) -> io::Result<Connection> {
    let credentials = Credentials::read(&remote.site.path("secrets/client.pem"))?;
    tls::connect(&tls::Endpoint { host: "127.0.0.1".into(), port: remote.port }, &credentials)
}

/// Submits a compile without client-side validation, and returns the reason for which the daemon declines it.
fn get_decline_reason(remote: Remote<'_>, flags: &[&str], side_outputs: &[&str], input: &str) -> Result<String> {
    let (flags, side_outputs) =
        ([&["-mtriple=x86_64-linux-gnu", "-filetype=obj"], flags].concat(), side_outputs.into());
    let compile = Compile { language: Language::Ir, flags, output_name: "a.o", side_outputs, client_llc: None };
    let job = Job::new(Task::Compile(compile), "a.ll", input.as_bytes());
    match Client::from_connection(connect(remote)?)?.submit(&job)?.wait()?.outcome(&job) {
        Err(Error::Declined(reason)) => Ok(reason),
        other => anyhow::bail!("the job was not declined: {other:?}"),
    }
}

#[test]
fn tls_listener_requires_private_credentials() -> Result<()> {
    let site = create_site()?;
    let serve = |arguments: &[&str]| {
        capture_failure(site.create_mirctl_command().args(["serve", "--idle-timeout=1"]).args(arguments))
    };
    assert!(serve(&["--listen=tcp:127.0.0.1:0"])?.contains("tls:HOST:PORT"));
    assert!(serve(&["--listen=tls:127.0.0.1:0"])?.contains("needs --credentials"));

    let secret = fs::read_to_string(site.path("secrets/server.pem"))?;
    write_with_mode(&site, "open.pem", &secret, 0o644)?;
    assert!(serve(&["--listen=tls:127.0.0.1:0", "--credentials=open.pem"])?.contains("world-accessible"));
    let without_authority = secret.replace(&fs::read_to_string(site.path("secrets/authority.pem"))?, "");
    write_with_mode(&site, "alone.pem", &without_authority, 0o600)?;
    assert!(serve(&["--listen=tls:127.0.0.1:0", "--credentials=alone.pem"])?.contains("CA certificate"));
    let message = serve(&["--listen=tls:127.0.0.1:0", &format!("--credentials={secret}")])?;
    assert!(!message.contains("PRIVATE KEY"), "{message}");

    assert!(capture_failure(site.create_mirctl_command().args(["credentials", "secrets"]))?.contains("not empty"));
    assert_eq!(fs::read_to_string(site.path("secrets/server.pem"))?, secret);
    Ok(())
}

#[test]
fn rejects_missing_or_invalid_credentials() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve)?;
    let remote = daemon.remote;
    assert!(
        capture_failure(remote.create_client_command().env_remove("MIRCTL_CREDENTIALS").arg("status"))?
            .contains("MIRCTL_CREDENTIALS")
    );
    capture_failure(&mut create_curl_command(remote, "/metrics"))?;

    // The second and third credentials below trust this daemon, so the rejection must come from the daemon.
    site.create_mirctl_command().args(["credentials", "others"]).read_stdout()?;
    let read = |name| fs::read_to_string(site.path(name));
    let mixed_credentials =
        read("others/client.pem")?.replace(&read("others/authority.pem")?, &read("secrets/authority.pem")?);
    write_with_mode(&site, "forged.pem", &mixed_credentials, 0o600)?;
    for (file, cause) in
        [("others/client.pem", "invalid peer"), ("forged.pem", "alert"), ("secrets/server.pem", "alert")]
    {
        let message = capture_failure(remote.create_client_command().env("MIRCTL_CREDENTIALS", file).arg("status"))?;
        assert!(message.contains(cause), "{file}: {message}");
    }

    let (mut plaintext_stream, mut reply) = (TcpStream::connect(("127.0.0.1", remote.port))?, Vec::new());
    wire::write_preamble(&mut plaintext_stream)?;
    plaintext_stream.read_to_end(&mut reply)?;
    assert!(!reply.starts_with(b"mirctl"));
    drop(plaintext_stream);

    compile_and_check(remote, 1)?;
    assert_eq!(create_curl_command(remote, "/health").args(CLIENT_CERTIFICATE_FLAGS).read_stdout()?, "ok\n");
    wait_until("five failed handshakes are counted", || remote.get_counter("/handshakes_failed") == 5)?;
    Ok(())
}

#[test]
fn rejects_an_oversized_frame() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve)?;
    let Connection { mut reader, mut writer, .. } = connect(daemon.remote)?;
    wire::write_preamble(&mut writer)?;
    Header { id: 1, length: wire::MAX_REMOTE_FRAME_BYTES + 1 }.write(&mut writer)?;
    writer.flush()?;
    wire::read_preamble(&mut reader)?;
    // A daemon that waited for the body would send a heartbeat each second.
    let frame_count = (0..10).map_while(|_| Header::read(&mut reader).ok()?.read_body(&mut reader).ok()).count();
    assert!(frame_count < 10);

    // The client library does not send an oversized frame, and its connection remains usable.
    let (client, input) = (Client::from_connection(connect(daemon.remote)?)?, vec![0; wire::MAX_REMOTE_FRAME_BYTES]);
    assert!(matches!(client.submit(&Job::new(Task::Verify, "a.mir", &input)), Err(Error::Declined(_))));
    client.get_status()?;
    compile_and_check(daemon.remote, 1)
}

#[test]
fn closes_a_stalled_handshake() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve.arg("-j1"))?;
    let open_stream = || TcpStream::connect(("127.0.0.1", daemon.remote.port));
    let (idle_streams, mut slow_stream) =
        ((0..50).map(|_| open_stream()).collect::<io::Result<Vec<_>>>()?, open_stream()?);
    // The header of an 8 KiB handshake record, whose body is then sent one byte at a time.
    slow_stream.write_all(&[22, 3, 1, 0x20, 0])?;
    compile_and_check(daemon.remote, 1)?;
    wait_until("the slow peer is dropped", || {
        thread::sleep(Duration::from_millis(100));
        slow_stream.write_all(&[0]).is_err()
    })?;
    for mut stream in idle_streams {
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        assert_eq!(stream.read(&mut [0])?, 0);
    }
    compile_and_check(daemon.remote, 2)
}

#[test]
fn rejects_file_access_flags_and_stop_requests() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve)?;
    let (remote, target) = (daemon.remote, site.path("written"));
    for name in ["load", "load-pass-plugin", "o", "split-dwarf-output", "pass-remarks-output", "info-output-file", "I"]
    {
        let flag = format!("-{name}={}", target.display());
        assert_eq!(get_decline_reason(remote, &[&flag], &[], &generate_ir_module(1))?, format!("the flag -{name}"));
    }
    assert_eq!(get_decline_reason(remote, &[], &["load"], &generate_ir_module(1))?, "the flag load");
    assert!(get_decline_reason(remote, &["@flags"], &[], &generate_ir_module(1))?.starts_with("the flag"));
    assert!(!target.exists());
    assert!(capture_failure(remote.create_client_command().arg("stop"))?.contains("rejected the request"));

    // mirctl's client runs a declined job locally.
    let assembly = remote.create_client_command().args(["llc", "-I=."]).pipe_text(&generate_ir_module(1))?;
    assert_eq!(assembly, create_llvm_command("llc").pipe_text(&generate_ir_module(1))?);
    assert_eq!((count_declined(remote, "the flag -I"), remote.get_counter("/jobs_done")), (2, 0));
    compile_and_check(remote, 1)
}

#[test]
fn declines_assembly_that_reads_a_server_file() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve)?;
    let file = write_with_mode(&site, "private", ".ascii \"for the server alone\"\n", 0o644)?;
    let build_module =
        |assembly: String| format!("{}module asm \"{}\"", generate_ir_module(1), assembly.replace('"', "\\22"));
    for suffix in ["bin", "lude"] {
        let literal_input = build_module(format!(".inc{suffix} {file:?}"));
        // A macro builds the directive's name, so a text search cannot detect it.
        let macro_generated =
            build_module(format!(".macro m a b c\n\\\\a\\\\b\\\\c {file:?}\n.endm\nm \".\", inc, {suffix}"));
        for input in [literal_input, macro_generated] {
            let reason = get_decline_reason(daemon.remote, &[], &[], &input)?;
            assert!(reason.contains("reads other files"), "{reason}");

            // The client falls back to a local compile, which may read the file.
            let object = daemon
                .remote
                .create_client_command()
                .args(["llc", "-filetype=obj"])
                .run_with_input(input.as_bytes())?
                .stdout;
            assert!(String::from_utf8_lossy(&object).contains("for the server alone"));
        }
    }
    assert_eq!(daemon.remote.get_counter("/jobs_done"), 0);
    compile_and_check(daemon.remote, 1)
}

#[test]
fn enforces_memory_and_time_limits_on_compiles() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve.arg("--job-memory=128MiB"))?;
    let oversized_module =
        generate_ir_module(1) + "@a = global <{ i8, [1000000000 x i8] }> <{ i8 1, [1000000000 x i8] undef }>";
    assert_eq!(get_decline_reason(daemon.remote, &[], &[], &oversized_module)?, "llc crashed, or ran out of memory");
    compile_and_check(daemon.remote, 1)?;

    let daemon = site.start_daemon(|serve| serve.arg("--job-timeout=1"))?;
    let nonterminating_module = "module asm \".rept 100000\n.rept 100000\n.set a, 1\n.endr\n.endr\"";
    let output = daemon
        .remote
        .create_client_command()
        .args(["llc", "-filetype=obj"])
        .run_with_input(nonterminating_module.as_bytes())?;
    assert!(String::from_utf8(output.stderr)?.contains("time limit of 1 s"));
    Ok(())
}

#[test]
fn enforces_memory_and_time_limits_on_passes() -> Result<()> {
    let site = create_site()?;
    let small_input = fs::read_to_string(get_repository_root().join("examples/func.mir"))?;
    let daemon = site.start_daemon(|serve| serve.args(["-v", "--job-timeout=1", "--job-memory=32MiB"]))?;
    let client = Client::from_connection(connect(daemon.remote)?)?;
    let fold = |text: &str| -> Result<_> {
        let job = Job::new(Task::Transform(Pipeline::of(["fold"])), "a.mir", text.as_bytes());
        let reply = client.submit(&job)?.wait()?;
        Ok(String::from_utf8(reply.outcome(&job)?.messages.into())?)
    };
    let large_input = small_input.clone() + &"\n".repeat(40 << 20);
    assert!(fold(&large_input).is_err_and(|error| error.to_string().contains("ran out of memory")));
    assert_eq!(fold(&small_input)?, "");

    // No known input hangs a pass, so the test suspends the worker instead.
    let log = daemon.read_log();
    let worker = log.split_once("by mirctl-pass-worker pid=").and_then(|(_, suffix)| suffix.split(' ').next());
    let worker = worker.unwrap_or_default().parse()?;
    send_signal(worker, Signal::STOP)?;
    assert_eq!(fold(&format!("# A stop signal alone is undone.\n{small_input}"))?, "");
    let tracer = suspend_with_ptrace(worker as i32);
    let uncached_input = format!("# Another.\n{small_input}");
    assert_eq!(fold(&uncached_input)?, "a.mir: error: mirctl was stopped at the time limit of 1 s\n");
    assert_eq!(fold(&uncached_input)?, "");
    tracer.join().expect("the tracer does not panic");
    Ok(())
}

/// Holds `pid` in a tracing stop, which `SIGCONT` does not end. The thread returns when the process is killed.
fn suspend_with_ptrace(pid: i32) -> thread::JoinHandle<()> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let tracer = thread::spawn(move || {
        let (null, mut status) = (std::ptr::null_mut::<libc::c_void>(), 0);
        // SAFETY: these requests use neither pointer, and `status` outlives each call that writes it.
        unsafe {
            assert_eq!(libc::ptrace(libc::PTRACE_SEIZE, pid, null, null), 0);
            assert_eq!(libc::ptrace(libc::PTRACE_INTERRUPT, pid, null, null), 0);
            while libc::waitpid(pid, &mut status, libc::__WALL) == pid && libc::WIFSTOPPED(status) {
                let _ = sender.send(());
            }
        }
    });
    receiver.recv().expect("the process stops");
    tracer
}

#[test]
fn declines_every_compile_without_a_sandbox() -> Result<()> {
    let site = create_site()?;
    // A script cannot run in the sandbox, which has no shell.
    let script = create_llc_script(&site, "llc-script", "")?;
    let daemon = site.start_daemon(|serve| serve.env("MIRCTL_LLC", &script))?;
    assert_eq!(get_decline_reason(daemon.remote, &[], &[], &generate_ir_module(1))?, "the daemon has no sandbox");
    assert!(
        capture_failure(create_curl_command(daemon.remote, "/health").args(CLIENT_CERTIFICATE_FLAGS))?.contains("503")
    );
    compile_and_check(daemon.remote, 1)
}
