mod bad_input;
mod changes;
mod decisions;
mod kinds;
mod learning;
mod small_tables;
mod table;
