//! Tests the shared cache against a Redis server.

use anyhow::Result;
use mir_tests::RunCommand;
use mir_tests::farm::{Daemon, Ports, Remote, Site, send_signal};
use mir_tests::service::wait_until;
use rustix::process::Signal;

use crate::{capture_failure, compile_and_check, create_site, generate_ir_module, write_with_mode};

fn start_daemon_with_redis<'s>(site: &'s Site, ports: &Ports) -> Result<Daemon<'s>> {
    site.start_daemon(|serve| serve.arg(format!("--shared-cache=redis://127.0.0.1:{}", ports.first)))
}

fn wait_for_stores(remote: Remote<'_>, count: u64) -> Result<()> {
    wait_until("the result is stored", || remote.get_counter("/shared_cache/stores") == count)
}

#[test]
fn entries_are_compressed_expire_and_are_replaced_if_corrupt() -> Result<()> {
    let (site, ports) = (create_site()?, Ports::reserve());
    let redis = site.start_redis(&format!("--port {}", ports.first))?;
    let input = generate_ir_module(1) + &format!("@a = global [100000 x i8] c\"{}\"", "x".repeat(100_000));
    let compile_on_new_daemon = |store_count| {
        let daemon = start_daemon_with_redis(&site, &ports)?;
        let assembly = daemon.remote.create_client_command().arg("llc").pipe_text(&input)?;
        wait_for_stores(daemon.remote, store_count)?;
        anyhow::Ok((
            assembly,
            ["/shared_cache/hits", "/shared_cache/damaged"].map(|name| daemon.remote.get_counter(name)),
        ))
    };
    let (assembly, _) = compile_on_new_daemon(1)?;
    let key = redis.send_request("RANDOMKEY")?;
    let query_integer = |command| anyhow::Ok(redis.send_request(&format!("{command} {key}"))?.parse::<i64>()?);
    assert!(query_integer("STRLEN")? < 10_000);
    assert!((600_000..=604_800).contains(&query_integer("TTL")?));

    redis.send_request(&format!("SETRANGE {key} 60 random"))?;
    assert_eq!(compile_on_new_daemon(1)?, (assembly.clone(), [0, 1]));
    redis.send_request(&format!("EXPIRE {key} 1000"))?;
    assert_eq!(compile_on_new_daemon(0)?, (assembly, [1, 0]));
    assert!(query_integer("TTL")? > 1000, "a hit renews the entry");
    Ok(())
}

#[test]
fn jobs_succeed_during_redis_failures_and_caching_recovers() -> Result<()> {
    let (site, ports) = (create_site()?, Ports::reserve());
    let daemon = start_daemon_with_redis(&site, &ports)?;
    let (remote, mut numbers) = (daemon.remote, 0..);
    let mut compile_until_error = |error: Option<&str>| {
        wait_until(&format!("the shared cache error is {error:?}"), || {
            compile_and_check(remote, numbers.next().unwrap()).unwrap();
            let status = remote.get_status().unwrap();
            let actual = status["shared_cache"]["error"].as_str();
            error.map_or(actual.is_none(), |error| actual.is_some_and(|actual| actual.contains(error)))
        })
    };
    compile_until_error(Some("refused"))?;
    let redis = site.start_redis(&format!("--port {}", ports.first))?;
    compile_until_error(None)?;

    send_signal(redis.pid(), Signal::STOP)?;
    compile_until_error(Some("lookup timed out after"))?;
    send_signal(redis.pid(), Signal::CONT)?;
    compile_until_error(None)?;

    redis.send_request("CONFIG SET maxmemory 1")?;
    compile_until_error(Some("maxmemory"))?;
    redis.send_request("CONFIG SET maxmemory 0")?;
    redis.send_request("FLUSHALL")?;
    compile_until_error(None)?;
    assert_ne!(redis.send_request("DBSIZE")?, "0");
    Ok(())
}

#[test]
fn supports_password_and_tls_without_logging_secrets() -> Result<()> {
    let (site, ports) = (create_site()?, Ports::reserve());
    let _redis = site.start_redis(&format!(
        "--port 0 --tls-port {} --requirepass sesame --tls-cert-file secrets/server.pem \
         --tls-key-file secrets/server.pem --tls-ca-cert-file secrets/authority.pem",
        ports.first
    ))?;
    site.create_mirctl_command().args(["credentials", "others"]).read_stdout()?;
    let cases = [("sesame\r\n", "secrets", true), ("sesame2", "secrets", false), ("sesame", "others", false)];
    for (password, authority, is_valid) in cases {
        write_with_mode(&site, "password", password, 0o600)?;
        let daemon = site.start_daemon(|serve| {
            serve.args([
                "-vv",
                "--shared-cache-password-file=password",
                "--shared-cache-credentials=secrets/client.pem",
            ]);
            serve.arg(format!("--shared-cache-authority={authority}/authority.pem"));
            serve.arg(format!("--shared-cache=rediss://127.0.0.1:{}", ports.first))
        })?;
        compile_and_check(daemon.remote, 1)?;
        let expected = if is_valid { "/shared_cache/stores" } else { "/shared_cache/failures" };
        wait_until(expected, || daemon.remote.get_counter(expected) > 0)?;
        assert_eq!(daemon.remote.get_counter("/shared_cache/hits"), 0);
        let visible_text = daemon.read_log() + &daemon.remote.get_status()?.to_string();
        assert!(!visible_text.contains("sesame") && !visible_text.contains("PRIVATE KEY"), "{visible_text}");
    }

    let url = format!("--shared-cache=redis://:sesame@127.0.0.1:{}", ports.first);
    let message = capture_failure(site.create_mirctl_command().args([
        "serve",
        "--listen=unix:socket",
        "--idle-timeout=1",
        &url,
    ]))?;
    assert!(message.contains("in a file") && !message.contains("sesame"), "{message}");
    Ok(())
}
