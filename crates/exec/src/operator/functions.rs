//! Set-returning functions, side by side. Their rows are made as they are asked for.

use std::sync::Arc;

use weir_functions::{FunctionRef, Intrinsic, RowSource};
use weir_plan::{Column, Expr, TableCall};
use weir_types::{Result, Type, Value};

use super::{Node, Operator};
use crate::compiler::Compiler;
use crate::expr::{Operand, evaluate};
use crate::frame::Frame;

struct Code {
    calls: Vec<Call>,
    ordinality: Option<usize>,
}

struct Call {
    function: FunctionRef,
    /// Set if a matcher gives its rows.
    inquiry: Option<Intrinsic>,
    read: Vec<bool>,
    arguments: Vec<Operand>,
    types: Vec<Type>,
    ty: Type,
    slots: Vec<usize>,
}

struct Functions {
    code: Arc<Code>,
    /// `None` once a call has ended.
    sources: Vec<Option<Box<dyn RowSource>>>,
    count: i64,
    row: Vec<Value>,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, calls: &[TableCall], ordinality: Option<Column>) -> Result<Node> {
    let compile = |call: &TableCall| {
        Ok(Call {
            function: call.function.clone(),
            inquiry: [Intrinsic::FindMatches, Intrinsic::DoubtfulMatches]
                .into_iter()
                .find(|it| it.function() == call.function),
            read: call.columns.iter().map(|column| compiler.is_read(*column)).collect(),
            arguments: compiler.operands(&call.arguments)?,
            types: call.arguments.iter().map(Expr::ty).collect(),
            ty: call.columns.first().map_or(Type::Void, |column| column.ty),
            slots: compiler.slots(&call.columns),
        })
    };
    let calls = calls.iter().map(compile).collect::<Result<_>>()?;
    let code = Code { calls, ordinality: ordinality.map(|column| compiler.slot(column)) };
    Ok(Node::new(code, |code, _| Functions { code, sources: Vec::new(), count: 0, row: Vec::new() }))
}

impl Operator for Functions {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.sources.clear();
        self.count = 0;
        for call in &self.code.calls {
            evaluate(&call.arguments, frame, &mut self.row)?;
            self.sources.push(Some(match call.function.routine() {
                Some(routine) => {
                    let (host, origin) = frame.calling()?;
                    host.call_set_function(routine, &self.row, (&call.types, call.ty), origin)?
                }
                None if let Some(inquiry) = call.inquiry => {
                    let (host, origin) = frame.calling()?;
                    host.ask_matcher(inquiry, &self.row, &call.read, origin)?
                }
                None => call.function.rows(&self.row, &call.types, call.ty, frame.context())?,
            }));
        }
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        frame.tick()?;
        let mut found = false;
        for (call, source) in self.code.calls.iter().zip(&mut self.sources) {
            self.row.resize(call.slots.len(), Value::Null);
            if source.as_mut().map_or(Ok(false), |source| source.next(&mut self.row))? {
                frame.store(&call.slots, &self.row);
                found = true;
            } else {
                *source = None;
                frame.set_null(&call.slots);
            }
        }
        self.count += 1;
        if let Some(slot) = self.code.ordinality {
            frame.slots[slot] = Value::Int(self.count);
        }
        Ok(found)
    }

    fn release(&mut self) -> bool {
        self.sources.clear();
        self.row.clear();
        true
    }
}
