//! What the printed text calls each relation and column.
//!
//! A stored query was unambiguous under the names of its day. Tables have since been renamed and have gained columns,
//! so names are chosen afresh: a relation's differs from all those of its own and the enclosing queries, a column's
//! from the others of its relation, and both sides of `USING` agree. A clash is settled by a suffix, as in `t_1`.

use std::collections::{HashMap, HashSet};

use weir_parser::quote_identifier;
use weir_types::Type;

const LONGEST_NAME: usize = 63;

#[derive(Default)]
pub struct Names {
    pub sources: Vec<Source>,
    /// An enclosing query comes before those within it.
    pub queries: Vec<QueryNames>,
}

#[derive(Default)]
pub struct QueryNames {
    pub parent: Option<usize>,
    pub sources: Vec<usize>,
    /// Whether a merged column may be printed with no qualifier, so that nothing else may have its name.
    pub has_bare_columns: bool,
}

/// An item of `FROM`.
pub struct Source {
    pub kind: Kind,
    /// The schema and the name by which the stored text knows it.
    pub schema: Option<String>,
    pub written: Option<String>,
    /// Its name in the catalog or in `WITH`.
    pub own: Option<String>,
    pub has_alias: bool,
    /// Whether its columns are never qualified in the text at hand.
    pub is_bare: bool,
    pub columns: Vec<SourceColumn>,
    pub row_type: Type,
    /// For the alias of `USING`: the join whose columns it names.
    pub twin: Option<usize>,
    /// The name that has been chosen.
    name: String,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Table,
    Query,
    /// What the check of a domain reads.
    Value,
    /// With the types of its column definition list.
    Function(Vec<String>),
    /// The sides, and how many of the first columns are merged.
    Join([usize; 2], usize),
}

#[derive(Clone)]
pub struct SourceColumn {
    /// `None` for one that the stored text does not know.
    pub written: Option<String>,
    pub own: String,
    pub alias: Option<String>,
    pub ty: Type,
    pub hidden: bool,
    /// Whether it only holds the place of one that is no longer there.
    pub is_gone: bool,
    /// In a join: its place in each side that has it, and the side that gives its value as it stands.
    pub places: [Option<usize>; 2],
    pub side: Option<usize>,
    name: Option<String>,
}

/// A place in the text that depends on the choice. A column is a source and a place in it.
#[derive(PartialEq)]
pub enum Name {
    Relation(usize),
    Column(usize, usize),
    /// `AS name`, unless the column is so called.
    Label(usize, usize, String),
    /// What follows an item of `FROM`, after this keyword.
    Alias(usize, &'static str),
}

impl Source {
    pub fn new(kind: Kind, name: Option<&str>, columns: Vec<SourceColumn>) -> Source {
        let (written, own) = (name.map(str::to_owned), name.map(str::to_owned));
        let (row_type, name) = (Type::RECORD, String::new());
        Source {
            kind,
            schema: None,
            written,
            own,
            has_alias: false,
            is_bare: false,
            columns,
            row_type,
            twin: None,
            name,
        }
    }
}

impl SourceColumn {
    pub fn new(name: &str, ty: Type) -> SourceColumn {
        let (written, own) = (Some(name.to_owned()), name.to_owned());
        SourceColumn {
            written,
            own,
            alias: None,
            ty,
            hidden: false,
            is_gone: false,
            places: [None; 2],
            side: None,
            name: None,
        }
    }

    pub fn hiding(self, hidden: bool) -> SourceColumn {
        SourceColumn { hidden, ..self }
    }

    pub fn gone() -> SourceColumn {
        SourceColumn { hidden: true, is_gone: true, ..SourceColumn::new("", Type::Text) }
    }
}

impl Names {
    /// No relation gets one of the `reserved` names.
    pub fn choose(&mut self, reserved: &[&str]) {
        for query in 0..self.queries.len() {
            self.name_relations(query, reserved);
            let sources = self.queries[query].sources.clone();
            let (mut merged, mut barred) = (HashSet::new(), HashMap::new());
            // A join comes after its sides, and hands the names of its merged columns down to them.
            for source in sources.iter().rev() {
                let shared = Some(&mut merged).filter(|_| self.queries[query].has_bare_columns);
                self.name_merged(*source, shared, &mut barred);
            }
            for source in sources {
                let mut taken: HashSet<String> = barred.remove(&source).unwrap_or_default();
                taken.extend(merged.iter().cloned());
                self.name_columns(source, taken);
            }
        }
    }

    pub fn spell(&self, name: &Name) -> String {
        let column = |source: &usize, at: &usize| self.sources[*source].columns[*at].name.as_deref().unwrap_or("");
        match name {
            Name::Relation(source) => quote_identifier(&self.sources[*source].name).into_owned(),
            Name::Column(source, at) => quote_identifier(column(source, at)).into_owned(),
            Name::Label(source, at, label) if column(source, at) == label => String::new(),
            Name::Label(.., label) => format!(" AS {}", quote_identifier(label)),
            Name::Alias(source, keyword) => self.sources[*source].alias(keyword),
        }
    }

