//! Tests of `weir` through its public interface.
