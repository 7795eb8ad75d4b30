//! Errors in an input: a kind, a message and a span of the source text.

use std::fmt;
use std::ops::Range;

use mir_targets::LlvmVersion;

pub type Result<T> = std::result::Result<T, Error>;

/// The category of an [`Error`], for callers that handle some errors specially.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An opcode that the target does not define.
    UnknownOpcode,
    /// A physical register that the target does not define.
    UnknownRegister,
    #[default]
    Other,
}

/// One or more errors in an input. [`Source::render`](crate::Source::render) shows each with its source line.
///
/// The getters describe the first error, and [`iter`](Self::iter) yields all of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<ErrorData>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct ErrorData {
    kind: ErrorKind,
    message: String,
    span: Option<Range<usize>>,
    help: Option<String>,
    note: Option<String>,
    /// Whether the text of a function is invalid, so that another LLVM version might read it.
    is_parse_error: bool,
    /// The LLVM versions that are known to accept the text at `span`.
    accepting_versions: Vec<LlvmVersion>,
    /// The errors after the first. Their own `subsequent` lists are empty.
    subsequent: Vec<Error>,
    /// Whether errors beyond [`Error::MAX_COUNT`] were dropped.
    is_truncated: bool,
}

impl Error {
    /// The maximum number of errors reported for one input.
    pub const MAX_COUNT: usize = 20;

    /// An error without a source location.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(ErrorData { message: message.into(), ..ErrorData::default() }))
    }

    /// An error at a byte offset of the source text.
    #[cold]
    pub fn at(offset: usize, message: impl Into<String>) -> Self {
        Self::with_span(offset..offset, message)
    }

    /// An error in a byte range of the source text.
    #[cold]
    pub fn with_span(span: Range<usize>, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorData { message: message.into(), span: Some(span), ..ErrorData::default() }))
    }

    /// Combines `errors` in order, or returns `None` if there are none.
    ///
    /// Stops consuming `errors` once there are more than [`MAX_COUNT`](Self::MAX_COUNT).
    pub fn from_all(errors: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut errors = errors.into_iter();
        errors.next().map(|first| first.followed_by(errors))
    }

    /// Appends `errors` to this error, up to the limit.
    #[cold]
    pub(crate) fn followed_by(mut self, mut errors: impl Iterator<Item = Self>) -> Self {
        while !self.0.is_truncated
            && let Some(mut next) = errors.next()
        {
            let (list, nested_errors) = (&mut self.0.subsequent, std::mem::take(&mut next.0.subsequent));
            let was_truncated = std::mem::take(&mut next.0.is_truncated);
            list.push(next);
            list.extend(nested_errors);
            self.0.is_truncated = was_truncated || list.len() >= Self::MAX_COUNT;
            list.truncate(Self::MAX_COUNT - 1);
        }
        self
    }

    /// Like `collect::<Result<Vec<_>>>()`, but continues after an error and combines the errors.
    pub(crate) fn collect_results<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let mut results = results.into_iter();
        let mut values = Vec::with_capacity(results.size_hint().0);
        while let Some(result) = results.next() {
            values.push(result.map_err(|first| first.followed_by(results.by_ref().filter_map(Result::err)))?);
        }
        Ok(values)
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn into_parse_error(mut self) -> Self {
        self.0.is_parse_error = true;
        self
    }

    pub(crate) fn is_parse_error(&self) -> bool {
        self.0.is_parse_error
    }

    pub(crate) fn with_accepting_versions(mut self, versions: Vec<LlvmVersion>) -> Self {
        self.0.accepting_versions = versions;
        self
    }

    pub(crate) fn accepting_versions(&self) -> &[LlvmVersion] {
        &self.0.accepting_versions
    }

    /// Drops the errors that were combined with this one.
    pub(crate) fn into_first(mut self) -> Self {
        (self.0.subsequent, self.0.is_truncated) = (Vec::new(), false);
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn with_note(mut self, note: impl Into<String>) -> Self {
        self.0.note = Some(note.into());
        self
    }

    /// Adds `note` to the first error whose kind is in `kinds`, if there is one.
    pub(crate) fn with_note_for(mut self, kinds: &[ErrorKind], note: impl Into<String>) -> Self {
        if kinds.contains(&self.kind()) {
            return self.with_note(note);
        }
        if let Some(error) = self.0.subsequent.iter_mut().find(|error| kinds.contains(&error.kind())) {
            error.0.note = Some(note.into());
        }
        self
    }

    /// Suggests the candidate with the smallest edit distance to `name`, if `name` is a plausible typo of it.
    pub(crate) fn with_suggestion<'c>(self, name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Self {
        let max_distance = (name.len() / 3).clamp(1, 6);
        let lowercase_name = name.to_ascii_lowercase();
        let closest_candidate = candidates
            .into_iter()
            .filter(|candidate| candidate.len().abs_diff(name.len()) <= max_distance)
            .map(|candidate| (strsim::osa_distance(&lowercase_name, &candidate.to_ascii_lowercase()), candidate))
            .min_by_key(|&(distance, _)| distance);
        match closest_candidate {
            Some((distance, name)) if distance <= max_distance => self.with_help(format!("did you mean `{name}`?")),
            _ => self,
        }
    }

    /// This error, then the errors that were combined with it.
    pub fn iter(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.0.subsequent)
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The byte range in the source text. It is empty if only the start is known.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.clone()
    }

    /// The start of the span.
    pub fn offset(&self) -> Option<usize> {
        self.span().map(|span| span.start)
    }

    pub(crate) fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    pub(crate) fn note(&self) -> Option<&str> {
        self.0.note.as_deref()
    }

    /// Whether errors beyond [`MAX_COUNT`](Self::MAX_COUNT) were dropped.
    pub fn is_truncated(&self) -> bool {
        self.0.is_truncated
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}
