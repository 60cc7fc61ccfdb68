//! Benchmarks of Weir against a peer.
fn main() {}
