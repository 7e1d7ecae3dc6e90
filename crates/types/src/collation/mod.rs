//! Collations: the order of text, and which of its letters have case.
//!
//! All are deterministic: strings are equal only if their bytes are. So hashing, uniqueness and the stored keys of
//! indexes know nothing of collations, and no change in ICU's rules can damage an index.
//!
//! Columns store a collation's OID, which for ICU is a place in `locales.txt`. That list may only grow, at its end.

mod case;

use std::cmp::Ordering;
use std::sync::{LazyLock, OnceLock};

use icu_collator::{Collator, CollatorBorrowed};
use icu_locale_core::Locale;

use crate::order::{oidvector_key, unpadded};
use crate::{Builder, Oid, Type, Value};

pub const DEFAULT: Oid = 100;
pub const C: Oid = 950;
const C_UTF8: Oid = 811;
const UNICODE_FAST: Oid = 6411;
/// Another name for ICU's first locale, the root.
const UNICODE: Oid = 963;
const FIRST_ICU: Oid = 12_000;

const FIXED: [(Oid, &str); 7] = [
    (DEFAULT, "default"),
    (C_UTF8, "pg_c_utf8"),
    (C, "C"),
    (951, "POSIX"),
    (962, "ucs_basic"),
    (UNICODE, "unicode"),
    (UNICODE_FAST, "pg_unicode_fast"),
];

/// The function that [`Collation::sort_key`] is to SQL.
pub const SORT_KEY_FUNCTION: &str = "spatedb_sort_key(internal)";

struct Icu {
    name: String,
    tag: &'static str,
    locale: Locale,
    collator: OnceLock<Box<CollatorBorrowed<'static>>>,
}

static ICU: LazyLock<Vec<Icu>> = LazyLock::new(|| {
    let icu = |tag: &'static str| Icu {
        name: format!("{tag}-x-icu"),
        tag,
        locale: tag.parse().expect("the list has only well-formed tags"),
        collator: OnceLock::new(),
    };
    include_str!("locales.txt").split_ascii_whitespace().map(icu).collect()
});

impl Icu {
    fn collator(&self) -> &CollatorBorrowed<'static> {
        self.collator.get_or_init(|| {
            let collator = Collator::try_new((&self.locale).into(), Default::default());
            Box::new(collator.expect("every locale falls back on the root, which is compiled in"))
        })
    }
}

/// OIDs and names, as in `pg_collation`.
pub fn all() -> impl Iterator<Item = (Oid, &'static str)> {
    FIXED.into_iter().chain(std::iter::once(()).flat_map(|()| (FIRST_ICU..).zip(ICU.iter().map(|icu| &*icu.name))))
}

pub fn named(name: &str) -> Option<Oid> {
    all().find(|&(_, known)| known == name).map(|(oid, _)| oid)
}

pub fn name(oid: Oid) -> Option<&'static str> {
    let fixed = FIXED.into_iter().find(|&(known, _)| known == oid);
    fixed.map(|(_, name)| name).or_else(|| Some(&Collation(oid).icu()?.name))
}

/// The rules that an OID stands for. Zero, which an expression has if it is not text, has those of `C`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Collation(pub Oid);

impl Collation {
    /// Whether it orders text otherwise than by its bytes.
    #[inline]
    pub fn is_linguistic(self) -> bool {
        self.0 >= FIRST_ICU || self.0 == UNICODE
    }

    /// Whether there are letters beyond ASCII.
    #[inline]
    pub(crate) fn knows_unicode(self) -> bool {
        self.is_linguistic() || matches!(self.0, C_UTF8 | UNICODE_FAST)
    }

    pub fn icu_locale(self) -> Option<&'static str> {
        self.icu().map(|icu| icu.tag)
    }

    #[inline]
    fn icu(self) -> Option<&'static Icu> {
        if self.is_linguistic() { ICU.get(self.0.saturating_sub(FIRST_ICU) as usize) } else { None }
    }

    /// Like [`Value::cmp`], with text in this collation's order.
    #[inline]
    pub fn compare(self, a: &Value, b: &Value) -> Ordering {
        let Some(icu) = self.icu() else { return a.cmp(b) };
        match compared_text(a).zip(compared_text(b)) {
            Some((a, b)) => icu.collator().compare(a, b).then_with(|| a.cmp(b)),
            None => self.text_key(a).cmp(&self.text_key(b)),
        }
    }

    /// A value whose plain order is this one's order in its type and under the collation.
    pub fn sort_key(self, value: &Value, ty: Type) -> Value {
        if ty.base() == Type::OIDVECTOR { oidvector_key(value) } else { self.text_key(value) }
    }

    fn text_key(self, value: &Value) -> Value {
        match (self.icu(), compared_text(value), value) {
            (Some(icu), Some(text), _) => {
                let mut key = Vec::with_capacity(4 * text.len() + 4);
                let Ok(()) = icu.collator().write_sort_key_to(text, &mut key);
                // ICU's keys have no zero byte. The text itself breaks ties.
                key.push(0);
                key.extend_from_slice(text.as_bytes());
                key.into()
            }
            (Some(_), _, Value::Array(array)) => {
                let mut keys = crate::Array::clone(array);
                keys.elements.iter_mut().for_each(|element| *element = self.text_key(element));
                keys.into()
            }
            _ => value.clone(),
        }
    }
}

fn compared_text(value: &Value) -> Option<&str> {
    match value {
        Value::BpChar(text) => Some(unpadded(text)),
        _ => value.as_str(),
    }
}

pub(crate) fn declare(b: &mut Builder) {
    b.function("lower(text) -> text", |a| Ok(a.collation.lower(a.text(0)).into()));
    b.function("upper(text) -> text", |a| Ok(a.collation.upper(a.text(0)).into()));
    b.function("casefold(text) -> text", |a| Ok(a.collation.fold(a.text(0)).into()));
    b.function("initcap(text) -> text", |a| Ok(a.collation.capitalize(a.text(0)).into()));
    b.function("pg_collation_for(any) -> text", |a| {
        if !a.types[0].is_collatable() && a.types[0] != Type::UNKNOWN {
            crate::errors::bail!(
                DATATYPE_MISMATCH,
                "collations are not supported by type {}",
                a.cx.type_name(a.types[0])
            );
        }
        Ok(name(a.collation.0).map(|name| spatedb_parser::quote_ident(name).into_owned()).into())
    })
    .stable()
    .takes_nulls();
    // No statement can write a call, since none can make a value of this type.
    b.function(&format!("{SORT_KEY_FUNCTION} -> internal"), |a| Ok(a.collation.sort_key(&a[0], a.types[0])));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_oids_keep_their_meaning() {
        assert_eq!(["und-x-icu", "en-US-x-icu", "zu-ZA-x-icu"].map(named), [12_000, 12_263, 12_906].map(Some));
    }

    #[test]
    fn every_collation_orders_its_keys_as_it_orders_text() {
        let words =
            ["", "a", "A", "ä", "a\u{308}", "ab", "a b", "z", "Ö", "ch", "ı", "я", "中", "\u{1}"].map(Value::text);
        for (oid, name) in all() {
            let collation = Collation(oid);
            let mut sorted = words.clone();
            sorted.sort_by(|a, b| collation.compare(a, b));
            assert!(sorted.iter().map(|word| collation.text_key(word)).is_sorted_by(|a, b| a < b), "{name}");
        }
    }
}
