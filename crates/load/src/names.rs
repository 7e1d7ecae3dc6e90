//! From the names in a header to the names of columns.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

const MAX_NAME_BYTES: usize = 63;
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/// What is left of a name without its case, spacing and punctuation.
pub fn key(name: &str) -> String {
    name.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The distinct names that a new table gives to these fields.
pub fn for_new_table(fields: &[Field], keeps_spelling: bool) -> Vec<String> {
    let mut taken: HashSet<String> = SYSTEM_COLUMNS.map(str::to_owned).into();
    let name = |(index, field): (usize, &Field)| {
        let tidy = Some(tidied(&field.name, keeps_spelling)).filter(|name| !name.is_empty());
        let wanted = tidy.unwrap_or_else(|| format!("column{}", index + 1));
        let mut suffix = String::new();
        for number in 2.. {
            let name = wanted[..wanted.floor_char_boundary(MAX_NAME_BYTES - suffix.len())].to_owned() + &suffix;
            if taken.insert(name.clone()) {
                return name;
            }
            suffix = format!("_{number}");
        }
        unreachable!("there are fewer names than numbers")
    };
    fields.iter().enumerate().map(name).collect()
}

/// Plain words become a name that needs no quotes. With other punctuation it would need them anyway, and stays.
fn tidied(name: &str, keeps_spelling: bool) -> String {
    let is_invisible = |c: &char| matches!(c, '\u{feff}' | '\u{200b}');
    let name: String = name.nfc().filter(|c| !is_invisible(c)).map(|c| if c.is_control() { ' ' } else { c }).collect();
    let is_gap = |c: char| c.is_whitespace() || c == '-';
    if keeps_spelling || !name.chars().all(|c| c.is_alphanumeric() || c == '_' || is_gap(c)) {
        return name.trim().to_owned();
    }
    name.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase()
}

/// Pairs each field with a different column, taking the closest spellings first.
pub fn pair(fields: &[Field], columns: &[&str], keeps_spelling: bool) -> Vec<Option<usize>> {
    let exact: Vec<_> = fields.iter().map(|field| field.name.clone()).collect();
    let keys: Vec<_> = columns.iter().map(|name| key(name)).collect();
    let keys: Vec<_> = keys.iter().map(String::as_str).collect();
    let rounds = [
        (exact, columns),
        (for_new_table(fields, keeps_spelling), columns),
        (fields.iter().map(|field| key(&field.name)).collect(), &keys),
    ];
    let (mut pairs, mut is_taken) = (vec![None; fields.len()], vec![false; columns.len()]);
    for (wanted, offered) in rounds {
        for (pair, wanted) in pairs.iter_mut().zip(wanted).filter(|(pair, wanted)| pair.is_none() && !wanted.is_empty())
        {
            let mut found = (0..columns.len()).filter(|&column| !is_taken[column] && offered[column] == wanted);
            if let (Some(column), None) = (found.next(), found.next()) {
                (*pair, is_taken[column]) = (Some(column), true);
            }
        }
    }
    pairs
}

/// The column that a flag names.
pub fn find(name: &str, columns: &[&str]) -> Option<usize> {
    pair(&[Field { name: name.to_owned(), declared: None }], columns, false)[0]
}

#[derive(Clone, Default)]
pub struct Field {
    /// Empty if the file does not name it.
    pub name: String,
    /// The SQL type that the file itself gives it.
    pub declared: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(names: &[&str]) -> Vec<Field> {
        names.iter().map(|name| Field { name: name.to_string(), declared: None }).collect()
    }

    #[test]
    fn new_names() {
        let long = "é".repeat(40);
        let names =
            for_new_table(&fields(&[" Order  Date ", "order-date", "", "Price ($)", "xmin", &long, &long]), false);
        assert_eq!(names[..5], ["order_date", "order_date_2", "column3", "Price ($)", "xmin_2"]);
        assert_eq!(names[5..], ["é".repeat(31), "é".repeat(30) + "_2"]);
    }

    #[test]
    fn the_closest_spelling_wins() {
        assert_eq!(pair(&fields(&["A B", "ab", "x"]), &["ab", "a_b"], false), [Some(1), Some(0), None]);
        assert_eq!(pair(&fields(&["a.b"]), &["ab", "a_b"], false), [None]);
    }
}
