//! Validates the function names that a user requests.

use rustc_hash::FxHashSet;

use crate::{Error, Result};

/// Returns the set of `requested_names`, or an error for the first that is not among `defined_names`.
pub(crate) fn check_function_names<'r, 'd>(
    requested_names: &[&'r str],
    defined_names: impl Iterator<Item = &'d str> + Clone,
) -> Result<FxHashSet<&'r str>> {
    let defined_set: FxHashSet<_> = defined_names.clone().collect();
    match requested_names.iter().find(|&name| !defined_set.contains(name)) {
        Some(name) => {
            Err(Error::new(format!("there is no machine function named `{name}`")).with_suggestion(name, defined_names))
        }
        None => Ok(requested_names.iter().copied().collect()),
    }
}
