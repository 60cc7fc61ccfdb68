//! Bulk loads, scans as Arrow arrays, and every type through the log and a checkpoint.

use std::sync::Arc;

use arrow_array::Int64Array;
use weir_simulation::SimulatedDisk;
use weir_storage::{Access, GROUP_ROWS, LockMode, Options, Store, TableDefinition, WriteError};
use weir_types::arrow::ColumnBuilder;
use weir_types::{Budget, Date, Digits, Interrupt, Interval, Numeric, Time, Timestamp, Type, Value};

use crate::fixture::*;

type Generator = fn(i64) -> Value;

#[test]
fn a_merge_encodes_only_the_columns_that_have_changed() {
    let budget = Budget::unlimited();
    let store = Store::in_memory(Options { budget: budget.clone(), ..manual() }).unwrap();
    commit(&store, |transaction| {
        let table = transaction.create_table(T, pair_table()).unwrap();
        let [keys, zeros] = [scrambled, |_| 0].map(|value| Int64Array::from_iter_values((0..5000).map(value)));
        transaction.append(&table, vec![Arc::new(keys), Arc::new(zeros)]).unwrap();
    });
    let (table, loaded) = (store.table(T).unwrap(), budget.used());
    let old = table.parts(&begin(&store).start_statement(Access::Read));
    commit(&store, |transaction| {
        transaction.create_index(T, key_index()).unwrap();
        assert_eq!(add(transaction, T, scrambled(7), 1), Ok(true));
        transaction.drop_index(T, KEY).unwrap();
    });
    store.merge(T, &Default::default()).unwrap();
    assert!(loaded > 20_000 && budget.used() < loaded + 2000, "the old part and the new base share their keys");
    assert_eq!((old[0].bounds(1).max, read(&store, T)[&scrambled(7)]), (Some(0.into()), 1));
    let statistics = table.statistics();
    assert_eq!((statistics.delta_rows, statistics.merges, statistics.uncompressed_bytes), (0, 1, 80_000));
    assert!(statistics.compressed_bytes < 32_000);
}

#[test]
fn a_load_is_cut_into_groups_and_is_private_until_its_commit() {
    let store = Store::in_memory(manual()).unwrap();
    commit(&store, |transaction| drop(transaction.create_table(T, pair_table())));
    let mut transaction = begin(&store);
    load(&mut transaction, T, 0..GROUP_ROWS as i64 + 10).unwrap();
    let table = store.table(T).unwrap();
    let sizes = |snapshot| table.parts(&snapshot).iter().map(|part| part.rows()).collect::<Vec<_>>();
    let before = begin(&store).start_statement(Access::Read);
    assert_eq!(sizes(transaction.start_statement(Access::Read)), [GROUP_ROWS, 10]);
    transaction.commit().unwrap();
    store.merge(T, &Default::default()).unwrap();
    assert!(sizes(before).is_empty());
    assert_eq!(sizes(begin(&store).start_statement(Access::Read)), [GROUP_ROWS, 10]);
    let keys = table.column_statistics(0).unwrap();
    assert_eq!((keys.min, keys.max), (Some(0.into()), Some((GROUP_ROWS as i64 + 9).into())));
    assert!(keys.distinct > 60_000.0);
}

#[test]
fn a_duplicate_in_a_load_is_named_and_leaves_no_key_behind() {
    let store = keyed_store(&[(4321, 0)]);
    for keys in [0..5000, 4300..4400] {
        let Err(WriteError::Duplicate(duplicate)) = load(&mut begin(&store), T, keys.clone()) else {
            panic!("it loaded")
        };
        assert_eq!((duplicate.key, duplicate.ordinal as i64), (vec![4321.into()], 4321 - keys.start));
    }
    commit(&store, |transaction| load(transaction, T, 0..4321).unwrap());
    assert_eq!(read(&store, T).len(), 4322);
}

#[test]
fn every_type_survives_the_log_and_a_checkpoint() {
    let decimal = |precision| Type::Numeric(Some(Digits { precision, scale: 2 }));
    let columns: [(Type, Generator); 18] = [
        (Type::Bool, |n| (n % 3 == 0).into()),
        (Type::Int2, |n| (-n).into()),
        (Type::Int4, |n| (n << 16).into()),
        (Type::Oid, |n| n.into()),
        (Type::Float4, |n| (n as f32 / 3.0).into()),
        (Type::Float8, |n| if n % 5 == 0 { f64::NAN.into() } else { (-0.0).into() }),
        (decimal(12), |n| Numeric::new(n.into(), 2).into()),
        (decimal(30), |n| Numeric::new(i128::from(n) << 70, 2).into()),
        (Type::NUMERIC, |n| Numeric::new(n.into(), n as u16 % 9).into()),
        (Type::Text, |n| "é".repeat(n as usize % 20).into()),
        (Type::Char(Some(5)), |n| Value::Char(format!("{n:<5}").into())),
        (Type::Bytea, |n| Value::Bytea(n.to_le_bytes().into())),
        (Type::Date, |n| Date(n as i32).into()),
        (Type::TIME, |n| Time(n).into()),
        (Type::TIMESTAMP, |n| Value::Timestamp(Timestamp(-n))),
        (Type::Timestamp(Some(6)), |n| Value::Timestamp(Timestamp(n))),
        (Type::INTERVAL, |n| Interval::new(1, -2, n).into()),
        (Type::Int4.array(), |n| vec![n.into(), Value::Null].into()),
    ];
    let value = |column: usize, n: i64| if (n + column as i64) % 7 == 0 { Value::Null } else { columns[column].1(n) };
    let array = |column: usize| {
        let mut builder = ColumnBuilder::new(columns[column].0, 0);
        (0..4200).for_each(|n| builder.push(&value(column, n)));
        builder.finish()
    };
    let (arrays, disk): (Vec<_>, _) = ((0..columns.len()).map(array).collect(), SimulatedDisk::default());
    let store = Store::open(disk.clone(), manual()).unwrap();
    let definition = TableDefinition::table(columns.map(|(ty, _)| ty).to_vec());
    commit(&store, |transaction| {
        let table = transaction.create_table(T, definition.clone()).unwrap();
        // A few rows go through the delta, and the rest become a base of arrays that start mid-byte.
        transaction.append(&table, arrays.iter().map(|array| array.slice(0, 21)).collect()).unwrap();
        transaction.append(&table, arrays.iter().map(|array| array.slice(21, 4179)).collect()).unwrap();
    });
    let logged = disk.copy();
    store.checkpoint(&Interrupt::default()).unwrap();
    for disk in [logged, disk.copy()] {
        let store = Store::open(disk, manual()).unwrap();
        let mut transaction = begin(&store);
        let table = transaction.table(T, LockMode::AccessShare).unwrap();
        let records = records(&table, &transaction.start_statement(Access::Read));
        assert_eq!((records.len(), table.definition()), (4200, &definition));
        for (n, record) in records.iter().enumerate().filter(|(n, _)| *n < 100 || *n > 4150) {
            let is_same = |column| record.get(column).identical(&value(column, n as i64));
            assert!((0..columns.len()).all(is_same), "row {n} is {record:?}");
        }
    }
}
