//! Sorts texts into classes that it has learned, or into clusters.
//!
//! ```text
//! texts --features--> counts --vectors--> TF-IDF --+--svm--> classifier --stored--> bytes
//!                                                  \--graph--> cluster
//! ```
//!
//! Both first put their rows in the order of their texts' hashes, so results depend on which rows there are, and never
//! on the order in which they came.

mod classifier;
mod cluster;
mod features;
mod graph;
mod host;
mod stored;
mod svm;
mod train;
mod vectors;

pub use classifier::{Class, Classifier, Scores};
pub use cluster::{Clusters, MOST_CLUSTERS, cluster};
pub use host::{Host, Stopped};
pub use stored::Unreadable;
pub use train::{Examples, MOST_CLASSES, Untrainable};
