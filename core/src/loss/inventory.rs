//! The lines and variables that each function of a module has.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::LossReport;
use crate::ir::{DebugLoc, Declaration, IrModule, Locations, MetadataId, SubprogramCache};
use crate::mir::{DebugValue, Function, Metadata, Operand};
use crate::{Error, Result, parallel};

/// Inlined copies whose call chains differ only beyond this depth count as one copy.
const MAX_INLINE_DEPTH: usize = 256;
/// A record with more missing lines than this is corrupt, and listing them would exhaust memory.
const MAX_MISSING_LINES: usize = 1 << 24;

/// One copy of a source variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variable {
    pub declaration: Declaration,
    /// The line and column of each call that it was inlined at, innermost first.
    pub inlined_at: Vec<(u32, u16)>,
    /// Distinguishes copies whose other fields are equal: a macro expansion has one line and column.
    copy_index: u32,
}

#[derive(Debug, Default)]
pub(super) struct FunctionDebugInfo {
    pub function: String,
    /// Sorted, by the name of their file.
    pub lines: BTreeMap<String, Vec<u32>>,
    pub variables: BTreeSet<Variable>,
    /// Those of `variables` that a stack slot or an entry value describes.
    frame_variables: BTreeSet<Variable>,
    /// Whether the register allocator holds the function's debug values, so that the text has none.
    has_stashed_debug_values: bool,
}

impl FunctionDebugInfo {
    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.variables.is_empty()
    }

    fn subtract(&self, other: &Self) -> Self {
        let lines = self.lines.iter().filter_map(|(file, lines)| {
            let retained_lines = other.lines.get(file).map_or(&[][..], Vec::as_slice);
            let lost_lines: Vec<_> =
                lines.iter().copied().filter(|line| retained_lines.binary_search(line).is_err()).collect();
            (!lost_lines.is_empty()).then(|| (file.clone(), lost_lines))
        });
        let comparable_variables = if other.has_stashed_debug_values { &self.frame_variables } else { &self.variables };
        let variables = comparable_variables.difference(&other.variables).cloned().collect();
        Self { function: self.function.clone(), lines: lines.collect(), variables, ..Self::default() }
    }
}

/// The source lines that have code, and the variables that have a value somewhere, in each function.
#[derive(Debug, Default)]
pub struct Inventory {
    functions: Vec<FunctionDebugInfo>,
    is_synthetic: bool,
}

impl Inventory {
    /// Reports the lines and variables that `later` lacks. A removed function has lost all of them.
    pub fn lost_in(&self, later: &Self) -> LossReport {
        // Numbered functions all have an empty name, and are paired in order.
        let mut functions_by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        later.functions.iter().rev().for_each(|info| functions_by_name.entry(&info.function).or_default().push(info));
        let empty_info = FunctionDebugInfo::default();
        let mut take_later = |name| functions_by_name.get_mut(name).and_then(Vec::pop).unwrap_or(&empty_info);
        let pairs: Vec<_> = self.functions.iter().map(|before| (before, take_later(&before.function))).collect();
        let losses = pairs.iter().map(|(before, after)| before.subtract(after)).filter(|lost| !lost.is_empty());
        let unchecked_pairs = pairs.iter().filter(|(before, after)| {
            !before.is_empty() && (before.has_stashed_debug_values || after.has_stashed_debug_values)
        });
        LossReport::new(self.functions.len(), losses.collect(), self.is_synthetic)
            .with_unchecked_functions(unchecked_pairs.map(|(before, _)| before.function.clone()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.functions.iter().all(FunctionDebugInfo::is_empty)
    }
}

impl IrModule<'_> {
    /// The lines and variables of the IR's own instructions and debug records.
    pub fn debug_inventory(&self) -> Inventory {
        let no_inline_locations = Locations::new();
        let functions = self.collect_debug_references().map(|references| FunctionDebugInfo {
            lines: group_lines_by_file(&no_inline_locations, self, references.locations.into_iter()),
            variables: identify_variables(&no_inline_locations, self, references.variables.into_iter()),
            function: references.function,
            ..FunctionDebugInfo::default()
        });
        Inventory { functions: functions.collect(), is_synthetic: self.is_debugified() }
    }
}

impl Inventory {
    pub(crate) fn of_machine_code(ir: &IrModule<'_>, functions: &[Function<'_>], thread_count: usize) -> Self {
        let collect_chunk = |chunk: &[Function<'_>]| {
            let function_infos = chunk.iter().map(|func| FunctionDebugInfo {
                function: func.name().to_owned(),
                lines: group_lines_by_file(func.locations(), ir, get_real_locations(func)),
                variables: identify_variables(
                    func.locations(),
                    ir,
                    get_value_variables(func).chain(get_frame_variables(func)),
                ),
                frame_variables: identify_variables(func.locations(), ir, get_frame_variables(func)),
                has_stashed_debug_values: has_stashed_debug_values(func),
            });
            function_infos.collect::<Vec<_>>()
        };
        let functions = parallel::map_chunks(functions, thread_count, collect_chunk).into_iter().flatten().collect();
        Self { functions, is_synthetic: ir.is_debugified() }
    }
}

