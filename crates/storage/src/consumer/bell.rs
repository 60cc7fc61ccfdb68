//! What a consumer sleeps on.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// One thread waits on it. A ring that comes before the wait is not lost.
#[derive(Default)]
pub struct Bell {
    state: Mutex<State>,
    rung: Condvar,
}

#[derive(Default)]
struct State {
    has_news: bool,
    is_hurried: bool,
    is_listening: bool,
}

impl Bell {
    /// Ends a [`Bell::wait`], but not a nap.
    pub fn ring(&self) {
        let mut state = self.state.lock();
        state.has_news = true;
        if std::mem::take(&mut state.is_listening) {
            self.rung.notify_one();
        }
    }

    /// Ends either.
    pub fn hurry(&self) {
        self.state.lock().is_hurried = true;
        self.rung.notify_one();
    }

    /// Sleeps until there is news, or for at most this long.
    pub fn wait(&self, longest: Option<Duration>) {
        let mut state = self.state.lock();
        if !state.has_news && !state.is_hurried {
            state.is_listening = true;
            match longest {
                Some(longest) => drop(self.rung.wait_for(&mut state, longest)),
                None => self.rung.wait(&mut state),
            }
        }
        *state = State::default();
    }

    /// Lets news gather, which spares each commit the cost of waking a thread.
    pub fn nap(&self, length: Duration) {
        let mut state = self.state.lock();
        if !state.is_hurried {
            self.rung.wait_for(&mut state, length);
        }
        *state = State::default();
    }
}
