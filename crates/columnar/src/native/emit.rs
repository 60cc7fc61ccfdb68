//! A program as one loop over the rows, with no branch inside it.
//!
//! Every step runs for every row, whatever its `CASE` chooses and whatever bits lie under a null, so none may trap. Whether
//! a value is null, and whether it is in doubt, are values too, which a choice picks along with it.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I8, I32, I64, I128};
use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, MemFlagsData, Type, Value};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::formula::{Kind, Op, Operator};
use super::program::{Combine, Form, Part, Program, Sink, Step};

const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

/// The result of a step. A truth is a byte, 0 or 1.
#[derive(Clone, Copy)]
struct Term {
    value: Value,
    /// `None` if it is never null.
    valid: Option<Value>,
    /// `None` if it is never in doubt.
    doubt: Option<Value>,
}

struct Emitter<'a> {
    code: FunctionBuilder<'a>,
}

/// Gives `function` its parameters and its body. Weir runs only where an address has 64 bits.
pub fn emit(program: &Program, function: &mut Function, target: TargetFrontendConfig) {
    function.signature.params.extend([AbiParam::new(I64); 3]);
    let mut context = FunctionBuilderContext::new();
    let mut emitter = Emitter { code: FunctionBuilder::new(function, &mut context) };
    emitter.each_row(program);
    emitter.code.seal_all_blocks();
    emitter.code.finalize(target);
}

