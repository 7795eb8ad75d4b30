//! Compares and merges source locations.
//!
//! Merging follows LLVM, but adds no nodes to the module, so functions can be transformed in parallel. Where LLVM would
//! clone a scope, the result is line 0 in the common scope; where it would allocate an atom group, there is none.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::metadata::Node;
use super::{DebugLoc, IrModule, Location, Locations, MetadataId};

/// Longer scope or inline chains are treated as cyclic.
const MAX_CHAIN_LENGTH: usize = 10_000;

/// One scope in the chain from a location to its subprogram.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scope {
    id: MetadataId,
    file: Option<MetadataId>,
    /// `None` for a subprogram.
    parent: Option<MetadataId>,
    /// The line and column where the scope starts. A `DILexicalBlockFile` inherits those of its child.
    position: (u32, u16),
    /// Whether cloning this node in LLVM would return the same uniqued node.
    is_uniqued: bool,
    is_file_scope: bool,
}

/// A cache of parsed scopes. Merges within a function visit the same scopes repeatedly.
pub(super) type ScopeCache = Mutex<FxHashMap<MetadataId, Option<Scope>>>;

type ScopeChain = SmallVec<Scope, 8>;

/// One frame of an inline chain.
struct InlineFrame {
    loc: DebugLoc,
    fields: Location,
    /// Innermost first, and never empty.
    scopes: ScopeChain,
}

impl InlineFrame {
    fn subprogram(&self) -> MetadataId {
        self.scopes[self.scopes.len() - 1].id
    }
}

impl Location {
    /// Fast path for a `DILocation` that has only the common fields, in llc's order.
    #[inline]
    fn parse_canonical(text: &str) -> Option<Self> {
        let mut rest = text.strip_prefix("distinct ").unwrap_or(text).as_bytes();
        let mut parse_field = |label: &[u8]| {
            let (number, digit_count) = MetadataId::parse_digits(rest.strip_prefix(label)?)?;
            rest = &rest[label.len() + digit_count..];
            Some(number.0)
        };
        let location = Self {
            line: parse_field(b"!DILocation(line: ")?,
            column: parse_field(b", column: ").unwrap_or(0).try_into().ok()?,
            scope: MetadataId(parse_field(b", scope: !")?),
            inlined_at: parse_field(b", inlinedAt: !").map_or(DebugLoc::None, |site| DebugLoc::Node(MetadataId(site))),
            is_implicit_code: false,
            atom_group: parse_field(b", atomGroup: ").unwrap_or(0).into(),
            atom_rank: parse_field(b", atomRank: ").unwrap_or(0).try_into().ok()?,
        };
        (rest == b")").then_some(location)
    }

    /// A line-0 location: the code belongs to `scope` but to no specific line.
    pub fn line_zero(scope: MetadataId, inlined_at: DebugLoc) -> Self {
        Self { line: 0, column: 0, scope, inlined_at, is_implicit_code: false, atom_group: 0, atom_rank: 0 }
    }
}

