//! Converts between the client's character encoding and UTF-8, in which all text is kept.

use std::borrow::Cow;

use spatedb_error::{Error, Result, SqlState};

#[derive(Clone, Copy)]
pub struct Encoding {
    name: &'static str,
    conversion: Conversion,
}

#[derive(Clone, Copy)]
enum Conversion {
    None,
    /// Apart, since the library follows the web in reading it as Windows-1252.
    Latin1,
    Library(&'static encoding_rs::Encoding),
}

/// PostgreSQL's names, with the library's.
#[rustfmt::skip]
const LIBRARY_NAMES: &[(&str, &str)] = &[
    ("LATIN2", "iso-8859-2"), ("LATIN3", "iso-8859-3"), ("LATIN4", "iso-8859-4"), ("LATIN6", "iso-8859-10"),
    ("LATIN7", "iso-8859-13"), ("LATIN8", "iso-8859-14"), ("LATIN9", "iso-8859-15"), ("LATIN10", "iso-8859-16"),
    ("ISO_8859_5", "iso-8859-5"), ("ISO_8859_6", "iso-8859-6"), ("ISO_8859_7", "iso-8859-7"), ("ISO_8859_8", "iso-8859-8"),
    ("KOI8R", "koi8-r"), ("KOI8U", "koi8-u"), ("WIN866", "ibm866"), ("WIN874", "windows-874"),
    ("WIN1250", "windows-1250"), ("WIN1251", "windows-1251"), ("WIN1252", "windows-1252"), ("WIN1253", "windows-1253"),
    ("WIN1254", "windows-1254"), ("WIN1255", "windows-1255"), ("WIN1256", "windows-1256"), ("WIN1257", "windows-1257"),
    ("WIN1258", "windows-1258"), ("SJIS", "shift_jis"), ("EUC_JP", "euc-jp"), ("UHC", "euc-kr"), ("GBK", "gbk"),
    ("GB18030", "gb18030"), ("BIG5", "big5"),
];

impl Encoding {
    pub const UTF8: Self = Self { name: "UTF8", conversion: Conversion::None };

    /// Ignores case and punctuation, as PostgreSQL does.
    pub fn named(name: &str) -> Option<Self> {
        let bare = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase();
        match bare(name).as_str() {
            "utf8" | "unicode" => Some(Self::UTF8),
            "sqlascii" => Some(Self { name: "SQL_ASCII", conversion: Conversion::None }),
            "latin1" | "iso88591" => Some(Self { name: "LATIN1", conversion: Conversion::Latin1 }),
            wanted => {
                let &(name, label) =
                    LIBRARY_NAMES.iter().find(|(ours, label)| bare(ours) == wanted || bare(label) == wanted)?;
                Some(Self {
                    name,
                    conversion: Conversion::Library(encoding_rs::Encoding::for_label(label.as_bytes())?),
                })
            }
        }
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    pub fn converts(self) -> bool {
        !matches!(self.conversion, Conversion::None)
    }

    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Result<Cow<'_, str>> {
        // Most names in the protocol are empty.
        if bytes.is_empty() { Ok(Cow::Borrowed("")) } else { self.decode_some(bytes) }
    }

    fn decode_some(self, bytes: &[u8]) -> Result<Cow<'_, str>> {
        let text = match self.conversion {
            Conversion::None => return crate::utf8(bytes).map(Cow::Borrowed),
            Conversion::Latin1 => Some(encoding_rs::mem::decode_latin1(bytes)),
            Conversion::Library(encoding) => encoding.decode_without_bom_handling_and_without_replacement(bytes),
        };
        text.filter(|text| !text.contains('\0')).ok_or_else(|| {
            Error::new(
                SqlState::CHARACTER_NOT_IN_REPERTOIRE,
                format!("invalid byte sequence for encoding \"{}\"", self.name),
            )
        })
    }

    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>> {
        self.try_encode(text).ok_or_else(|| {
            let culprit = text.split_inclusive(|_| true).find(|character| self.try_encode(character).is_none());
            let bytes: Vec<_> = culprit.unwrap_or_default().bytes().map(|byte| format!("0x{byte:02x}")).collect();
            let (bytes, name) = (bytes.join(" "), self.name);
            Error::new(
                SqlState::UNTRANSLATABLE_CHARACTER,
                format!(
                    "character with byte sequence {bytes} in encoding \"UTF8\" has no equivalent in encoding \"{name}\""
                ),
            )
        })
    }

    fn try_encode(self, text: &str) -> Option<Cow<'_, [u8]>> {
        match self.conversion {
            Conversion::None => Some(text.as_bytes().into()),
            Conversion::Latin1 => {
                encoding_rs::mem::is_str_latin1(text).then(|| encoding_rs::mem::encode_latin1_lossy(text))
            }
            Conversion::Library(encoding) => {
                let (bytes, _, lossy) = encoding.encode(text);
                (!lossy).then_some(bytes)
            }
        }
    }

    /// Converts the UTF-8 that fills `buffer` from `start` on.
    pub fn encode_tail(self, buffer: &mut Vec<u8>, start: usize) -> Result<()> {
        if self.converts() && !buffer[start..].is_ascii() {
            let text = buffer.split_off(start);
            buffer.extend_from_slice(&self.encode(crate::utf8(&text)?)?);
        }
        Ok(())
    }
}
