//! The HTTP services and the console.
