//! Batches in a file that has no name, and so is gone once it is closed, also by a crash.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::datatypes::{Field, Schema};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use weir_types::{Error, Result, error};

use crate::batch::Batch;
use crate::error::internal;
use crate::os;
use crate::run::Step;

/// All queries together may spill so many times the memory limit, which is what their buckets can then take back.
const MOST_TIMES_MEMORY: u64 = 8;
/// They leave this much of the disk to the log and to checkpoints, and look each time that a file has grown by a
/// sixteenth of it.
const SPARE_BYTES: u64 = 1 << 30;

/// Where the files of all queries go.
pub struct Folder {
    path: PathBuf,
    bytes: AtomicU64,
}

pub struct SpillFile {
    file: File,
    len: AtomicU64,
    step: Step,
}

/// Some batches of a file, in order.
#[derive(Clone, Default)]
pub struct Pieces {
    /// Each with its offset and its length.
    list: Vec<(Arc<SpillFile>, u64, usize)>,
    rows: usize,
}

impl Folder {
    pub fn new(path: PathBuf) -> Folder {
        Folder { path, bytes: AtomicU64::new(0) }
    }
}

impl SpillFile {
    pub fn create(step: &Step) -> Result<Arc<SpillFile>> {
        let file = tempfile::tempfile_in(&step.run.pool.folder.path).map_err(failed)?;
        Ok(Arc::new(SpillFile { file, len: AtomicU64::new(0), step: step.clone() }))
    }

    /// Gives the offset of so many more bytes.
    fn extend(&self, bytes: u64) -> Result<u64> {
        let run = &self.step.run;
        let (offset, total) = (self.len.fetch_add(bytes, Relaxed), run.pool.folder.bytes.fetch_add(bytes, Relaxed));
        if total + bytes > MOST_TIMES_MEMORY.saturating_mul(run.budget.limit() as u64) {
            return Err(self.refusal(format!("Queries may spill {MOST_TIMES_MEMORY} times as much as --memory.")));
        }
        let stretch = |offset: u64| offset.div_ceil(SPARE_BYTES / 16);
        if stretch(offset) != stretch(offset + bytes) && os::free_bytes(&self.file).is_some_and(|it| it < SPARE_BYTES) {
            return Err(self.refusal("The disk has too little room left for it to spill.".to_owned()));
        }
        self.step.count("Spilled Bytes", bytes as usize);
        Ok(offset)
    }

    fn refusal(&self, detail: String) -> Error {
        self.step.run.has_outgrown_disk.store(true, Relaxed);
        error!(OUT_OF_MEMORY, "out of memory").with_detail(detail).with_hint("Narrow the query, or raise --memory.")
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        self.step.run.pool.folder.bytes.fetch_sub(*self.len.get_mut(), Relaxed);
    }
}

impl Pieces {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn write(&mut self, file: &Arc<SpillFile>, batch: Batch) -> Result<()> {
        file.step.run.check()?;
        let fields = batch.columns.iter().map(|column| Field::new("", column.data_type().clone(), true));
        let (schema, rows) = (Arc::new(Schema::new(Vec::from_iter(fields))), batch.rows);
        let mut writer = StreamWriter::try_new(Vec::with_capacity(batch.size() + 1024), &schema).map_err(internal)?;
        writer.write(&batch.detached().into_record_batch(&schema)?).map_err(internal)?;
        let bytes = writer.into_inner().map_err(internal)?;
        let offset = file.extend(bytes.len() as u64)?;
        file.file.write_all_at(&bytes, offset).map_err(failed)?;
        self.list.push((file.clone(), offset, bytes.len()));
        self.rows += rows;
        Ok(())
    }

    pub fn append(&mut self, later: Pieces) {
        self.rows += later.rows;
        self.list.extend(later.list);
    }

    pub fn read(self) -> impl Iterator<Item = Result<Batch>> + Send {
        self.list.into_iter().map(|(file, offset, len)| {
            file.step.run.check()?;
            let mut bytes = vec![0; len];
            file.file.read_exact_at(&mut bytes, offset).map_err(failed)?;
            let batch = StreamReader::try_new(&bytes[..], None).map_err(internal)?.next();
            batch.ok_or_else(|| internal("a spilled batch is missing"))?.map(Batch::from).map_err(internal)
        })
    }
}

fn failed(cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::StorageFull => error!(DISK_FULL, "could not spill to disk: {cause}"),
        _ => error!(IO_ERROR, "could not spill to disk: {cause}"),
    }
}
