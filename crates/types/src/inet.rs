//! `inet` and `cidr`.

use std::net::{Ipv4Addr, Ipv6Addr};

use spatedb_error::Result;

use crate::errors::{bail, error, invalid_syntax};
use crate::scan::{self, Append, Wire};
use crate::{Args, Builder, CastContext, Kind, Type, Value};

/// An address, and how many of its bits name the network.
#[derive(Clone, Copy, Debug)]
pub struct Inet {
    /// An IPv4 address takes the first four.
    octets: [u8; 16],
    /// 32 or 128.
    width: u8,
    prefix: u8,
}

impl Inet {
    /// `None` unless there are 4 or 16 octets, and the prefix fits in them.
    pub fn new(prefix: u8, address: &[u8]) -> Option<Self> {
        let mut octets = [0; 16];
        octets.get_mut(..address.len())?.copy_from_slice(address);
        let width = address.len() as u8 * 8;
        (matches!(width, 32 | 128) && prefix <= width).then_some(Self { octets, width, prefix })
    }

    pub fn octets(&self) -> &[u8] {
        &self.octets[..usize::from(self.width / 8)]
    }

    pub fn prefix(&self) -> u8 {
        self.prefix
    }

    /// The address, aligned to the left.
    fn bits(self) -> u128 {
        u128::from_be_bytes(self.octets)
    }

    /// The address as a number.
    fn number(self) -> u128 {
        self.bits() >> (128 - self.width)
    }

    fn with(self, bits: u128, prefix: u8) -> Self {
        Self { octets: (bits & mask(self.width)).to_be_bytes(), prefix, ..self }
    }

    fn network(self) -> Self {
        self.with(self.bits() & mask(self.prefix), self.prefix)
    }

    /// The family, the network, its length, and then the host.
    pub(crate) fn sort_key(self) -> [u8; 34] {
        let mut key = [self.width; 34];
        key[1..17].copy_from_slice(&self.network().octets);
        key[17] = self.prefix;
        key[18..].copy_from_slice(&self.octets);
        key
    }

    fn contains(self, other: Self) -> bool {
        self.width == other.width
            && self.prefix <= other.prefix
            && (self.bits() ^ other.bits()) & mask(self.prefix) == 0
    }

    pub(crate) fn parse(text: &str, ty: Type) -> Result<Self> {
        let inet = Self::read(text, ty.kind()).ok_or_else(|| invalid_syntax(ty, text))?;
        if ty.kind() == Kind::Cidr && inet.network().octets != inet.octets {
            return Err(error!(INVALID_TEXT_REPRESENTATION, "invalid cidr value: \"{text}\"")
                .detail("Value has bits set to right of mask."));
        }
        Ok(inet)
    }

    fn read(text: &str, kind: Kind) -> Option<Self> {
        let byte = |digits: &str| digits.parse::<u8>().ok().filter(|_| scan::split_digits(digits).1.is_empty());
        let (address, prefix) = match text.split_once('/') {
            Some((address, prefix)) => (address, Some(byte(prefix)?)),
            None => (text, None),
        };
        if address.contains(':') {
            return Self::new(prefix.unwrap_or(128), &address.parse::<Ipv6Addr>().ok()?.octets());
        }
        let mut octets =
            address.split('.').map(byte).collect::<Option<Vec<u8>>>().filter(|octets| octets.len() <= 4)?;
        let written = octets.len() as u8 * 8;
        // A network with no length takes that of its old class, or of all the octets written.
        let prefix = match (prefix, kind, octets[0]) {
            (Some(prefix), Kind::Cidr, _) => prefix,
            (None, Kind::Cidr, 224) if written == 8 => 4,
            (None, Kind::Cidr, ..128 | 224..240) => written,
            (None, Kind::Cidr, 128..192) => written.max(16),
            (None, Kind::Cidr, 192..224) => written.max(24),
            _ => prefix.or(Some(32)).filter(|prefix| prefix / 8 <= written / 8 || kind == Kind::Cidr)?,
        };
        octets.resize(4, 0);
        Self::new(prefix, &octets)
    }

    fn host(self) -> String {
        let v4 = |number: u128| Ipv4Addr::from(number as u32);
        match self.number() {
            number if self.width == 32 => v4(number).to_string(),
            number @ 0x1_0000..=0xffff_ffff => format!("::{}", v4(number)),
            number => Ipv6Addr::from(number).to_string(),
        }
    }

