//! Functions and operators of IP and MAC addresses.

use weir_types::{Error, Inet, Result, Type, Value, error, mac};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("<<(part inet, whole inet) -> bool", |a, _| Ok(holds(a.inet(1)?, a.inet(0)?, true).into()))
        .about("Whether the first lies within the second's network, and has a longer prefix.")
        .example("inet '10.1.2.3' << inet '10.0.0.0/8'", "t"),
    scalar("<<=(part inet, whole inet) -> bool", |a, _| Ok(holds(a.inet(1)?, a.inet(0)?, false).into()))
        .about("Whether the first lies within the second's network.")
        .example("inet '10.0.0.0/8' <<= inet '10.0.0.0/8'", "t"),
    scalar(">>(whole inet, part inet) -> bool", |a, _| Ok(holds(a.inet(0)?, a.inet(1)?, true).into()))
        .about("Whether the second lies within the first's network, and has a longer prefix.")
        .example("inet '10.0.0.0/8' >> inet '10.0.0.0/8'", "f"),
    scalar(">>=(whole inet, part inet) -> bool", |a, _| Ok(holds(a.inet(0)?, a.inet(1)?, false).into()))
        .about("Whether the second lies within the first's network.")
        .example("inet '10.0.0.0/8' >>= inet '10.1.2.3'", "t"),
    scalar("&&(left inet, right inet) -> bool", |a, _| {
        Ok((holds(a.inet(0)?, a.inet(1)?, false) || holds(a.inet(1)?, a.inet(0)?, false)).into())
    })
    .about("Whether either network lies within the other.")
    .example("inet '10.1.0.0/16' && inet '10.0.0.0/8'", "t"),
    scalar("~(address inet) -> inet", |a, _| a.inet(0).map(|inet| inet.with(!inet.address(), inet.prefix()).into()))
        .about("Bitwise NOT.")
        .example("~ inet '255.0.0.255'", "0.255.255.0"),
    scalar("&(left inet, right inet) -> inet", |a, _| combine(a, "AND", |left, right| left & right))
        .about("Bitwise AND.")
        .example("inet '10.1.2.3' & inet '0.0.0.255'", "0.0.0.3"),
    scalar("|(left inet, right inet) -> inet", |a, _| combine(a, "OR", |left, right| left | right))
        .about("Bitwise OR.")
        .example("inet '10.1.2.3' | inet '0.0.0.255'", "10.1.2.255"),
    scalar("+(address inet, offset int8) -> inet", |a, _| advance(a.inet(0)?, a.int(1)?.into()))
        .about("The address so many places on.")
        .example("inet '10.0.0.255' + 1", "10.0.1.0"),
    scalar("+(offset int8, address inet) -> inet", |a, _| advance(a.inet(1)?, a.int(0)?.into()))
        .about("The address so many places on.")
        .example("1 + inet '10.0.0.255'", "10.0.1.0"),
    scalar("-(address inet, offset int8) -> inet", |a, _| advance(a.inet(0)?, -i128::from(a.int(1)?)))
        .about("The address so many places back.")
        .example("inet '10.0.1.0' - 1", "10.0.0.255"),
    scalar("-(left inet, right inet) -> int8", |a, _| {
        let (left, right) = same_size(a, "subtract")?;
        Ok(Value::Int((left.address().wrapping_sub(right.address()) as i128).try_into().map_err(|_| out_of_range())?))
    })
    .about("How far apart two addresses are.")
    .example("inet '10.0.1.0' - inet '10.0.0.0'", "256"),
    scalar("abbrev(address inet) -> text", |a, _| Ok(a.inet(0)?.to_string().into()))
        .about("The text of an address, without the prefix of a single host.")
        .example("abbrev(inet '10.1.0.0/32')", "10.1.0.0"),
    scalar("abbrev(network cidr) -> text", |a, _| Ok(abbreviated(a.inet(0)?).into()))
        .about("The text of a network, without the parts after its prefix.")
        .example("abbrev(cidr '10.1.0.0/16')", "10.1/16"),
    scalar("host(address inet) -> text", |a, _| Ok(a.inet(0)?.host().into()))
        .about("The text of the address, without its prefix.")
        .example("host(inet '10.1.2.3/8')", "10.1.2.3"),
    scalar("family(address inet) -> int4", |a, _| Ok(if a.inet(0)?.width() == 32 { 4 } else { 6 }.into()))
        .about("4 or 6.")
        .example("family(inet '::1')", "6"),
    scalar("masklen(address inet) -> int4", |a, _| Ok(Value::Int(a.inet(0)?.prefix().into())))
        .about("The length of the prefix, in bits.")
        .example("masklen(inet '10.1.2.3/8')", "8"),
    scalar("set_masklen(address inet|cidr, length int4) -> first", with_prefix)
        .about("The address with another prefix; -1 is the longest. A cidr loses the bits after it.")
        .example("set_masklen(cidr '10.1.2.0/24', 16)", "10.1.0.0/16"),
    scalar("network(address inet) -> cidr", |a, _| Ok(a.inet(0)?.to_cidr().into()))
        .about("The network that an address is in.")
        .example("network(inet '10.1.2.3/8')", "10.0.0.0/8"),
    scalar("broadcast(address inet) -> inet", |a, _| {
        a.inet(0).map(|inet| inet.with(inet.address() | inet.host_mask(), inet.prefix()).into())
    })
    .about("The last address of the network.")
    .example("broadcast(inet '10.1.2.3/24')", "10.1.2.255/24"),
    scalar("netmask(address inet) -> inet", |a, _| a.inet(0).map(|inet| inet.with(!inet.host_mask(), u8::MAX).into()))
        .about("The address whose bits are those of the prefix.")
        .example("netmask(inet '10.1.2.3/24')", "255.255.255.0"),
    scalar("hostmask(address inet) -> inet", |a, _| a.inet(0).map(|inet| inet.with(inet.host_mask(), u8::MAX).into()))
        .about("The address whose bits are those after the prefix.")
        .example("hostmask(inet '10.1.2.3/24')", "0.0.0.255"),
    scalar("inet_same_family(left inet, right inet) -> bool", |a, _| {
        Ok((a.inet(0)?.width() == a.inet(1)?.width()).into())
    })
    .about("Whether both are IPv4, or both IPv6.")
    .example("inet_same_family('10.1.2.3', '::1')", "f"),
    scalar("inet_merge(left inet, right inet) -> cidr", merge)
        .about("The smallest network that holds both.")
        .example("inet_merge('10.1.1.0/24', '10.1.2.0/24')", "10.1.0.0/22"),
    scalar("~(address macaddr|macaddr8) -> first", |a, _| edit_mac(a, |_, byte| !byte))
        .about("Bitwise NOT.")
        .example("~ macaddr '08:00:2b:01:02:03'", "f7:ff:d4:fe:fd:fc"),
    scalar("&(left macaddr|macaddr8, right same) -> first", |a, _| combine_macs(a, |left, right| left & right))
        .about("Bitwise AND.")
        .example("macaddr '08:00:2b:01:02:03' & '00:00:00:ff:ff:ff'", "00:00:00:01:02:03"),
    scalar("|(left macaddr|macaddr8, right same) -> first", |a, _| combine_macs(a, |left, right| left | right))
        .about("Bitwise OR.")
        .example("macaddr '08:00:2b:01:02:03' | '00:00:00:ff:ff:ff'", "08:00:2b:ff:ff:ff"),
    scalar("trunc(address macaddr|macaddr8) -> first", |a, _| edit_mac(a, |at, byte| if at < 3 { byte } else { 0 }))
        .about("The maker's prefix, and then zeros.")
        .example("trunc(macaddr '08:00:2b:01:02:03')", "08:00:2b:00:00:00"),
    scalar("macaddr8_set7bit(address macaddr8) -> macaddr8", |a, _| {
        edit_mac(a, |at, byte| if at == 0 { byte | 2 } else { byte })
    })
    .about("The address with its seventh bit set, as IPv6 uses it.")
    .example("macaddr8_set7bit('00:00:2b:01:02:03')", "02:00:2b:ff:fe:01:02:03"),
];

