//! The frame's information on indirect calls. Two calls with identical instructions can differ in it.

use rustc_hash::FxHashMap;

use crate::mir::{CallSite, Function, Inst};

/// For each call, the index of its entry in a list of the frame. Few functions have either kind.
#[derive(Debug)]
pub(in crate::passes::fold) struct CallInfoIndex {
    called_globals: FxHashMap<Inst, usize>,
    typed_sites: FxHashMap<Inst, usize>,
}

impl CallInfoIndex {
    pub(in crate::passes::fold) fn new(func: &Function<'_>) -> Self {
        let frame = func.frame();
        let globals = frame.called_globals.iter().map(|global| global.call.inst).zip(0..);
        let has_types = frame.call_sites.iter().any(|site| !site.callee_type_ids.is_empty());
        let sites = frame.call_sites.iter().map(|site| site.call.inst).zip(0..).take_while(|_| has_types);
        let make_entry = |(inst, index): (Option<Inst>, usize)| Some((inst?, index));
        Self {
            called_globals: globals.filter_map(make_entry).collect(),
            typed_sites: sites.filter_map(make_entry).collect(),
        }
    }

    /// The Windows loader turns a call listed in `calledGlobals` into a direct one, whatever its register holds.
    pub(super) fn have_same_callee(&self, func: &Function<'_>, a: Inst, b: Inst) -> bool {
        let get_callee = |call| {
            let global = &func.frame().called_globals[*self.called_globals.get(&call)?];
            Some((func.text(global.callee), global.flags))
        };
        self.called_globals.is_empty() || func.iter_bundle(a).map(get_callee).eq(func.iter_bundle(b).map(get_callee))
    }

    /// The merged call gets the callee types of both.
    pub(super) fn merge_callee_types(&mut self, func: &mut Function<'_>, kept: Inst, copy: Inst) {
        if self.typed_sites.is_empty() {
            return;
        }
        for (kept, copy) in func.iter_bundle(kept).zip(func.iter_bundle(copy)).collect::<Vec<_>>() {
            let Some(&copy_index) = self.typed_sites.get(&copy) else { continue };
            let sites = &mut func.frame_mut().call_sites;
            let kept_index = *self.typed_sites.entry(kept).or_insert_with(|| {
                sites.push(CallSite::default());
                sites.len() - 1
            });
            sites[kept_index].call.inst = Some(kept);
            for id in sites[copy_index].callee_type_ids.clone() {
                if !sites[kept_index].callee_type_ids.contains(&id) {
                    sites[kept_index].callee_type_ids.push(id);
                }
            }
        }
    }
}
