//! Storage, through its public interface.