fn holds(whole: Inet, part: Inet, strictly: bool) -> bool {
    whole.width() == part.width()
        && whole.prefix() + u8::from(strictly) <= part.prefix()
        && part.address() & !whole.host_mask() == whole.network()
}

fn same_size(a: &[Value], verb: &str) -> Result<(Inet, Inet)> {
    let both = Some((a.inet(0)?, a.inet(1)?)).filter(|(left, right)| left.width() == right.width());
    both.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "cannot {verb} inet values of different sizes"))
}

fn combine(a: &[Value], verb: &str, operation: fn(u128, u128) -> u128) -> Result<Value> {
    let (left, right) = same_size(a, verb)?;
    Ok(left.with(operation(left.address(), right.address()), left.prefix().max(right.prefix())).into())
}

fn advance(inet: Inet, offset: i128) -> Result<Value> {
    let address = inet.address().checked_add_signed(offset).ok_or_else(out_of_range)?;
    let moved = inet.with(address, inet.prefix());
    if moved.address() == address { Ok(moved.into()) } else { Err(out_of_range()) }
}

fn out_of_range() -> Error {
    error!(NUMERIC_VALUE_OUT_OF_RANGE, "result is out of range")
}

fn with_prefix(a: &[Value], call: &Call) -> Result<Value> {
    let (inet, length) = (a.inet(0)?, a.int(1)?);
    if !(-1..=inet.width().into()).contains(&length) {
        return Err(error!(INVALID_PARAMETER_VALUE, "invalid mask length: {length}"));
    }
    let changed = inet.with(inet.address(), length.try_into().unwrap_or(u8::MAX));
    Ok(if call.ty == Type::Cidr { changed.to_cidr() } else { changed }.into())
}

