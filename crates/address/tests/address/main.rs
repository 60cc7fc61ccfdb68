mod cleansing;
mod countries;
mod parsing;
mod reference;
