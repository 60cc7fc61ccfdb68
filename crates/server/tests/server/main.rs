//! Tests of `weir-server` through its public interface.
