//! The extensions that `CREATE EXTENSION` knows. Weir loads no code: these are names for groups of built-in functions.

use weir_functions::Registry;
use weir_plan::ObjectId;

pub struct Available {
    pub name: &'static str,
    pub version: &'static str,
    pub about: &'static str,
    /// All that it has in PostgreSQL, whether Weir has them or not.
    pub functions: &'static [&'static str],
}

/// Those that every database has, each with its id and schema. pg_dump skips `sys` as a part of the second.
pub const BUILT_IN: [(ObjectId, &str, &str); 2] =
    [(ObjectId(13500), "plpgsql", "pg_catalog"), (ObjectId(13501), "weir", "sys")];

#[rustfmt::skip]
pub const AVAILABLE: &[Available] = &[
    Available { name: "btree_gin", version: "1.3", about: "GIN operator classes for plain types", functions: &[] },
    Available { name: "btree_gist", version: "1.7", about: "GiST operator classes for plain types", functions: &[] },
    Available {
        name: "fuzzystrmatch", version: "1.1", about: "how alike two strings look or sound",
        functions: &[
            "difference", "dmetaphone", "dmetaphone_alt", "levenshtein", "levenshtein_less_equal", "metaphone",
            "soundex", "text_soundex",
        ],
    },
    Available {
        name: "pg_trgm", version: "1.6", about: "similarity of text by its trigrams",
        functions: &["set_limit", "show_limit", "show_trgm", "similarity", "strict_word_similarity", "word_similarity"],
    },
    Available {
        name: "pgcrypto", version: "1.3", about: "cryptographic functions",
        functions: &[
            "armor", "crypt", "dearmor", "decrypt", "decrypt_iv", "digest", "encrypt", "encrypt_iv", "gen_random_bytes",
            "gen_random_uuid", "gen_salt", "hmac", "pgp_armor_headers", "pgp_key_id", "pgp_pub_decrypt",
            "pgp_pub_decrypt_bytea", "pgp_pub_encrypt", "pgp_pub_encrypt_bytea", "pgp_sym_decrypt",
            "pgp_sym_decrypt_bytea", "pgp_sym_encrypt", "pgp_sym_encrypt_bytea",
        ],
    },
    Available { name: "plpgsql", version: "1.0", about: "PL/pgSQL procedural language", functions: &[] },
    Available { name: "unaccent", version: "1.1", about: "text without its accents", functions: &["unaccent"] },
    Available {
        name: "uuid-ossp", version: "1.1", about: "functions that make UUIDs",
        functions: &[
            "uuid_generate_v1", "uuid_generate_v1mc", "uuid_generate_v3", "uuid_generate_v4", "uuid_generate_v5",
            "uuid_nil", "uuid_ns_dns", "uuid_ns_oid", "uuid_ns_url", "uuid_ns_x500",
        ],
    },
    Available { name: "weir", version: "1.0", about: "Weir's own system views", functions: &[] },
];

pub fn is_built_in(id: ObjectId) -> bool {
    BUILT_IN.iter().any(|(known, ..)| *known == id)
}

pub fn find(name: &str) -> Option<&'static Available> {
    AVAILABLE.iter().find(|available| available.name == name)
}

impl Available {
    pub fn lacking(&self, functions: &Registry) -> Vec<&'static str> {
        self.functions.iter().copied().filter(|name| functions.kind(name).is_none()).collect()
    }
}
