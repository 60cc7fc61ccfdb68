//! Both passes over a file, with the outcome as text.

use std::sync::Arc;

use weir_files::{Input, Options, Survey, Wanted};
use weir_types::arrow::{ColumnReader, data_type};
use weir_types::{Budget, Crew, Locale, Result, Threads, Type, Value};

pub type Given<'a> = &'a [(&'a str, &'a str)];

#[derive(Debug)]
pub struct Loaded {
    pub columns: Vec<(String, Type)>,
    pub rows: Vec<Vec<Value>>,
    /// Each with its place and its SQLSTATE.
    pub bad: Vec<String>,
    pub report: String,
    /// How many rows the first pass has counted.
    pub surveyed: u64,
}

struct Spawner;

impl Threads for Spawner {
    fn count(&self) -> usize {
        2
    }

    fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        std::thread::spawn(work);
    }
}

pub fn crew() -> Crew {
    Crew { threads: Some(Arc::new(Spawner)), budget: Budget::new(512 << 20), ..Crew::default() }
}

pub fn load(name: &str, bytes: impl AsRef<[u8]>, given: Given<'_>) -> Result<Loaded> {
    load_as(name, bytes, given, &[], &crew())
}

/// With `types`, only so many columns are read.
pub fn load_as(name: &str, bytes: impl AsRef<[u8]>, given: Given<'_>, types: &[Type], crew: &Crew) -> Result<Loaded> {
    let mut options = Options::default();
    given.iter().try_for_each(|(name, value)| options.set(name, value))?;
    let survey =
        Arc::new(Survey::new(&[Input::of(name, bytes.as_ref().to_vec())], options, &[], crew, &mut |_| Ok(()))?);
    let typed = types.iter().enumerate().map(|(column, ty)| Wanted { column, ty: *ty });
    let wanted = if types.is_empty() { survey.natural()? } else { typed.collect() };
    let columns = wanted.iter().map(|it| (survey.columns()[it.column].name.clone(), it.ty)).collect();
    let (mut rows, mut bad) = (Vec::new(), Vec::new());
    for batch in survey.read(&wanted, &Locale::default(), crew)? {
        let (batch, mut readers) = (batch?, Vec::new());
        for (column, Wanted { ty, .. }) in batch.columns.iter().zip(&wanted) {
            assert_eq!((column.data_type(), column.len()), (&data_type(*ty), batch.rows));
            readers.push(ColumnReader::new(column, *ty)?);
        }
        rows.extend((0..batch.rows).map(|row| Vec::from_iter(readers.iter().map(|column| column.get(row)))));
        bad.extend(batch.bad.into_iter().map(|row| row.into_error().to_string()));
    }
    Ok(Loaded { columns, rows, bad, report: survey.report(&wanted)?, surveyed: survey.rows() })
}

impl Loaded {
    pub fn lines(&self) -> Vec<String> {
        self.rows.iter().map(|row| Vec::from_iter(row.iter().map(Value::to_string)).join("|")).collect()
    }

    /// Such as `id int8|name text / 1|Ada / 2|NULL`.
    pub fn table(&self) -> String {
        let column = |(name, ty): &(String, Type)| format!("{name} {}", ty.catalog_name());
        [vec![Vec::from_iter(self.columns.iter().map(column)).join("|")], self.lines()].concat().join(" / ")
    }

    #[track_caller]
    pub fn reports(&self, words: &str) {
        assert!(self.report.contains(words), "no {words:?} in {:?}", self.report);
    }
}

/// Each file, with no options, gives this [table](Loaded::table) and no bad row.
#[track_caller]
pub fn check(name: &str, cases: &[(&str, &str)]) {
    for (text, table) in cases {
        check_with(name, text, &[], table);
    }
}

#[track_caller]
pub fn check_with(name: &str, bytes: impl AsRef<[u8]>, given: Given<'_>, table: &str) -> Loaded {
    let start = String::from_utf8_lossy(&bytes.as_ref()[..bytes.as_ref().len().min(200)]).into_owned();
    let loaded = load(name, bytes, given).unwrap_or_else(|error| panic!("{start:?}: {error}"));
    assert_eq!((&*loaded.table(), &*loaded.bad), (table, &[][..]), "{start:?}: {}", loaded.report);
    loaded
}

/// The error, with its SQLSTATE and its hint, has all the words.
#[track_caller]
pub fn refused<T>(outcome: Result<T>, words: &[&str]) {
    let Err(error) = outcome else { panic!("no error with {words:?}") };
    has_words(&format!("{error} {}", error.hint.as_deref().unwrap_or_default()), words);
}

#[track_caller]
pub fn has_words(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "not all of {words:?} in {text:?}");
}