impl IrModule<'_> {
    /// Returns the fields of `loc`, or `None` if it is absent or is not a `DILocation`.
    pub fn resolve_location(&self, locations: &Locations, loc: DebugLoc) -> Option<Location> {
        let text = match loc {
            DebugLoc::None => return None,
            DebugLoc::Inline(inline) => return locations.get(inline).copied(),
            DebugLoc::Node(id) => self.get_metadata_text(id)?,
        };
        if let Some(location) = Location::parse_canonical(text) {
            return Some(location);
        }
        let node = Some(Node::new(text)).filter(|node| node.kind == "DILocation")?;
        let (mut scope, mut location) = (None, Location::line_zero(MetadataId(0), DebugLoc::None));
        for (name, value) in node.fields() {
            match name {
                "line" => location.line = value.parse().ok()?,
                "column" => location.column = value.parse().ok()?,
                "scope" => scope = MetadataId::parse(value),
                "inlinedAt" if value != "null" => location.inlined_at = DebugLoc::Node(MetadataId::parse(value)?),
                "isImplicitCode" => location.is_implicit_code = value == "true",
                "atomGroup" => location.atom_group = value.parse().ok()?,
                "atomRank" => location.atom_rank = value.parse().ok()?,
                _ => {}
            }
        }
        Some(Location { scope: scope?, ..location })
    }

    /// Whether LLVM would unique `a` and `b` to the same node. A `distinct` node equals only itself.
    pub(crate) fn is_same_location(&self, locations: &Locations, mut a: DebugLoc, mut b: DebugLoc) -> bool {
        let resolve_uniqued = |loc| self.resolve_location(locations, loc).filter(|_| !self.is_distinct(loc));
        for _ in 0..MAX_CHAIN_LENGTH {
            if a == b {
                return true;
            }
            match (resolve_uniqued(a), resolve_uniqued(b)) {
                (Some(x), Some(y)) if x == (Location { inlined_at: x.inlined_at, ..y }) => {
                    (a, b) = (x.inlined_at, y.inlined_at);
                }
                _ => break,
            }
        }
        false
    }

    /// Returns the most specific location that is valid for both `kept` and `other`.
    pub(crate) fn merge_locations(&self, locations: &mut Locations, kept: DebugLoc, other: DebugLoc) -> DebugLoc {
        if kept == other {
            return kept;
        }
        let (Some(a), Some(b)) = (self.resolve_location(locations, kept), self.resolve_location(locations, other))
        else {
            return DebugLoc::None;
        };
        // References in canonical IR are not validated on parsing, but those in an inline location must resolve.
        if !self.has_metadata(a.scope) || matches!(a.inlined_at, DebugLoc::Node(site) if !self.has_metadata(site)) {
            return DebugLoc::None;
        } else if (a.scope, a.inlined_at) == (b.scope, b.inlined_at) {
            let fields = self.merge_positions(locations, a, b, Location::line_zero(a.scope, a.inlined_at));
            return self.intern_location(locations, fields, [(kept, a), (other, b)]);
        } else if (a.line, a.scope) == (b.line, b.scope) && self.is_same_location(locations, kept, other) {
            return kept;
        }
        let (Some(kept_frames), Some(other_frames)) =
            (self.collect_inline_frames(locations, kept), self.collect_inline_frames(locations, other))
        else {
            return DebugLoc::None;
        };
        // Frames with the same call site have the same depth, so the chains are paired from the outermost frame.
        let pairs: Vec<_> = kept_frames.iter().rev().zip(other_frames.iter().rev()).collect();
        let shared_site_count =
            pairs.iter().take_while(|(a, b)| self.is_same_location(locations, a.loc, b.loc)).count();
        let candidates = &pairs[..pairs.len().min(shared_site_count + 1)];
        let Some(shared_frame_index) = candidates.iter().rposition(|(a, b)| a.subprogram() == b.subprogram()) else {
            return DebugLoc::Inline(locations.push(Location::line_zero(kept_frames[0].fields.scope, DebugLoc::None)));
        };
        let mut merged_location = pairs[shared_frame_index].0.fields.inlined_at;
        for (a, b) in pairs[shared_frame_index..].iter().take_while(|(a, b)| a.subprogram() == b.subprogram()) {
            let fields = self.merge_frames(locations, a, b, merged_location);
            merged_location = self.intern_location(locations, fields, [a, b].map(|frame| (frame.loc, frame.fields)));
        }
        merged_location
    }

    fn intern_location(
        &self,
        locations: &mut Locations,
        fields: Location,
        known: [(DebugLoc, Location); 2],
    ) -> DebugLoc {
        let existing = known.into_iter().find(|&(loc, known)| known == fields && !self.is_distinct(loc));
        existing.map_or_else(|| DebugLoc::Inline(locations.push(fields)), |(loc, _)| loc)
    }

    /// Merges two positions in one subprogram.
    fn merge_frames(&self, locations: &Locations, a: &InlineFrame, b: &InlineFrame, inlined_at: DebugLoc) -> Location {
        if self.is_same_location(locations, a.loc, b.loc) {
            return Location { inlined_at, ..a.fields };
        }
        let outermost_first = a.scopes.iter().rev().zip(b.scopes.iter().rev());
        let (_, &(mut scope)) = outermost_first
            .take_while(|(a, b)| a.id == b.id)
            .last()
            .expect("both scope chains end in the same subprogram");
        let contains_both_lines = |scope: Scope| scope.file == a.scopes[0].file && scope.file == b.scopes[0].file;
        if !contains_both_lines(scope) {
            let Some(shared_scope) = find_scope_at_common_position(a, b, scope.id) else {
                return Location::line_zero(scope.id, inlined_at);
            };
            scope = shared_scope;
            if !contains_both_lines(scope) {
                let (line, column) = scope.position;
                return Location { line, column, ..Location::line_zero(scope.id, inlined_at) };
            }
        }
        self.merge_positions(locations, a.fields, b.fields, Location::line_zero(scope.id, inlined_at))
    }

    /// Sets the line, column and atom of `merged` to what `a` and `b` have in common. Its scope must contain both.
    fn merge_positions(&self, locations: &Locations, a: Location, b: Location, mut merged: Location) -> Location {
        merged.is_implicit_code = a.is_implicit_code && b.is_implicit_code;
        if a.line == b.line {
            merged.line = a.line;
            merged.column = if a.column == b.column { a.column } else { 0 };
            if self.is_same_location(locations, a.inlined_at, b.inlined_at) {
                let key = std::cmp::min_by_key(a, b, |side| (side.atom_rank == 0, side.atom_rank, side.atom_group));
                (merged.atom_group, merged.atom_rank) = (key.atom_group, key.atom_rank);
            }
        }
        merged
    }

    fn is_distinct(&self, loc: DebugLoc) -> bool {
        matches!(loc, DebugLoc::Node(id) if self.get_metadata_text(id).is_some_and(|text| text.starts_with("distinct")))
    }

    /// The inline chain of `loc`, innermost first. `None` if it is absent, malformed or exceeds the depth limit.
    fn collect_inline_frames(&self, locations: &Locations, mut loc: DebugLoc) -> Option<Vec<InlineFrame>> {
        let mut frames = Vec::new();
        let mut remaining_scope_count = MAX_CHAIN_LENGTH;
        while frames.len() < Location::MAX_DEPTH {
            let fields = self.resolve_location(locations, loc)?;
            let scopes = self.collect_scopes(&fields, remaining_scope_count)?;
            remaining_scope_count -= scopes.len();
            frames.push(InlineFrame { loc, fields, scopes });
            loc = fields.inlined_at;
            if loc == DebugLoc::None {
                return Some(frames);
            }
        }
        None
    }

    fn collect_scopes(&self, location: &Location, limit: usize) -> Option<ScopeChain> {
        let mut cache = self.scope_cache.lock().unwrap_or_else(PoisonError::into_inner);
        let mut scopes = ScopeChain::new();
        let (mut id, mut position) = (location.scope, (location.line, location.column));
        while scopes.len() < limit {
            let scope = (*cache.entry(id).or_insert_with(|| self.parse_scope(id)))?;
            if !scope.is_file_scope {
                position = scope.position;
            }
            scopes.push(Scope { position, ..scope });
            let Some(parent) = scope.parent else { return Some(scopes) };
            id = parent;
        }
        None
    }

    fn parse_scope(&self, id: MetadataId) -> Option<Scope> {
        let node = self.get_node(id)?;
        let (is_subprogram, is_file_scope) = (node.kind == "DISubprogram", node.kind == "DILexicalBlockFile");
        let (mut parent, mut file, mut position) = (None, None, (0, 0));
        for (name, value) in node.fields() {
            match name {
                "scope" => parent = MetadataId::parse(value),
                "file" => file = MetadataId::parse(value),
                "line" => position.0 = value.parse().ok()?,
                "column" => position.1 = value.parse().ok()?,
                _ => {}
            }
            // The remaining fields of a subprogram do not affect its position.
            if is_subprogram && file.is_some() && position.0 != 0 {
                break;
            }
        }
        let parent = if is_subprogram { None } else { Some(parent?) };
        Some(Scope { id, file, parent, position, is_uniqued: is_file_scope && !node.is_distinct, is_file_scope })
    }
}

/// For locations in different files, finds an existing scope at their innermost common include position.
fn find_scope_at_common_position(a: &InlineFrame, b: &InlineFrame, common_scope: MetadataId) -> Option<Scope> {
    let mut depths_by_position: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (depth, scope) in a.scopes.iter().enumerate() {
        depths_by_position.entry((scope.file, scope.position)).or_default().push(depth);
    }
    let (scope_of_b, depths) =
        b.scopes.iter().find_map(|scope| Some((scope, depths_by_position.get(&(scope.file, scope.position))?)))?;
    let depth = depths.iter().copied().find(|&depth| a.scopes[depth].id == scope_of_b.id).unwrap_or(depths[0]);
    let scope = a.scopes[depth];
    let encloses_both = b.scopes.iter().any(|candidate| candidate.id == scope.id);
    let is_file_under_common =
        scope.is_uniqued && a.scopes.get(depth + 1).is_some_and(|parent| parent.id == common_scope);
    (encloses_both || is_file_under_common).then_some(scope)
}
