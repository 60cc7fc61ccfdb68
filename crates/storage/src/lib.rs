//! Tables, streams, indexes, transactions, the log and checkpoints.