    fn text(self, kind: Kind) -> String {
        if kind == Kind::Cidr || self.prefix < self.width {
            format!("{}/{}", self.host(), self.prefix)
        } else {
            self.host()
        }
    }

    /// A network without the parts that lie wholly beyond its prefix.
    fn short_network(self) -> String {
        let (host, prefix) = (self.host(), usize::from(self.prefix));
        let address = if host.contains('.') {
            let unused = ((usize::from(self.width) - prefix) / 8).min(3);
            host.rsplitn(unused + 1, '.').last().unwrap_or_default().to_owned()
        } else {
            let words = &Ipv6Addr::from(self.bits()).segments()[..prefix.div_ceil(16).max(2)];
            let hex = |words: &[u16]| words.iter().map(|word| format!("{word:x}")).collect::<Vec<_>>().join(":");
            let zeros_at = |start: usize| words[start..].iter().take_while(|&&word| word == 0).count();
            match (0..words.len()).rev().max_by_key(|&start| zeros_at(start)).filter(|&start| zeros_at(start) > 0) {
                Some(start) => format!("{}::{}", hex(&words[..start]), hex(&words[start + zeros_at(start)..])),
                None => hex(words),
            }
        };
        format!("{address}/{prefix}")
    }

    pub(crate) fn write(self, kind: Kind, out: &mut Vec<u8>) {
        out.text(&self.text(kind));
    }

    pub(crate) fn send(self, kind: Kind, out: &mut Vec<u8>) {
        out.extend([if self.width == 32 { 2 } else { 3 }, self.prefix, (kind == Kind::Cidr).into(), self.width / 8]);
        out.extend_from_slice(self.octets());
    }

    pub(crate) fn receive(wire: &mut Wire, ty: Type) -> Result<Self> {
        let [family, prefix, _, length] = wire.array()?;
        let inet =
            Self::new(prefix, wire.bytes(length.into())?).filter(|_| matches!((family, length), (2, 4) | (3, 16)));
        inet.filter(|inet| ty.kind() == Kind::Inet || inet.network().octets == inet.octets)
            .ok_or_else(|| error!(INVALID_BINARY_REPRESENTATION, "invalid external \"{ty}\" value"))
    }
}

fn mask(prefix: u8) -> u128 {
    !u128::MAX.checked_shr(prefix.into()).unwrap_or(0)
}

fn at(a: &Args, index: usize) -> Inet {
    if let Value::Inet(inet) = a[index] { inet } else { a.mismatch(index) }
}

