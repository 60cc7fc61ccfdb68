//! Encodes what a statement produces: rows, tags, notices and errors, and the data of `COPY` in both directions.

use weir_database::{Client, Format, Formats, ResultColumn, Row, Rows, Severity, Tag, sending_bytes};
use weir_types::{Encoding, Error, Result, error};

use crate::fields::Fields;
use crate::recode;
use crate::wire::{Body, Wire};

/// Values up to this long are sent with no charge to the budget for their text.
const SHORT_BYTES: usize = 4096;

/// The client of one statement.
pub(crate) struct Replies<'a> {
    wire: &'a mut Wire,
    /// The body of the last message of `COPY` data.
    data: Body,
}

/// Writes an error. `sql` is the text that its position points into.
pub(crate) fn error(wire: &mut Wire, severity: &str, error: &Error, sql: &str) {
    report(wire, b'E', severity, error, sql);
}

/// An error's position counts bytes, and the protocol's counts characters.
pub fn characters_before(error: &Error, sql: &str) -> Option<usize> {
    let before = sql.get(..error.position.filter(|_| !sql.is_empty())?)?;
    Some(before.chars().count())
}

pub(crate) fn row_description(wire: &mut Wire, columns: &[ResultColumn], formats: &Formats) {
    let mut message = wire.message(b'T');
    message.count(columns.len());
    for (index, ResultColumn { name, ty, origin }) in columns.iter().enumerate() {
        let (table, number) = origin.unwrap_or_default();
        message.string(name).oid(table).int16(number);
        message.oid(ty.oid()).int16(ty.wire_size()).int32(ty.modifier()).int16(code(formats.of(index)).into());
    }
}

impl<'a> Replies<'a> {
    pub(crate) fn new(wire: &'a mut Wire) -> Replies<'a> {
        Replies { wire, data: Body::default() }
    }

    #[cold]
    fn recoded_row(&mut self, row: Row<'_>, encoding: &Encoding) -> Result<()> {
        let cells = row.values.iter().zip(row.columns).enumerate().map(|(index, (value, column))| {
            recode::write_value(value, column.ty, row.formats.of(index), row.locale, encoding)
        });
        let cells: Vec<_> = cells.collect::<Result<_>>()?;
        self.wire.stream(b'D', |message| {
            message.count(cells.len());
            for cell in cells {
                match cell {
                    None => message.int32(-1),
                    Some(bytes) => message.sized(|output| output.extend(bytes)),
                };
            }
        })
    }

    fn copy_response(&mut self, kind: u8, format: Format, columns: usize) {
        let mut message = self.wire.message(kind);
        message.byte(code(format)).count(columns);
        for _ in 0..columns {
            message.int16(code(format).into());
        }
    }
}

impl Client for Replies<'_> {
    fn columns(&mut self, columns: &[ResultColumn]) -> Result<()> {
        self.columns_in(columns, &Formats::TEXT)
    }

    fn columns_in(&mut self, columns: &[ResultColumn], formats: &Formats) -> Result<()> {
        row_description(self.wire, columns, formats);
        Ok(())
    }

    fn row(&mut self, row: Row<'_>) -> Result<()> {
        let _memory = self.wire.reserve(sending_bytes(row.values))?;
        if let Some(encoding) = row.locale.style.encoding {
            return self.recoded_row(row, encoding);
        }
        self.wire.stream(b'D', |message| {
            message.count(row.values.len());
            for (index, (value, column)) in row.values.iter().zip(row.columns).enumerate() {
                match row.formats.of(index) {
                    _ if value.is_null() => message.int32(-1),
                    Format::Text => message.sized(|output| value.write_text(row.locale, output)),
                    Format::Binary => message.sized(|output| value.write_binary(column.ty, output)),
                };
            }
        })
    }

