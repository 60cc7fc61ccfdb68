//! Tables, streams, views, matchers and sequences as pieces, with all that hangs on them.

use weir_parser::{quote_identifier, quote_literal};
use weir_plan::{IndexKind, ObjectId, Table, TableColumn, TableKind, TriggerMode};
use weir_types::{Result, Type, Value};

use super::{Describer, property, unusual};
use crate::catalog::{Relation, Replica, Sequence, constraints, is_constraint};
use crate::ddl::dependency::Item;
use crate::deploy::files::path_in;
use crate::deploy::piece::{Change, Column, Key, Kind, Piece, Written};
use crate::system::{counting, creation, qualified};

/// The relation at hand.
struct Subject<'a> {
    relation: &'a Relation,
    table: &'a Table,
    key: Key,
    name: String,
}

impl Subject<'_> {
    fn alter(&self, action: &str) -> String {
        format!("ALTER {} {} {action}", self.table.noun().to_uppercase(), self.name)
    }

    fn column_key(&self, column: &TableColumn) -> Key {
        match self.table.kind {
            TableKind::Table { .. } | TableKind::Stream { .. } if !column.hidden => {
                Key::new(Kind::Column, format!("column {}.{}", self.name, quote_identifier(&column.name)))
            }
            _ => self.key.clone(),
        }
    }
}

