//! The text of PDF, Word, HTML and XML documents.
