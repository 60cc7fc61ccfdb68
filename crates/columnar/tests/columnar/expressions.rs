//! Builds typed expressions over random columns, and checks that both engines give them the same values and errors.

use std::sync::LazyLock;

use fastrand::Rng;
use weir_exec::Scalar;
use weir_functions::{FixedContext, Registry, Resolved};
use weir_plan::{Column, ColumnId, Expr};
use weir_types::{Interrupt, Locale, Result, TimeZone, Type, Value};

use crate::values::{Range, value};

static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::builtin);

/// More than one word of a bitmap, and not a whole number of them.
const ROWS: usize = 70;

/// The columns that one expression reads.
pub struct Sample {
    pub rng: Rng,
    columns: Vec<Column>,
    rows: Vec<Vec<Value>>,
}

impl Sample {
    pub fn column(&mut self, ty: Type) -> Expr {
        let (range, nullable) = (Range::random(&mut self.rng), self.rng.bool());
        for row in &mut self.rows {
            row.push(if nullable && self.rng.u8(..5) == 0 { Value::Null } else { value(&mut self.rng, ty, range) });
        }
        let column = Column { id: ColumnId(self.columns.len() as u32), ty };
        self.columns.push(column);
        column.into()
    }

    pub fn constant(&mut self, ty: Type) -> Expr {
        let range = Range::random(&mut self.rng);
        Expr::constant(if self.rng.u8(..16) == 0 { Value::Null } else { value(&mut self.rng, ty, range) }, ty)
    }

    /// Mostly a column, and else a constant.
    pub fn operand(&mut self, ty: Type) -> Expr {
        if self.rng.u8(..3) == 0 { self.constant(ty) } else { self.column(ty) }
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    /// An operand of one of these types.
    pub fn one_of(&mut self, types: &[Type]) -> Expr {
        let ty = self.pick(types);
        self.operand(ty)
    }
}

/// Compares the engines on the expression that `build` makes from each of so many seeds, with and without machine code.
pub fn check(seeds: u64, build: impl Fn(&mut Sample) -> Expr) {
    for (seed, is_native) in (0..seeds).flat_map(|seed| [(seed, false), (seed, true)]) {
        let mut sample = Sample { rng: Rng::with_seed(seed), columns: Vec::new(), rows: vec![Vec::new(); ROWS] };
        let expr = build(&mut sample);
        let zone = TimeZone::fixed(if seed % 4 == 0 { 19_800 } else { 0 });
        let context = FixedContext::new(Locale { zone, ..Locale::default() }, Interrupt::default());
        let scalar = Scalar::compile(&expr).unwrap();
        let by_row = |row: &Vec<Value>| {
            let mut slots = row.clone();
            slots.resize(scalar.slots().max(row.len()), Value::Null);
            scalar.eval(&mut slots, &[], &context)
        };
        let by_column =
            |rows: &[Vec<Value>]| weir_columnar::evaluate(&expr, &sample.columns, rows, &context, is_native);
        let (sound, faulty): (Vec<_>, Vec<_>) = sample.rows.iter().cloned().partition(|row| by_row(row).is_ok());
        if !sound.is_empty() {
            let results = by_column(&sound).unwrap_or_else(|error| panic!("seed {seed}: {error} from {expr:?}"));
            for (row, result) in sound.iter().zip(results) {
                let expected = by_row(row).unwrap();
                assert!(
                    result.identical(&expected),
                    "seed {seed}: {result:?}, not {expected:?}, for {row:?} in {expr:?}"
                );
            }
        }
        for row in faulty.iter().take(3) {
            let rows = [sound.as_slice(), std::slice::from_ref(row)].concat();
            let (error, expected) = (failure(by_column(&rows)), failure(by_row(row)));
            assert_eq!(error, expected, "seed {seed}: for {row:?} in {expr:?}");
        }
    }
}

pub fn cast(input: Expr, ty: Type) -> Expr {
    if input.ty() == ty { input } else { Expr::Cast { input: Box::new(input), ty, explicit: true } }
}

pub fn text(text: &str) -> Expr {
    Expr::constant(text.into(), Type::Text)
}

pub fn call(name: &str, arguments: Vec<Expr>) -> Expr {
    let types: Vec<_> = arguments.iter().map(|argument| (None, argument.ty())).collect();
    resolved(REGISTRY.resolve(name, &types).unwrap(), arguments)
}

pub fn operator(symbol: &str, left: Option<Expr>, right: Expr) -> Expr {
    let found = REGISTRY.resolve_operator(symbol, left.as_ref().map(Expr::ty), right.ty()).unwrap();
    resolved(found, left.into_iter().chain([right]).collect())
}

fn resolved(found: Resolved, arguments: Vec<Expr>) -> Expr {
    let arguments =
        arguments.into_iter().zip(&found.arguments).map(|(argument, (_, ty))| cast(argument, *ty)).collect();
    Expr::Call { function: found.function, arguments, ty: found.returns[0].1 }
}

fn failure<T>(result: Result<T>) -> Option<String> {
    result.err().map(|error| format!("{:?} {error}", error.code))
}