    fn name_relations(&mut self, query: usize, reserved: &[&str]) {
        let enclosing = std::iter::successors(self.queries[query].parent, |query| self.queries[*query].parent);
        let outer = enclosing.flat_map(|query| &self.queries[query].sources).map(|it| &*self.sources[*it].name);
        let mut taken: HashSet<String> = outer.chain(reserved.iter().copied()).map(str::to_owned).collect();
        for source in &self.queries[query].sources {
            let source = &mut self.sources[*source];
            if let Some(wanted) = if source.has_alias { &source.written } else { &source.own } {
                source.name = claim(wanted, &mut taken);
            }
        }
    }

    fn name_merged(
        &mut self,
        join: usize,
        mut shared: Option<&mut HashSet<String>>,
        barred: &mut HashMap<usize, HashSet<String>>,
    ) {
        let Source { kind: Kind::Join(sides, merged), has_alias, ref mut columns, .. } = self.sources[join] else {
            return;
        };
        let mut below = barred.get(&join).cloned().unwrap_or_default();
        let mut taken: HashSet<String> = columns.iter().filter_map(|column| column.name.clone()).collect();
        taken.extend(below.iter().chain(shared.iter().flat_map(|names| names.iter())).cloned());
        let mut handed = Vec::new();
        for (at, column) in columns.iter_mut().enumerate() {
            if at < merged && column.name.is_none() {
                let name = claim(column.alias.as_ref().unwrap_or(&column.own), &mut taken);
                shared.iter_mut().for_each(|names| _ = names.insert(name.clone()));
                column.name = Some(name);
            }
            if let Some(name) = column.name.as_ref().filter(|_| at < merged || !has_alias) {
                below.extend((at < merged).then(|| name.clone()));
                handed.push((column.places, name.clone()));
            }
        }
        for (which, side) in sides.into_iter().enumerate() {
            for (at, name) in handed.iter().filter_map(|(places, name)| Some((places[which]?, name))) {
                self.sources[side].columns[at].name = Some(name.clone());
            }
            barred.insert(side, below.clone());
        }
    }

    fn name_columns(&mut self, source: usize, mut taken: HashSet<String>) {
        if let Kind::Join(sides, _) = self.sources[source].kind {
            for at in 0..self.sources[source].columns.len() {
                let places = sides.into_iter().zip(self.sources[source].columns[at].places);
                let own = places.filter_map(|(side, at)| self.sources[side].columns[at?].name.clone()).next();
                self.sources[source].columns[at].own = own.unwrap_or_default();
            }
        }
        let columns = &mut self.sources[source].columns;
        taken.extend(columns.iter().filter_map(|column| column.name.clone()));
        // Those that the text knows choose first.
        for is_known in [true, false] {
            for column in columns.iter_mut().filter(|it| it.name.is_none() && it.written.is_some() == is_known) {
                let wanted = column.alias.as_ref().unwrap_or(&column.own);
                column.name = Some(if column.hidden { wanted.clone() } else { claim(wanted, &mut taken) });
            }
        }
    }
}

impl Source {
    fn alias(&self, keyword: &str) -> String {
        let columns = || self.columns.iter().filter(|column| !column.hidden);
        let is_changed = columns().any(|column| column.name.as_ref() != Some(&column.own));
        let lists = match self.kind {
            Kind::Table | Kind::Value | Kind::Join(..) => is_changed,
            Kind::Query => is_changed || columns().any(|column| column.alias.is_some()),
            Kind::Function(_) => true,
        };
        if !lists && !self.has_alias && self.own.as_ref() == Some(&self.name) {
            return String::new();
        }
        let types = if let Kind::Function(types) = &self.kind { &types[..] } else { &[] };
        let column = |(at, column): (usize, &SourceColumn)| {
            let name = quote_identifier(column.name.as_deref().unwrap_or_default());
            types.get(at).map_or(name.to_string(), |ty| format!("{name} {ty}"))
        };
        let list = Vec::from_iter(columns().enumerate().map(column)).join(", ");
        let list = if lists && !list.is_empty() { format!("({list})") } else { String::new() };
        format!(" {keyword}{}{list}", quote_identifier(&self.name))
    }
}

fn claim(wanted: &str, taken: &mut HashSet<String>) -> String {
    let (mut name, mut number) = (wanted.to_owned(), 0);
    while !taken.insert(name.clone()) {
        number += 1;
        let suffix = format!("_{number}");
        name = format!("{}{suffix}", &wanted[..wanted.floor_char_boundary(LONGEST_NAME - suffix.len())]);
    }
    name
}
