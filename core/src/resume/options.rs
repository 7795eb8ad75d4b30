//! The flags of llc that decide which state a resumed compile needs.

use super::target::TargetRepairs;

/// llc's flags, each of the form `-name` or `-name=value`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ResumeOptions<'a> {
    pub flags: &'a [&'a str],
}

impl<'a> ResumeOptions<'a> {
    /// The value of the last flag called `name`, or an empty string if that flag has no `=value`.
    pub(super) fn get_value(&self, name: &str) -> Option<&'a str> {
        self.flags.iter().rev().find_map(|flag| {
            let flag_suffix = flag.strip_prefix('-')?.strip_prefix(name)?;
            flag_suffix.strip_prefix('=').or(flag_suffix.is_empty().then_some(flag_suffix))
        })
    }

    pub(super) fn get_switch(&self, name: &str) -> Option<bool> {
        self.get_value(name).map(|value| !matches!(value, "0" | "false" | "False" | "FALSE" | "never"))
    }

    pub fn is_unoptimised(&self) -> bool {
        self.get_value("O") == Some("0")
    }

    pub(super) fn has_start_pass(&self) -> bool {
        ["start-before", "start-after"].iter().any(|name| self.get_value(name).is_some_and(|pass| !pass.is_empty()))
    }

    /// Whether llc starts next to `branch-folder`, with that pass's default settings.
    pub fn starts_at_branch_folder(&self) -> bool {
        let is_tuned = self.flags.iter().any(|flag| flag.contains("tail-merge"));
        let is_adjacent = matches!(self.get_value("start-before"), Some("machine-latecleanup" | "branch-folder"))
            || matches!(self.get_value("start-after"), Some("prologepilog" | "machine-latecleanup" | "branch-folder"));
        is_adjacent && !is_tuned && self.get_switch("disable-branch-fold") != Some(true)
    }

    /// Whether the target may reorder stack objects when it lays out a frame.
    pub(super) fn orders_stack_objects(&self) -> bool {
        !self.is_unoptimised() && self.get_switch("stack-symbol-ordering") != Some(false)
    }

    /// Register assignments exist only in memory until `virtregrewriter`, so a compile that would start between the
    /// allocator and that pass starts at the allocator.
    pub(super) fn get_restart_flags(&self, repairs: &dyn TargetRepairs) -> Vec<&'static str> {
        let get_pass = |name| self.get_value(name).and_then(|value| value.split(',').next());
        let (start_before_pass, start_after_pass) = (get_pass("start-before"), get_pass("start-after"));
        let is_allocating = matches!(start_after_pass, Some("greedy" | "regallocbasic"))
            || matches!(start_before_pass, Some("greedy" | "virtregrewriter"))
            || [start_before_pass, start_after_pass]
                .into_iter()
                .flatten()
                .any(|pass| repairs.runs_before_register_rewriter(pass));
        match self.get_value("regalloc") {
            _ if !is_allocating => Vec::new(),
            Some("basic") => vec!["-start-after=", "-start-before=regallocbasic"],
            _ => vec!["-start-after=", "-start-before=greedy"],
        }
    }
}
