//! The functions that ask what a role may do, and those that take an `aclitem` apart.

use weir_functions::{Arguments, Call, Context, Definition, RowSource, scalar, table};
use weir_plan::ObjectId;
use weir_types::{ARRAY_OID_BIT, AclItem, Error, Privileges, Reg, Result, SqlState, Value, error};

use super::functions::{connection, rows};
use super::row;
use crate::catalog::{Catalog, EVERYONE, LANGUAGES, SUPERUSER, Securable};
use crate::ddl::{database, no_schema};
use crate::session::SessionContext;

/// Defines a function for the current role, and for one that is named first.
macro_rules! inquiries {
    ($($name:literal ($parameters:literal) $body:expr, $about:literal, $example:literal $($test:literal)?, $result:literal;)+) => {
        &[$(
            scalar(concat!($name, "(", $parameters, ", privilege text) -> bool"), |a, call| {
                let context = connection(call)?;
                ($body)(context, context.role(), a)
            })
            .stable()
            .about(concat!("Whether the current role ", $about))
            .example(concat!($name, "(", $example, ")" $(, $test)?), $result),
            scalar(concat!($name, "(user name|oid, ", $parameters, ", privilege text) -> bool"), |a, call| {
                let context = connection(call)?;
                ($body)(context, asked_role(&context.catalog, a.value(0)?)?, &a[1..])
            })
            .stable()
            .about(concat!("Whether a role ", $about))
            .example(concat!($name, "(current_user, ", $example, ")" $(, $test)?), $result),
        )+]
    };
}

pub const INQUIRIES: &[Definition] = inquiries! {
    "has_table_privilege" ("table text|oid") on_table,
        "has any of these privileges on a relation.", "'pg_class', 'SELECT'", "t";
    "has_sequence_privilege" ("sequence text|oid") on_sequence,
        "has any of these privileges on a sequence.", "0::oid, 'USAGE'" " IS NULL", "t";
    "has_any_column_privilege" ("table text|oid") on_any_column,
        "has any of these privileges on a relation or on one of its columns.", "'pg_class', 'SELECT'", "t";
    "has_column_privilege" ("table text|oid, column text|int2") on_column,
        "has any of these privileges on a column.", "'pg_class', 'relname', 'SELECT'", "t";
    "has_schema_privilege" ("schema text|oid") on_schema,
        "has any of these privileges on a schema.", "'public', 'USAGE, CREATE'", "t";
    "has_database_privilege" ("database text|oid") on_database,
        "has any of these privileges on a database.", "current_database(), 'CONNECT'", "t";
    "has_function_privilege" ("function text|oid") on_function,
        "may execute a function.", "'abs(int4)', 'EXECUTE'", "t";
    "has_type_privilege" ("type text|oid") on_type, "may use a type.", "'int4', 'USAGE'", "t";
    "has_language_privilege" ("language text|oid") on_language, "may use a language.", "'sql', 'USAGE'", "t";
    "has_tablespace_privilege" ("tablespace text|oid") on_tablespace,
        "has this privilege on a tablespace, as only a superuser does.", "'pg_default', 'CREATE'", "t";
    "has_server_privilege" ("server text|oid") |_, _, a| on_absent("server", a),
        "may use a foreign server. There are none.", "0::oid, 'USAGE'" " IS NULL", "t";
    "has_foreign_data_wrapper_privilege" ("wrapper text|oid") |_, _, a| on_absent("foreign-data wrapper", a),
        "may use a foreign-data wrapper. There are none.", "0::oid, 'USAGE'" " IS NULL", "t";
    "has_parameter_privilege" ("parameter text") on_parameter,
        "has been given a privilege on a setting, which only a superuser has.", "'work_mem', 'SET'", "t";
    "pg_has_role" ("role name|oid") on_role,
        "is a MEMBER of another, has the USAGE of its rights, or has the admin option.", "'pg_monitor', 'MEMBER'", "t";
};

