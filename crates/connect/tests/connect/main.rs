//! Uses the clients through the traits of `weir-link`. What needs a real server is tested in `tests/federation`.

mod files;
mod hub;
mod mock_hub;
mod sqlite;
