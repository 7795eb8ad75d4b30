//! Interns instructions, so that equivalent instructions of both functions get the same key.

use mir_targets::{Opcode, RegMask, SubRegIndex};
use rustc_hash::FxHashMap;

use crate::ir::{DebugLoc, MetadataId};
use crate::mir::{AddressBase, Block, Function, Inst, Metadata, Operand, Reg, StackSlot, Text};

/// Identifies an interned list of tokens.
pub(super) type Key = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Token<'f> {
    Opcode(Opcode),
    Use(Reg, SubRegIndex),
    Def(Reg, SubRegIndex),
    Number(i64),
    Text(&'f str),
    Slot(StackSlot),
    Block(Block),
    Mask(RegMask),
    Node(MetadataId),
    Location(DebugLoc),
    /// A symbol with no name, which only this instruction has.
    Unique(Inst),
}

#[derive(Default)]
pub(super) struct KeyInterner<'f>(FxHashMap<Box<[Token<'f>]>, Key>);

impl<'f> KeyInterner<'f> {
    pub(super) fn intern(&mut self, tokens: &[Token<'f>]) -> Key {
        self.0.get(tokens).copied().unwrap_or_else(|| {
            let key = self.0.len() as Key;
            self.0.insert(tokens.into(), key);
            key
        })
    }
}

/// Appends the tokens of `operand` of `inst`, without flags such as `killed` and `undef`.
pub(super) fn push_operand<'f>(tokens: &mut Vec<Token<'f>>, func: &'f Function<'_>, inst: Inst, operand: &Operand) {
    let text = |text| Token::Text(func.text(text));
    match *operand {
        Operand::Reg(reg) if reg.is_def() => tokens.push(Token::Def(reg.reg, reg.sub_reg)),
        Operand::Reg(reg) => tokens.push(Token::Use(reg.reg, reg.sub_reg)),
        Operand::Imm(value) => tokens.push(Token::Number(value)),
        Operand::SubRegIndex(index) => tokens.push(Token::Number(index.index() as i64)),
        Operand::Block(block) => tokens.push(Token::Block(block)),
        Operand::Stack(slot) => tokens.push(Token::Slot(slot)),
        Operand::RegMask(mask) => tokens.push(Token::Mask(mask)),
        Operand::Metadata(Metadata::Node(node)) => tokens.push(Token::Node(node)),
        Operand::Metadata(Metadata::Location(location)) => tokens.push(Token::Location(DebugLoc::Inline(location))),
        Operand::Metadata(Metadata::Expression(spelling)) | Operand::Literal(_, spelling) => {
            tokens.push(text(spelling))
        }
        Operand::InstrRef { number, operand } => tokens.extend([number, operand].map(|n| Token::Number(n.into()))),
        Operand::Address(address) => {
            let address = &func[address];
            let (kind, base) = match address.base {
                AddressBase::Global(name) | AddressBase::External(name) | AddressBase::IrBlock(name) => {
                    ("", text(name))
                }
                AddressBase::Symbol(name) => ("symbol", get_symbol_token(func, inst, name)),
                AddressBase::TargetIndex(name) => ("index", text(name)),
                AddressBase::Constant(index) => ("constant", Token::Number(index.into())),
                AddressBase::Block(block) => ("", Token::Block(block)),
                AddressBase::Absolute => ("absolute", Token::Number(0)),
                AddressBase::JumpTable(index) => {
                    tokens.push(Token::Number(func.frame().jump_tables.entries[index as usize].blocks.len() as i64));
                    ("table", Token::Number(index.into()))
                }
            };
            tokens.extend([Token::Text(kind), base, Token::Number(address.offset), text(address.target_flags)]);
        }
    }
}

/// Appends the trailing attributes that reach the object file or restrict the memory model.
pub(super) fn push_attributes<'f>(tokens: &mut Vec<Token<'f>>, func: &'f Function<'_>, inst: Inst) {
    let Some(attributes) = func.attributes(inst) else { return };
    let attribute_tokens = [
        ("pre", attributes.pre_symbol.map(|name| get_symbol_token(func, inst, name))),
        ("post", attributes.post_symbol.map(|name| get_symbol_token(func, inst, name))),
        ("deactivation", attributes.deactivation_symbol.map(|name| get_symbol_token(func, inst, name))),
        ("sections", attributes.pc_sections.map(Token::Node)),
        ("mmra", attributes.mmra.map(Token::Node)),
        ("type", attributes.cfi_type.map(|id| Token::Number(id.into()))),
    ];
    tokens.extend(attribute_tokens.into_iter().filter_map(|(name, value)| Some([Token::Text(name), value?])).flatten());
}

fn get_symbol_token<'f>(func: &'f Function<'_>, inst: Inst, name: Text) -> Token<'f> {
    if name.is_empty() { Token::Unique(inst) } else { Token::Text(func.text(name)) }
}
