//! `COPY`: moves bytes between a client or a file and the executor, which knows the formats.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Read, Write};

use weir_exec::copy::{
    BINARY_HEADER, BINARY_TRAILER, BinaryLoader, Direction, Filter, Loader, Options, Writer, write_binary_row,
};
use weir_parser::ast::{CopyFrom, CopySource, CopyTo, Ident, NamedOption, ObjectName, Statement, Subscribe};
use weir_parser::quote_identifier;
use weir_plan::{Expr, Parameters, Table, TableKind};
use weir_storage::{Access, LockMode};
use weir_types::{Error, Result, error};

use crate::ddl::column_positions;
use crate::files::io_error;
use crate::session::{Session, Style};
use crate::{Client, Format, Severity, Tag, sending_bytes};

const BUFFER_BYTES: usize = 256 << 10;

pub fn from(session: &mut Session, copy: &CopyFrom, client: &mut dyn Client) -> Result<Tag> {
    let (mut loader, width) = loader(session, copy)?;
    session.snapshot(Access::Write);
    match &copy.file {
        Some(name) => load_file(session, name, &mut loader)?,
        None => {
            client.copy_in_start(if let Input::Binary(_) = loader { Format::Binary } else { Format::Text }, width)?;
            while let Some(data) = client.copy_in_data()? {
                session.context.interrupt.check()?;
                data.chunks(BUFFER_BYTES).try_for_each(|piece| loader.push(piece, session))?;
            }
        }
    }
    let loader = match loader {
        Input::Binary(loader) => return Ok(Tag::counted("COPY", loader.finish(session)?)),
        Input::Text(loader) => loader,
    };
    if let Some(warning) = loader.warning() {
        session.report(Severity::Warning, warning);
    }
    Ok(Tag::counted("COPY", loader.finish(session)?))
}

pub fn to(session: &mut Session, copy: &CopyTo, client: &mut dyn Client) -> Result<Tag> {
    let options = options(session, &copy.options, Direction::To)?;
    let (query, style) = match &copy.source {
        CopySource::Query(query) => (Statement::Query(query.clone()), Style::Plain),
        CopySource::Table { name, columns } => (table_query(session, name, columns)?, Style::RowsOnly),
        CopySource::Subscription(_) if copy.file.is_some() => {
            return Err(Error::unsupported("COPY of a subscription to a file"));
        }
        CopySource::Subscription(subscribe) => return subscription(session, subscribe, options, client),
    };
    let (plan, tables) = session.lock_plan(|session, expand| {
        session.compile(expand, style, |environment| weir_plan::plan_statement(&query, environment, Parameters::None))
    })?;
    plan.check_not_monitoring("COPY")?;
    let names: Vec<_> = plan.columns.iter().flat_map(|columns| columns.iter()).map(|column| &*column.name).collect();
    let (is_binary, format) = (options.binary, if options.binary { Format::Binary } else { Format::Text });
    let types: Vec<_> = plan.columns.iter().flat_map(|columns| columns.iter()).map(|column| column.ty).collect();
    let mut writer = Writer::new(options, &names)?;
    let mut cursor = session.open(&plan, tables, Vec::new())?;
    let mut sink = match &copy.file {
        Some(name) => Sink::File(BufWriter::with_capacity(BUFFER_BYTES, session.shared.files.create(name)?)),
        None => client.copy_out_start(format, names.len()).map(|()| Sink::Client(client))?,
    };
    if let Some(header) = writer.header()? {
        sink.write(header)?;
    }
    // Clients expect the header in one message with the first row.
    let (mut count, mut encoded) = (0, BINARY_HEADER.to_vec());
    while let Some(row) = cursor.next(session)? {
        let _memory = session.shared.budget.reserve(sending_bytes(row))?;
        if is_binary {
            write_binary_row(row, &types, &mut encoded);
            sink.write(&encoded)?;
            encoded.clear();
        } else {
            sink.write(writer.row(row, &session.context.locale)?)?;
        }
        count += 1;
    }
    if is_binary {
        sink.write(&[&encoded, BINARY_TRAILER].concat())?;
    }
    sink.finish().map(|()| Tag::counted("COPY", count))
}

/// Only an error ends it.
fn subscription(
    session: &mut Session,
    subscribe: &Subscribe,
    options: Options,
    client: &mut dyn Client,
) -> Result<Tag> {
    let mut subscriber = session.subscribe_for_good(subscribe, &[])?;
    let columns = subscriber.columns.clone();
    let (names, types): (Vec<_>, Vec<_>) = columns.iter().map(|column| (&*column.name, column.ty)).unzip();
    let format = if options.binary { Format::Binary } else { Format::Text };
    let mut writer = Writer::new(options, &names)?;
    client.copy_out_start(format, names.len())?;
    if let Some(header) = writer.header()? {
        client.copy_out_data(header)?;
    }
    let mut encoded = BINARY_HEADER.to_vec();
    loop {
        let row = subscriber.next(session, &mut || client.caught_up())?;
        let _memory = session.shared.budget.reserve(sending_bytes(row))?;
        if format == Format::Binary {
            write_binary_row(row, &types, &mut encoded);
            client.copy_out_data(&encoded)?;
            encoded.clear();
        } else {
            client.copy_out_data(writer.row(row, &session.context.locale)?)?;
        }
    }
}

enum Input {
    Text(Box<Loader>),
    Binary(Box<BinaryLoader>),
}

impl Input {
    fn push(&mut self, data: &[u8], session: &mut Session) -> Result<()> {
        match self {
            Input::Text(loader) => loader.push(data, session),
            Input::Binary(loader) => loader.push(data, session),
        }
    }
}

