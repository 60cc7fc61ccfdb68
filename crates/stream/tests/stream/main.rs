//! Tests of `weir-stream` through its public interface. Live views need SQL, so their tests are with `weir-database`.

mod rejects;
mod watch;