impl Emitter<'_> {
    fn each_row(&mut self, program: &Program) {
        let [entry, body, exit] = [(); 3].map(|()| self.code.create_block());
        self.code.append_block_params_for_function_params(entry);
        self.code.switch_to_block(entry);
        let [rows, addresses, constants] = [0, 1, 2].map(|at| self.code.block_params(entry)[at]);
        let mut words = |list: Value, count: usize| {
            Vec::from_iter((0..count).map(|at| self.code.ins().load(I64, ACCESS, list, at as i32 * 8)))
        };
        let addresses = words(addresses, program.forms.len() + 1 + program.sinks.len());
        let constants = words(constants, program.constants);
        let first = self.integer(0);
        self.code.ins().brif(rows, body, &[first.into()], exit, &[]);

        let row = self.code.append_block_param(body, I64);
        self.code.switch_to_block(body);
        let mut terms: Vec<Term> = Vec::new();
        for step in &program.steps {
            terms.push(match step {
                &Step::Read { buffer, nullable } => {
                    let mut read = |buffer: usize| self.read(program.forms[buffer], addresses[buffer], row);
                    Term { value: read(buffer), valid: nullable.then(|| read(buffer + 1)), doubt: None }
                }
                Step::Constant(kind, at) => Term::of(self.as_kind(*kind, constants[*at])),
                Step::Divisor(divisor) => Term::of(self.integer(*divisor)),
                Step::Null(kind) => Term { valid: Some(self.truth(false)), ..Term::of(self.as_kind(*kind, first)) },
                Step::Apply(op, operands) => self.apply(*op, &Vec::from_iter(operands.iter().map(|at| terms[*at]))),
            });
        }
        let (groups, mut group) = (addresses[program.forms.len()], None);
        for (sink, start) in program.sinks.iter().zip(&addresses[program.forms.len() + 1..]) {
            match *sink {
                Sink::Rows(step, part) => self.write(terms[step], part, *start, row),
                Sink::Groups(step, combine) => {
                    let group = *group.get_or_insert_with(|| {
                        let group = self.element(I32, groups, row);
                        self.code.ins().uextend(I64, group)
                    });
                    self.fold(step.map(|step| terms[step]), combine, *start, group);
                }
            }
        }
        let one = self.integer(1);
        let next = self.code.ins().iadd(row, one);
        let goes_on = self.code.ins().icmp(IntCC::UnsignedLessThan, next, rows);
        self.code.ins().brif(goes_on, body, &[next.into()], exit, &[]);
        self.code.switch_to_block(exit);
        self.code.ins().return_(&[]);
    }

    fn read(&mut self, form: Form, start: Value, row: Value) -> Value {
        match form {
            Form::Bits => {
                let (three, one) = (self.integer(3), self.truth(true));
                let at = self.code.ins().ushr(row, three);
                let byte = self.element(I8, start, at);
                // A shift takes its amount modulo the width.
                let shifted = self.code.ins().ushr(byte, row);
                self.code.ins().band(shifted, one)
            }
            Form::Int32 => {
                let narrow = self.element(I32, start, row);
                self.code.ins().sextend(I64, narrow)
            }
            Form::Int64 => self.element(I64, start, row),
            Form::Float => self.element(F64, start, row),
        }
    }

    fn write(&mut self, term: Term, part: Part, start: Value, row: Value) {
        let value = match part {
            Part::Value(bytes) => match Type::int_with_byte_size(bytes as u16) {
                Some(narrow) if narrow.bytes() < self.type_of(term.value).bytes() => {
                    self.code.ins().ireduce(narrow, term.value)
                }
                _ => term.value,
            },
            Part::Validity => self.valid(term),
            Part::Doubt => term.doubt.unwrap_or_else(|| self.truth(false)),
        };
        assert_eq!(self.type_of(value).bytes() as usize, part.bytes(), "the size of a store rests on this");
        let address = self.address(self.type_of(value), start, row);
        self.code.ins().store(ACCESS, value, address, 0);
    }

    fn fold(&mut self, term: Option<Term>, combine: Combine, states: Value, group: Value) {
        let (none, one) = (self.integer(0), self.integer(1));
        let group = term.and_then(|term| term.valid).map_or(group, |valid| self.code.ins().select(valid, group, none));
        let (ty, value) = (if combine == Combine::WideSum { I128 } else { I64 }, term.map_or(one, |term| term.value));
        let address = self.address(ty, states, group);
        let state = self.code.ins().load(ty, ACCESS, address, 0);
        let state = match combine {
            Combine::Count => self.code.ins().iadd(state, one),
            Combine::Sum => self.code.ins().iadd(state, value),
            Combine::WideSum => {
                let value = self.code.ins().sextend(I128, value);
                self.code.ins().iadd(state, value)
            }
            Combine::Least => self.code.ins().smin(state, value),
            Combine::Greatest => self.code.ins().smax(state, value),
        };
        self.code.ins().store(ACCESS, state, address, 0);
    }

    fn apply(&mut self, op: Op, operands: &[Term]) -> Term {
        let at = |position: usize| operands[position].value;
        let (value, doubt) = match op {
            Op::Same => return operands[0],
            Op::IsNull => {
                let valid = self.valid(operands[0]);
                return Term { value: self.not(valid), valid: None, ..operands[0] };
            }
            Op::Connective(decisive) => return self.connective(operands, decisive),
            Op::Case => return self.case(operands),
            Op::Coalesce => return self.coalesce(operands),
            Op::Integer(operator, None) => (self.wrapping(operator, at(0), at(1)), None),
            Op::Integer(operator, Some(limits)) => self.checked(operator, limits, at(0), at(1)),
            Op::Float(operator) => self.float(operator, at(0), at(1)),
            Op::ToFloat => {
                let float = self.code.ins().fcvt_from_sint(F64, at(0));
                (self.code.ins().fdiv(float, at(1)), None)
            }
            Op::Rank => (self.rank(at(0)), None),
            Op::Within => {
                let above = self.code.ins().icmp(IntCC::SignedGreaterThanOrEqual, at(0), at(1));
                let below = self.code.ins().icmp(IntCC::SignedLessThanOrEqual, at(0), at(2));
                (self.code.ins().band(above, below), None)
            }
            Op::Compare(test) => (self.code.ins().icmp(test, at(0), at(1)), None),
            Op::Not => (self.not(at(0)), None),
        };
        let valid = self.all(operands.iter().map(|operand| operand.valid));
        let own = doubt.and_then(|doubt| self.all([Some(doubt), valid]));
        Term { value, valid, doubt: self.any(operands.iter().map(|operand| operand.doubt).chain([own])) }
    }

    fn wrapping(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        match operator {
            Operator::Add => self.code.ins().iadd(left, right),
            Operator::Subtract => self.code.ins().isub(left, right),
            Operator::Multiply => self.code.ins().imul(left, right),
            Operator::Divide | Operator::Remainder => {
                // Both 0 and -1 could trap, and give way to 1.
                let one = self.integer(1);
                let next = self.code.ins().iadd(right, one);
                let is_unsafe = self.code.ins().icmp(IntCC::UnsignedLessThanOrEqual, next, one);
                let divisor = self.code.ins().select(is_unsafe, one, right);
                if operator == Operator::Remainder {
                    return self.code.ins().srem(left, divisor);
                }
                let (quotient, negated) = (self.code.ins().sdiv(left, divisor), self.code.ins().ineg(left));
                self.code.ins().select(is_unsafe, negated, quotient)
            }
        }
    }

    fn checked(&mut self, operator: Operator, limits: (i64, i64), left: Value, right: Value) -> (Value, Option<Value>) {
        let (value, overflowed) = match operator {
            Operator::Add => self.code.ins().sadd_overflow(left, right),
            Operator::Subtract => self.code.ins().ssub_overflow(left, right),
            Operator::Multiply => self.code.ins().smul_overflow(left, right),
            Operator::Divide | Operator::Remainder => {
                let tests = [self.is(IntCC::Equal, right, 0), self.is(IntCC::Equal, left, i64::MIN)];
                (self.wrapping(operator, left, right), self.code.ins().bor(tests[0], tests[1]))
            }
        };
        let below = (limits.0 > i64::MIN).then(|| self.is(IntCC::SignedLessThan, value, limits.0));
        let above = (limits.1 < i64::MAX).then(|| self.is(IntCC::SignedGreaterThan, value, limits.1));
        (value, self.any([Some(overflowed), below, above]))
    }

    fn float(&mut self, operator: Operator, left: Value, right: Value) -> (Value, Option<Value>) {
        let value = match operator {
            Operator::Add => self.code.ins().fadd(left, right),
            Operator::Subtract => self.code.ins().fsub(left, right),
            Operator::Multiply => self.code.ins().fmul(left, right),
            Operator::Divide | Operator::Remainder => self.code.ins().fdiv(left, right),
        };
        let (magnitude, infinity) = (self.code.ins().fabs(value), self.code.ins().f64const(f64::INFINITY));
        let is_endless = self.code.ins().fcmp(FloatCC::UnorderedOrGreaterThanOrEqual, magnitude, infinity);
        if matches!(operator, Operator::Add | Operator::Subtract) {
            return (value, Some(is_endless));
        }
        let zero = self.code.ins().f64const(0.0);
        let tests = [(FloatCC::Equal, value), (FloatCC::NotEqual, left), (FloatCC::NotEqual, right)];
        let tests = tests.map(|(test, float)| Some(self.code.ins().fcmp(test, float, zero)));
        let has_vanished = self.all(tests);
        (value, self.any([Some(is_endless), has_vanished]))
    }

    fn rank(&mut self, float: Value) -> Value {
        let (bits, greatest) = (self.code.ins().bitcast(I64, MemFlagsData::new(), float), self.integer(i64::MAX));
        let magnitude = self.code.ins().band(bits, greatest);
        let (is_negative, negated) = (self.is(IntCC::SignedLessThan, bits, 0), self.code.ins().ineg(magnitude));
        let signed = self.code.ins().select(is_negative, negated, magnitude);
        let is_nan = self.is(IntCC::SignedGreaterThan, magnitude, f64::INFINITY.to_bits() as i64);
        self.code.ins().select(is_nan, greatest, signed)
    }

    fn connective(&mut self, terms: &[Term], decisive: bool) -> Term {
        let (mut decided, mut doubt) = (self.truth(false), None);
        for term in terms {
            let open = self.not(decided);
            let own = term.doubt.map(|doubt| self.code.ins().band(doubt, open));
            doubt = self.any([doubt, own]);
            let value = if decisive { term.value } else { self.not(term.value) };
            let decides = self.holds(Term { value, ..*term });
            decided = self.code.ins().bor(decided, decides);
        }
        let valid = self.all(terms.iter().map(|term| term.valid)).map(|known| self.code.ins().bor(known, decided));
        Term { value: if decisive { decided } else { self.not(decided) }, valid, doubt }
    }

    fn case(&mut self, operands: &[Term]) -> Term {
        let (conditions, results) = operands.split_at(operands.len() / 2);
        conditions.iter().zip(results).rev().fold(results[conditions.len()], |otherwise, (condition, result)| {
            let is_taken = self.holds(*condition);
            let chosen = self.choose(is_taken, *result, otherwise);
            Term { doubt: self.any([condition.doubt, chosen.doubt]), ..chosen }
        })
    }

    fn coalesce(&mut self, options: &[Term]) -> Term {
        options.iter().rev().skip(1).fold(options[options.len() - 1], |otherwise, option| {
            let Some(is_taken) = option.valid else { return *option };
            let chosen = self.choose(is_taken, Term::of(option.value), otherwise);
            Term { doubt: self.any([option.doubt, chosen.doubt]), ..chosen }
        })
    }

    fn choose(&mut self, condition: Value, first: Term, second: Term) -> Term {
        let value = self.code.ins().select(condition, first.value, second.value);
        let mut pick = |first: Option<Value>, second: Option<Value>, default: bool| {
            first.or(second)?;
            let default = self.truth(default);
            Some(self.code.ins().select(condition, first.unwrap_or(default), second.unwrap_or(default)))
        };
        Term { value, valid: pick(first.valid, second.valid, true), doubt: pick(first.doubt, second.doubt, false) }
    }

    /// Whether it is true, and so neither false nor null.
    fn holds(&mut self, term: Term) -> Value {
        term.valid.map_or(term.value, |valid| self.code.ins().band(term.value, valid))
    }

    fn valid(&mut self, term: Term) -> Value {
        term.valid.unwrap_or_else(|| self.truth(true))
    }

    fn all(&mut self, truths: impl IntoIterator<Item = Option<Value>>) -> Option<Value> {
        truths.into_iter().flatten().reduce(|first, second| self.code.ins().band(first, second))
    }

    fn any(&mut self, truths: impl IntoIterator<Item = Option<Value>>) -> Option<Value> {
        truths.into_iter().flatten().reduce(|first, second| self.code.ins().bor(first, second))
    }

    fn not(&mut self, truth: Value) -> Value {
        let one = self.truth(true);
        self.code.ins().bxor(truth, one)
    }

    fn is(&mut self, test: IntCC, value: Value, constant: i64) -> Value {
        let constant = self.integer(constant);
        self.code.ins().icmp(test, value, constant)
    }

    fn as_kind(&mut self, kind: Kind, bits: Value) -> Value {
        match kind {
            Kind::Truth => self.code.ins().ireduce(I8, bits),
            Kind::Integer => bits,
            Kind::Float => self.code.ins().bitcast(F64, MemFlagsData::new(), bits),
        }
    }

    fn element(&mut self, ty: Type, start: Value, index: Value) -> Value {
        let address = self.address(ty, start, index);
        self.code.ins().load(ty, ACCESS, address, 0)
    }

    fn address(&mut self, ty: Type, start: Value, index: Value) -> Value {
        let shift = self.integer(ty.bytes().ilog2().into());
        let offset = self.code.ins().ishl(index, shift);
        self.code.ins().iadd(start, offset)
    }

    fn integer(&mut self, value: i64) -> Value {
        self.code.ins().iconst(I64, value)
    }

    fn truth(&mut self, value: bool) -> Value {
        self.code.ins().iconst(I8, i64::from(value))
    }

    fn type_of(&self, value: Value) -> Type {
        self.code.func.dfg.value_type(value)
    }
}

impl Term {
    fn of(value: Value) -> Term {
        Term { value, valid: None, doubt: None }
    }
}
