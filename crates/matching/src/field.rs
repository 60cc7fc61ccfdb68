//! The parts of columns that are compared, each in its own way.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub column: usize,
    pub shape: Shape,
    pub role: Role,
    /// A field that people mistake for this one, and which counts its values together with it.
    pub partner: Option<usize>,
}

/// How a value is tidied and compared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// A column that holds one part of a name.
    Name,
    /// The parts of a column of whole names.
    Given,
    Middle,
    Family,
    /// The parts of a column of addresses.
    House,
    Street,
    Unit,
    /// The parts of a column of titles: the words with no digit, and those with one, such as a model's number.
    Words,
    Marks,
    /// Any other text, whole.
    Text,
    Email,
    Phone,
    Code,
    Year,
    Date {
        day_first: bool,
    },
    /// `spread` is the range of most values.
    Number {
        spread: f64,
    },
}

/// What a field says about the thing that a row stands for. It decides which other things may share its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Given,
    Family,
    /// What a company, place, product or paper is called.
    Title,
    /// What a thing shares with no other, or only by chance: a number of its own, a date of birth, a mailbox.
    Own,
    Street,
    House,
    Phone,
    /// The year or date of a work, which tells its versions apart.
    Edition,
    /// Who made a work.
    Credit,
    Trait,
    Middle,
    /// The numbers in a title.
    Mark,
}

impl Shape {
    pub fn is_name(self) -> bool {
        matches!(self, Shape::Name | Shape::Given | Shape::Middle | Shape::Family)
    }

    /// Whether it is compared word by word.
    pub fn has_words(self) -> bool {
        matches!(self, Shape::Street | Shape::Words | Shape::Marks | Shape::Text)
    }

    /// What users are told that it is, if it is only a part of its column.
    pub fn part(self) -> Option<&'static str> {
        Some(match self {
            Shape::Given => "given",
            Shape::Middle => "middle",
            Shape::Family => "family",
            Shape::House => "house_number",
            Shape::Street => "street",
            Shape::Unit => "unit",
            Shape::Words => "words",
            Shape::Marks => "numbers",
            _ => return None,
        })
    }
}

impl Field {
    /// The number under which the values of the field at `at` are counted.
    pub fn group(&self, at: usize) -> usize {
        self.partner.map_or(at, |partner| partner.min(at))
    }
}
