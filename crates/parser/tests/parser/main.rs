//! Tests of `weir-parser` through its public interface.
