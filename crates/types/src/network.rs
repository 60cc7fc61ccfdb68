//! `inet` and `cidr`: an IPv4 or IPv6 address, and the length of its network's prefix.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::binary::take;
use crate::text::invalid_syntax;
use crate::{Result, Type, Value, error};

/// Sorted by family, network, prefix and then host. Whether it is a `cidr` shows only in its text.
#[derive(Clone, Copy, Debug)]
pub struct Inet {
    /// An IPv4 address is in the last four.
    bytes: [u8; 16],
    prefix: u8,
    is_v6: bool,
    is_cidr: bool,
}

/// PostgreSQL's numbers for the two families, on the wire.
const FAMILIES: [u8; 2] = [2, 3];

impl Inet {
    pub fn address(self) -> u128 {
        u128::from_be_bytes(self.bytes)
    }

    pub fn prefix(self) -> u8 {
        self.prefix
    }

    /// The number of bits in an address of this family.
    pub fn width(self) -> u8 {
        if self.is_v6 { 128 } else { 32 }
    }

    pub fn is_cidr(self) -> bool {
        self.is_cidr
    }

    /// The bits of the address that are not in the prefix.
    pub fn host_mask(self) -> u128 {
        u128::MAX.checked_shr(u32::from(128 - self.width() + self.prefix)).unwrap_or(0)
    }

    /// The address of the network.
    pub fn network(self) -> u128 {
        self.address() & !self.host_mask()
    }

    /// An `inet` of the same family. What does not fit the family is dropped.
    #[must_use]
    pub fn with(self, address: u128, prefix: u8) -> Inet {
        let address = if self.is_v6 { address } else { address & u128::from(u32::MAX) };
        Inet { bytes: address.to_be_bytes(), prefix: prefix.min(self.width()), is_cidr: false, ..self }
    }

    /// The network, as a `cidr`.
    #[must_use]
    pub fn to_cidr(self) -> Inet {
        Inet { bytes: self.network().to_be_bytes(), is_cidr: true, ..self }
    }

    /// The text of the address alone.
    pub fn host(self) -> String {
        match self.address() {
            address if !self.is_v6 => Ipv4Addr::from(address as u32).to_string(),
            address @ 0x1_0000..=0xffff_ffff => format!("::{}", Ipv4Addr::from(address as u32)),
            address => Ipv6Addr::from(address).to_string(),
        }
    }

    pub(crate) fn parse(text: &str, ty: Type) -> Result<Inet> {
        let is_cidr = ty == Type::Cidr;
        let inet = read(text, is_cidr).ok_or_else(|| invalid_syntax(ty, text))?;
        if is_cidr && inet.network() != inet.address() {
            return Err(error!(INVALID_TEXT_REPRESENTATION, "invalid cidr value: \"{text}\"")
                .with_detail("Value has bits set to right of mask."));
        }
        Ok(Inet { is_cidr, ..inet })
    }

    /// The family, the prefix, whether it is a `cidr`, and the address after its length.
    pub(crate) fn write_binary(self, out: &mut Vec<u8>) {
        let length = self.width() / 8;
        out.extend([FAMILIES[usize::from(self.is_v6)], self.prefix, self.is_cidr.into(), length]);
        out.extend_from_slice(&self.bytes[usize::from(16 - length)..]);
    }

    /// With no type, the bytes tell whether it is a `cidr`.
    pub(crate) fn read_binary(input: &mut &[u8], ty: Option<Type>) -> Result<Inet> {
        let [family, prefix, is_cidr, length] = take(input)?;
        let is_cidr = ty.map_or(is_cidr != 0, |ty| ty == Type::Cidr);
        let name = if is_cidr { "cidr" } else { "inet" };
        let invalid = |what| error!(INVALID_BINARY_REPRESENTATION, "invalid {what} in external \"{name}\" value");
        let host = match (FAMILIES.iter().position(|known| *known == family), length) {
            (Some(0), 4) => Inet::from(IpAddr::from(take::<4>(input)?)),
            (Some(1), 16) => Inet::from(IpAddr::from(take::<16>(input)?)),
            (Some(_), _) => return Err(invalid("length")),
            (None, _) => return Err(invalid("address family")),
        };
        let inet = Inet { prefix, is_cidr, ..host };
        if prefix > host.width() || (is_cidr && inet.network() != inet.address()) {
            return Err(invalid("bits"));
        }
        Ok(inet)
    }