impl Describer<'_> {
    pub(super) fn relation(&mut self, relation: &Relation) -> Result<Option<String>> {
        let (table, noun) = (&*relation.table, relation.noun());
        let (id, name) = (table.id, qualified(&table.schema, &table.name));
        let piece = match (&table.kind, relation.sequence) {
            _ if relation.changes.is_some() || self.catalog.identity_column(id).is_some() => return Ok(None),
            (_, Some(sequence)) => {
                self.sequence(id, sequence, &name)?;
                return Ok(Some(path_in(&table.schema, noun, &table.name)));
            }
            (TableKind::System | TableKind::Remote(_), _) => return Ok(None),
            (TableKind::Table { .. } | TableKind::Stream { .. }, _) => self.table(relation, &name)?,
            (TableKind::View { .. }, _) => self.whole(id, Kind::View, noun, &name)?.changed_by(Change::Replace),
            (TableKind::Materialized { .. }, _) => self.whole(id, Kind::View, noun, &name)?,
            (TableKind::LiveView(definition), _) => {
                let settings = unusual(&[("TimeZone".to_owned(), definition.time_zone.clone())]);
                Piece { settings, ..self.whole(id, Kind::View, noun, &name)?.changed_by(Change::Replace) }
            }
            (TableKind::Matcher(matcher), _) => {
                let source = self.catalog.relation(matcher.table).map(|it| &it.table);
                let key = source.map(|it| qualified(&it.schema, &it.name) + &it.columns[matcher.key].name);
                let change = Change::Matcher(key.unwrap_or_default());
                self.whole(id, Kind::Matcher, noun, &name)?.changed_by(change).losing("its decisions")
            }
        };
        let subject = Subject { relation, table, key: piece.key.clone(), name: name.clone() };
        self.add_commented(piece, id, &format!("{} {name}", noun.to_uppercase()));
        self.columns(&subject)?;
        self.constraints(&subject)?;
        self.indexes(&subject)?;
        self.marks(&subject);
        self.guards(&subject)?;
        self.owner(&subject.key, id, &format!("{} {name}", noun.to_uppercase()));
        self.grants(&subject.key, id, &format!("TABLE {name}"));
        for (at, column) in table.columns.iter().enumerate().filter(|(_, column)| !column.dropped) {
            self.column_grants(Some(&subject.column_key(column)), (id, at), &name, &quote_identifier(&column.name));
        }
        Ok(Some(path_in(&table.schema, noun, &table.name)))
    }

    pub(super) fn order(&mut self, parent: &Key, table: Option<String>, keys: Vec<Key>) {
        let essence = Vec::from_iter(keys.iter().map(|key| &*key.name)).join("\n");
        let piece = Piece::new(Key::new(Kind::Order, format!("order of the columns of {}", parent.name)), "", "");
        self.pieces.push(piece.under(parent).inline().compared_by(essence).changed_by(Change::Order(table, keys)));
    }

    fn sequence(&mut self, id: ObjectId, sequence: Sequence, name: &str) -> Result<()> {
        let cycle = if sequence.steps.cycles { "" } else { " NO CYCLE" };
        let alter = format!("ALTER SEQUENCE {name} AS {} {}{cycle}", sequence.ty, counting(sequence));
        let piece = self.whole(id, Kind::Sequence, "sequence", name)?.losing("its position");
        let (key, first) = (piece.key.clone(), self.pieces.len());
        self.add_owned(piece.compared_by(&alter).changed_by(Change::Alter(alter)), id, "SEQUENCE", name);
        let alter = |action: &str| format!("ALTER SEQUENCE {name} {action}");
        if sequence.unlogged {
            self.pieces.push(property(&key, "logging", alter("SET UNLOGGED"), alter("SET LOGGED")).inline());
        }
        if let Some((owner, at)) = sequence.owner
            && let Some(Relation { table, .. }) = self.catalog.relation(owner)
        {
            // It has the owner of its table.
            let owners = self.pieces[first..].iter_mut().filter(|piece| piece.key.kind == Kind::Owner);
            owners.for_each(|piece| piece.written = Written::Above);
            let (table, column) = (qualified(&table.schema, &table.name), quote_identifier(&table.columns[at].name));
            let piece =
                property(&key, "owning column", alter(&format!("OWNED BY {table}.{column}")), alter("OWNED BY NONE"));
            self.pieces.push(piece.changed_by(Change::Recreate));
        }
        Ok(())
    }

    /// Its file has its foreign keys within it, and its own statement leaves them to theirs.
    fn table(&self, relation: &Relation, name: &str) -> Result<Piece> {
        let (table, noun) = (&*relation.table, relation.noun());
        let (mut parts, mut keys, mut bare, mut columns) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (_, column) in table.visible_columns() {
            parts.push(self.writer.column(table, column)?);
            let plain = TableColumn { default: None, generated: false, ..column.clone() };
            bare.push(self.writer.column(table, if column.generated { column } else { &plain })?);
            let generation = self.writer.default(table, column)?.filter(|_| column.generated);
            columns.push(format!("{} {} {generation:?}", column.name, self.writer.type_text(column.ty)));
        }
        for (own, text, id) in self.constraint_texts(table)?.into_iter().filter(|(_, text, _)| is_inline(text)) {
            let is_foreign = table.foreign_keys.iter().any(|key| key.id == id);
            if is_foreign { &mut keys } else { &mut parts }.push(format!("CONSTRAINT {own} {text}"));
        }
        let statement = |parts: &[String]| self.writer.table(relation, parts);
        let (key, bare) = (Key::new(Kind::Table, format!("{noun} {name}")), statement(&bare));
        let event_time = relation.watermark.map(|(at, _)| table.columns[at].name.clone());
        let change =
            if table.is_stream() { Change::Stream { bare, columns, event_time } } else { Change::Table { bare } };
        let piece = Piece::new(key, statement(&parts), format!("DROP {} {name}", noun.to_uppercase()));
        let written = Written::As(statement(&[parts, keys].concat()));
        Ok(Piece { written, change, ..piece.compared_by("").at(table.id, Item::Whole).losing("its rows") })
    }

    fn columns(&mut self, subject: &Subject<'_>) -> Result<()> {
        let Subject { table, name, .. } = subject;
        let (is_stored, statement) =
            (subject.key.kind == Kind::Table, self.pieces.iter().rfind(|it| it.key == subject.key));
        let replacement = statement.map(|it| it.create.replacen("CREATE", "CREATE OR REPLACE", 1)).unwrap_or_default();
        for (at, column) in table.columns.iter().enumerate().filter(|(_, column)| !column.dropped) {
            let (own, key) = (quote_identifier(&column.name), subject.column_key(column));
            let alter = |action: &str| subject.alter(&format!("ALTER COLUMN {own} {action}"));
            let part = |kind, label: &str, set: &str, reset: &str| {
                Piece::new(Key::new(kind, format!("{label} of column {name}.{own}")), alter(set), alter(reset))
                    .under(&key)
            };
            let default = self.writer.default(table, column)?;
            if is_stored && !column.hidden {
                self.column(subject, at, default.clone().filter(|_| column.generated))?;
                let not_null = part(Kind::NotNull, "not null", "SET NOT NULL", "DROP NOT NULL").inline();
                self.pieces.extend(column.not_null.then_some(not_null));
                self.identity(subject, column);
            }
            if let Some(value) = default.filter(|_| !column.generated) {
                let piece = part(Kind::Default, "default", &format!("SET DEFAULT {value}"), "DROP DEFAULT");
                let piece = piece.at(table.id, Item::Default(at)).changed_by(Change::Repeat);
                self.pieces.push(if is_stored { piece.inline() } else { piece });
            }
            let mut hints = Vec::from_iter(column.hints.iter().filter(|_| !column.hidden));
            hints.sort();
            let storage = if column.ty.base().wire_size() > 0 { "plain" } else { "extended" };
            for (hint, value) in hints {
                let [set, reset] = match hint.as_str() {
                    "collation" => continue,
                    "statistics" => [value, "-1"].map(|it| format!("SET STATISTICS {it}")),
                    "compression" => [value, "DEFAULT"].map(|it| format!("SET COMPRESSION {it}")),
                    "storage" if value == storage => continue,
                    "storage" => [value, storage].map(|it| format!("SET STORAGE {it}")),
                    _ => [format!("SET ({hint} = {value})"), format!("RESET ({hint})")],
                };
                self.pieces.push(part(Kind::Property, hint, &set, &reset).changed_by(Change::Repeat));
            }
            self.comment(&key, (table.id, at + 1), &format!("COLUMN {name}.{own}"));
        }
        if let Some(watermark) = self.writer.watermark(subject.relation) {
            let piece = Piece::new(Key::new(Kind::Watermark, format!("watermark of stream {name}")), replacement, "");
            self.pieces.push(piece.under(&subject.key).inline().compared_by(watermark).changed_by(Change::Repeat));
        }
        if is_stored {
            let keys = table.visible_columns().map(|(_, column)| subject.column_key(column));
            self.order(&subject.key, Some(name.clone()), keys.collect());
        }
        Ok(())
    }

    fn column(&mut self, subject: &Subject<'_>, at: usize, generation: Option<String>) -> Result<()> {
        let (table, column) = (subject.table, &subject.table.columns[at]);
        let owned = self.catalog.owned_sequences(table.id).filter(|(_, position)| *position == at);
        let collation = column.hint("collation").map(|name| format!(" COLLATE {}", quote_identifier(name)));
        let shape = Column {
            table: subject.name.clone(),
            name: quote_identifier(&column.name).into_owned(),
            ty: self.writer.type_text(column.ty),
            collation: collation.unwrap_or_default(),
            base: self.base_type(column.ty),
            generation,
            is_identity: column.identity.is_some(),
            sequences: owned.map(|(it, _)| qualified(&it.table.schema, &it.table.name)).collect(),
        };
        let add = subject.alter(&format!("ADD COLUMN {}", self.writer.column(table, column)?));
        let piece = Piece::new(subject.column_key(column), add, subject.alter(&format!("DROP COLUMN {}", shape.name)));
        let piece = piece.compared_by(format!("{}{} {:?}", shape.ty, shape.collation, shape.generation));
        let piece =
            Piece { loss: (!column.generated).then_some("its values"), ..piece.changed_by(Change::Column(shape)) };
        self.pieces.push(piece.under(&subject.key).at(table.id, Item::Column(at)).inline());
        Ok(())
    }

    fn base_type(&self, ty: Type) -> String {
        match (ty.underlying(), ty) {
            (Some(base), _) => self.base_type(base),
            (None, Type::Array(element)) => self.base_type(*element) + "[]",
            (None, Type::Enum(_)) => "enum".to_owned(),
            _ => self.writer.type_text(ty),
        }
    }

    fn identity(&mut self, subject: &Subject<'_>, column: &TableColumn) {
        let Some(identity) = column.identity else { return };
        let Some(Relation { table: own, sequence: Some(sequence), .. }) = self.catalog.relation(identity.sequence)
        else {
            return;
        };
        let (name, when) = (qualified(&own.schema, &own.name), if identity.always { "ALWAYS" } else { "BY DEFAULT" });
        let alter = |action: &str| subject.alter(&format!("ALTER COLUMN {} {action}", quote_identifier(&column.name)));
        let add = alter(&format!("ADD GENERATED {when} AS IDENTITY (SEQUENCE NAME {name} {})", counting(*sequence)));
        let Sequence { start, steps, cache, .. } = *sequence;
        let (increment, min, max, cycle) =
            (steps.increment, steps.min, steps.max, if steps.cycles { "" } else { "NO " });
        let counts =
            format!("SET START WITH {start} SET INCREMENT BY {increment} SET MINVALUE {min} SET MAXVALUE {max}");
        let set = alter(&format!("SET GENERATED {when} {counts} SET CACHE {cache} SET {cycle}CYCLE"));
        let [schema, sequence] = [&own.schema, &own.name].map(|name| quote_identifier(name).into_owned());
        let parent = subject.column_key(column);
        let key = Key::new(Kind::Identity, format!("identity of {}", parent.name));
        let piece = Piece::new(key.clone(), add, alter("DROP IDENTITY")).under(&parent).inline().losing("its position");
        let piece = piece.changed_by(Change::Identity { schema, sequence, alter: set });
        self.add_commented(piece, own.id, &format!("SEQUENCE {name}"));
        self.grants(&key, own.id, &format!("SEQUENCE {name}"));
    }

    /// Each with its name as SQL and its id: the primary key first, and then by name.
    fn constraint_texts(&self, table: &Table) -> Result<Vec<(String, String, ObjectId)>> {
        let is_trigger = |id| table.triggers.iter().flat_map(|it| &it.constraint).any(|it| it.id == id);
        let is_primary = |id| table.indexes.iter().any(|it| it.id == id && it.kind == IndexKind::PrimaryKey);
        let mut all =
            Vec::from_iter(constraints(table).filter(|(_, id, _)| !is_trigger(*id) && table.matcher().is_none()));
        all.sort_by_key(|(name, id, _)| (!is_primary(*id), *name));
        let text =
            |(name, id, _)| Ok((quote_identifier(name).into(), self.writer.constraint(id)?.unwrap_or_default(), id));
        all.into_iter().map(text).collect()
    }

    fn constraints(&mut self, subject: &Subject<'_>) -> Result<()> {
        let Subject { table, name, .. } = subject;
        for (own, text, id) in self.constraint_texts(table)? {
            let index = table.indexes.iter().find(|index| index.id == id);
            let kind =
                if table.foreign_keys.iter().any(|key| key.id == id) { Kind::ForeignKey } else { Kind::Constraint };
            let key = Key::new(kind, format!("constraint {own} on {name}"));
            let (add, drop) = (format!("ADD CONSTRAINT {own} {text}"), format!("DROP CONSTRAINT {own}"));
            let piece = Piece::new(key.clone(), subject.alter(&add), subject.alter(&drop)).under(&subject.key);
            let piece = piece.at(table.id, if index.is_some() { Item::Index(id) } else { Item::Constraint(id) });
            let piece = if is_inline(&text) { piece.inline() } else { piece };
            self.add_commented(piece, id, &format!("CONSTRAINT {own} ON {name}"));
            if let Some(index) = index {
                self.comment(&key, (id, 0), &format!("INDEX {}", qualified(&table.schema, &index.name)));
            }
        }
        Ok(())
    }

    fn indexes(&mut self, Subject { table, key, .. }: &Subject<'_>) -> Result<()> {
        let mut own = Vec::from_iter(&table.indexes);
        own.retain(|index| !is_constraint(index) && !crate::ddl::matcher::needs_index(table, index.id));
        own.sort_by_key(|index| &index.name);
        for index in own {
            let name = qualified(&table.schema, &index.name);
            let piece = self.whole(index.id, Kind::Index, "index", &name)?.at(table.id, Item::Index(index.id));
            self.add_commented(piece.under(key), index.id, &format!("INDEX {name}"));
        }
        Ok(())
    }

    /// Its options, and what `ALTER TABLE` has recorded of it.
    fn marks(&mut self, subject: &Subject<'_>) {
        let Subject { relation, table, key, .. } = subject;
        let mark = |name: &str, set: &str, reset: &str| property(key, name, subject.alter(set), subject.alter(reset));
        for (option, value) in relation.options.iter().filter(|_| key.kind == Kind::Table) {
            let mut piece =
                mark(option, &format!("SET ({option} = {})", quote_literal(value)), &format!("RESET ({option})"));
            let span =
                Value::parse(value, Type::INTERVAL, &self.session.context.locale).ok().filter(|_| option == "retain");
            piece.change = span.and_then(|it| it.as_interval()).map_or(Change::Repeat, |it| Change::Retain(it.span()));
            self.pieces.push(piece.inline());
        }
        self.pieces.extend(table.is_unlogged().then(|| mark("logging", "SET UNLOGGED", "SET LOGGED").inline()));
        let unchecked = || mark("foreign key checks", "DISABLE TRIGGER ALL", "ENABLE TRIGGER ALL");
        self.pieces.extend(table.ignores_keys.then(unchecked));
        let of_type = relation.of_type.and_then(|id| self.catalog.type_by_oid(id.0));
        let of_type = of_type.map(|ty| mark("type", &format!("OF {}", self.writer.type_text(ty)), "NOT OF"));
        self.pieces.extend(of_type.map(|piece| piece.changed_by(Change::Recreate)));
        let index = |is_marked: fn(&weir_plan::Index) -> bool| {
            table.indexes.iter().find(|index| is_marked(index)).map(|index| quote_identifier(&index.name))
        };
        let clustered = index(|it| it.traits.clustered).map(|name| format!("CLUSTER ON {name}"));
        self.pieces.extend(clustered.map(|set| mark("clustering", &set, "SET WITHOUT CLUSTER")));
        let identity = match relation.replica_identity {
            Replica::Default => None,
            Replica::Full => Some("FULL".to_owned()),
            Replica::Nothing => Some("NOTHING".to_owned()),
            Replica::Index => index(|it| it.traits.replica_identity).map(|name| format!("USING INDEX {name}")),
        };
        let identity = identity.map(|it| format!("REPLICA IDENTITY {it}"));
        self.pieces.extend(identity.map(|set| mark("replica identity", &set, "REPLICA IDENTITY DEFAULT")));
        let security = self.catalog.row_security(table.id);
        for (holds, name, verbs) in [
            (security.is_enabled, "row security", ["ENABLE", "DISABLE"]),
            (security.is_forced, "forced row security", ["FORCE", "NO FORCE"]),
        ] {
            let [set, reset] = verbs.map(|verb| format!("{verb} ROW LEVEL SECURITY"));
            self.pieces.extend(holds.then(|| mark(name, &set, &reset)));
        }
    }

    /// Its triggers, expectations and policies.
    fn guards(&mut self, subject: &Subject<'_>) -> Result<()> {
        let Subject { table, name, key, .. } = subject;
        for trigger in &table.triggers {
            let own = quote_identifier(&trigger.name);
            let piece = self.whole(trigger.id, Kind::Trigger, "trigger", &format!("{own} ON {name}"))?.under(key);
            let parent = piece.key.clone();
            self.add_commented(
                piece.at(table.id, Item::Trigger(trigger.id)),
                trigger.id,
                &format!("TRIGGER {own} ON {name}"),
            );
            let verb = match trigger.mode {
                TriggerMode::Origin => continue,
                TriggerMode::Replica => "ENABLE REPLICA",
                TriggerMode::Always => "ENABLE ALWAYS",
                TriggerMode::Disabled => "DISABLE",
            };
            let [set, reset] = [verb, "ENABLE"].map(|verb| format!("ALTER TABLE {name} {verb} TRIGGER {own}"));
            self.property(&parent, "firing", set, reset);
        }
        for expectation in &table.expected {
            let (id, own) = (expectation.id, qualified(&table.schema, &expectation.name));
            let label = Key::new(Kind::Expectation, format!("expectation {own} on {name}"));
            let piece = Piece::new(label, creation(self.session, id)?, format!("DROP EXPECTATION {own}"));
            let piece = piece.under(key).at(id, Item::Whole).changed_by(Change::Replace);
            self.add_commented(piece, id, &format!("EXPECTATION {own}"));
        }
        let mut policies = Vec::from_iter(self.catalog.policies(table.id));
        policies.sort_by_key(|policy| &policy.name);
        for policy in policies {
            let own = format!("{} ON {name}", quote_identifier(&policy.name));
            let piece = self.whole(policy.id, Kind::Policy, "policy", &own)?.under(key);
            self.add_commented(piece, policy.id, &format!("POLICY {own}"));
        }
        Ok(())
    }
}

/// Within `CREATE TABLE`, any constraint would be valid.
fn is_inline(constraint: &str) -> bool {
    !constraint.ends_with(" NOT VALID")
}
