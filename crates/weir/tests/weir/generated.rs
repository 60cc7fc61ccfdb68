//! The generator, with Weir itself as the reference: it finds no fault where there is none, and finds and shrinks one
//! that is put there. `cargo xtask generate` compares with PostgreSQL.

use weir_generator::{Report, Sides};
use weir_slt::{Connection, Outcome, Request};

use crate::slt::connect_in_memory;

#[test]
fn the_engines_agree_with_a_database_that_merges_its_rows() {
    let mut sides = Sides { reference: connect_in_memory(true), weir: connect_in_memory(false) };
    let mut report = Report::default();
    sides.compare(1000, 150, &mut report).unwrap();
    assert!(report.faults.is_empty(), "\n{}", report.faults.iter().map(ToString::to_string).collect::<String>());
    assert!(report.with_rows > 50, "only {} statements gave rows", report.with_rows);
}

#[test]
fn a_planted_fault_is_found_and_shrunk() {
    struct Faulty(Box<dyn Connection>);
    impl Connection for Faulty {
        fn run(&mut self, request: &Request) -> Outcome {
            let Request::Sql { sql, describe } = request else { unreachable!() };
            self.0.run(&Request::Sql { sql: sql.replace("LEFT JOIN", "JOIN"), describe: *describe })
        }
    }
    let mut sides = Sides { reference: connect_in_memory(false), weir: Box::new(Faulty(connect_in_memory(false))) };
    let mut report = Report::default();
    for seed in 0..20 {
        sides.compare(seed, 10, &mut report).unwrap();
        if let Some(fault) = report.faults.first() {
            assert!(fault.sql.contains("LEFT JOIN") && fault.sql.len() < 500 && fault.steps.len() < 15, "{fault}");
            return;
        }
    }
    panic!("the fault was not found");
}
