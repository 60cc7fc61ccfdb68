//! Compiles programs, keeps their code for later runs, and calls it.
#![expect(unsafe_code)]

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;

use arrow::buffer::Buffer;
use arrow::datatypes::ArrowNativeType;
use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use parking_lot::Mutex;
use weir_types::Result;

use super::emit::emit;
use super::program::{Program, Sink};
use crate::error::internal;

/// Each takes a page or two.
const MOST_KEPT: usize = 256;

/// Takes the number of rows, the addresses of the buffers, of the groups and of the sinks, and the constants.
type Entry = unsafe extern "C" fn(usize, *const *const u8, *const i64);

#[derive(Default)]
pub struct Codes(Mutex<HashMap<Program, Arc<Code>>>);

pub struct Code {
    program: Program,
    entry: Entry,
    _memory: Memory,
}

/// Memory that code may write any bits to.
pub struct Place<'a> {
    start: *mut u8,
    bytes: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

struct Memory(Mutex<Option<JITModule>>);

impl Codes {
    /// `None` where Cranelift does not know the processor, or the system will not let memory be run.
    pub(super) fn get(&self, program: Program) -> Option<Arc<Code>> {
        if let Some(code) = self.0.lock().get(&program) {
            return Some(code.clone());
        }
        let (code, mut kept) = (Arc::new(Code::compile(program.clone())?), self.0.lock());
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        kept.insert(program, code.clone());
        Some(code)
    }
}

impl Code {
    fn compile(program: Program) -> Option<Code> {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed").ok()?;
        flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }).ok()?;
        let isa = cranelift_native::builder().ok()?.finish(Flags::new(flags)).ok()?;
        let mut memory = Memory(Mutex::new(Some(JITModule::new(JITBuilder::with_isa(isa, default_libcall_names())))));
        let module = memory.0.get_mut().as_mut()?;
        let mut context = module.make_context();
        emit(&program, &mut context.func, module.target_config());
        let function = module.declare_anonymous_function(&context.func.signature).ok()?;
        let defined = module.define_function(function, &mut context);
        debug_assert!(defined.is_ok(), "{defined:?}");
        defined.ok().and_then(|()| module.finalize_definitions().ok())?;
        // SAFETY: `emit` has given the function this signature, with the system's calling convention.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(function)) };
        Some(Code { program, entry, _memory: memory })
    }

    /// `groups` has one for each row if a sink is by group.
    pub fn run(
        &self,
        rows: usize,
        buffers: &[Buffer],
        constants: &[i64],
        groups: &[u32],
        places: Vec<Place>,
    ) -> Result<()> {
        let Program { forms, sinks, .. } = &self.program;
        let states = groups.iter().fold(0, |last, group| last.max(*group)) as usize + 1;
        let has_room = |(sink, place): (&Sink, &Place)| match sink {
            Sink::Rows(_, part) => place.bytes >= rows * part.bytes(),
            Sink::Groups(_, combine) => groups.len() == rows && place.bytes >= states * combine.bytes(),
        };
        let is_sound = (buffers.len(), constants.len(), places.len())
            == (forms.len(), self.program.constants, sinks.len())
            && forms.iter().zip(buffers).all(|(form, buffer)| buffer.len() * 8 >= rows * form.bits())
            && sinks.iter().zip(&places).all(has_room);
        if !is_sound {
            return Err(internal("compiled code has not been given what it reads and writes"));
        }
        let reads = buffers.iter().map(Buffer::as_ptr).chain([groups.as_ptr().cast()]);
        let addresses = Vec::from_iter(reads.chain(places.iter().map(|place| place.start.cast_const())));
        // SAFETY: the code touches no memory but that which has just been measured, and none of its instructions can trap.
        unsafe { (self.entry)(rows, addresses.as_ptr(), constants.as_ptr()) };
        Ok(())
    }
}

impl Place<'_> {
    pub fn of<T: ArrowNativeType>(numbers: &mut [T]) -> Place<'_> {
        Place { bytes: size_of_val(numbers), start: numbers.as_mut_ptr().cast(), borrow: PhantomData }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(module) = self.0.get_mut().take() {
            // SAFETY: its one function is called only through the `Code` that owns this.
            unsafe { module.free_memory() };
        }
    }
}