pub const FUNCTIONS: &[Definition] = &[
    scalar("pg_get_userbyid(role oid) -> name", |a, call| {
        let (catalog, oid) = (&connection(call)?.catalog, a.int(0)? as u32);
        let role = catalog.role_by_id(ObjectId(oid));
        Ok(role.map_or_else(|| format!("unknown (OID={oid})"), |role| role.name.clone()).into())
    })
    .stable()
    .about("The name of the role with this object id.")
    .example("pg_get_userbyid(6171)", "pg_database_owner"),
    scalar("row_security_active(table text|oid) -> bool", |a, call| {
        let context = connection(call)?;
        let table = relation(context, a.value(0)?)?;
        Ok(table.is_some_and(|table| context.catalog.is_subject_to_policies(context.role(), table)).into())
    })
    .stable()
    .about("Whether a table's policies apply to the current role.")
    .example("row_security_active('pg_class')", "f"),
    scalar("may_read_reject(target oid) -> bool", may_read_reject)
        .sees_nulls()
        .stable()
        .about("Whether sys.rejects shows the current role the rows of this target.")
        .example("may_read_reject(0)", "t"),
    scalar("may_delete_reject(target oid) -> bool", may_delete_reject)
        .sees_nulls()
        .stable()
        .about("Whether the current role may also delete such rows.")
        .example("may_delete_reject(0)", "t"),
    scalar("acldefault(kind char, owner oid) -> aclitem[]", first_acl)
        .stable()
        .about("The privileges that an object of this kind has until its first GRANT or REVOKE.")
        .example("acldefault('n', 6171)", "{pg_database_owner=UC/pg_database_owner}"),
    table("aclexplode(acl aclitem[]) -> grantor oid, grantee oid, privilege_type text, is_grantable bool", explode)
        .stable()
        .about("A row for each privilege in a list. The grantee 0 is PUBLIC.")
        .example("privilege_type FROM aclexplode(acldefault('l', 10)) WHERE grantee = 0", "USAGE"),
    scalar("makeaclitem(grantee oid, grantor oid, privilege text, is_grantable bool) -> aclitem", make_item)
        .stable()
        .about("The grant of one privilege.")
        .example("makeaclitem(0, 6171, 'SELECT', false)", "=r/pg_database_owner"),
    scalar("aclcontains|@>(acl aclitem[], item aclitem) -> bool", |a, _| {
        let wanted = AclItem::parse(a.text(1)?)?;
        let covers = |it: &AclItem| {
            (&it.grantee, &it.grantor) == (&wanted.grantee, &wanted.grantor)
                && it.privileges.contains(wanted.privileges)
                && it.options.contains(wanted.options)
        };
        Ok(items(a)?.iter().any(covers).into())
    })
    .about("Whether a list has a grant with all that this one has.")
    .example("aclcontains('{=rw/ann}', '=r/ann')", "t"),
];

/// The privileges that are asked about, and those whose grant option is.
type Asked = (Privileges, Privileges);

fn on_table(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    let (table, asked) = (relation(context, a.value(0)?)?, asked(a, Privileges::OF_TABLE)?);
    Ok(table.map(|table| answer(context.catalog.held(role, table, None), asked)).into())
}

fn on_sequence(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    let (asked, catalog) = (asked(a, Privileges::OF_SEQUENCE)?, &context.catalog);
    let Some(id) = relation(context, a.value(0)?)? else { return Ok(Value::Null) };
    catalog.sequence(id).ok_or_else(|| error!(WRONG_OBJECT_TYPE, "\"{}\" is not a sequence", catalog.bare_name(id)))?;
    Ok(answer(catalog.held(role, id, None), asked).into())
}

fn on_any_column(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    let (table, asked) = (relation(context, a.value(0)?)?, asked(a, Privileges::OF_COLUMN)?);
    let has_any = |table| {
        let granted = context.catalog.rights(table).into_iter().flat_map(|rights| rights.columns.keys().copied());
        granted.map(Some).chain([None]).any(|column| answer(context.catalog.held(role, table, column), asked))
    };
    Ok(table.map(has_any).into())
}

fn on_column(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    let (id, asked) = (relation(context, a.value(0)?)?, asked(a, Privileges::OF_COLUMN)?);
    let Some(table) = id.and_then(|id| context.catalog.relation(id)).map(|it| &it.table) else {
        return Ok(Value::Null);
    };
    let position = match a.value(1)?.as_str() {
        Some(name) => Some(table.column_position(name).ok_or_else(|| {
            error!(UNDEFINED_COLUMN, "column \"{name}\" of relation \"{}\" does not exist", table.name)
        })?),
        None => usize::try_from(a.int(1)? - 1).ok().filter(|at| table.columns.get(*at).is_some_and(|it| !it.dropped)),
    };
    Ok(position.map(|at| answer(context.catalog.held(role, table.id, Some(at)), asked)).into())
}

fn on_schema(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    let catalog = &context.catalog;
    let id = identified(a.value(0)?, |name| catalog.schema(name).ok_or_else(|| no_schema(name)))?;
    on_object(catalog, role, (id, Securable::Schema), a)
}

fn on_database(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    let catalog = &context.catalog;
    let id =
        identified(a.value(0)?, |name| Ok(catalog.database_named(name).ok_or_else(|| database::missing(name))?.id))?;
    on_object(catalog, role, (id, Securable::Database), a)
}

fn on_function(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    let id = identified(a.value(0)?, |name| context.object_id(Reg::Procedure, name).map(ObjectId))?;
    if context.catalog.routine(id).is_none() && context.object_name(Reg::Procedure, id.0).is_some() {
        return on_built_in(&context.catalog, role, Privileges::EXECUTE, a);
    }
    on_object(&context.catalog, role, (id, Securable::Function), a)
}

