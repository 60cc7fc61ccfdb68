//! The list of settings. A setting is here only with the values that Weir honours.

use std::sync::LazyLock;

use weir_functions::SERVER_VERSION;

use super::hints::HINTS;
use super::syntax::Syntax;

pub struct Definition {
    pub name: &'static str,
    pub default: &'static str,
    pub syntax: Syntax,
    /// The values that Weir honours, if PostgreSQL has others; they are refused with 0A000.
    pub only: Option<&'static [&'static str]>,
    /// Clients are told of each change.
    pub reported: bool,
    pub description: &'static str,
}

const ISOLATION: Syntax = Syntax::Choice(&["serializable", "repeatable read", "read committed", "read uncommitted"]);
const MESSAGES: Syntax =
    Syntax::Choice(&["debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"]);
const COMMIT: Syntax = Syntax::Choice(&["local", "remote_write", "remote_apply", "on", "off"]);
const INTERVAL: Syntax = Syntax::Choice(&["postgres", "postgres_verbose", "sql_standard", "iso_8601"]);
const C_LOCALES: &[&str] = &["C", "POSIX", "C.UTF-8", "C.utf8"];
const CONFLICT: Syntax = Syntax::Choice(&["error", "use_variable", "use_column"]);
const REPLICATION: Syntax = Syntax::Choice(&["origin", "replica", "local"]);
const ENGINE: Syntax = Syntax::Choice(&["auto", "row", "columnar"]);

/// In the order of `SHOW ALL`.
pub static DEFINITIONS: LazyLock<Vec<&Definition>> = LazyLock::new(|| {
    let mut all = Vec::from_iter(HONOURED.iter().chain(HINTS));
    all.sort_by_key(|definition| definition.name.to_lowercase());
    all
});

