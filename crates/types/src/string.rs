//! An immutable string that is cheap to clone, and needs no allocation when it is short.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

const INLINE_BYTES: usize = 22;

#[derive(Clone)]
pub struct Text(Repr);

#[derive(Clone)]
enum Repr {
    /// The first `len` bytes are a copy of a whole `str`, perhaps followed by blanks.
    Inline {
        len: u8,
        bytes: [u8; INLINE_BYTES],
    },
    Shared(Arc<str>),
}

impl Text {
    #[inline]
    pub fn new(text: &str) -> Self {
        if text.len() > INLINE_BYTES { Self(Repr::Shared(text.into())) } else { Self::inline(text, text.len()) }
    }

    #[inline]
    fn inline(text: &str, len: usize) -> Self {
        let mut bytes = [b' '; INLINE_BYTES];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Self(Repr::Inline { len: len as u8, bytes })
    }

    /// ASCII bytes padded with blanks to a length, if that needs no allocation.
    #[inline(always)]
    pub fn short(text: &[u8], len: usize) -> Option<Self> {
        if text.len() > len || len > INLINE_BYTES {
            return None;
        }
        let mut bytes = [b' '; INLINE_BYTES];
        match *text {
            // Flags and codes are common, and not worth a call to `memcpy`.
            [only] => bytes[0] = only,
            _ => bytes[..text.len()].copy_from_slice(text),
        }
        text.is_ascii().then_some(Self(Repr::Inline { len: len as u8, bytes }))
    }

    /// `text` followed by that many blanks.
    pub fn padded(text: &str, blanks: usize) -> Self {
        let len = text.len() + blanks;
        if len > INLINE_BYTES {
            let mut padded = String::with_capacity(len);
            padded.push_str(text);
            padded.extend(std::iter::repeat_n(' ', blanks));
            return padded.into();
        }
        Self::inline(text, len)
    }

    #[inline]
    #[allow(unsafe_code, reason = "checking the encoding again would cost more than most uses of a short string")]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            // SAFETY: only `inline` and `short` build this variant, from a whole `str` or ASCII, and blanks, and nothing changes it.
            Repr::Inline { len, bytes } => unsafe { std::str::from_utf8_unchecked(&bytes[..usize::from(*len)]) },
            Repr::Shared(text) => text,
        }
    }

    #[inline]
    pub(crate) fn heap_bytes(&self) -> usize {
        match &self.0 {
            Repr::Inline { .. } => 0,
            Repr::Shared(text) => text.len() + 16,
        }
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Text {}

impl std::hash::Hash for Text {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}
