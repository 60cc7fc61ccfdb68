//! The stored form of a database, and the mark that says which database an object is in.
//!
//! An object of any database but `weir` has a prefix before its version byte: the byte 2, then the ids of the database
//! and of the object, little-endian.

use serde::{Deserialize, Serialize};
use weir_plan::ObjectId;
use weir_types::Result;

use crate::catalog::{DatabaseEntry, MAIN, Object};

const PLACED: u8 = 2;

pub fn encode_in(database: ObjectId, object: &Object) -> Result<Vec<u8>> {
    let bytes = super::encode(object)?;
    if database == MAIN || object.is_global() {
        return Ok(bytes);
    }
    Ok([&[PLACED][..], &database.0.to_le_bytes(), &object.id().0.to_le_bytes(), &bytes].concat())
}

/// Gives the object's database too, which means nothing for a global one.
pub fn decode_placed(key: u32, bytes: &[u8]) -> Result<(ObjectId, Object)> {
    let (database, id, bytes) = match bytes {
        [PLACED, a, b, c, d, e, f, g, h, rest @ ..] => {
            (ObjectId(u32::from_le_bytes([*a, *b, *c, *d])), u32::from_le_bytes([*e, *f, *g, *h]), rest)
        }
        _ => (MAIN, key, bytes),
    };
    Ok((database, super::decode(ObjectId(id), bytes)?))
}

#[derive(Serialize, Deserialize)]
pub struct StoredDatabase {
    name: String,
    owner: u32,
    connection_limit: i32,
    allows_connections: bool,
    is_template: bool,
    public_key: u32,
    rejects: u32,
}

impl StoredDatabase {
    pub fn new(entry: DatabaseEntry) -> StoredDatabase {
        let DatabaseEntry { name, connection_limit, allows_connections, is_template, public_key, .. } = entry;
        let (owner, rejects) = (entry.owner.0, entry.rejects.0);
        StoredDatabase { name, owner, connection_limit, allows_connections, is_template, public_key, rejects }
    }

    pub fn load(self, id: ObjectId) -> DatabaseEntry {
        let StoredDatabase { name, connection_limit, allows_connections, is_template, public_key, .. } = self;
        let (owner, rejects) = (ObjectId(self.owner), ObjectId(self.rejects));
        DatabaseEntry { id, name, owner, connection_limit, allows_connections, is_template, public_key, rejects }
    }
}
