//! The built-in functions, with the oids under which the catalogs list them.
//!
//! They are numbered in order of name, below the ids of users' objects, so an oid holds for one version of Weir. After
//! them come the types' input and output functions. SQL cannot call those, but drivers tell arrays, enums and records
//! apart by their names.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use hashbrown::HashMap;
use weir_functions::{FunctionRef, Pattern, Registry};
use weir_types::{Named, Type, Value};

use super::functions;
use super::types::{pattern_oid, pseudo_type_named, stem};

const FIRST_FUNCTION: u32 = 100;

pub struct BuiltIn {
    pub oid: u32,
    pub schema: &'static str,
    pub name: String,
    pub inputs: Vec<u32>,
    pub result: u32,
    /// `None` if SQL cannot call it.
    pub function: Option<FunctionRef>,
}

struct Listing {
    all: Vec<BuiltIn>,
    names: HashMap<String, Vec<u32>>,
    /// By the two parts of their names.
    support: HashMap<String, HashMap<&'static str, Value>>,
}

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::builtin();
    for family in functions::FAMILIES {
        registry.define(family).expect("the definitions are constants, and well formed");
    }
    for family in [super::lineage::FUNCTIONS, super::expanded::FUNCTIONS] {
        registry.define_own(family).expect("the definitions are constants, and well formed");
    }
    super::text_search::register(&mut registry).expect("the definitions are constants, and well formed");
    weir_quality::register(&mut registry).expect("the definitions are constants, and well formed");
    weir_text::register(&mut registry).expect("the definitions are constants, and well formed");
    registry
});

static LISTING: LazyLock<Listing> = LazyLock::new(Listing::new);

/// Every function and operator that a database has from the start.
pub fn registry() -> &'static Registry {
    &REGISTRY
}

pub fn built_ins() -> &'static [BuiltIn] {
    &LISTING.all
}

pub fn built_in(oid: u32) -> Option<&'static BuiltIn> {
    built_ins().get(oid.checked_sub(FIRST_FUNCTION)? as usize)
}

pub fn built_ins_named(name: &str) -> impl Iterator<Item = &'static BuiltIn> + use<> {
    LISTING.names.get(name).into_iter().flatten().filter_map(|oid| built_in(*oid))
}

/// As a `regproc`, which is `-` if there is no such function.
pub fn support_function(stem: &str, job: &str) -> Value {
    LISTING.support.get(stem).and_then(|jobs| jobs.get(job)).cloned().unwrap_or_else(|| Named::bare(0).into())
}

/// A variadic parameter is listed as the array that gathers its arguments.
pub fn input_oids(function: &FunctionRef) -> Vec<u32> {
    let listed = function.parameters.iter().map(|parameter| match parameter.pattern {
        Pattern::Exact(ty) if parameter.variadic => ty.array().oid(),
        Pattern::Element if parameter.variadic => pattern_oid(Pattern::Array),
        pattern => pattern_oid(pattern),
    });
    listed.collect()
}

pub fn result_oid(function: &FunctionRef) -> u32 {
    if let [(_, only)] = function.returns[..] { pattern_oid(only) } else { Type::RECORD.oid() }
}

impl Listing {
    fn new() -> Listing {
        let mut listing = Listing { all: Vec::new(), names: HashMap::new(), support: HashMap::new() };
        for function in REGISTRY.iter().filter(|function| !function.is_operator()) {
            let schema = if function.name.starts_with("_pg_") { "information_schema" } else { "pg_catalog" };
            let (name, inputs, result) = (function.name.to_owned(), input_oids(function), result_oid(function));
            let (oid, function) = (listing.next_oid(), Some(function.clone()));
            listing.add(BuiltIn { oid, schema, name, inputs, result, function });
        }
        let pseudo = |name| pseudo_type_named(name).unwrap_or(0);
        let mut stems = BTreeMap::from_iter(Type::all().map(|ty| (stem(ty), ty.oid())));
        let generic = [("array_", "anyarray"), ("enum_", "anyenum"), ("domain_", "any"), ("range_", "anyrange")];
        stems.extend(generic.map(|(stem, ty)| (stem.to_owned(), pseudo(ty))));
        let (text, internal) = (pseudo("cstring"), pseudo("internal"));
        for (stem, ty) in stems {
            let takes_modifier = "array_ bit_ bpchar domain_ interval_ numeric_ range_ record_ time_ timestamp_ \
                timestamptz_ timetz_ varbit_ varchar";
            let more = match &*stem {
                "enum_" => vec![Type::Oid.oid()],
                stem if takes_modifier.split(' ').any(|it| it == stem) => vec![Type::Oid.oid(), Type::Int4.oid()],
                _ => Vec::new(),
            };
            listing.add_support(&stem, "in", [&[text], &more[..]].concat(), ty);
            listing.add_support(&stem, "recv", [&[internal], &more[..]].concat(), ty);
            if stem != "domain_" {
                listing.add_support(&stem, "out", vec![ty], text);
                listing.add_support(&stem, "send", vec![ty], Type::Bytea.oid());
            }
        }
        listing.add_support("array_", "subscript_handler", vec![internal], internal);
        listing.add_support("plpgsql_", "call_handler", Vec::new(), pseudo("language_handler"));
        for (stem, jobs) in super::text_search::SUPPORT {
            jobs.iter().for_each(|job| listing.add_support(stem, job, vec![internal], internal));
        }
        for (_, name) in weir_plan::TriggerFunction::BUILT_IN {
            let (oid, name, result) = (listing.next_oid(), name.into(), Type::TRIGGER.oid());
            listing.add(BuiltIn { oid, schema: "pg_catalog", name, inputs: Vec::new(), result, function: None });
        }
        listing
    }

    fn next_oid(&self) -> u32 {
        FIRST_FUNCTION + self.all.len() as u32
    }

    fn add(&mut self, function: BuiltIn) {
        self.names.entry(function.name.clone()).or_default().push(function.oid);
        self.all.push(function);
    }

    /// Unless SQL has it already.
    fn add_support(&mut self, stem: &str, job: &'static str, inputs: Vec<u32>, result: u32) {
        let name = format!("{stem}{job}");
        let known = self.names.get(&name).map(|oids| oids[0]);
        let oid = known.unwrap_or(self.next_oid());
        self.support.entry(stem.to_owned()).or_default().insert(job, Named::new(oid, &*name).into());
        if known.is_none() {
            self.add(BuiltIn { oid, schema: "pg_catalog", name, inputs, result, function: None });
        }
    }
}
