//! `sys.rejects` in a store that was written without `target_oid`.

use weir_storage::{Access, LockMode, Options, Store, TableDefinition, TableId};
use weir_stream::{FIRST_REJECTS, Views};
use weir_types::{Budget, Interrupt, Type, Value};

#[test]
fn a_table_of_six_columns_gains_the_seventh_and_keeps_its_rows() {
    let (store, id) = (Store::in_memory(Options::default()).unwrap(), TableId(FIRST_REJECTS.0));
    let mut transaction = store.begin(&Interrupt::default());
    let columns = [Type::TIMESTAMPTZ].into_iter().chain([Type::Text; 5]).collect();
    let table = transaction.create_table(id, TableDefinition::table(columns)).unwrap();
    transaction.create_table(TableId(101), TableDefinition::table(vec![Type::Int8; 3])).unwrap();
    transaction.start_statement(Access::Write);
    let row = [Value::Null, "s".into(), "v".into(), "offset 1".into(), "division by zero".into(), "0".into()];
    transaction.insert(&table, row.into()).unwrap();
    transaction.commit().unwrap();

    for _ in 0..2 {
        drop(Views::open(&store, &Budget::unlimited()).unwrap());
        let mut transaction = store.begin(&Interrupt::default());
        let table = transaction.table(id, LockMode::AccessShare).unwrap();
        let mut scan = table.scan(&transaction.start_statement(Access::Write));
        let record = scan.advance().unwrap().unwrap();
        assert_eq!((table.types().len(), record.get(5), record.get(6)), (7, "0".into(), Value::Null));
    }
}