    fn rows(&mut self, rows: Rows<'_>) -> Result<()> {
        if rows.locale.style.encoding.is_some() || rows.cells.iter().any(|cells| cells.longest() > SHORT_BYTES) {
            return rows.each(|row| self.row(row));
        }
        let columns = rows.cells.iter().zip(rows.columns).enumerate();
        let columns =
            Vec::from_iter(columns.map(|(index, (cells, column))| (cells, column.ty, rows.formats.of(index))));
        (0..rows.count).try_for_each(|row| {
            self.wire.stream(b'D', |message| {
                message.count(columns.len());
                for (cells, ty, format) in &columns {
                    match format {
                        _ if cells.is_null(row) => message.int32(-1),
                        Format::Text => message.sized(|output| cells.write_text(row, rows.locale, output)),
                        Format::Binary => message.sized(|output| cells.value(row).write_binary(*ty, output)),
                    };
                }
            })
        })
    }

    fn complete(&mut self, tag: Tag) -> Result<()> {
        self.wire.stream(b'C', |message| {
            message.display(tag);
        })
    }

    fn empty(&mut self) -> Result<()> {
        self.wire.message(b'I');
        Ok(())
    }

    fn notice(&mut self, severity: Severity, notice: &Error) -> Result<()> {
        report(self.wire, b'N', severity.as_str(), notice, "");
        self.wire.flush()
    }

    fn caught_up(&mut self) -> Result<()> {
        self.wire.flush()
    }

    fn copy_in_start(&mut self, format: Format, columns: usize) -> Result<()> {
        self.copy_response(b'G', format, columns);
        self.wire.flush()
    }

    fn copy_in_data(&mut self) -> Result<Option<&[u8]>> {
        loop {
            match self.wire.read(&mut self.data)? {
                b'd' => return Ok(Some(&self.data)),
                b'c' => return Ok(None),
                b'f' => return Err(error!(QUERY_CANCELED, "COPY from stdin failed: {}", Fields(&self.data).string()?)),
                // Drivers send Flush or Sync behind an Execute without knowing that it starts a COPY.
                b'H' | b'S' => {}
                kind => {
                    let error =
                        error!(PROTOCOL_VIOLATION, "unexpected message type 0x{kind:02X} during COPY from stdin");
                    return Err(self.wire.abandon(error));
                }
            }
        }
    }

    fn copy_out_start(&mut self, format: Format, columns: usize) -> Result<()> {
        self.copy_response(b'H', format, columns);
        Ok(())
    }

    fn copy_out_data(&mut self, data: &[u8]) -> Result<()> {
        self.wire.stream(b'd', |message| {
            message.bytes(data);
        })
    }

    fn copy_out_done(&mut self) -> Result<()> {
        self.wire.message(b'c');
        Ok(())
    }
}

fn report(wire: &mut Wire, kind: u8, severity: &str, report: &Error, sql: &str) {
    let position = characters_before(report, sql).map(|before| (before + 1).to_string());
    let query = report.query.as_ref();
    let in_query = query.and_then(|(sql, at)| Some((sql.get(..*at)?.chars().count() + 1).to_string()));
    let fields = [
        (b'S', Some(severity)),
        (b'V', Some(severity)),
        (b'C', Some(report.code.as_str())),
        (b'M', Some(report.message.as_str())),
        (b'D', report.detail.as_deref()),
        (b'H', report.hint.as_deref()),
        (b'P', position.as_deref()),
        (b'p', in_query.as_deref()),
        (b'q', query.map(|(sql, _)| sql.as_str())),
        (b'W', report.context.as_deref()),
        (b's', report.schema.as_deref()),
        (b't', report.table.as_deref()),
        (b'c', report.column.as_deref()),
        (b'd', report.data_type.as_deref()),
        (b'n', report.constraint.as_deref()),
        (b'R', report.routine),
    ];
    let mut message = wire.message(kind);
    for (name, text) in fields {
        if let Some(text) = text {
            message.byte(name).string(text);
        }
    }
    message.byte(0);
}

fn code(format: Format) -> u8 {
    u8::from(format == Format::Binary)
}
