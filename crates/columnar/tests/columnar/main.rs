//! Tests of `weir-columnar` through its public interface.
