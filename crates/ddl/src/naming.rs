//! The names that PostgreSQL makes up for indexes, constraints, sequences and array types.

use spatedb_catalog::{Catalog, Oid};
use spatedb_parser::MAX_NAME_BYTES;

/// `first_second_label`, with the longer of the two names cut until the whole fits.
fn join(first: &str, second: &str, label: &str) -> String {
    let room = MAX_NAME_BYTES - label.len() - 1 - usize::from(!second.is_empty());
    let (mut first_len, mut second_len) = (first.len(), second.len());
    while first_len + second_len > room {
        if first_len > second_len {
            first_len -= 1;
        } else {
            second_len -= 1;
        }
    }
    match second {
        "" => format!("{}_{label}", clip(first, first_len)),
        _ => format!("{}_{}_{label}", clip(first, first_len), clip(second, second_len)),
    }
}

fn clip(name: &str, bytes: usize) -> &str {
    &name[..name.floor_char_boundary(bytes)]
}

/// The first name to be free, when each attempt is given the suffix "", "1", "2" and so on.
fn first_free(attempt: impl Fn(&str) -> String, taken: impl Fn(&str) -> bool) -> String {
    let mut name = attempt("");
    let mut number = 0_u64;
    while taken(&name) {
        number += 1;
        name = attempt(&number.to_string());
    }
    name
}

/// What a made-up name must differ from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Among {
    Relations,
    Constraints,
    Both,
}

/// A name such as `orders_customer_id_fkey` that is free in the schema.
pub(crate) fn choose(
    catalog: &Catalog,
    schema: Oid,
    among: Among,
    parent: &str,
    columns: &[&str],
    label: &str,
) -> String {
    let columns = columns.join("_");
    first_free(
        |suffix| join(parent, &columns, &format!("{label}{suffix}")),
        |name| {
            (among != Among::Constraints && catalog.relation_named(schema, name).is_some())
                || (among != Among::Relations && catalog.constraints_named(schema, name).next().is_some())
        },
    )
}

pub(crate) fn array_type(catalog: &Catalog, schema: Oid, element: &str, avoid: &str) -> String {
    first_free(
        |suffix| match suffix {
            "" => format!("_{}", clip(element, MAX_NAME_BYTES - 1)),
            _ => join("", element, suffix),
        },
        |name| name == avoid || catalog.type_named(schema, name).is_some(),
    )
}

/// Numbers the repeats among the names of an index's columns.
pub(crate) fn distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut chosen: Vec<String> = Vec::new();
    for name in names {
        let attempt = |suffix: &str| format!("{}{suffix}", clip(name, MAX_NAME_BYTES - suffix.len()));
        chosen.push(first_free(attempt, |name| chosen.iter().any(|earlier| earlier == name)));
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longer_name_is_cut_first() {
        assert_eq!(join("t", "", "pkey"), "t_pkey");
        assert_eq!(join(&"t".repeat(63), "id", "seq"), format!("{}_id_seq", "t".repeat(56)));
        assert_eq!(join(&"t".repeat(40), &"c".repeat(40), "key"), format!("{}_{}_key", "t".repeat(29), "c".repeat(29)));
    }

    #[test]
    fn a_cut_never_splits_a_character() {
        assert_eq!(join(&"é".repeat(31), "", "idx"), format!("{}_idx", "é".repeat(29)));
    }

    #[test]
    fn repeats_are_numbered() {
        assert_eq!(distinct(["expr", "a", "expr", "expr"]), ["expr", "a", "expr1", "expr2"]);
    }
}
