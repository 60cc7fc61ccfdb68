//! Gives one number to all terms that are built alike from the same parts.

use std::collections::HashMap;

use weir_functions::FunctionRef;
use weir_types::{Type, stored};

use crate::Constant;

/// What a value or a relation means. Two with the same number are the same. Two that are the same may still differ in
/// their numbers, which costs a match and never an answer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(usize);

#[derive(Default)]
pub struct Numbers {
    terms: HashMap<(Head, Vec<Number>), Number>,
    functions: Vec<FunctionRef>,
    count: usize,
}

/// Values that are known to be identical in every row, such as the two sides of a join's key.
#[derive(Default)]
pub struct Classes(HashMap<Number, Number>);

#[derive(PartialEq, Eq, Hash)]
enum Head {
    Word(&'static str),
    Type(Type),
    Index(usize),
    Constant(Vec<u8>),
}

impl Numbers {
    pub fn of(&mut self, word: &'static str, parts: impl Into<Vec<Number>>) -> Number {
        self.term(Head::Word(word), parts.into())
    }

    /// For parts whose order and repeats mean nothing.
    pub fn of_set(&mut self, word: &'static str, mut parts: Vec<Number>) -> Number {
        parts.sort_unstable();
        parts.dedup();
        self.of(word, parts)
    }

    pub fn index(&mut self, index: usize) -> Number {
        self.term(Head::Index(index), Vec::new())
    }

    pub fn typed(&mut self, ty: Type, value: Number) -> Number {
        self.term(Head::Type(ty), vec![value])
    }

    pub fn constant(&mut self, constant: &Constant) -> Number {
        let mut bytes = Vec::new();
        stored::encode(&constant.value, &mut bytes);
        self.term(Head::Constant(bytes), Vec::new())
    }

    pub fn function(&mut self, function: &FunctionRef) -> Number {
        let place = self.functions.iter().position(|known| known == function).unwrap_or_else(|| {
            self.functions.push(function.clone());
            self.functions.len() - 1
        });
        self.index(place)
    }

    /// For something that nothing else is to match.
    pub fn unique(&mut self) -> Number {
        self.count += 1;
        Number(self.count)
    }

    fn term(&mut self, head: Head, parts: Vec<Number>) -> Number {
        let count = &mut self.count;
        *self.terms.entry((head, parts)).or_insert_with(|| {
            *count += 1;
            Number(*count)
        })
    }
}

impl Classes {
    pub fn new(pairs: &[(Number, Number)]) -> Classes {
        let mut classes = Classes::default();
        for (one, other) in pairs {
            let (one, other) = (classes.least(*one), classes.least(*other));
            classes.0.extend((one != other).then_some((one.max(other), one.min(other))));
        }
        classes
    }

    /// The one that stands for the value's class.
    pub fn least(&self, mut number: Number) -> Number {
        while let Some(less) = self.0.get(&number) {
            number = *less;
        }
        number
    }
}
