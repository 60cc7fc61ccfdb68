//! The simulated disk is as cruel as it claims, and the checker knows each anomaly.

mod disk;
mod history;
