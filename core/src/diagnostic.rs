//! Renders an [`Error`] for a terminal.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::Error;

/// The maximum number of characters of the source line shown on each side of the span's start.
const EXCERPT_RADIUS: usize = 100;

/// Renders the first error of `error` as `FILE:LINE:COLUMN: error: MESSAGE`, followed by its line of `text`.
///
/// Editors and build tools parse that header, so it is formatted here and not by `annotate_snippets`.
pub(crate) fn render_diagnostic(error: &Error, file_name: &str, text: &str) -> String {
    let mut group = Group::with_level(Level::ERROR);
    let mut location = file_name.to_owned();
    let mut character_note = None;
    if let Some(span) = error.span() {
        let excerpt = Excerpt::new(text, span);
        location += &format!(":{}:{}", excerpt.line, excerpt.column);
        character_note = excerpt.first_character.and_then(describe_invisible_character);
        let annotation = AnnotationKind::Primary.span(excerpt.span);
        group = group.element(Snippet::source(excerpt.text).line_start(excerpt.line).annotation(annotation));
    }
    let footers = [(Level::NOTE, character_note.as_deref()), (Level::HELP, error.help()), (Level::NOTE, error.note())];
    group = group.elements(footers.into_iter().filter_map(|(level, text)| Some(level.message(sanitize(text?)))));

    let mut rendered = format!("{location}: error: {}\n", sanitize(error.message()));
    if !group.is_empty() {
        // The excerpt is already clipped. This width fits it even if every character is double-width.
        rendered += &Renderer::plain().term_width(5 * EXCERPT_RADIUS).render(&[group]);
        rendered.push('\n');
    }
    rendered
}

/// The source line that contains the start of a span, clipped and without control characters.
struct Excerpt {
    text: String,
    /// The part of the span that is within `text`.
    span: Range<usize>,
    line: usize,
    column: usize,
    first_character: Option<char>,
}

impl Excerpt {
    fn new(source: &str, span: Range<usize>) -> Self {
        let (before, after) = source.split_at(source.floor_char_boundary(span.start));
        let prefix = before.rsplit('\n').next().unwrap_or_default();
        let prefix_len = prefix.chars().count();
        let mut text: String =
            prefix.chars().skip(prefix_len.saturating_sub(EXCERPT_RADIUS)).map(replace_control_character).collect();
        let mut excerpt_span = text.len()..text.len();
        for (offset, character) in after.char_indices().take_while(|&(_, c)| c != '\n').take(EXCERPT_RADIUS) {
            text.push(replace_control_character(character));
            if offset < span.len() {
                excerpt_span.end = text.len();
            }
        }
        let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1;
        Self { text, span: excerpt_span, line, column: prefix_len + 1, first_character: after.chars().next() }
    }
}

/// Returns a note for a character that the excerpt shows as a space or omits. These are common in pasted text.
fn describe_invisible_character(character: char) -> Option<String> {
    let description = match character {
        ' ' | '\t' | '\n' => return None,
        '\u{1b}' => "the start of an ANSI escape sequence",
        '\u{200b}'..='\u{200f}' | '\u{feff}' => "invisible",
        _ if character.is_control() => "a control character",
        _ if character.is_whitespace() => "non-ASCII whitespace",
        _ => return None,
    };
    Some(format!("the character here is U+{:04X}, which is {description}", u32::from(character)))
}

fn sanitize(text: &str) -> String {
    text.chars().map(replace_control_character).collect()
}

/// Maps control characters to a space, so that an input cannot send escape sequences to the terminal.
pub(crate) fn replace_control_character(character: char) -> char {
    if character.is_control() { ' ' } else { character }
}
