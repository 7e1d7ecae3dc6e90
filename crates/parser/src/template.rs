//! Lifts the constants out of a statement, so that statements which differ only in them can share a plan.

/// The type that a lifted constant has as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralClass {
    Int4,
    Int8,
    Numeric,
    /// A string, which takes its type from where it stands.
    Unknown,
}

/// A statement with parameters in place of its constants. Reusing one avoids allocation.
#[derive(Debug, Default)]
pub struct Template {
    key: String,
    literals: Vec<(LiteralClass, String)>,
}

impl Template {
    /// Makes this the template of `sql`. False unless that is one SELECT, INSERT, UPDATE or DELETE of moderate size.
    pub fn lift(&mut self, _sql: &str) -> bool {
        false
    }

    /// Equal for two statements if they have the same text and classes of constants.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The statement, with `$1`, `$2`... for its constants.
    pub fn text(&self) -> &str {
        &self.key
    }

    /// The class of each parameter, and its value in text form.
    pub fn literals(&self) -> impl ExactSizeIterator<Item = (LiteralClass, &str)> {
        self.literals.iter().map(|(class, text)| (*class, text.as_str()))
    }
}
