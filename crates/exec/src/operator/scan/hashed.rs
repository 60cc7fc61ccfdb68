//! A makeshift index, for a correlated subquery that looks for equal values in a column that has none.
//!
//! Reading the table for each enclosing row would take quadratic time. So a scan that keeps being opened hashes the
//! table once, and from then on tests its filter only on the rows with the right key.

use weir_storage::{Record, Scan};
use weir_types::{Result, SqlState, Value};

use crate::access::{Restriction, Test, Wanted};
use crate::compiler::Compiler;
use crate::expr::{Operand, evaluate};
use crate::frame::Frame;
use crate::rows::Chains;

/// Hashing a table costs about as much as reading it this many times.
const PASSES: usize = 4;

pub(super) struct Probe {
    pub positions: Vec<usize>,
    pub values: Vec<Operand>,
}

#[derive(Default)]
pub(super) struct Hashed {
    passes: usize,
    table: Option<Box<Table>>,
}

struct Table {
    chains: Chains,
    records: Vec<Record>,
    key: Vec<Value>,
    next: Option<usize>,
}

impl Probe {
    /// `None` unless the scan is opened again and again, with other values for a column to equal.
    pub fn compile(compiler: &mut Compiler<'_>, restrictions: &[Restriction<'_>]) -> Result<Option<Probe>> {
        let equalities = restrictions.iter().filter_map(|restriction| match restriction.test {
            Test::Is(Wanted::One(value)) if !value.columns().is_empty() => Some((restriction.position, value)),
            _ => None,
        });
        let (positions, values): (Vec<_>, Vec<_>) = equalities.unzip();
        if !compiler.repeated || positions.is_empty() {
            return Ok(None);
        }
        Ok(Some(Probe { positions, values: compiler.operands(values)? }))
    }
}

impl Hashed {
    /// Counts a pass, and tells whether the time has come to [`Hashed::build`].
    pub fn is_due(&mut self) -> bool {
        self.passes += 1;
        self.passes == PASSES
    }

    /// With too little memory, it does nothing.
    pub fn build(&mut self, probe: &Probe, rows: Scan, frame: &mut Frame<'_>) -> Result<()> {
        match Table::build(probe, rows, frame) {
            Ok(table) => self.table = Some(Box::new(table)),
            Err(error) if error.code == SqlState::OUT_OF_MEMORY => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Starts on the rows for the enclosing row at hand. False means that the table must be read after all.
    pub fn start(&mut self, probe: &Probe, frame: &mut Frame<'_>) -> bool {
        let Some(table) = &mut self.table else { return false };
        let is_known = evaluate(&probe.values, frame, &mut table.key).is_ok();
        table.next = table.chains.first(&table.key);
        is_known
    }

    pub fn advance(&mut self) -> Option<&Record> {
        let table = self.table.as_mut()?;
        let number = table.next?;
        table.next = table.chains.after(number);
        table.records.get(number)
    }
}

impl Table {
    fn build(probe: &Probe, mut rows: Scan, frame: &mut Frame<'_>) -> Result<Table> {
        let chains = Chains::new(probe.positions.len(), frame.host()?.budget());
        let mut table = Table { chains, records: Vec::new(), key: Vec::new(), next: None };
        while let Some(record) = rows.advance()? {
            frame.tick()?;
            table.key.clear();
            table.key.extend(probe.positions.iter().map(|position| record.get(*position)));
            if !table.key.iter().any(Value::is_null) {
                table.chains.add(Some(&table.key), size_of::<Record>())?;
                table.records.push(record.clone());
            }
        }
        Ok(table)
    }
}
