//! Tests of `weir-contact` through its public interface.

mod emails;
mod hostile;
mod names;
mod phones;