fn merge(a: &[Value], _: &Call) -> Result<Value> {
    let (left, right) = (a.inet(0)?, a.inet(1)?);
    if left.width() != right.width() {
        return Err(error!(INVALID_PARAMETER_VALUE, "cannot merge addresses from different families"));
    }
    let shared = (left.address() ^ right.address()).leading_zeros() as u8 - (128 - left.width());
    Ok(left.with(left.address(), shared.min(left.prefix()).min(right.prefix())).to_cidr().into())
}

fn abbreviated(network: Inet) -> String {
    let (prefix, host) = (usize::from(network.prefix()), network.host());
    let parts = match network.width() {
        32 => Vec::from_iter(host.split('.').take(prefix.div_ceil(8).max(1))).join("."),
        _ if prefix > 96 && prefix <= 120 && host.contains('.') => {
            Vec::from_iter(host.split('.').take((prefix - 96).div_ceil(8).max(2))).join(".")
        }
        _ if prefix == 0 || prefix > 112 => host,
        _ => {
            let word = |at: usize| (network.address() >> (112 - 16 * at)) as u16;
            let words: Vec<u16> = (0..prefix.div_ceil(16).max(2)).map(word).collect();
            let zeros = |at: usize| words[at..].iter().take_while(|word| **word == 0).count();
            let spell = |words: &[u16]| Vec::from_iter(words.iter().map(|word| format!("{word:x}"))).join(":");
            match (0..words.len()).rev().max_by_key(|at| zeros(*at)).filter(|at| zeros(*at) > 0) {
                Some(at) => format!("{}::{}", spell(&words[..at]), spell(&words[at + zeros(at)..])),
                None => spell(&words),
            }
        }
    };
    format!("{parts}/{prefix}")
}

fn edit_mac(a: &[Value], edit: impl Fn(usize, u8) -> u8) -> Result<Value> {
    let bytes = mac::to_bytes(a.text(0)?).into_iter().enumerate();
    Ok(mac::from_bytes(&Vec::from_iter(bytes.map(|(at, byte)| edit(at, byte)))))
}

fn combine_macs(a: &[Value], operation: fn(u8, u8) -> u8) -> Result<Value> {
    let right = mac::to_bytes(a.text(1)?);
    edit_mac(a, |at, byte| operation(byte, right.get(at).copied().unwrap_or(0)))
}
