//! The types of entity.

use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Person,
    Organization,
    Place,
    Address,
    Date,
    Time,
    Money,
    Percent,
    Measure,
    Phone,
    Email,
    Url,
    /// One that a dictionary, a rule or a model names.
    Own(Arc<str>),
}

impl Kind {
    pub const BUILT_IN: [Kind; 12] = [
        Kind::Person,
        Kind::Organization,
        Kind::Place,
        Kind::Address,
        Kind::Date,
        Kind::Time,
        Kind::Money,
        Kind::Percent,
        Kind::Measure,
        Kind::Phone,
        Kind::Email,
        Kind::Url,
    ];

    pub fn named(name: &str) -> Kind {
        Kind::BUILT_IN.into_iter().find(|kind| kind.name() == name).unwrap_or_else(|| Kind::Own(name.into()))
    }

    pub fn name(&self) -> &str {
        match self {
            Kind::Person => "person",
            Kind::Organization => "organization",
            Kind::Place => "place",
            Kind::Address => "address",
            Kind::Date => "date",
            Kind::Time => "time",
            Kind::Money => "money",
            Kind::Percent => "percent",
            Kind::Measure => "measure",
            Kind::Phone => "phone",
            Kind::Email => "email",
            Kind::Url => "url",
            Kind::Own(name) => name,
        }
    }
}
