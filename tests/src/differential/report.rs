//! The results of a differential comparison.

use std::fmt;

/// A function or IR module whose output differs from the reference.
#[derive(Debug)]
pub struct Difference {
    pub file: String,
    pub function: String,
    /// The first differing line: expected, then actual.
    pub lines: [String; 2],
}

/// The outcome of a comparison. For the passes that move code, only functions that either tool changed count.
#[derive(Debug, Default)]
pub struct Report {
    pub matching_count: usize,
    pub differences: Vec<Difference>,
    /// Files that mirctl rejected, or whose output llc rejected.
    pub failures: Vec<String>,
    /// Files that llc cannot process even after repair, each with the error.
    pub without_reference: Vec<String>,
}

impl Report {
    /// The percentage of matching functions, or 0 if none was compared.
    pub fn compute_match_percent(&self) -> f64 {
        100.0 * self.matching_count as f64 / (self.matching_count + self.differences.len()).max(1) as f64
    }

    /// Combines two reports.
    pub fn merge(mut self, other: Self) -> Self {
        self.matching_count += other.matching_count;
        self.differences.extend(other.differences);
        self.failures.extend(other.failures);
        self.without_reference.extend(other.without_reference);
        self
    }

    pub(super) fn record(&mut self, file: &str, function: &str, expected: &[String], actual: &[String]) {
        if expected == actual {
            self.matching_count += 1;
            return;
        }
        let common_prefix_length = expected.iter().zip(actual).take_while(|(a, b)| a == b).count();
        let lines = [expected, actual]
            .map(|side| side.get(common_prefix_length).map_or("(end of output)", String::as_str).to_owned());
        self.differences.push(Difference { file: file.to_owned(), function: function.to_owned(), lines });
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Difference { file, function, lines: [expected, actual] } in &self.differences {
            writeln!(f, "{file}: {function} differs\n  expected: {expected}\n  actual:   {actual}")?;
        }
        self.without_reference.iter().try_for_each(|file| writeln!(f, "{file}"))?;
        self.failures.iter().try_for_each(|failure| writeln!(f, "{failure}"))?;
        let (compared_count, failure_count) = (self.matching_count + self.differences.len(), self.failures.len());
        write!(
            f,
            "{} of {compared_count} agree ({:.1}%), {failure_count} files failed",
            self.matching_count,
            self.compute_match_percent()
        )
    }
}
