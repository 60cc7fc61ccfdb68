//! The parser, through its public interface.

mod errors;
mod expressions;
mod fingerprints;
mod fuzz;
mod lexing;
mod limits;
mod scripts;
mod statements;
mod trees;
