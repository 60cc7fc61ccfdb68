//! Keywords, and where each class of them may serve as a name. Weir's own words are all unreserved.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeywordClass {
    /// A name like any other.
    Unreserved,
    /// May name a column or table, but not a function or type.
    ColumnName,
    /// May name a function or type, but not a column or table.
    FunctionName,
    /// May only follow `AS` or a dot, or label a select item.
    Reserved,
}

/// Every keyword in lower case: all that restrict names, and the unreserved ones of Weir's statements.
pub fn keywords() -> impl Iterator<Item = (&'static str, KeywordClass)> {
    RESTRICTED
        .into_iter()
        .chain([(UNRESERVED, KeywordClass::Unreserved)])
        .flat_map(|(words, class)| words.iter().map(move |word| (*word, class)))
}

/// A word that is no keyword counts as unreserved.
pub(crate) fn class_of(word: &str) -> KeywordClass {
    RESTRICTED
        .into_iter()
        .find(|(words, _)| words.binary_search(&word).is_ok())
        .map_or(KeywordClass::Unreserved, |(_, class)| class)
}

/// Whether the word labels a select item only after `AS`.
pub fn needs_as(word: &str) -> bool {
    NEED_AS.binary_search(&word).is_ok()
}

const RESTRICTED: [(&[&str], KeywordClass); 3] = [
    (RESERVED, KeywordClass::Reserved),
    (COLUMN_NAMES, KeywordClass::ColumnName),
    (FUNCTION_NAMES, KeywordClass::FunctionName),
];

// Each list is sorted, for binary search.

#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "all", "analyse", "analyze", "and", "any", "array", "as", "asc", "asymmetric", "both", "case", "cast", "check",
    "collate", "column", "constraint", "create", "current_catalog", "current_date", "current_role", "current_time",
    "current_timestamp", "current_user", "default", "deferrable", "desc", "distinct", "do", "else", "end", "except",
    "false", "fetch", "for", "foreign", "from", "grant", "group", "having", "in", "initially", "intersect", "into",
    "lateral", "leading", "limit", "localtime", "localtimestamp", "not", "null", "offset", "on", "only", "or", "order",
    "placing", "primary", "references", "returning", "select", "session_user", "some", "symmetric", "table", "then",
    "to", "trailing", "true", "union", "unique", "user", "using", "variadic", "when", "where", "window", "with",
];

#[rustfmt::skip]
const COLUMN_NAMES: &[&str] = &[
    "between", "bigint", "bit", "boolean", "char", "character", "coalesce", "dec", "decimal", "exists", "extract",
    "float", "greatest", "grouping", "inout", "int", "integer", "interval", "least", "national", "nchar", "none",
    "normalize", "nullif", "numeric", "out", "overlay", "position", "precision", "real", "row", "setof", "smallint",
    "substring", "time", "timestamp", "treat", "trim", "values", "varchar", "xmlattributes", "xmlconcat", "xmlelement",
    "xmlexists", "xmlforest", "xmlnamespaces", "xmlparse", "xmlpi", "xmlroot", "xmlserialize", "xmltable",
];

#[rustfmt::skip]
const FUNCTION_NAMES: &[&str] = &[
    "authorization", "binary", "collation", "concurrently", "cross", "current_schema", "freeze", "full", "ilike",
    "inner", "is", "isnull", "join", "left", "like", "natural", "notnull", "outer", "overlaps", "right", "similar",
    "tablesample", "verbose",
];

#[rustfmt::skip]
const NEED_AS: &[&str] = &[
    "array", "as", "char", "character", "create", "day", "except", "fetch", "filter", "for", "from", "grant", "group",
    "having", "hour", "intersect", "into", "isnull", "limit", "minute", "month", "notnull", "offset", "on", "order",
    "over", "overlaps", "precision", "returning", "second", "to", "union", "varying", "where", "window", "with",
    "within", "without", "year",
];

#[rustfmt::skip]
const UNRESERVED: &[&str] = &[
    "abort", "add", "alter", "at", "begin", "by", "cascade", "characteristics", "checkpoint", "commit", "committed",
    "copy", "csv", "data", "day", "deallocate", "delete", "delimiter", "discard", "double", "drop", "encoding",
    "escape", "events", "execute", "explain", "filter", "first", "force", "header", "hour", "if", "index", "insert",
    "isolation", "key", "last", "level", "live", "local", "materialized", "minute", "month", "next", "no", "nulls",
    "operator", "ordinality", "prepare", "quote", "read", "recursive", "repeatable", "replace", "reset", "restrict",
    "rollback", "rows", "schema", "second", "serializable", "session", "set", "show", "start", "stdin", "stdout",
    "stream", "tablespace", "transaction", "truncate", "uncommitted", "unknown", "unlogged", "update", "vacuum",
    "varying", "view", "without", "work", "write", "year", "zone",
];
