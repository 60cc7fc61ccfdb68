//! `pg_proc` and `pg_language`.

use weir_functions::{Kind, Volatility};
use weir_parser::ast::DeclaredVolatility;
use weir_plan::Routine;
use weir_storage::Row;
use weir_types::{Result, Type, Value};

use super::builtin::{BuiltIn, built_ins};
use super::types::{pattern_oid, pseudo_type_named};
use super::{Tree, View, list, rights, row, schema_oid, vector};
use crate::catalog::{Catalog, Object, SUPERUSER};
use crate::session::Session;

const INTERNAL: u32 = 12;
const SQL: u32 = 14;
pub const PLPGSQL: u32 = 13502;
/// Each one's oid and name, whether it is procedural, and whether any role may use it.
pub const LANGUAGES: [(u32, &str, bool, bool); 3] =
    [(INTERNAL, "internal", false, false), (SQL, "sql", false, true), (PLPGSQL, "plpgsql", true, true)];

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 1255, name: "pg_proc", rows: pg_proc,
        columns: "oid oid, proname name, pronamespace oid, proowner oid, prolang oid, procost float4, prorows float4, \
            provariadic oid, prosupport regproc = -, prokind char, prosecdef bool, proleakproof bool, \
            proisstrict bool, proretset bool, provolatile char, proparallel char, pronargs int2, \
            pronargdefaults int2, prorettype oid, proargtypes oidvector, proallargtypes oid[], proargmodes char[], \
            proargnames text[], proargdefaults pg_node_tree, protrftypes oid[] = NULL, prosrc text, \
            probin text = NULL, prosqlbody pg_node_tree, proconfig text[], proacl aclitem[]",
    },
    View {
        id: 2612, name: "pg_language", rows: pg_language,
        columns: "oid oid, lanname name, lanowner oid = 10, lanispl bool, lanpltrusted bool, lanplcallfoid oid, \
            laninline oid = 0, lanvalidator oid = 0, lanacl aclitem[]",
    },
];

/// A function, built in or not, as the catalogs show it.
#[derive(Default)]
pub struct Proc<'a> {
    pub oid: u32,
    pub schema: &'a str,
    pub name: &'a str,
    pub language: u32,
    /// As in `pg_proc`, like the other letters.
    pub kind: &'static str,
    pub volatility: &'static str,
    pub parallel: &'static str,
    pub cost: f32,
    pub rows: f32,
    pub is_definer: bool,
    pub is_leakproof: bool,
    pub is_strict: bool,
    pub returns_set: bool,
    pub result: u32,
    pub parameters: Vec<Parameter<'a>>,
    pub source: &'a str,
    pub routine: Option<&'a Routine>,
}

pub struct Parameter<'a> {
    /// Empty if it has none.
    pub name: &'a str,
    pub mode: &'static str,
    pub ty: u32,
    pub default: Option<String>,
}

pub fn routines(catalog: &Catalog) -> impl Iterator<Item = &Routine> {
    let objects = catalog.objects().into_iter();
    objects.filter_map(|object| if let Object::Function(routine) = object { Some(&**routine) } else { None })
}

pub fn procs(catalog: &Catalog) -> impl Iterator<Item = Proc<'_>> {
    built_ins().iter().map(Proc::of_built_in).chain(routines(catalog).map(Proc::of_routine))
}

fn pg_language(session: &mut Session) -> Result<Vec<Row>> {
    let acl =
        |oid, is_trusted: bool| is_trusted.then(|| rights::acl(&session.context.catalog, weir_plan::ObjectId(oid)));
    let handler = |name| super::built_ins_named(&format!("{name}_call_handler")).next().map_or(0, |it| it.oid);
    Ok(LANGUAGES.map(|it| row![it.0, it.1, it.2, it.3, handler(it.1), acl(it.0, it.3)]).into())
}

fn pg_proc(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    Ok(procs(catalog).map(|proc| proc.row(catalog)).collect())
}

