//! Tests of `weir-types` through its public interface.
