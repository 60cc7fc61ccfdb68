//! Languages, and the words, sentences, stems and parts of speech of their texts.
