//! Tests of `weir-database` through its public interface.
