//! A function of whole relations. Their rows pass through to it one by one, so only the function holds any.

use std::sync::Arc;

use weir_functions::{FunctionRef, RowSource};
use weir_plan::RelationalCall;
use weir_types::{Error, Field, Result, Value};

use super::{Node, Operator};
use crate::compiler::{Compiler, Positional};
use crate::expr::{Operand, evaluate};
use crate::frame::Frame;

struct Code {
    function: FunctionRef,
    arguments: Vec<Operand>,
    inputs: Vec<Positional>,
    fields: Vec<Vec<Field>>,
    slots: Vec<usize>,
    notice: Option<Error>,
}

struct Relational {
    code: Arc<Code>,
    inputs: Vec<Box<dyn Operator>>,
    result: Option<Box<dyn RowSource>>,
    row: Vec<Value>,
    has_run: bool,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, call: &RelationalCall) -> Result<Node> {
    let code = Code {
        function: call.function.clone(),
        slots: compiler.slots(&call.columns),
        arguments: compiler.operands(&call.arguments)?,
        inputs: call.inputs.iter().map(|input| compiler.branch(input, 1.0)).collect::<Result<_>>()?,
        fields: call.fields.clone(),
        notice: call.notice.clone().map(|message| weir_types::error!(SUCCESSFUL_COMPLETION, "{message}")),
    };
    Ok(Node::new(code, |code, budget| Relational {
        inputs: code.inputs.iter().map(|input| input.node.instantiate(budget)).collect(),
        result: None,
        row: Vec::new(),
        has_run: false,
        code,
    }))
}

impl Operator for Relational {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.result = None;
        evaluate(&self.code.arguments, frame, &mut self.row)?;
        let mut sink = self.code.function.sink(&self.row, &self.code.fields, frame.host()?.crew())?;
        if let (Some(notice), false) = (&self.code.notice, std::mem::replace(&mut self.has_run, true)) {
            frame.host()?.remark(notice.clone());
        }
        for (relation, (input, code)) in self.inputs.iter_mut().zip(&self.code.inputs).enumerate() {
            input.open(frame)?;
            while input.next(frame)? {
                frame.tick()?;
                self.row.clear();
                self.row.extend(frame.values(&code.slots));
                sink.add(relation, &self.row)?;
            }
            // What a sort has buffered is of no more use, and the function is about to need the memory.
            *input = code.node.instantiate(frame.host()?.budget());
        }
        self.result = Some(sink.finish()?);
        self.row.resize(self.code.slots.len(), Value::Null);
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        frame.tick()?;
        let found = self.result.as_mut().map_or(Ok(false), |result| result.next(&mut self.row))?;
        if found {
            frame.store(&self.code.slots, &self.row);
        } else {
            self.result = None;
        }
        Ok(found)
    }
}
