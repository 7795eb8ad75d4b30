//! Valid seed inputs for each harness, derived from the project's own files.

use std::fs;

use mir_daemon::StoredEntries;
use mir_driver::Resources;
use mir_fuzz::{extract_embedded_ir, with_module};
use mir_ipc::wire::{self, Greeting, PackedOutcome, Reply, Request};
use mir_ipc::{Job, Pipeline, Report, ReportForm, Status, Task};
use mir_tests::generator::{self, Arch};
use mir_tests::{create_temp_directory, find_files, get_tests_directory};

/// Returns the filetests and some generated functions, both verbatim and reprinted, which exercise different parser
/// paths.
pub(crate) fn collect_mir_texts() -> Vec<String> {
    let mut source_texts = read_filetests("mir");
    for arch in [Arch::X86_64, Arch::AArch64] {
        source_texts.extend((0..20).map(|seed| generator::generate_module(arch, seed..seed + 1)));
    }
    let reprinted_texts: Vec<_> = source_texts.iter().filter_map(|text| reprint(text)).collect();
    [source_texts, reprinted_texts].concat()
}

pub(crate) fn build_seeds(target: &str, texts: &[String]) -> Option<Vec<Vec<u8>>> {
    let texts = texts.iter();
    Some(match target {
        "mir" => texts.map(|text| text.clone().into()).collect(),
        "ir" => {
            let embedded_modules =
                texts.filter(|text| text.starts_with("--- |\n")).map(|text| extract_embedded_ir(text));
            embedded_modules.chain(read_filetests("ll")).map(Vec::from).collect()
        }
        "packed" => texts.flat_map(|text| with_module(text.as_bytes(), |module, _| module.pack().unwrap())).collect(),
        "description" => (0..128).map(|n| vec![n % 2, n / 2, n % 7, n, n, 0, 1]).collect(),
        "frames" => build_jobs().iter().flat_map(encode_streams).collect(),
        "cache" => {
            let entries = StoredEntries::new(create_temp_directory().path());
            let checksum_bytes = entries.prepend_checksum(&[]).len();
            let encode_both_formats = |reply: Vec<u8>| [entries.write_shared(&reply).split_off(checksum_bytes), reply];
            build_jobs().iter().map(encode_reply).flat_map(encode_both_formats).collect()
        }
        _ => return None,
    })
}

fn read_filetests(extension: &str) -> Vec<String> {
    let mut paths = find_files(&[get_tests_directory().join("filetests")], &[extension]).unwrap();
    // The `check` filetests are deliberately invalid in ways that `verify` cannot detect.
    paths.retain(|path| !path.parent().unwrap().ends_with("check"));
    let strip_comments = |text: String| text.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
    paths.iter().map(|path| strip_comments(fs::read_to_string(path).unwrap())).collect()
}

fn reprint(text: &str) -> Option<String> {
    with_module(text.as_bytes(), |module, _| module.print().into_string()).ok()
}

fn build_jobs() -> Vec<Job<'static>> {
    let report = Report { form: ReportForm::Diff, functions: Vec::new(), colour: true, omit_module: false };
    let tasks = [
        Task::Transform(Pipeline::of(["debugify", "hoist", "check-debugify", "strip-debug"])),
        Task::Transform(Pipeline { tail_merge_size: Some(1), report: Some(report.into()), ..Pipeline::of(["fold"]) }),
        Task::Verify,
        Task::CheckDebugify { json: true },
        Task::Compare { json: false },
        Task::Extract { functions: vec!["f"], pack: true },
        Task::PrepareForLlc { flags: vec!["-start-before=branch-folder"] },
    ];
    let mut jobs = tasks.map(|task| Job::new(task, "in.mir", include_bytes!("../src/x86_64.mir")));
    for job in &mut jobs {
        job.inputs.extend(matches!(job.task, Task::Compare { .. }).then_some(job.inputs[0]));
    }
    jobs.into()
}

fn encode_reply(job: &Job<'_>) -> Vec<u8> {
    let encode = |outcome: mir_ipc::Outcome<'_>| wire::encode(&Reply::Done(PackedOutcome::pack(outcome, job)));
    mir_driver::run_job(job, Resources { threads: 1 }, encode)
}

/// Encodes the client's and the daemon's byte streams for `job`.
fn encode_streams(job: &Job<'_>) -> [Vec<u8>; 2] {
    let greeting = Greeting { build: "build".into(), worker_count: 2, max_frame_bytes: wire::MAX_FRAME_BYTES };
    let requests = [Request::Run(job.clone()), Request::Cancel, Request::Status].map(|request| wire::encode(&request));
    let replies = [wire::encode(&greeting), encode_reply(job), wire::encode(&Reply::Status(Status::default()))];
    [requests, replies].map(|bodies| {
        let mut stream = Vec::new();
        wire::write_preamble(&mut stream).unwrap();
        for body in bodies {
            wire::Header { id: 1, length: body.len() }.write(&mut stream).unwrap();
            stream.extend(body);
        }
        stream
    })
}
