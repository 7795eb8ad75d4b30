//! Errors that abort a whole command, as opposed to one input.

use std::fmt::Display;

use crate::console::write_stderr;

/// The exit status of a command, or the error that aborted it.
pub(crate) type CommandResult = Result<u8, CommandError>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct CommandError {
    message: String,
    exit_status: u8,
}

impl CommandError {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), exit_status: 1 }
    }

    /// An error in the command-line arguments.
    pub(crate) fn usage(message: impl Display) -> Self {
        Self { message: message.to_string(), exit_status: 2 }
    }

    /// Prints the message and returns the exit status.
    pub(crate) fn report(self) -> u8 {
        write_stderr(format!("mirctl: error: {self}\n"));
        self.exit_status
    }
}
