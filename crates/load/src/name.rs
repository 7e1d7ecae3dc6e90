//! Telling whether two spellings are of one name.

use crate::input::Field;

/// What is left of a name without its case, spacing and punctuation.
pub fn key(name: &str) -> String {
    name.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The column that a flag names.
pub fn find(name: &str, columns: &[&str]) -> Option<usize> {
    pair(&[Field { name: name.to_owned(), declared: None }], columns, false)[0]
}
