//! What every entry of the registry promises, and how a family is added to it.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use weir_functions::{Arguments, FixedContext, Registry, record, scalar};
use weir_types::{SqlState, Type, Value};

#[test]
fn every_function_has_a_description_and_an_example() {
    for function in Registry::builtin().iter() {
        let (description, signature) = (function.description, function.signature());
        assert!(description.ends_with('.') && !description.contains('\n'), "{signature}");
        assert!(!function.example.sql.is_empty() && !function.example.result.is_empty(), "{signature}");
    }
}

#[test]
fn overloads_of_a_name_are_distinct_and_of_one_kind() {
    let (registry, mut seen) = (Registry::builtin(), BTreeSet::new());
    for function in registry.iter() {
        let takes: Vec<_> =
            function.parameters.iter().map(|known| (known.pattern.to_string(), known.variadic)).collect();
        assert!(seen.insert((function.name, takes)), "{} is defined twice", function.signature());
        assert_eq!(registry.kind(function.name), Some(function.kind()), "{}", function.signature());
    }
}

#[test]
fn a_new_function_takes_named_arguments_and_defaults() {
    let mut registry = Registry::default();
    let span = scalar("span(low int4 = 1, high int8 = 10) -> int8", |a, _| Ok((a.int(1)? - a.int(0)?).into()));
    registry.define(&[span.about("The distance.").example("span()", "9")]).unwrap();
    let found = registry.resolve("span", &[(Some("high"), Type::Int2)]).unwrap();
    assert_eq!(found.arguments, [(0, Type::Int8)]);
    let result = found.function.call(&[Value::Int(5)], &[Type::Int8], Type::Int8, &FixedContext::default());
    assert_eq!(result, Ok(Value::Int(4)));
}

#[test]
fn a_record_is_remembered_unless_it_may_change() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let pair = record("pair(n int4) -> a int4, b int4", |a, _| {
        CALLS.fetch_add(1, Ordering::Relaxed);
        Ok(vec![a[0].clone(); 2])
    });
    for (definition, expected) in [(pair, 2), (pair.stable(), 4)] {
        let functions = definition.about("A number twice.").example("pair(1)", "(1,1)").functions().unwrap();
        for n in [1, 2, 1, 2] {
            let result = functions[0].call(&[Value::Int(n)], &[Type::Int4], Type::RECORD, &FixedContext::default());
            assert_eq!(result, Ok(Value::Record([n.into(), n.into()].into())));
        }
        assert_eq!(CALLS.swap(0, Ordering::Relaxed), expected);
    }
}

#[test]
fn a_definition_needs_its_documentation_and_known_types() {
    let undocumented = scalar("one() -> int4", |_, _| Ok(1.into()));
    let mistyped = scalar("one() -> integral", |_, _| Ok(1.into())).about("One.").example("one()", "1");
    for definition in [undocumented, mistyped] {
        assert_eq!(Registry::default().define(&[definition]).unwrap_err().code, SqlState::INTERNAL_ERROR);
    }
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let error = Registry::builtin().resolve("lenght", &[(None, Type::Text)]).unwrap_err();
    assert_eq!(error.message, "function lenght(text) does not exist");
    assert_eq!(error.hint.as_deref(), Some("Perhaps you meant the function \"length\"."));
}
