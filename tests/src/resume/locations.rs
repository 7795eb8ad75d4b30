//! Evaluates the DWARF locations that llvm-dwarfdump prints against the registers of a running program.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

/// A `variable` line of `resume_driver.c`.
struct Sample<'a> {
    name: &'a str,
    address: i64,
    pc: i64,
    stack_pointer: i64,
    frame_pointer: i64,
    base_pointer: i64,
    cfa: i64,
}

impl<'a> Sample<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split(' ').skip(1);
        let name = words.next()?;
        let numbers = words.map(|word| word.parse().ok().map(u64::cast_signed)).collect::<Option<Vec<_>>>()?;
        let [address, pc, stack_pointer, frame_pointer, base_pointer, cfa] = numbers[..] else { return None };
        Some(Self { name, address, pc, stack_pointer, frame_pointer, base_pointer, cfa })
    }

    fn get_register(&self, number: &str) -> Result<i64> {
        Ok(match number {
            "7" | "31" => self.stack_pointer,
            "6" | "29" => self.frame_pointer,
            "3" | "19" => self.base_pointer,
            _ => bail!("DWARF register {number} is not sampled"),
        })
    }

    fn evaluate(&self, expression: &str, frame_base: &str) -> Result<i64> {
        let mut stack = Vec::<i64>::new();
        for operation in expression.split(", ") {
            let (name, operand) = operation.split_once(' ').unwrap_or((operation, ""));
            let get_offset = || parse_number(operand.trim_start_matches(|c: char| c != '+' && c != '-'));
            let mut pop = || stack.pop().context("the DWARF stack is empty");
            let value = match name {
                "DW_OP_call_frame_cfa" => self.cfa,
                "DW_OP_fbreg" => self.evaluate(frame_base, "")? + get_offset()?,
                "DW_OP_consts" | "DW_OP_constu" => parse_number(operand)?,
                "DW_OP_plus_uconst" => pop()? + parse_number(operand)?,
                "DW_OP_plus" => pop()? + pop()?,
                "DW_OP_minus" => -pop()? + pop()?,
                _ if let Some(number) = name.strip_prefix("DW_OP_breg") => self.get_register(number)? + get_offset()?,
                _ if let Some(number) = name.strip_prefix("DW_OP_reg") => self.get_register(number)?,
                _ => bail!("unsupported operation `{operation}`"),
            };
            stack.push(value);
        }
        stack.pop().context("the DWARF expression is empty")
    }
}

fn parse_number(text: &str) -> Result<i64> {
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i64::from_str_radix(digits, 16));
    number.with_context(|| format!("`{text}` is not a number"))
}

/// The value of `attribute` in the text of one debug info entry. It may span several lines.
fn get_attribute<'a>(entry: &'a str, attribute: &str) -> Option<&'a str> {
    let value = entry.split_once(&format!("{attribute}\t("))?.1;
    value.split("DW_AT_").next()?.trim_end().strip_suffix(')')
}

/// The expression of a location, or of the entry of a location list that covers `pc`.
fn select_expression(location: &str, pc: i64) -> Option<&str> {
    if location.starts_with("DW_OP_") {
        return Some(location);
    }
    location.lines().find_map(|line| {
        let (range, expression) = line.trim_start().strip_prefix('[')?.split_once("): ")?;
        let (start, end) = range.split_once(", ")?;
        (parse_number(start).ok()?..parse_number(end).ok()?).contains(&pc).then_some(expression)
    })
}

/// Checks each sampled address against `debug_info`. Returns the variables that are in memory at all their samples.
pub(super) fn check_samples(debug_info: &str, samples: &[&str]) -> Result<BTreeSet<String>> {
    let entries: Vec<_> = debug_info.split("\n\n").collect();
    let (mut located_variables, mut unlocated_variables) = (BTreeSet::new(), BTreeSet::new());
    for line in samples {
        let sample = Sample::parse(line).with_context(|| format!("malformed sample `{line}`"))?;
        let quoted_name = format!("\"{}\"", sample.name);
        let index = entries.iter().position(|entry| get_attribute(entry, "DW_AT_name") == Some(&quoted_name));
        let location = index.and_then(|index| get_attribute(entries[index], "DW_AT_location"));
        let expression = location.and_then(|location| select_expression(location, sample.pc));
        let is_address = |expression: &&str| {
            !["DW_OP_stack_value", "DW_OP_reg", "DW_OP_piece"].iter().any(|name| expression.contains(name))
        };
        let (Some(index), Some(expression)) = (index, expression.filter(is_address)) else {
            unlocated_variables.insert(sample.name.to_owned());
            continue;
        };
        let frame_base = entries[..index].iter().rev().find_map(|entry| get_attribute(entry, "DW_AT_frame_base"));
        let dwarf_address = sample.evaluate(expression, frame_base.context("a variable has no function")?)?;
        let error = dwarf_address - sample.address;
        ensure!(error == 0, "the location `{expression}` of `{}` is off by {error} bytes", sample.name);
        located_variables.insert(sample.name.to_owned());
    }
    Ok(&located_variables - &unlocated_variables)
}

/// Whether a stack object or a debug instruction of the MIR `text` refers to the variable called `name`.
pub(super) fn is_described_in_mir(text: &str, name: &str) -> bool {
    let definition = format!(" = !DILocalVariable(name: \"{name}\"");
    let node = text.lines().find_map(|line| Some(line.split_once(&definition)?.0.trim_start()));
    let functions = text.split_once("\n...\n").map_or("", |(_, functions)| functions);
    node.is_some_and(|node| [",", "'", "!"].iter().any(|next| functions.contains(&format!("{node}{next}"))))
}
