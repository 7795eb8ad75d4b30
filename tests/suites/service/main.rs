//! Tests the mirctl binary as a client and as a daemon, on private sockets.

mod builds;
mod cache;
mod compiles;
mod identity;
mod jobs;
mod lifecycle;
mod load;
mod outputs;
mod support;
mod versions;

#[test]
fn short_soak_test_passes() -> anyhow::Result<()> {
    let report = mir_tests::service::soak::run_soak_test(20, 2000)?;
    assert!(report.daemons_killed >= 5, "{report}");
    Ok(())
}
