//! A real-time data platform that speaks PostgreSQL's protocol and SQL.