/// An array has the privileges of its element.
fn on_type(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    let id = identified(a.value(0)?, |name| context.object_id(Reg::Type, name).map(ObjectId))?;
    let element = ObjectId(id.0 & !ARRAY_OID_BIT);
    if context.catalog.user_type(element).is_none() && context.object_name(Reg::Type, id.0).is_some() {
        return on_built_in(&context.catalog, role, Privileges::USAGE, a);
    }
    on_object(&context.catalog, role, (element, Securable::Type), a)
}

fn on_language(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    let find = |name: &str| LANGUAGES.iter().find(|(_, known)| *known == name).map(|(id, _)| *id);
    let id = identified(a.value(0)?, |name| find(name).ok_or_else(|| missing("language", name)))?;
    on_object(&context.catalog, role, (id, Securable::Language), a)
}

fn on_tablespace(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    const TABLESPACES: [(u32, &str); 2] = [(1663, "pg_default"), (1664, "pg_global")];
    let find = |name: &str| TABLESPACES.iter().find(|(_, known)| *known == name).map(|(id, _)| ObjectId(*id));
    let id = identified(a.value(0)?, |name| find(name).ok_or_else(|| missing("tablespace", name)))?;
    asked(a, Privileges::CREATE)?;
    Ok(TABLESPACES.iter().any(|(known, _)| *known == id.0).then(|| context.catalog.is_superuser(role)).into())
}

fn on_absent(noun: &str, a: &[Value]) -> Result<Value> {
    identified(a.value(0)?, |name| Err(missing(noun, name)))?;
    asked(a, Privileges::USAGE).map(|_| Value::Null)
}

fn on_parameter(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    asked(a, Privileges::OF_PARAMETER).map(|_| context.catalog.is_superuser(role).into())
}

fn on_role(context: &SessionContext, role: ObjectId, a: &[Value]) -> Result<Value> {
    let catalog = &context.catalog;
    let (other, mut has_any) = (identified(a.value(0)?, |name| Ok(catalog.require_role(name)?.id))?, false);
    for text in a.text(1)?.split(',').map(str::trim) {
        let upper = text.to_ascii_uppercase();
        let plain = upper.strip_suffix(" WITH ADMIN OPTION").or(upper.strip_suffix(" WITH GRANT OPTION"));
        has_any |= match (plain.unwrap_or(&upper), plain) {
            ("MEMBER" | "USAGE", Some(_)) => catalog.is_admin(role, other),
            ("MEMBER", None) => catalog.is_member(role, other),
            ("USAGE", None) => catalog.acts_as(role, other),
            _ => return Err(unrecognized(text)),
        };
    }
    Ok(has_any.into())
}

/// Null if there is no such object.
fn on_object(catalog: &Catalog, role: ObjectId, (id, kind): (ObjectId, Securable), a: &[Value]) -> Result<Value> {
    let asked = asked(a, kind.privileges())?;
    Ok((catalog.securable(id) == Some(kind)).then(|| answer(catalog.held(role, id, None), asked)).into())
}

/// Everyone may use what is built in.
fn on_built_in(catalog: &Catalog, role: ObjectId, privilege: Privileges, a: &[Value]) -> Result<Value> {
    let options = if catalog.acts_as(role, SUPERUSER) { privilege } else { Privileges::NONE };
    Ok(answer((privilege, options), asked(a, privilege)?).into())
}

fn answer((held, options): Asked, (privileges, grantable): Asked) -> bool {
    held.intersects(privileges) || options.intersects(grantable)
}

/// Reads the last argument.
fn asked(a: &[Value], valid: Privileges) -> Result<Asked> {
    let mut asked = Asked::default();
    for text in a.text(a.len() - 1)?.split(',').map(str::trim) {
        let upper = text.to_ascii_uppercase();
        let plain = upper.strip_suffix(" WITH GRANT OPTION");
        let one = Privileges::named(plain.unwrap_or(&upper)).filter(|one| valid.contains(*one));
        *(if plain.is_some() { &mut asked.1 } else { &mut asked.0 }) |= one.ok_or_else(|| unrecognized(text))?;
    }
    Ok(asked)
}

fn asked_role(catalog: &Catalog, role: &Value) -> Result<ObjectId> {
    identified(role, |name| if name == "public" { Ok(EVERYONE) } else { Ok(catalog.require_role(name)?.id) })
}

/// An oid, or a name to look up.
fn identified(value: &Value, find: impl FnOnce(&str) -> Result<ObjectId>) -> Result<ObjectId> {
    value.as_str().map_or_else(|| Ok(ObjectId(value.as_int().unwrap_or_default() as u32)), find)
}

