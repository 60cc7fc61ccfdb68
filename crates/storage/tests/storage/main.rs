//! Tests of `weir-storage` through its public interface.
