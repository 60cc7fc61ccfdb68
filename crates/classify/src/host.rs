//! What long work asks of the program around it.

/// The host has ended the work, and remembers why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stopped;

pub trait Host {
    /// Called often.
    fn check(&self) -> Result<(), Stopped>;
    /// The work now holds about this much in all.
    fn hold(&self, bytes: usize) -> Result<(), Stopped>;
}

/// Sets no limits.
impl Host for () {
    fn check(&self) -> Result<(), Stopped> {
        Ok(())
    }

    fn hold(&self, _: usize) -> Result<(), Stopped> {
        Ok(())
    }
}

/// A host as one step of the work sees it, which need not know what the steps before it hold.
#[derive(Clone, Copy)]
pub(crate) struct Besides<'a>(pub usize, pub &'a dyn Host);

impl Host for Besides<'_> {
    fn check(&self) -> Result<(), Stopped> {
        self.1.check()
    }

    fn hold(&self, bytes: usize) -> Result<(), Stopped> {
        self.1.hold(self.0 + bytes)
    }
}