/// An index stands for its table. `None` for an oid that is no relation's.
fn relation(context: &SessionContext, value: &Value) -> Result<Option<ObjectId>> {
    let id = identified(value, |name| context.relation_oid(name).map(ObjectId))?;
    let of_index = || context.catalog.index(id).map(|(table, _)| table.id);
    Ok(context.catalog.relation(id).map(|_| id).or_else(of_index))
}

/// A reject may hold values of anything that its view or dataflow reads.
fn may_read_reject(a: &[Value], call: &Call) -> Result<Value> {
    let context = connection(call)?;
    if context.acts_as(crate::catalog::role::READ_ALL_DATA) {
        return Ok(true.into());
    }
    if let Some(dataflow) = a.value(0)?.as_int().and_then(|id| context.catalog.dataflow(ObjectId(id as u32))) {
        return Ok(context.catalog.may_follow(context.role(), dataflow.id).into());
    }
    let read = context.catalog.with_inputs(a.value(0)?.as_int().map(|id| ObjectId(id as u32)));
    let (catalog, role) = (&context.catalog, context.role());
    // A report may quote a table's row, which no policy has filtered.
    let may_read = |id: &ObjectId| {
        catalog.change_stream(*id).is_some()
            || (catalog.allows(role, *id, Privileges::SELECT)
                && catalog.reaches(role, *id)
                && !catalog.is_subject_to_policies(role, *id))
    };
    Ok((!read.is_empty() && read.iter().all(may_read)).into())
}

/// A row that was meant for a table or a stream may have no other copy, so reading that is not enough.
fn may_delete_reject(a: &[Value], call: &Call) -> Result<Value> {
    let (context, id) = (connection(call)?, a.value(0)?.as_int().map(|id| ObjectId(id as u32)));
    let table = id.and_then(|id| context.catalog.relation(id)).filter(|it| it.table.definition().is_none());
    Ok(table.is_none_or(|it| context.catalog.allows(context.role(), it.table.id, Privileges::INSERT)).into())
}

fn first_acl(a: &[Value], call: &Call) -> Result<Value> {
    let (catalog, owner) = (&connection(call)?.catalog, ObjectId(a.int(1)? as u32));
    let only = |privileges| crate::catalog::Acl(vec![crate::catalog::Grant::plain(owner, owner, privileges)]);
    let acl = match a.text(0)? {
        "c" => Default::default(),
        "r" => Securable::Table.first_acl(owner),
        "s" => Securable::Sequence.first_acl(owner),
        "d" => Securable::Database.first_acl(owner),
        "f" => Securable::Function.first_acl(owner),
        "l" => Securable::Language.first_acl(owner),
        "n" => Securable::Schema.first_acl(owner),
        "T" => Securable::Type.first_acl(owner),
        "L" => only(Privileges::SELECT | Privileges::UPDATE),
        "t" => only(Privileges::CREATE),
        "F" | "S" => only(Privileges::USAGE),
        "p" => only(Privileges::OF_PARAMETER),
        other => {
            return Err(Error::new(
                SqlState::INVALID_PARAMETER_VALUE,
                format!("unrecognized objtype abbreviation: {other}"),
            ));
        }
    };
    Ok(acl.value(catalog))
}

fn explode(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    let (catalog, mut all) = (&connection(call)?.catalog, Vec::new());
    let id = |name: &str| if name.is_empty() { Ok(0) } else { catalog.require_role(name).map(|role| role.id.0) };
    for item in items(a)? {
        let (grantor, grantee) = (id(&item.grantor)?, id(&item.grantee)?);
        all.extend(item.privileges.each().map(|(one, word)| row![grantor, grantee, word, item.options.contains(one)]));
    }
    Ok(rows(all))
}

fn make_item(a: &[Value], call: &Call) -> Result<Value> {
    let catalog = &connection(call)?.catalog;
    let name =
        |oid: i64| catalog.role_by_id(ObjectId(oid as u32)).map_or_else(|| oid.to_string(), |it| it.name.clone());
    let privileges = Privileges::named(a.text(2)?).ok_or_else(|| unrecognized(a.text(2).unwrap_or_default()))?;
    let options = if a.bool(3)? { privileges } else { Privileges::NONE };
    let grantee = if a.int(0)? == 0 { String::new() } else { name(a.int(0)?) };
    Ok(AclItem { grantee, grantor: name(a.int(1)?), privileges, options }.to_string().into())
}

fn items(a: &[Value]) -> Result<Vec<AclItem>> {
    let null = || error!(NULL_VALUE_NOT_ALLOWED, "ACL arrays must not contain null values");
    a.array(0)?.iter().map(|item| AclItem::parse(item.as_str().ok_or_else(null)?)).collect()
}

fn unrecognized(privilege: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "unrecognized privilege type: \"{privilege}\"")
}

fn missing(noun: &str, name: &str) -> Error {
    error!(UNDEFINED_OBJECT, "{noun} \"{name}\" does not exist")
}