    /// Bytes that sort as the value does.
    pub(crate) fn key(self) -> impl Iterator<Item = u8> {
        let skipped = usize::from(16 - self.width() / 8);
        let (network, host) = (self.network().to_be_bytes().into_iter(), self.bytes.into_iter());
        [self.width()].into_iter().chain(network.skip(skipped)).chain([self.prefix]).chain(host.skip(skipped))
    }

    fn rank(self) -> (bool, u128, u8, u128) {
        (self.is_v6, self.network(), self.prefix, self.address())
    }
}

fn read(text: &str, is_cidr: bool) -> Option<Inet> {
    let (address, prefix) = match text.split_once('/') {
        Some((address, prefix)) => (address, Some(decimal(prefix)?)),
        None => (text, None),
    };
    let (host, usual) = if address.contains(':') {
        (IpAddr::V6(address.parse().ok()?), 128)
    } else {
        let given = octets(address, is_cidr)?;
        let mut all = [0; 4];
        all.get_mut(..given.len())?.copy_from_slice(&given);
        let bits = 8 * given.len() as u8;
        // Only a network may leave out octets of its prefix.
        if !is_cidr && prefix.unwrap_or(32) / 8 * 8 > bits {
            return None;
        }
        (IpAddr::from(all), if is_cidr { class_prefix(all[0], bits) } else { 32 })
    };
    Some(Inet { prefix: prefix.unwrap_or(usual), ..Inet::from(host) }).filter(|inet| inet.prefix <= inet.width())
}

/// At most five, of which the fifth is an error.
fn octets(address: &str, is_cidr: bool) -> Option<Vec<u8>> {
    let Some(digits) = address.strip_prefix("0x").or(address.strip_prefix("0X")).filter(|_| is_cidr) else {
        return address.split('.').take(5).map(decimal).collect();
    };
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let octet = |pair: &[u8]| Some((digit(&pair[0])? << 4 | pair.get(1).map_or(Some(0), digit)?) as u8);
    digits.as_bytes().chunks(2).take(5).map(octet).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
}

fn decimal(digits: &str) -> Option<u8> {
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

/// The prefix of a network that states none: that of its class, or as many bits as were written.
fn class_prefix(first: u8, written: u8) -> u8 {
    match first {
        224 if written == 8 => 4,
        240.. => 32,
        192..224 => written.max(24),
        128..192 => written.max(16),
        _ => written,
    }
}

impl fmt::Display for Inet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host())?;
        if self.is_cidr || self.prefix < self.width() { write!(f, "/{}", self.prefix) } else { Ok(()) }
    }
}

impl From<IpAddr> for Inet {
    fn from(address: IpAddr) -> Inet {
        let (bits, prefix) = match address {
            IpAddr::V4(address) => (u128::from(address.to_bits()), 32),
            IpAddr::V6(address) => (address.to_bits(), 128),
        };
        Inet { bytes: bits.to_be_bytes(), prefix, is_v6: address.is_ipv6(), is_cidr: false }
    }
}

impl From<Inet> for Value {
    fn from(inet: Inet) -> Value {
        Value::Inet(inet)
    }
}

impl Ord for Inet {
    fn cmp(&self, other: &Inet) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Inet {
    fn partial_cmp(&self, other: &Inet) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Inet {
    fn eq(&self, other: &Inet) -> bool {
        self.rank() == other.rank()
    }
}

impl Eq for Inet {}

impl Hash for Inet {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.bytes, self.prefix).hash(state);
    }
}
