mod classifier;
mod clusters;
mod messages;