impl<'a> Proc<'a> {
    pub fn of_built_in(BuiltIn { oid, schema, name, inputs, result, function }: &'a BuiltIn) -> Proc<'a> {
        let parameters = inputs.iter().map(|ty| Parameter { name: "", mode: "i", ty: *ty, default: None }).collect();
        let plain =
            Proc { language: INTERNAL, kind: "f", volatility: "i", parallel: "s", cost: 1.0, ..Proc::default() };
        let mut proc =
            Proc { oid: *oid, schema, name, result: *result, parameters, source: name, is_strict: true, ..plain };
        let Some(function) = function else { return proc };
        for (listed, parameter) in proc.parameters.iter_mut().zip(&function.parameters) {
            (listed.name, listed.mode) = (parameter.name, if parameter.variadic { "v" } else { "i" });
            listed.default = parameter.default.as_ref().map(|value| match value {
                Value::Bool(truth) => truth.to_string(),
                Value::Null | Value::Int(_) => value.to_string(),
                _ => weir_parser::quote_literal(&value.to_string()),
            });
        }
        proc.parameters.extend(function.returns.iter().filter_map(|(name, pattern)| {
            Some(Parameter { name: (*name)?, mode: "o", ty: pattern_oid(*pattern), default: None })
        }));
        (proc.is_strict, proc.returns_set) = (function.strict, function.kind() == Kind::Table);
        proc.rows = if proc.returns_set { 1000.0 } else { 0.0 };
        proc.kind = match function.kind() {
            Kind::Aggregate => "a",
            Kind::Window => "w",
            Kind::Scalar | Kind::Table => "f",
        };
        proc.volatility = match function.volatility {
            Volatility::Immutable => "i",
            Volatility::Zoned | Volatility::Stable => "s",
            Volatility::Volatile => "v",
        };
        proc
    }

    pub fn of_routine(routine: &'a Routine) -> Proc<'a> {
        let (traits, is_aggregate) = (&routine.traits, routine.aggregate().is_some());
        let parameters = routine.parameters().into_iter().map(|parameter| Parameter {
            name: parameter.name,
            mode: ["i", "o", "b", "v", "t"][parameter.mode as usize],
            ty: pattern_oid(parameter.pattern),
            default: parameter.default.map(|default| default.sql.clone()),
        });
        let is_record = routine.outputs.len() > 1 || (routine.is_procedure() && routine.has_outputs());
        Proc {
            oid: routine.id.0,
            schema: &routine.schema,
            name: &routine.name,
            language: match routine.language {
                _ if is_aggregate => INTERNAL,
                weir_plan::Language::Sql => SQL,
                weir_plan::Language::PlPgSql => PLPGSQL,
                weir_plan::Language::Internal => INTERNAL,
            },
            kind: &routine.class().noun()[..1],
            volatility: match routine.volatility {
                DeclaredVolatility::Immutable => "i",
                DeclaredVolatility::Stable => "s",
                DeclaredVolatility::Volatile => "v",
            },
            parallel: ["s", "r"].into_iter().find(|it| it.starts_with(traits.parallel)).unwrap_or("u"),
            cost: traits.cost.unwrap_or(if is_aggregate { 1.0 } else { 100.0 }),
            rows: traits.rows.unwrap_or(if routine.returns_set { 1000.0 } else { 0.0 }),
            is_definer: traits.security_definer,
            is_leakproof: traits.leakproof,
            is_strict: routine.strict,
            returns_set: routine.returns_set,
            result: if is_record { Type::RECORD.oid() } else { pattern_oid(routine.outputs[0].1) },
            parameters: parameters.collect(),
            source: match routine.is_atomic {
                _ if is_aggregate => "aggregate_dummy",
                true => "",
                false => &routine.body.sql,
            },
            routine: Some(routine),
        }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Parameter<'a>> {
        self.parameters.iter().filter(|parameter| matches!(parameter.mode, "i" | "b" | "v"))
    }

    /// The type of each argument that a variadic parameter gathers.
    fn variadic(&self, catalog: &Catalog) -> u32 {
        let Some(Parameter { ty, .. }) = self.parameters.iter().find(|parameter| parameter.mode == "v") else {
            return 0;
        };
        match catalog.type_by_oid(*ty).and_then(Type::declared_element) {
            Some(element) => element.oid(),
            None if Some(*ty) == pseudo_type_named("anycompatiblearray") => {
                pseudo_type_named("anycompatible").unwrap_or(0)
            }
            None if Some(*ty) == pseudo_type_named("anyarray") => pseudo_type_named("anyelement").unwrap_or(0),
            None => *ty,
        }
    }

    fn row(&self, catalog: &Catalog) -> Row {
        let all = || self.parameters.iter();
        let (has_modes, has_names) = (all().any(|it| it.mode != "i"), all().any(|it| !it.name.is_empty()));
        let types = list(all().filter(|_| has_modes).map(|it| it.ty));
        let modes = list(all().filter(|_| has_modes).map(|it| it.mode));
        let names = list(all().filter(|_| has_names).map(|it| it.name));
        let count = all().filter(|it| it.default.is_some()).count() as i64;
        let defaults = (count > 0).then_some(Tree::InputDefaults(weir_plan::ObjectId(self.oid)));
        let (owner, acl) = match self.routine {
            Some(routine) => (rights::owner(catalog, routine.id), rights::acl(catalog, routine.id)),
            None => (SUPERUSER.0, Value::Null),
        };
        let settings = self.routine.into_iter().flat_map(|routine| &routine.traits.settings);
        let settings = list(settings.map(|(name, value)| format!("{name}={value}")));
        let body = self.routine.filter(|routine| routine.is_atomic).map(|routine| Tree::Query(routine.id));
        row! {
            self.oid, self.name, schema_oid(catalog, self.schema), owner, self.language, self.cost, self.rows,
            self.variadic(catalog), self.kind, self.is_definer, self.is_leakproof, self.is_strict, self.returns_set,
            self.volatility, self.parallel, self.inputs().count() as i64, count, self.result,
            vector(self.inputs().map(|it| it.ty)), types, modes, names, defaults, self.source, body, settings, acl,
        }
    }
}
