//! What reading one document may cost.
//!
//! Work is counted in bytes: each that is unpacked, parsed or searched, every time that it is. So one limit stops a
//! bomb, a cycle and parts that call each other, whatever their form, and the same count heeds the interrupt.

use std::cell::{Cell, RefCell};

use weir_types::{Crew, Reservation, Result, error};

/// Any document may take so much work, and so much more for each of its bytes. Real ones take 5 to 20.
const FREE_WORK: usize = 256 << 20;
const WORK_PER_BYTE: usize = 32;
const MOST_MEMORY: usize = 1 << 30;
/// The interrupt is checked after so much work.
const STRIDE: usize = 64 << 10;

pub(crate) struct Meter<'a> {
    pub crew: &'a Crew,
    pub most_work: usize,
    work: Cell<usize>,
    next_check: Cell<usize>,
    memory: RefCell<Reservation>,
}

/// Memory that is given back when this is dropped.
pub(crate) struct Held<'a> {
    pub meter: &'a Meter<'a>,
    bytes: Cell<usize>,
}

impl<'a> Meter<'a> {
    pub fn new(document_bytes: usize, crew: &'a Crew) -> Meter<'a> {
        let (most_work, memory) = (FREE_WORK + WORK_PER_BYTE * document_bytes, crew.budget.reservation().into());
        Meter { crew, most_work, work: Cell::new(0), next_check: Cell::new(0), memory }
    }

    #[inline]
    pub fn spend(&self, bytes: usize) -> Result<()> {
        self.work.set(self.work.get().saturating_add(bytes));
        if self.work.get() < self.next_check.get() { Ok(()) } else { self.check() }
    }

    pub fn hold(&'a self, bytes: usize) -> Result<Held<'a>> {
        let held = Held::new(self);
        held.grow(bytes).map(|()| held)
    }

    fn check(&self) -> Result<()> {
        self.crew.interrupt.check()?;
        if self.work.get() > self.most_work {
            return Err(error!(
                PROGRAM_LIMIT_EXCEEDED,
                "the document expands to more than {} MiB",
                self.most_work >> 20
            )
            .with_detail("A part of it counts each time that it is used."));
        }
        self.next_check.set(self.work.get() + STRIDE);
        Ok(())
    }
}

impl<'a> Held<'a> {
    pub fn new(meter: &'a Meter<'a>) -> Held<'a> {
        Held { meter, bytes: Cell::new(0) }
    }

    pub fn grow(&self, bytes: usize) -> Result<()> {
        let mut memory = self.meter.memory.borrow_mut();
        if memory.bytes().saturating_add(bytes) > MOST_MEMORY {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "the document takes more than 1 GiB of memory to read"));
        }
        memory.grow(bytes).map(|()| self.bytes.set(self.bytes.get() + bytes))
    }

    /// Grows to at least so much.
    pub fn reach(&self, bytes: usize) -> Result<()> {
        if bytes > self.bytes.get() { self.grow(bytes - self.bytes.get()) } else { Ok(()) }
    }

    /// Takes over what another holds.
    pub fn adopt(&self, other: &Held<'_>) {
        self.bytes.set(self.bytes.get() + other.bytes.take());
    }

    pub fn release(&self) {
        self.meter.memory.borrow_mut().shrink(self.bytes.take());
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.release();
    }
}