enum Sink<'a> {
    Client(&'a mut dyn Client),
    File(BufWriter<File>),
}

impl Sink<'_> {
    fn write(&mut self, data: &[u8]) -> Result<()> {
        match self {
            Sink::Client(client) => client.copy_out_data(data),
            Sink::File(file) => file.write_all(data).map_err(|cause| io_error("write to COPY file", &cause)),
        }
    }

    fn finish(self) -> Result<()> {
        match self {
            Sink::Client(client) => client.copy_out_done(),
            Sink::File(mut file) => file.flush().map_err(|cause| io_error("write to COPY file", &cause)),
        }
    }
}

/// Also gives the number of columns in the data.
fn loader(session: &mut Session, copy: &CopyFrom) -> Result<(Input, usize)> {
    let table = session.require_relation(&copy.table, LockMode::RowExclusive)?.table;
    session.check_writable("COPY FROM")?;
    let is_instead = table.has_row_trigger(weir_plan::TriggerMoment::InsteadOf, weir_plan::TriggerEvent::Insert);
    if !is_instead && !matches!(table.kind, TableKind::Table { .. } | TableKind::Stream { .. }) {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot copy to {} \"{}\"", table.noun(), table.name));
    }
    let options = options(session, &copy.options, Direction::From)?;
    let columns = chosen_columns(&table, &copy.columns)?;
    if let Some(hidden) = columns.iter().map(|position| &table.columns[*position]).find(|column| column.hidden) {
        return Err(error!(INVALID_COLUMN_REFERENCE, "cannot copy to hidden column \"{}\"", hidden.name));
    }
    let omitted = table.columns.iter().enumerate().filter(|(position, column)| {
        (column.default.is_some() || column.identity.is_some() || column.ty.underlying().is_some())
            && !columns.contains(position)
    });
    for (_, column) in omitted.clone() {
        let named = column.default.iter().flat_map(|default| &default.sequences).map(|(_, id)| *id);
        for id in named.chain(column.identity.map(|identity| identity.sequence)) {
            session.share_sequence(id)?;
        }
    }
    session.refresh_catalog();
    let defaults = session.bind(&[], |environment| {
        omitted
            .map(|(position, column)| match column.generated {
                true => Ok((position, session.permitted(weir_plan::plan_generation(&table, position, environment)?)?)),
                false => Ok((position, session.permitted(weir_plan::plan_default(column, environment)?)?)),
            })
            .collect::<Result<Vec<_>>>()
    })?;
    let filter = copy.filter.as_ref().map(|test| filter(session, test, &table, &defaults)).transpose()?;
    let width = columns.len();
    let input = match options.binary {
        true => Input::Binary(Box::new(BinaryLoader::new(table, columns, &defaults, filter, session)?)),
        false => Input::Text(Box::new(Loader::new(table, columns, &defaults, options, filter, session)?)),
    };
    Ok((input, width))
}

fn options(session: &Session, given: &[NamedOption], direction: Direction) -> Result<Options> {
    let mut options = Options::parse(given, direction)?;
    if let Some(encoding) = session.context.locale.style.encoding {
        options.assume_encoding(given, encoding)?;
    }
    Ok(options)
}

/// A row is tested before it gets its `defaults`.
fn filter(
    session: &Session,
    test: &weir_parser::ast::Expr,
    table: &Table,
    defaults: &[(usize, Expr)],
) -> Result<Filter> {
    let bound =
        session.permitted(session.bind(&[], |environment| weir_plan::plan_copy_filter(table, test, environment))?)?;
    if bound.columns().iter().any(|read| defaults.iter().any(|(position, _)| *position == read.0 as usize)) {
        return Err(Error::unsupported("a column that takes its default in the WHERE of COPY").at(test.position));
    }
    Filter::new(&bound, table)
}

fn load_file(session: &mut Session, name: &str, loader: &mut Input) -> Result<()> {
    let mut file = session.shared.files.open(name)?;
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        session.context.interrupt.check()?;
        match file.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => loader.push(&buffer[..length], session)?,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(io_error("read from COPY file", &cause)),
        }
    }
}

/// No list means the columns of `*` that are not generated.
fn chosen_columns(table: &Table, names: &[Ident]) -> Result<Vec<usize>> {
    if names.is_empty() {
        return Ok(table.visible_columns().filter(|(_, column)| !column.generated).map(|(at, _)| at).collect());
    }
    let positions = column_positions(table, names)?;
    match positions.iter().map(|position| &table.columns[*position]).find(|column| column.generated) {
        Some(column) => Err(error!(INVALID_COLUMN_REFERENCE, "column \"{}\" is a generated column", column.name)
            .with_detail("Generated columns cannot be used in COPY.")),
        None => Ok(positions),
    }
}

fn table_query(session: &mut Session, name: &ObjectName, columns: &[Ident]) -> Result<Statement> {
    let table = session.require_relation(name, LockMode::AccessShare)?.table;
    if matches!(table.kind, TableKind::View { .. } | TableKind::Materialized { .. }) {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot copy from {} \"{}\"", table.noun(), table.name)
            .with_hint("Try the COPY (SELECT ...) TO variant."));
    }
    let columns = chosen_columns(&table, columns)?;
    let list: Vec<_> = columns.iter().map(|position| quote_identifier(&table.columns[*position].name)).collect();
    let (schema, name) = (quote_identifier(&table.schema), quote_identifier(&table.name));
    let parsed = weir_parser::parse(&format!("SELECT {} FROM {schema}.{name}", list.join(", ")))?.pop();
    parsed.map(|parsed| parsed.statement).ok_or_else(|| Error::internal("COPY has no query"))
}
