//! Tests of `weir-plan` through its public interface.
