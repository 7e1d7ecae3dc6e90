//! The few fields of an X.509 certificate that libpq uses and rustls does not expose.

use ring::digest::{self, SHA256, SHA384, SHA512};

const VERSION: u8 = 0xa0;
const COMMON_NAME: &[u8] = &[0x55, 0x04, 0x03];
const ALTERNATIVE_NAMES: &[u8] = &[0x55, 0x1d, 0x11];
const RSA_SIGNATURES: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x01];
const ECDSA_SIGNATURES: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x04, 0x03];

/// One DER value.
#[derive(Clone, Copy)]
struct Element<'a> {
    whole: &'a [u8],
    content: &'a [u8],
}

impl<'a> Element<'a> {
    fn first_of(bytes: &'a [u8]) -> Option<Self> {
        let (length, rest) = match *bytes.get(1)? {
            short @ 0..=0x7f => (usize::from(short), &bytes[2..]),
            long @ 0x81..=0x83 => {
                let (digits, rest) = bytes[2..].split_at_checked(usize::from(long & 3))?;
                (digits.iter().fold(0, |length, &digit| length << 8 | usize::from(digit)), rest)
            }
            _ => return None,
        };
        Some(Self { content: rest.get(..length)?, whole: &bytes[..bytes.len() - rest.len() + length] })
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let mut rest = self.content;
        std::iter::from_fn(move || Self::first_of(rest).inspect(|child| rest = &rest[child.whole.len()..]))
    }

    fn starts_with_id(self, id: &[u8]) -> bool {
        self.children().next().is_some_and(|first| first.content == id)
    }
}

/// Serial number, signature algorithm, issuer, validity, subject, public key, and whatever is optional.
fn fields(certificate: &[u8]) -> impl Iterator<Item = Element<'_>> {
    let signed = Element::first_of(certificate).and_then(|whole| whole.children().next());
    signed.into_iter().flat_map(Element::children).skip_while(|field| field.whole[0] == VERSION)
}

pub fn public_key(certificate: &[u8]) -> Option<&[u8]> {
    Some(fields(certificate).nth(5)?.whole)
}

/// The subject's common name, which counts only if there are no alternative names.
pub fn sole_name(certificate: &[u8]) -> Option<&[u8]> {
    let mut extensions = fields(certificate).skip(6).flat_map(Element::children).flat_map(Element::children);
    if extensions.any(|extension| extension.starts_with_id(ALTERNATIVE_NAMES)) {
        return None;
    }
    let mut attributes = fields(certificate).nth(4)?.children().flat_map(Element::children);
    Some(attributes.find(|attribute| attribute.starts_with_id(COMMON_NAME))?.children().nth(1)?.content)
}

/// RFC 5929's `tls-server-end-point`: the certificate under the hash of its own signature, SHA-256 at least.
pub fn end_point_hash(certificate: &[u8]) -> Option<Vec<u8>> {
    let algorithm = match fields(certificate).nth(1)?.children().next()?.content.split_last()? {
        (4 | 5 | 11, RSA_SIGNATURES) | (2, ECDSA_SIGNATURES) => &SHA256,
        (12, RSA_SIGNATURES) | (3, ECDSA_SIGNATURES) => &SHA384,
        (13, RSA_SIGNATURES) | (4, ECDSA_SIGNATURES) => &SHA512,
        _ => return None,
    };
    Some(digest::digest(algorithm, certificate).as_ref().to_vec())
}
