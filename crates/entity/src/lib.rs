//! Finds entities and facts in text, by models, dictionaries and rules.
