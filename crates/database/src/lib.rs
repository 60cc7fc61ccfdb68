//! Connections, DDL and system views.
