//! A fast check for the syntax errors that `format` reports, so that valid text is verified without reformatting.

use super::lexer::{find_line_end, find_string_end, is_name_byte};

/// Whether all brackets and strings in `text` are balanced, and every character is valid in IR.
pub(super) fn is_balanced(text: &str) -> bool {
    let is_skippable: [bool; 256] =
        std::array::from_fn(|byte| is_name_byte(byte as u8) || b" \n,=*|^!@%#:".contains(&(byte as u8)));
    let (bytes, mut position, mut expected_closers) = (text.as_bytes(), 0, Vec::new());
    while let Some(distance) = bytes[position..].iter().position(|&byte| !is_skippable[usize::from(byte)]) {
        let offset = position + distance;
        position = offset + 1;
        match bytes[offset] {
            b'(' => expected_closers.push(b')'),
            b'[' => expected_closers.push(b']'),
            b'{' => expected_closers.push(b'}'),
            b'<' => expected_closers.push(b'>'),
            b';' => position = find_line_end(text, offset),
            b'"' if let Some(end) = find_string_end(text, offset) => position = end,
            other if expected_closers.pop() == Some(other) => {}
            _ => return false,
        }
    }
    expected_closers.is_empty()
}

#[cfg(test)]
mod tests {
    use super::is_balanced;

    #[test]
    fn ignores_strings_and_comments() {
        assert!(is_balanced("@a = global <{ [2 x i8] }> <{ [2 x i8] c\")é\" }> ; ( \" é\n!0 = !DIFile()\n"));
    }

    #[test]
    fn rejects_unbalanced_brackets_and_invalid_characters() {
        for text in ["!{(}", "!{", ")", "(]", "c\"open", "i32\u{a0}1", "a ? b", "/* */"] {
            assert!(!is_balanced(text), "{text}");
        }
    }
}
