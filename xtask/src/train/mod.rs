//! Trains the built-in models. Each has a module here, which reads its labelled sets and writes the model's file.

mod address;
mod entities;
mod names;
mod speech;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Trains one model, given the workspace's folder.
type Train = fn(&Path, &Training) -> Result<()>;

const MODELS: &[(&str, Train)] =
    &[("address", address::run), ("entities", entities::run), ("names", names::run), ("speech", speech::run)];

#[derive(clap::Args)]
pub struct Training {
    /// The model's name
    model: String,
    /// The folder that holds the labelled sets
    #[arg(long)]
    pub data: PathBuf,
    /// Write no model, but cross-validate in this many folds
    #[arg(long)]
    pub folds: Option<usize>,
    /// With --folds, list the rows that came out wrong
    #[arg(long, requires = "folds")]
    pub errors: bool,
}

pub fn run(root: &Path, training: &Training) -> Result<()> {
    let names = || MODELS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let model = MODELS.iter().find(|(name, _)| *name == training.model);
    let (_, train) = model.with_context(|| format!("no model is named {}: there are {}", training.model, names()))?;
    train(root, training)
}
