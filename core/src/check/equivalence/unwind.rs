//! Interprets the CFI directives of a function in layout order, as the assembler does.

use std::collections::BTreeMap;

use super::tokens::Token;

/// The rule for each column of the unwind table: a name or a register, and a number.
type Columns<'f> = BTreeMap<&'f str, (&'f str, i64)>;

const CFA: &str = "cfa";
const RA_SIGN_STATE: &str = "ra_sign_state";

pub(super) struct UnwindTable<'f> {
    columns: Columns<'f>,
    saved_states: Vec<Columns<'f>>,
}

impl<'f> UnwindTable<'f> {
    pub(super) fn new(initial_cfa: (&'f str, i64)) -> Self {
        Self { columns: Columns::from([(CFA, initial_cfa)]), saved_states: Vec::new() }
    }

    /// The current row, in a form that is equal for equal rows.
    pub(super) fn get_row(&self) -> Vec<Token<'f>> {
        let columns = self.columns.iter();
        columns
            .flat_map(|(&column, &(rule, number))| [Token::Text(column), Token::Text(rule), Token::Number(number)])
            .collect()
    }

    pub(super) fn execute_directive(&mut self, directive: &'f str) {
        let name = directive.split(' ').next().unwrap_or_default();
        let register = directive.split([' ', ',']).find(|word| word.starts_with('$')).unwrap_or(name);
        let number = directive.rsplit(' ').next().and_then(|word| word.parse::<i64>().ok()).unwrap_or(0);
        let bytes = directive.find("0x").map_or("", |start| &directive[start..]);
        let (base, offset) = self.columns.get(CFA).copied().unwrap_or_default();
        let (column, rule) = match name {
            "remember_state" => return self.saved_states.push(self.columns.clone()),
            "restore_state" => return self.columns = self.saved_states.pop().unwrap_or_default(),
            "def_cfa" => (CFA, Some((register, number))),
            "def_cfa_register" => (CFA, Some((register, offset))),
            "def_cfa_offset" => (CFA, Some((base, number))),
            "adjust_cfa_offset" => (CFA, Some((base, offset.wrapping_add(number)))),
            "restore" | "same_value" => (register, None),
            "rel_offset" => (register, Some(("offset", number.wrapping_sub(offset)))),
            "register" => (register, Some((directive.rsplit(' ').next().unwrap_or_default(), 0))),
            "escape" if bytes.starts_with("0x0f") => (CFA, Some((bytes, 0))),
            // DW_CFA_expression has a column for each register. Any other escape has a column for its opcode.
            "escape" => {
                let column_len = if bytes.starts_with("0x10") { "0x10, 0x00".len() } else { "0x00".len() };
                (bytes.get(..column_len).unwrap_or(bytes), Some((bytes, 0)))
            }
            _ if name.starts_with("negate_ra") => {
                (RA_SIGN_STATE, (!self.columns.contains_key(RA_SIGN_STATE)).then_some(("", 1)))
            }
            _ => (register, Some((name, number))),
        };
        match rule {
            Some(rule) => self.columns.insert(column, rule),
            None => self.columns.remove(column),
        };
    }
}
