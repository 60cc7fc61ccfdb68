mod cleansing;
mod countries;
mod reference;
