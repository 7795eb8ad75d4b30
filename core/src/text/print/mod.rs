//! Prints a function in llc's format, copying input text that is canonical and unmodified.

mod block;
mod inline_asm;
mod instruction;
mod memory;
mod operand;

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::dialect::Dialect;
use super::frame::{BODY_KEY, Codec, FrameRecord, YamlWriter};
use crate::Output;
use crate::append::Append;
use crate::ir::DebugLoc;
use crate::mir::{Block, CallRef, Frame, Function, Inst, Reg, Text};

/// The output capacity reserved per instruction and per block header.
const BYTES_PER_LINE: usize = 128;

#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    /// Omit what the parser can infer, as `llc -simplify-mir` does.
    pub simplify: bool,
    /// Copy no text from the input. The output is identical but slower to produce; tests of the printer use this.
    pub from_model_only: bool,
}

pub(crate) fn print_function<'o>(func: &Function<'o>, options: PrintOptions, out: &mut Output<'o>) {
    let may_copy = !options.simplify && !options.from_model_only;
    if func.is_verbatim && may_copy {
        return out.push_borrowed(func.strings.document());
    }
    out.reserve(BYTES_PER_LINE * (func.insts.len() + func.blocks.len()));
    match func.frame_spelling.filter(|_| may_copy && !func.frame.references_code()) {
        Some(frame) => match func.strings.get_borrowed(frame) {
            Some(frame) => out.push_borrowed(frame),
            None => out.push(func.text(frame)),
        },
        None => {
            let mut writer = YamlWriter::new(func, options.simplify);
            FrameRecord::write(update_call_positions(func).as_ref().unwrap_or(&func.frame), &mut writer);
            out.push("---\n");
            out.push(&writer.finish());
        }
    }
    out.push(BODY_KEY);
    Printer::new(func, out, options).print_body();
    out.push(Dialect::of(func.description().version()).get_document_end());
}

impl Function<'_> {
    /// The text of one instruction, without the members of its bundle.
    pub fn inst_to_string(&self, inst: Inst) -> String {
        Printer::print_to_string(self, |printer| printer.print_instruction(inst))
    }

    /// The lines of one block, indented as in a body.
    pub(crate) fn block_to_string(&self, block: Block) -> String {
        Printer::print_to_string(self, |printer| {
            printer.out.push("  ");
            printer.print_block(block);
        })
    }

    pub(crate) fn register_to_string(&self, reg: Reg) -> String {
        Printer::print_to_string(self, |printer| printer.print_register(reg))
    }
}

/// Returns the frame with current call positions and without erased calls, or `None` if it references no call.
fn update_call_positions(func: &Function<'_>) -> Option<Frame> {
    if func.frame.call_sites.is_empty() && func.frame.called_globals.is_empty() {
        return None;
    }
    let mut positions = SecondaryMap::<Inst, Option<(u32, u32)>>::new();
    for block in func.blocks() {
        for (offset, inst) in (0..).zip(func.insts(block).flat_map(|inst| func.iter_bundle(inst))) {
            positions[inst] = Some((func[block].number, offset));
        }
    }
    let update_position = |call: &mut CallRef| {
        call.inst.and_then(|inst| positions[inst]).map(|position| (call.block, call.offset) = position).is_some()
    };
    let mut frame = func.frame.clone();
    frame.call_sites.retain_mut(|site| update_position(&mut site.call));
    frame.call_sites.sort_by_key(|site| (site.call.block, site.call.offset));
    frame.called_globals.retain_mut(|global| update_position(&mut global.call));
    frame.called_globals.sort_by_key(|global| (global.call.block, global.call.offset));
    Some(frame)
}

/// Prints machine code syntax. The submodules implement its methods.
#[derive(Debug)]
pub(super) struct Printer<'p, 'o> {
    func: &'p Function<'p>,
    out: &'p mut Output<'o>,
    options: PrintOptions,
    dialect: Dialect,
    /// The last printed inline location and its output range. Adjacent instructions often share a location.
    last_location: (DebugLoc, Range<usize>),
}

impl<'p, 'o> Printer<'p, 'o> {
    fn new(func: &'p Function<'p>, out: &'p mut Output<'o>, options: PrintOptions) -> Self {
        Self {
            func,
            out,
            options,
            dialect: Dialect::of(func.description().version()),
            last_location: Default::default(),
        }
    }

    pub(super) fn print_to_string(func: &Function<'_>, print: impl FnOnce(&mut Printer<'_, 'o>)) -> String {
        let mut out = Output::default();
        print(&mut Printer::new(func, &mut out, PrintOptions::default()));
        out.into_string()
    }

    #[inline(always)]
    fn print_text(&mut self, text: Text) {
        self.out.push(self.func.text(text));
    }

    /// Prints `label` and then `number`.
    #[inline(always)]
    fn print_prefixed(&mut self, label: &str, number: impl Append) {
        self.out.push((label, number));
    }

    /// Prints the names of the bits that are set, each with a space after it.
    #[inline]
    fn print_flags(&mut self, mut bits: u32, names: &[&str]) {
        while bits != 0 {
            self.out.push(names[bits.trailing_zeros() as usize]);
            self.out.push(" ");
            bits &= bits - 1;
        }
    }

    /// Prints `separator`, and sets it to a comma for the next item.
    #[inline(always)]
    fn print_separator(&mut self, separator: &mut &'static str) {
        // Copying a constant string avoids a `memcpy` call.
        match std::mem::replace(separator, ", ") {
            ", " => self.out.push(", "),
            first_separator => self.out.push(first_separator),
        }
    }
}