pub(crate) fn declare(b: &mut Builder) {
    b.relabel("cidr", "inet", CastContext::Implicit);
    b.function("cidr(inet) -> cidr", |a| Ok(at(a, 0).network().into())).cast(CastContext::Assignment);
    for from in ["inet", "cidr"] {
        for to in ["text", "varchar", "bpchar"] {
            b.function(&format!("{to}({from}) -> {to}"), |a| {
                crate::read_text(&at(a, 0).text(Kind::Cidr), a.result, a.cx)
            })
            .cast(CastContext::Assignment);
        }
    }
    let test = |name: &str| format!("network_{name}(inet, inet) -> bool");
    b.function(&test("supeq"), |a| Ok(at(a, 0).contains(at(a, 1)).into())).operator(">>=");
    b.function(&test("subeq"), |a| Ok(at(a, 1).contains(at(a, 0)).into())).operator("<<=");
    b.function(&test("sup"), |a| Ok((at(a, 0).contains(at(a, 1)) && !at(a, 1).contains(at(a, 0))).into()))
        .operator(">>");
    b.function(&test("sub"), |a| Ok((at(a, 1).contains(at(a, 0)) && !at(a, 0).contains(at(a, 1))).into()))
        .operator("<<");
    b.function(&test("overlap"), |a| Ok((at(a, 0).contains(at(a, 1)) || at(a, 1).contains(at(a, 0))).into()))
        .operator("&&");
    b.function("host(inet) -> text", |a| Ok(at(a, 0).host().into()));
    b.function("abbrev(inet) -> text", |a| Ok(at(a, 0).text(Kind::Inet).into()));
    b.function("abbrev(cidr) -> text", |a| Ok(at(a, 0).short_network().into()));
    b.function("family(inet) -> int4", |a| Ok(if at(a, 0).width == 32 { 4 } else { 6 }.into()));
    b.function("masklen(inet) -> int4", |a| Ok(i32::from(at(a, 0).prefix).into()));
    b.function("network(inet) -> cidr", |a| Ok(at(a, 0).network().into()));
    b.function("netmask(inet) -> inet", |a| Ok(derive(a, |x| (mask(x.prefix), x.width))));
    b.function("hostmask(inet) -> inet", |a| Ok(derive(a, |x| (!mask(x.prefix), x.width))));
    b.function("broadcast(inet) -> inet", |a| Ok(derive(a, |x| (x.bits() | !mask(x.prefix), x.prefix))));
    b.function("inetnot(inet) -> inet", |a| Ok(derive(a, |x| (!x.bits(), x.prefix)))).operator("~");
    b.function("inetand(inet, inet) -> inet", |a| combine(a, "AND", |x, y| x & y)).operator("&");
    b.function("inetor(inet, inet) -> inet", |a| combine(a, "OR", |x, y| x | y)).operator("|");
    b.function("inetpl(inet, int8) -> inet", |a| offset(at(a, 0), a.int(1).into())).operator("+");
    b.function("int8pl_inet(int8, inet) -> inet", |a| offset(at(a, 1), a.int(0).into())).operator("+");
    b.function("inetmi_int8(inet, int8) -> inet", |a| offset(at(a, 0), -i128::from(a.int(1)))).operator("-");
    b.function("inetmi(inet, inet) -> int8", |a| {
        let (x, y) = same_family(a, "subtract")?;
        i64::try_from(x.number().wrapping_sub(y.number()) as i128).map(Value::Int).map_err(|_| result_out_of_range())
    })
    .operator("-");
    b.function("set_masklen(inet, int4) -> inet", |a| Ok(with_prefix(a)?.into()));
    b.function("set_masklen(cidr, int4) -> cidr", |a| Ok(with_prefix(a)?.network().into()));
    b.function("inet_same_family(inet, inet) -> bool", |a| Ok((at(a, 0).width == at(a, 1).width).into()));
    b.function("inet_merge(inet, inet) -> cidr", |a| {
        let (x, y) = (at(a, 0), at(a, 1));
        if x.width != y.width {
            bail!(INVALID_PARAMETER_VALUE, "cannot merge addresses from different families");
        }
        let common = ((x.bits() ^ y.bits()).leading_zeros() as u8).min(x.prefix).min(y.prefix);
        Ok(x.with(x.bits(), common).network().into())
    });
}

fn result_out_of_range() -> spatedb_error::Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "result is out of range")
}

fn derive(a: &Args, bits_and_prefix: fn(Inet) -> (u128, u8)) -> Value {
    let (bits, prefix) = bits_and_prefix(at(a, 0));
    at(a, 0).with(bits, prefix).into()
}

fn same_family(a: &Args, verb: &str) -> Result<(Inet, Inet)> {
    if at(a, 0).width != at(a, 1).width {
        bail!(INVALID_PARAMETER_VALUE, "cannot {verb} inet values of different sizes");
    }
    Ok((at(a, 0), at(a, 1)))
}

fn combine(a: &Args, verb: &str, operation: fn(u128, u128) -> u128) -> Result<Value> {
    let (x, y) = same_family(a, verb)?;
    Ok(x.with(operation(x.bits(), y.bits()), x.prefix.max(y.prefix)).into())
}

fn offset(inet: Inet, distance: i128) -> Result<Value> {
    let spare = 128 - u32::from(inet.width);
    let number = inet.number().checked_add_signed(distance).filter(|number| number.leading_zeros() >= spare);
    Ok(inet.with(number.ok_or_else(result_out_of_range)? << spare, inet.prefix).into())
}

fn with_prefix(a: &Args) -> Result<Inet> {
    let inet = at(a, 0);
    match a.int(1) {
        -1 => Ok(Inet { prefix: inet.width, ..inet }),
        prefix if (0..=inet.width.into()).contains(&prefix) => Ok(Inet { prefix: prefix as u8, ..inet }),
        prefix => bail!(INVALID_PARAMETER_VALUE, "invalid mask length: {prefix}"),
    }
}
