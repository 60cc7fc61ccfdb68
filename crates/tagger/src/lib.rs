//! A small model that labels each word of a sequence, and its training.
//!
//! The model is a linear-chain conditional random field. The caller splits its text into tokens and describes each by
//! [`Feature`]s, in a [`Sequence`]. A path of labels scores the sum of a weight for each feature with its token's
//! label, and a weight for each two labels in a row. A [`Trainer`] finds the weights, and a [`Model`] the best path.
//! Nothing here knows what the tokens or the labels are.
//!
//! | module | job |
//! |---|---|
//! | `feature` | Features, as hashes that never change |
//! | `sequence` | The input: tokens with their features |
//! | `model` | The weights in memory, and the search for the best paths |
//! | `stored` | The model as bytes |
//! | `train` | Gradient descent, pruning and rounding |
//! | `lattice` | The probability of each label, which training needs |

mod feature;
mod lattice;
mod model;
mod sequence;
mod stored;
mod train;

pub use feature::Feature;
pub use model::{Model, Path};
pub use sequence::{Label, Labels, Sequence};
pub use stored::Unreadable;
pub use train::{Settings, Trainer};
