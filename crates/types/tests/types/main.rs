//! Tests of `weir-types` through its public interface.

mod calendar;
mod cases;
mod forms;
mod input;
mod numeric;
mod values;
