//! `sys.expectations`.

use super::View;

pub const OF_SYS: &[View] = &[];
