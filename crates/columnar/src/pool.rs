//! The engine's threads, and how a connection's thread waits for them.

use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use futures::FutureExt;
use futures::future::RemoteHandle;
use tokio::runtime::{Builder, Runtime};
use weir_types::{Interrupt, Result};

use crate::error::{from_panic, internal};

/// Many times what the deepest plan that the engine accepts takes in an unoptimised build.
const STACK_BYTES: usize = 16 << 20;

/// Starts its threads when the first task comes, so a database that runs no large query has none.
pub struct Pool {
    threads: NonZeroUsize,
    runtime: OnceLock<Runtime>,
}

/// Gives the task's result. Dropping it ends the task.
pub type Task<T> = RemoteHandle<Result<T>>;

impl Pool {
    pub fn new(threads: NonZeroUsize) -> Pool {
        Pool { threads, runtime: OnceLock::new() }
    }

    pub fn threads(&self) -> usize {
        self.threads.get()
    }

    /// A panic in the task becomes its error.
    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = Result<T>> + Send + 'static) -> Result<Task<T>> {
        let caught =
            AssertUnwindSafe(task).catch_unwind().map(|end| end.unwrap_or_else(|panic| Err(from_panic(panic))));
        let (task, handle) = caught.remote_handle();
        self.runtime()?.spawn(task);
        Ok(handle)
    }

    pub fn runtime(&self) -> Result<&Runtime> {
        if let Some(runtime) = self.runtime.get() {
            return Ok(runtime);
        }
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(self.threads()).thread_name("weir-columnar").thread_stack_size(STACK_BYTES);
        if let Err(spare) = self.runtime.set(builder.build().map_err(internal)?) {
            spare.shutdown_background();
        }
        self.runtime()
    }
}

impl Drop for Pool {
    /// Does not wait, since the last owner may be one of the pool's own tasks, or an embedder's.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Blocks until `future` is ready or the statement is interrupted. Tokio's own way refuses to run in an embedder's task.
pub fn wait<T>(mut future: impl Future<Output = T> + Unpin, interrupt: &Interrupt) -> Result<T> {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        interrupt.check()?;
        match future.poll_unpin(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return Ok(output),
            Poll::Pending => thread::park_timeout(Interrupt::POLL),
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
