//! Parsing, standardising and geocoding postal addresses.
