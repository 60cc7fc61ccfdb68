//! Tests of `weir-types` through its public interface.

mod budget;
mod calendar;
mod cases;
mod forms;
mod input;
mod numeric;
mod values;