/// Compares the module's lines and variables with those that `debugify` added.
pub(crate) fn check_debugify(ir: &IrModule<'_>, functions: &[Function<'_>], thread_count: usize) -> Result<LossReport> {
    let synthetic_inventory = read_synthetic_inventory(ir, functions)?;
    let checked_names: FxHashSet<_> = synthetic_inventory.functions.iter().map(|info| info.function.as_str()).collect();
    let unlocated = functions.iter().filter(|func| checked_names.contains(func.name())).flat_map(|func| {
        let insts = func.blocks().flat_map(|block| func.non_debug_insts(block));
        let unlocated = insts.filter(|&inst| func[inst].location() == DebugLoc::None);
        unlocated.map(|inst| (func.name().to_owned(), func.inst_to_string(inst)))
    });
    Ok(synthetic_inventory
        .lost_in(&Inventory::of_machine_code(ir, functions, thread_count))
        .with_unlocated(unlocated.collect()))
}

fn read_synthetic_inventory(ir: &IrModule<'_>, functions: &[Function<'_>]) -> Result<Inventory> {
    let records = ir.parse_synthetic_records().unwrap_or_else(|| {
        Err(if ir.is_debugified() {
            Error::new("LLVM's debugify made this debug info, and does not record what each function had")
                .with_help("use `mirctl debugify`, or `mirctl compare` on the files before and after the pass")
        } else {
            Error::new("the module has no synthetic debug info to check").with_help("run `mirctl debugify` first")
        })
    })?;
    let inst_count: usize = functions.iter().map(|func| func.all_insts().count()).sum();
    if records.iter().map(|record| record.lines.len()).sum::<usize>() > inst_count + MAX_MISSING_LINES {
        return Err(Error::new("`!mirctl.debugify` records far more lines than the module can have had"));
    }
    let file = ir.main_file_name();
    let mut subprograms = SubprogramCache::default();
    let mut build_variable = |id| Variable {
        declaration: ir.describe_variable(id, &mut subprograms),
        inlined_at: Vec::new(),
        copy_index: 0,
    };
    let function_infos = records.into_iter().map(|record| FunctionDebugInfo {
        function: record.function,
        lines: (!record.lines.is_empty()).then(|| (file.clone(), record.lines.collect())).into_iter().collect(),
        variables: record.variables.into_iter().map(&mut build_variable).collect(),
        ..FunctionDebugInfo::default()
    });
    Ok(Inventory { functions: function_infos.collect(), is_synthetic: true })
}

fn get_real_locations(func: &Function<'_>) -> impl Iterator<Item = DebugLoc> {
    func.all_insts().filter(|&inst| !func[inst].is_debug()).map(|inst| func[inst].location())
}

fn group_lines_by_file(
    inline_locations: &Locations,
    ir: &IrModule<'_>,
    locations: impl Iterator<Item = DebugLoc>,
) -> BTreeMap<String, Vec<u32>> {
    let locations: FxHashSet<_> = locations.collect();
    let mut lines_by_scope: FxHashMap<MetadataId, Vec<u32>> = FxHashMap::default();
    for location in locations.into_iter().filter_map(|location| ir.resolve_location(inline_locations, location)) {
        if location.line != 0 {
            lines_by_scope.entry(location.scope).or_default().push(location.line);
        }
    }
    let mut lines_by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (scope, lines) in lines_by_scope {
        lines_by_file.entry(ir.get_file_name(scope)).or_default().extend(lines);
    }
    for lines in lines_by_file.values_mut() {
        lines.sort_unstable();
        lines.dedup();
    }
    lines_by_file
}

