//! A database's definitions as a list of pieces. A piece is the least that one statement can add or take away: a table
//! with no columns, a column, its default, a grant. It is known by its name and holds only SQL, so the pieces of two
//! servers can be compared.

use hashbrown::HashMap;
use weir_plan::ObjectId;

use crate::ddl::dependency::Item;

/// In the order in which pieces are best made. They are dropped the other way round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Role,
    Membership,
    Schema,
    Extension,
    Secret,
    Connection,
    SearchDictionary,
    SearchConfiguration,
    /// The dictionaries of one kind of token.
    Mapping,
    Type,
    Attribute,
    Sequence,
    Routine,
    Table,
    Column,
    /// The order of a table's columns, or of a type's attributes.
    Order,
    NotNull,
    Default,
    Identity,
    Watermark,
    Constraint,
    Index,
    ForeignKey,
    /// An option or a switch of some other piece.
    Property,
    Statistics,
    Matcher,
    Model,
    View,
    Trigger,
    Policy,
    Expectation,
    Owner,
    Grant,
    Comment,
    Dataflow,
    Pipe,
    Job,
    DefaultGrant,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: Kind,
    /// As people read it: `column shop.zones.id`.
    pub name: String,
}

/// The settings that a text is read under, where they are not the defaults.
pub type Settings = Vec<(String, String)>;

#[derive(Clone)]
pub struct Piece {
    pub key: Key,
    /// What it is dropped with.
    pub parent: Option<Key>,
    /// The file that it is exported to.
    pub path: String,
    /// Statements with no last semicolon, and with stars for what is secret.
    pub create: String,
    pub drop: String,
    /// `create`, with the secrets in it.
    pub revealed: Option<String>,
    /// What tells whether it has changed, if `create` also makes pieces beneath it.
    pub essence: Option<String>,
    pub written: Written,
    pub change: Change,
    pub settings: Settings,
    /// Where it is in the catalog that it was read from.
    pub site: Option<(ObjectId, Item)>,
    /// What dropping it loses, that no file holds.
    pub loss: Option<&'static str>,
}

/// What its file says of a piece.
#[derive(Clone)]
pub enum Written {
    Create,
    /// Nothing, since the statement of a piece above it does.
    Above,
    As(String),
}

/// How one form of a piece is turned into another.
#[derive(Clone)]
pub enum Change {
    /// It is dropped, and made again.
    Recreate,
    /// `create` overwrites it.
    Repeat,
    /// `CREATE OR REPLACE`, or where that is refused as `Recreate`.
    Replace,
    Alter(String),
    /// `ALTER ROLE name`, and a clause for each attribute.
    Role(String, Vec<String>),
    /// As `Recreate`. It has the key of the group.
    Member(Key),
    /// A type's name, and the labels of an enum. What `ALTER TYPE` cannot do, a new type in its place does.
    Type {
        name: String,
        labels: Option<Vec<String>>,
    },
    /// With the statement that makes it with nothing that calls a function.
    Table {
        bare: String,
    },
    /// A stream's rows are never written again, so it keeps them only if columns are added at the end.
    Stream {
        bare: String,
        columns: Vec<String>,
        event_time: Option<String>,
    },
    Column(Column),
    /// The name of a table, or none for a type, and the keys of its columns.
    Order(Option<String>, Vec<Key>),
    Identity {
        schema: String,
        sequence: String,
        alter: String,
    },
    /// As `Repeat`: the microseconds for which a stream keeps its rows.
    Retain(i128),
    /// As `Replace`: what a dataflow has a position in, and its windows.
    Flow(Vec<String>),
    /// As `Replace`: the table and the key column that a matcher's decisions are about.
    Matcher(String),
    /// As `Replace`, with the statement that only declares it.
    Model {
        bare: String,
    },
}

#[derive(Clone)]
pub struct Column {
    /// Both as SQL.
    pub table: String,
    pub name: String,
    pub ty: String,
    /// The clause, or nothing.
    pub collation: String,
    /// Its type with domains looked through, and with `enum` for any enum.
    pub base: String,
    pub generation: Option<String>,
    pub is_identity: bool,
    /// Those that it owns.
    pub sequences: Vec<String>,
}

/// In the order of the files, and within one in the order of its statements.
pub struct Model {
    pub pieces: Vec<Piece>,
    places: HashMap<Key, usize>,
}

impl Key {
    pub fn new(kind: Kind, name: impl Into<String>) -> Key {
        Key { kind, name: name.into() }
    }
}

impl Column {
    pub fn alter(&self, action: &str) -> String {
        format!("ALTER TABLE {} ALTER COLUMN {} {action}", self.table, self.name)
    }
}

impl Piece {
    pub fn new(key: Key, create: impl Into<String>, drop: impl Into<String>) -> Piece {
        let (parent, path, revealed, essence, settings, site, loss) = Default::default();
        let (create, drop, written, change) = (create.into(), drop.into(), Written::Create, Change::Recreate);
        Piece { key, parent, path, create, drop, revealed, essence, written, change, settings, site, loss }
    }

    pub fn under(self, parent: &Key) -> Piece {
        Piece { parent: Some(parent.clone()), ..self }
    }

    pub fn at(self, id: ObjectId, item: Item) -> Piece {
        Piece { site: Some((id, item)), ..self }
    }

    pub fn changed_by(self, change: Change) -> Piece {
        Piece { change, ..self }
    }

    pub fn losing(self, loss: &'static str) -> Piece {
        Piece { loss: Some(loss), ..self }
    }

    pub fn inline(self) -> Piece {
        Piece { written: Written::Above, ..self }
    }

    pub fn compared_by(self, essence: impl Into<String>) -> Piece {
        Piece { essence: Some(essence.into()), ..self }
    }

    pub fn is_same(&self, other: &Piece) -> bool {
        self.compared() == other.compared() && self.settings == other.settings
    }

    fn compared(&self) -> &str {
        self.essence.as_ref().or(self.revealed.as_ref()).unwrap_or(&self.create)
    }
}

impl Model {
    pub fn new(pieces: Vec<Piece>) -> Model {
        let places = pieces.iter().enumerate().map(|(at, piece)| (piece.key.clone(), at)).collect();
        Model { pieces, places }
    }

    pub fn get(&self, key: &Key) -> Option<&Piece> {
        self.places.get(key).map(|at| &self.pieces[*at])
    }

    /// The pieces above one, the nearest first.
    pub fn ancestors<'a>(&'a self, piece: &'a Piece) -> impl Iterator<Item = &'a Piece> {
        std::iter::successors(Some(piece), |piece| self.get(piece.parent.as_ref()?)).skip(1)
    }

    pub fn is_same(&self, other: &Model) -> bool {
        let is_in_other = |piece: &Piece| other.get(&piece.key).is_some_and(|twin| twin.is_same(piece));
        self.pieces.len() == other.pieces.len() && self.pieces.iter().all(is_in_other)
    }
}
