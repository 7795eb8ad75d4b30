//! Statistics of the passes.

use std::iter::Sum;
use std::ops::AddAssign;

/// One field of [`Stats`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counter {
    /// Stable across releases, unlike `description`.
    pub(crate) json_key: &'static str,
    pub(crate) description: &'static str,
    pub(crate) value: u64,
}

macro_rules! counters {
    ($($field:ident: $json_key:literal, $description:literal;)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Stats {
            $(#[doc = $description] pub $field: u64,)*
        }

        impl Stats {
            /// Each counter's description and value.
            pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
                self.counters().map(|counter| (counter.description, counter.value))
            }

            pub(crate) fn counters(&self) -> impl Iterator<Item = Counter> + use<> {
                [$(Counter { json_key: $json_key, description: $description, value: self.$field }),*].into_iter()
            }
        }

        impl AddAssign for Stats {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

counters! {
    functions: "functions_examined", "functions examined";
    checked_functions: "functions_proved_equivalent", "functions proved equivalent";
    hoists: "branches_hoisted_across", "branches hoisted across";
    hoisted_instructions: "instructions_hoisted", "instructions hoisted";
    sunk_instructions: "instructions_sunk", "instructions sunk";
    merged_tails: "tails_merged", "tails merged";
    optimised_branches: "branches_optimised", "branches optimised";
    conditional_tail_calls: "tail_calls_made_conditional", "tail calls made conditional";
    removed_blocks: "blocks_removed", "blocks removed";
    debug_instructions_added: "debug_instructions_added", "debug instructions added";
    debug_instructions_removed: "debug_instructions_removed", "debug instructions removed";
}

impl Sum for Stats {
    fn sum<I: Iterator<Item = Self>>(stats_iter: I) -> Self {
        let mut total = Self::default();
        stats_iter.for_each(|stats| total += stats);
        total
    }
}
