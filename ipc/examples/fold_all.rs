//! Folds files on a daemon, all at once over one connection, and prints the results in order.
//!
//! Usage: `cargo run -p mir-ipc --example fold_all -- unix:PATH FILE...`

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, fs};

use mir_ipc::{Client, Job, Pipeline, Task};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let client = Client::connect(&arguments.next().ok_or("usage: fold_all unix:PATH FILE...")?.parse()?)?;
    let names: Vec<String> = arguments.collect();
    let texts = names.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;

    let fold = Task::Transform(Pipeline::of(["fold"]));
    let jobs: Vec<_> = names.iter().zip(&texts).map(|(name, text)| Job::new(fold.clone(), name, text)).collect();
    let submitted = jobs.iter().map(|job| client.submit(job)).collect::<Result<Vec<_>, _>>()?;

    let mut status = 0;
    for (job, pending) in jobs.iter().zip(submitted) {
        let answer = pending.wait()?;
        let outcome = answer.outcome(job)?;
        io::stderr().write_all(outcome.messages)?;
        io::stdout().write_all(&outcome.output.unwrap_or_default().concat())?;
        status = status.max(outcome.status);
    }
    Ok(status.into())
}
