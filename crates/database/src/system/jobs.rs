//! `sys.jobs` and `sys.job_runs`.

pub const ID: u32 = 118;
