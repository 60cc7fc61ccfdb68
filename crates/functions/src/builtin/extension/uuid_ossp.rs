//! `uuid-ossp`: identifiers of versions 1, 3, 4 and 5, as RFC 4122 lays them out.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};

use weir_types::{Result, Uuid, Value};

use super::pgcrypto::Algorithm;
use crate::builtin::uuid::{fill_random, random};
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("uuid_generate_v4() -> uuid", random)
        .volatile()
        .about("A random identifier.")
        .example("substr(uuid_generate_v4()::text, 15, 1)", "4"),
    scalar("uuid_generate_v1|uuid_generate_v1mc() -> uuid", of_the_time)
        .volatile()
        .about("An identifier made of the time and, in place of a MAC address, a random number.")
        .example("substr(uuid_generate_v1()::text, 15, 1)", "1"),
    scalar("uuid_generate_v3(namespace uuid, name text) -> uuid", |a, _| of_a_name(a, Algorithm::Md5, 3))
        .about("The identifier of a name, by MD5.")
        .example("uuid_generate_v3(uuid_ns_dns(), 'example.com')", "9073926b-929f-31c2-abc9-fad77ae3e8eb"),
    scalar("uuid_generate_v5(namespace uuid, name text) -> uuid", |a, _| of_a_name(a, Algorithm::Sha1, 5))
        .about("The identifier of a name, by SHA-1.")
        .example("uuid_generate_v5(uuid_ns_dns(), 'example.com')", "cfbff0d1-9375-5685-968c-48ce8b15ae17"),
    scalar("uuid_nil() -> uuid", |_, _| Ok(Uuid([0; 16]).into()))
        .about("The identifier that is all zeros.")
        .example("uuid_nil()", "00000000-0000-0000-0000-000000000000"),
    scalar("uuid_ns_dns() -> uuid", |_, _| namespace(0))
        .about("The namespace of host names.")
        .example("uuid_ns_dns()", "6ba7b810-9dad-11d1-80b4-00c04fd430c8"),
    scalar("uuid_ns_url() -> uuid", |_, _| namespace(1))
        .about("The namespace of URLs.")
        .example("uuid_ns_url()", "6ba7b811-9dad-11d1-80b4-00c04fd430c8"),
    scalar("uuid_ns_oid() -> uuid", |_, _| namespace(2))
        .about("The namespace of ISO's object identifiers.")
        .example("uuid_ns_oid()", "6ba7b812-9dad-11d1-80b4-00c04fd430c8"),
    scalar("uuid_ns_x500() -> uuid", |_, _| namespace(4))
        .about("The namespace of X.500's distinguished names.")
        .example("uuid_ns_x500()", "6ba7b814-9dad-11d1-80b4-00c04fd430c8"),
];

fn namespace(number: u128) -> Result<Value> {
    Ok(Uuid((0x6ba7b810_9dad_11d1_80b4_00c04fd430c8 + (number << 96)).to_be_bytes()).into())
}

fn of_a_name(a: &[Value], algorithm: Algorithm, version: u8) -> Result<Value> {
    let digest = algorithm.digest(&[&a.uuid(0)?.0[..], a.text(1)?.as_bytes()].concat());
    Ok(Uuid::of_version(version, std::array::from_fn(|at| digest[at])).into())
}

fn of_the_time(_: &[Value], call: &Call) -> Result<Value> {
    /// From the start of the Gregorian calendar to 1970, in tenths of a microsecond.
    const TICKS_TO_1970: i64 = 122_192_928_000_000_000;
    static LATEST: AtomicI64 = AtomicI64::new(0);
    static NODE: LazyLock<Result<[u8; 8]>> = LazyLock::new(|| {
        let mut node = [0; 8];
        fill_random(&mut node)?;
        // The multicast bit, which no network card's address has.
        node[2] |= 1;
        Ok(node)
    });
    LATEST.fetch_max(call.context.clock_time().0.saturating_mul(10).saturating_add(TICKS_TO_1970), Ordering::Relaxed);
    let (ticks, node) = (LATEST.fetch_add(1, Ordering::Relaxed).to_be_bytes(), NODE.clone()?);
    let bytes = [&ticks[4..], &ticks[2..4], &ticks[..2], &node].concat();
    Ok(Uuid::of_version(1, std::array::from_fn(|at| bytes[at])).into())
}
