//! Reduces LLVM's graph of features to each one's effect on the extensions that matter to registers.

use std::collections::BTreeSet;

use mir_targets::format::{Extensions, FeatureRow};

use crate::llvm_dump::{Implication, LlvmDump};

/// `root_features` and every feature that it enables, directly or not.
fn compute_implied_features<'a>(llvm_dump: &LlvmDump<'a>, root_features: &[&'a str]) -> BTreeSet<&'a str> {
    let mut visited_features = BTreeSet::new();
    let mut worklist = root_features.to_vec();
    while let Some(name) = worklist.pop() {
        if visited_features.insert(name) {
            let feature = llvm_dump.features.iter().find(|feature| feature.name == name);
            worklist.extend(feature.iter().flat_map(|feature| &feature.implies));
        }
    }
    visited_features
}

fn get_extension(feature: &str) -> Extensions {
    Extensions::from_name(&feature.to_uppercase().replace('-', "_")).unwrap_or_default()
}

fn get_enabled_extensions<'a>(llvm_dump: &LlvmDump<'a>, features: &[&'a str]) -> Extensions {
    compute_implied_features(llvm_dump, features).into_iter().map(get_extension).collect()
}

pub(crate) fn build_cpu_row<'a>(llvm_dump: &LlvmDump<'a>, cpu: &Implication<'a>) -> u8 {
    get_enabled_extensions(llvm_dump, &cpu.implies).bits()
}

pub(crate) fn build_feature_row<'a>(llvm_dump: &LlvmDump<'a>, feature: &Implication<'a>) -> FeatureRow {
    let disabled_extensions: Extensions = (llvm_dump.features.iter())
        .filter(|other_feature| {
            !get_extension(other_feature.name).is_empty()
                && compute_implied_features(llvm_dump, &[other_feature.name]).contains(feature.name)
        })
        .map(|other_feature| get_extension(other_feature.name))
        .collect();
    FeatureRow {
        enables: get_enabled_extensions(llvm_dump, &[feature.name]).bits(),
        disables: disabled_extensions.bits(),
    }
}
