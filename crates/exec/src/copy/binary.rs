//! `COPY`'s binary format: a signature, then each row as a count of fields and each field as a length and its bytes.

use std::sync::Arc;

use weir_plan::{Expr, Table};
use weir_types::{Error, Reservation, Result, Type, Value, error};

use crate::{Host, Inserter, Scalar};

const SIGNATURE: &[u8] = b"PGCOPY\n\xff\r\n\0";
/// The signature, no flags, and no extension.
pub const BINARY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub const BINARY_TRAILER: &[u8] = b"\xff\xff";

/// Takes the data in pieces of any size. After an error it is of no further use.
pub struct BinaryLoader {
    table: Arc<Table>,
    columns: Vec<usize>,
    /// Defaults first, then generated columns.
    computed: Vec<(usize, Scalar)>,
    filter: Option<super::Filter>,
    inserter: Inserter,
    /// Whether a default calls a function that may read the earlier rows.
    is_watched: bool,
    /// What has come of a row that is not whole yet.
    pending: Vec<u8>,
    memory: Reservation,
    stage: Stage,
    row: Vec<Value>,
    slots: Vec<Value>,
    count: u64,
}

#[derive(PartialEq)]
enum Stage {
    Header,
    Rows,
    Ended,
}

/// Appends one row.
pub fn write_binary_row(values: &[Value], types: &[Type], output: &mut Vec<u8>) {
    output.extend((values.len() as i16).to_be_bytes());
    for (value, ty) in values.iter().zip(types) {
        let start = output.len() + 4;
        output.extend((-1i32).to_be_bytes());
        if !value.is_null() {
            value.write_binary(*ty, output);
            let length = (output.len() - start) as i32;
            output[start - 4..start].copy_from_slice(&length.to_be_bytes());
        }
    }
}

impl BinaryLoader {
    /// As for [`Loader::new`](super::Loader::new).
    pub fn new(
        table: Arc<Table>,
        columns: Vec<usize>,
        defaults: &[(usize, Expr)],
        filter: Option<super::Filter>,
        host: &mut dyn Host,
    ) -> Result<Self> {
        let computed = defaults.iter().map(|(position, expr)| Ok((*position, Scalar::calling(expr)?)));
        let mut computed: Vec<_> = computed.collect::<Result<_>>()?;
        computed.sort_by_key(|(position, _)| table.columns[*position].generated);
        let slots = computed.iter().map(|(_, scalar)| scalar.slots()).fold(table.width(), usize::max);
        Ok(BinaryLoader {
            is_watched: defaults.iter().any(|(_, expr)| expr.contains(&Expr::calls_volatile_routine)),
            inserter: Inserter::new(table.clone(), host)?,
            row: vec![Value::Null; table.width()],
            slots: vec![Value::Null; slots],
            pending: Vec::new(),
            memory: host.budget().reservation(),
            stage: Stage::Header,
            filter,
            count: 0,
            table,
            columns,
            computed,
        })
    }

    pub fn push(&mut self, data: &[u8], host: &mut dyn Host) -> Result<()> {
        self.memory.grow(data.len())?;
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(data);
        let mut rest = &pending[..];
        while let Some(after) = self.read(rest, host)? {
            rest = after;
        }
        pending.drain(..pending.len() - rest.len());
        self.memory.resize(pending.len());
        self.pending = pending;
        Ok(())
    }

    /// Ends the data, and gives the number of rows.
    pub fn finish(self, host: &mut dyn Host) -> Result<u64> {
        match self.stage {
            Stage::Header => Err(malformed("COPY file signature not recognized")),
            _ if !self.pending.is_empty() => Err(self.in_row(malformed("unexpected EOF in COPY data"), None)),
            _ => self.inserter.finish(host),
        }
    }

    /// Reads the header, a row or the trailer, and gives what follows it. `None` if it is not all there.
    fn read<'d>(&mut self, data: &'d [u8], host: &mut dyn Host) -> Result<Option<&'d [u8]>> {
        match self.stage {
            Stage::Ended if data.is_empty() => return Ok(None),
            Stage::Ended => return Err(malformed("received copy data after EOF marker")),
            Stage::Header => {
                let rest = after_header(data)?;
                self.stage = if rest.is_some() { Stage::Rows } else { Stage::Header };
                return Ok(rest);
            }
            Stage::Rows => {}
        }
        let Some((count, mut rest)) = data.split_first_chunk() else { return Ok(None) };
        let (count, expected) = (i16::from_be_bytes(*count), self.columns.len());
        if count == -1 {
            self.stage = Stage::Ended;
            return Ok(Some(rest));
        }
        if usize::try_from(count) != Ok(expected) {
            return Err(self.in_row(malformed(&format!("row field count is {count}, expected {expected}")), None));
        }
        let mut fields = Vec::with_capacity(expected);
        for position in &self.columns {
            let Some((length, after)) = rest.split_first_chunk() else { return Ok(None) };
            let length = i32::from_be_bytes(*length);
            if length < -1 {
                return Err(self.in_row(malformed("invalid field size"), Some(*position)));
            }
            let Some((field, after)) = after.split_at_checked(length.max(0) as usize) else { return Ok(None) };
            fields.push((*position, (length >= 0).then_some(field)));
            rest = after;
        }
        for (position, field) in fields {
            let value =
                field.map_or(Ok(Value::Null), |bytes| Value::from_binary(bytes, self.table.columns[position].ty));
            self.row[position] = value.map_err(|error| self.in_row(error, Some(position)))?;
        }
        if let Some(filter) = &mut self.filter {
            filter.slots[..self.row.len()].clone_from_slice(&self.row);
            if !filter.passes(&self.table, host)? {
                return Ok(Some(rest));
            }
        }
        self.add(host).map_err(|error| self.in_row(error, None))?;
        self.count += 1;
        Ok(Some(rest))
    }

    fn add(&mut self, host: &mut dyn Host) -> Result<()> {
        for (position, scalar) in &self.computed {
            if self.table.columns[*position].generated {
                self.slots[..self.row.len()].clone_from_slice(&self.row);
            }
            self.row[*position] = scalar.call(&mut self.slots, &[], host, crate::Origin::of(&self.table))?;
        }
        self.inserter.push(&self.row, host)?;
        if self.is_watched { self.inserter.flush(host) } else { Ok(()) }
    }

    fn in_row(&self, error: Error, position: Option<usize>) -> Error {
        let column = position.map(|at| format!(", column {}", self.table.columns[at].name)).unwrap_or_default();
        error.with_context(format!("COPY {}, line {}{column}", self.table.name, self.count + 1))
    }
}

fn after_header(data: &[u8]) -> Result<Option<&[u8]>> {
    if !data.iter().zip(SIGNATURE).all(|(got, wanted)| got == wanted) {
        return Err(malformed("COPY file signature not recognized"));
    }
    let Some(&[a, b, _, _, e, f, g, h]) = data.get(SIGNATURE.len()..BINARY_HEADER.len()) else { return Ok(None) };
    if (a, b) != (0, 0) {
        return Err(malformed("unrecognized critical flags in COPY file header"));
    }
    let extension = usize::try_from(i32::from_be_bytes([e, f, g, h]));
    let extension = extension.map_err(|_| malformed("invalid COPY file header (missing length)"))?;
    Ok(data.get(BINARY_HEADER.len() + extension..))
}

fn malformed(message: &str) -> Error {
    error!(BAD_COPY_FILE_FORMAT, "{message}")
}
