//! Tests of `weir-exec` through its public interface.
