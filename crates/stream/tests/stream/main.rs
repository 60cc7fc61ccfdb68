//! Tests of `weir-stream` through its public interface.
