//! Tests of `weir-functions` through its public interface.