/// LLVM's LiveDebugVariables removes every debug value before register allocation, and sets `tracksDebugUserValues`.
/// VirtRegRewriter emits them again, and sets `noVRegs`.
fn has_stashed_debug_values(func: &Function<'_>) -> bool {
    let frame = func.frame();
    frame.tracks_debug_user_values
        && frame.no_vregs == Some(false)
        && func.all_insts().all(|inst| DebugValue::from_inst(func, inst).is_none())
}

/// The variable and location of each debug value that is defined.
fn get_value_variables(func: &Function<'_>) -> impl Iterator<Item = (MetadataId, DebugLoc)> {
    let targets = ReferenceTargets::new(func);
    let values = func.all_insts().filter_map(|inst| DebugValue::from_inst(func, inst));
    values
        .filter(move |value| {
            !value.is_undefined(func) && value.debug_operands(func).iter().all(|source| targets.resolves(source))
        })
        .map(|value| (value.variable_node(func), func[value.inst()].location()))
}

/// The variables and locations of stack slots and entry values.
fn get_frame_variables(func: &Function<'_>) -> impl Iterator<Item = (MetadataId, DebugLoc)> {
    let pairs = func.frame().slot_variables().flat_map(|slot| slot.variables.iter().zip(&slot.locations));
    pairs.filter_map(|pair| match pair {
        (&Metadata::Node(variable), &Metadata::Node(location)) => Some((variable, DebugLoc::Node(location))),
        (&Metadata::Node(variable), &Metadata::Location(location)) => Some((variable, DebugLoc::Inline(location))),
        _ => None,
    })
}

/// Describes variables by their content, which does not depend on metadata numbers.
fn identify_variables(
    inline_locations: &Locations,
    ir: &IrModule<'_>,
    variable_locations: impl Iterator<Item = (MetadataId, DebugLoc)>,
) -> BTreeSet<Variable> {
    let variable_locations: FxHashSet<_> = variable_locations.collect();
    let fields = |location| ir.resolve_location(inline_locations, location);
    let site = |location| fields(location).map_or(DebugLoc::None, |fields| fields.inlined_at);
    let copies: FxHashSet<_> =
        variable_locations.into_iter().map(|(variable, location)| (variable, site(location))).collect();
    let mut subprograms = SubprogramCache::default();
    let mut copies_by_key: BTreeMap<_, FxHashSet<_>> = BTreeMap::new();
    for (variable, site) in copies {
        let calls = std::iter::successors(fields(site), |call| fields(call.inlined_at)).take(MAX_INLINE_DEPTH);
        let inlined_at: Vec<_> = calls.map(|call| (call.line, call.column)).collect();
        // Only a numbered node has an identity beyond its content.
        let site = matches!(site, DebugLoc::Node(_)).then_some(site);
        copies_by_key
            .entry((ir.describe_variable(variable, &mut subprograms), inlined_at))
            .or_default()
            .insert((variable, site));
    }
    let variables = copies_by_key.iter().flat_map(|((declaration, inlined_at), copies)| {
        let build_copy =
            |copy_index| Variable { declaration: declaration.clone(), inlined_at: inlined_at.clone(), copy_index };
        (0..copies.len() as u32).map(build_copy)
    });
    variables.collect()
}

/// The instruction numbers that a `dbg-instr-ref` can resolve to.
struct ReferenceTargets {
    numbers: FxHashSet<u32>,
    /// The instruction and operand numbers whose substitutions end at one of `numbers`.
    substituted: FxHashSet<(u32, u32)>,
}

impl ReferenceTargets {
    fn new(func: &Function<'_>) -> Self {
        let numbers: FxHashSet<_> = func.all_insts().filter_map(|inst| func.get_value_number(inst)).collect();
        let mut sources: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for entry in &func.frame().substitutions {
            sources
                .entry((entry.to_number, entry.to_operand))
                .or_default()
                .push((entry.from_number, entry.from_operand));
        }
        let mut worklist: Vec<_> = sources.keys().copied().filter(|(number, _)| numbers.contains(number)).collect();
        let mut substituted_numbers = FxHashSet::default();
        while let Some(target) = worklist.pop() {
            worklist.extend(
                sources.remove(&target).into_iter().flatten().filter(|&source| substituted_numbers.insert(source)),
            );
        }
        Self { numbers, substituted: substituted_numbers }
    }

    fn resolves(&self, source: &Operand) -> bool {
        let Operand::InstrRef { number, operand } = *source else { return true };
        self.numbers.contains(&number) || self.substituted.contains(&(number, operand))
    }
}
