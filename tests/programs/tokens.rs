//! Enums, slices, iterators, drops and panics, as rustc compiles them.

pub enum Token<'a> {
    Number(u64),
    Word(&'a str),
    Symbol(char),
}

pub fn token(text: &str) -> Option<Token<'_>> {
    let first = text.chars().next()?;
    Some(match first {
        '0'..='9' => Token::Number(text.parse().ok()?),
        'a'..='z' | 'ü' => Token::Word(text.trim_end()),
        _ => Token::Symbol(first),
    })
}

pub fn weights(tokens: &[Token], get_symbol_weight: &dyn Fn(char) -> u64) -> Vec<u64> {
    let weight = |token: &Token| match *token {
        Token::Number(value) => value,
        Token::Word(word) => word.len() as u64,
        Token::Symbol(symbol) => get_symbol_weight(symbol),
    };
    tokens.iter().map(weight).collect()
}

pub fn exchange(left: &mut [u32; 8], right: &mut [u32; 8], at: usize, order: &std::cmp::Ordering) -> u32 {
    if order.is_lt() {
        std::mem::swap(left, right);
    }
    left[at] / right[at]
}