static HONOURED: &[Definition] = &[
    define("application_name", "", Syntax::Label, "The name that the client goes by.").reported(),
    define("array_nulls", "on", Syntax::Boolean, "Whether NULL in an array's text is a null.").only(&["on"]),
    define("bytea_output", "hex", Syntax::Choice(&["escape", "hex"]), "The text form of bytea."),
    define("check_function_bodies", "on", Syntax::Boolean, "Whether function bodies are checked when created."),
    define("client_encoding", "UTF8", Syntax::Encoding, "The encoding of the client's text.").reported(),
    define("client_min_messages", "notice", MESSAGES, "The least severe message that the client is sent."),
    define("DateStyle", "ISO, MDY", Syntax::DateStyle, "The text form of dates.").reported(),
    define("deadlock_timeout", "1s", Syntax::Milliseconds, "The longest that a deadlock may go unnoticed."),
    define("default_table_access_method", "heap", Syntax::Text, "The access method of new tables.").only(&["heap"]),
    define("default_tablespace", "", Syntax::Text, "The tablespace of new tables.").only(&["", "pg_default"]),
    define("default_text_search_config", "pg_catalog.english", Syntax::Text, "How text search reads a text."),
    define("default_transaction_deferrable", "off", Syntax::Boolean, "Whether new transactions are deferrable."),
    define("default_transaction_isolation", "read committed", ISOLATION, "The isolation level of new transactions."),
    define("default_transaction_read_only", "off", Syntax::Boolean, "Whether new transactions are read-only.")
        .reported(),
    define("default_with_oids", "off", Syntax::Boolean, "Whether new tables have a column of ids.").only(&["off"]),
    define("escape_string_warning", "on", Syntax::Boolean, "Whether to warn of backslash escapes in plain strings."),
    define("extra_float_digits", "1", Syntax::Integer(-15, 3), "Above 0, floats print in their shortest exact form."),
    define("idle_in_transaction_session_timeout", "0", Syntax::Milliseconds, "How long a transaction may idle."),
    define("idle_session_timeout", "0", Syntax::Milliseconds, "How long a connection may idle."),
    define("in_hot_standby", "off", Syntax::Fixed, "Whether this server is a standby.").reported(),
    define("integer_datetimes", "on", Syntax::Fixed, "Whether times are held as integers.").reported(),
    define("IntervalStyle", "postgres", INTERVAL, "The text form of intervals.").reported(),
    define("is_superuser", "on", Syntax::Fixed, "Whether the current user is a superuser.").reported(),
    define("jit", "on", Syntax::Boolean, "Whether the columnar engine compiles hot expressions to machine code."),
    define("jit_above_cost", "100000", Syntax::Real(-1), "After how many rows an expression is hot."),
    define("lc_collate", "C", Syntax::Fixed, "The collation of text."),
    define("lc_ctype", "C.UTF-8", Syntax::Fixed, "The classification of characters."),
    define("lc_messages", "C", Syntax::Text, "The language of messages.").only(C_LOCALES),
    define("lc_monetary", "C", Syntax::Text, "The text form of money.").only(C_LOCALES),
    define("lc_numeric", "C", Syntax::Text, "The separators that to_char puts in numbers.").only(C_LOCALES),
    define("lc_time", "C", Syntax::Text, "The language of to_char's days and months.").only(C_LOCALES),
    define("lock_timeout", "0", Syntax::Milliseconds, "How long a statement may wait for a lock."),
    define("log_min_duration_statement", "-1", Syntax::Threshold, "A statement this slow is logged; -1 for none."),
    define("max_identifier_length", "63", Syntax::Fixed, "The most bytes in a name."),
    define("max_index_keys", "32", Syntax::Fixed, "The most columns in an index."),
    define(
        "password_encryption",
        "scram-sha-256",
        Syntax::Choice(&["md5", "scram-sha-256"]),
        "How passwords are kept.",
    )
    .only(&["scram-sha-256"]),
    define("plpgsql.check_asserts", "on", Syntax::Boolean, "Whether ASSERT tests its condition."),
    define("plpgsql.extra_errors", "none", Syntax::ExtraChecks, "Further checks of PL/pgSQL that fail."),
    define("plpgsql.extra_warnings", "none", Syntax::ExtraChecks, "Further checks of PL/pgSQL that warn."),
    define("plpgsql.print_strict_params", "off", Syntax::Boolean, "Whether INTO STRICT shows the values that it had."),
    define("plpgsql.variable_conflict", "error", CONFLICT, "What a name means that a variable and a column share."),
    define("role", "none", Syntax::Text, "The role that SET ROLE has chosen."),
    define("quote_all_identifiers", "off", Syntax::Boolean, "Whether definitions quote every name.").only(&["off"]),
    define("row_security", "on", Syntax::Boolean, "Whether row security policies filter rows or raise an error."),
    define("search_path", "\"$user\", public", Syntax::Names, "The schemas in which a plain name is looked up."),
    define("server_encoding", "UTF8", Syntax::Fixed, "The encoding of stored text.").reported(),
    define("server_version", SERVER_VERSION, Syntax::Fixed, "The version of the server.").reported(),
    define("server_version_num", "150000", Syntax::Fixed, "The version of PostgreSQL's SQL, as a number."),
    define("session_authorization", crate::NAME, Syntax::Text, "The user of this connection.").reported(),
    define("session_replication_role", "origin", REPLICATION, "As a replica, most triggers and all foreign keys rest."),
    define("standard_conforming_strings", "on", Syntax::Boolean, "Whether a backslash in a string is plain.")
        .reported(),
    define("statement_timeout", "0", Syntax::Milliseconds, "How long a statement may take; 0 for no limit."),
    define("synchronous_commit", "on", COMMIT, "Whether a commit waits for the disk."),
    define("TimeZone", "UTC", Syntax::Zone, "The time zone in which times are read and shown.").reported(),
    define("transaction_deferrable", "off", Syntax::Boolean, "Whether this transaction is deferrable."),
    define("transaction_isolation", "read committed", ISOLATION, "The isolation level of this transaction."),
    define("transaction_read_only", "off", Syntax::Boolean, "Whether this transaction is read-only."),
    define("transform_null_equals", "off", Syntax::Boolean, "Whether = NULL means IS NULL.").only(&["off"]),
    define("weir.answer_from_views", "on", Syntax::Boolean, "Whether a live view answers a query that repeats it."),
    define("weir.engine", "auto", ENGINE, "The engine that runs queries."),
    define(
        "weir.idempotency_timeout",
        "1d",
        Syntax::Milliseconds,
        "How long an Idempotency-Key is kept; 0 for no limit.",
    ),
    define("xmloption", "content", Syntax::Choice(&["content", "document"]), "How text is read as XML."),
];

pub fn find(name: &str) -> Option<&'static Definition> {
    HONOURED.iter().chain(HINTS).find(|definition| definition.name.eq_ignore_ascii_case(name))
}

pub(super) const fn define(
    name: &'static str,
    default: &'static str,
    syntax: Syntax,
    description: &'static str,
) -> Definition {
    Definition { name, default, syntax, only: None, reported: false, description }
}

impl Definition {
    const fn only(self, values: &'static [&'static str]) -> Definition {
        Definition { only: Some(values), ..self }
    }

    const fn reported(self) -> Definition {
        Definition { reported: true, ..self }
    }
}
