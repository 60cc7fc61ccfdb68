//! Who may fill how much of the memory budget.

use weir_types::{Budget, Purpose};

const MIB: usize = 1 << 20;

#[test]
fn writes_stop_first_and_views_last() {
    let budget = Budget::new(16 * MIB);
    let mut held = Vec::new();
    for (purpose, room) in [(Purpose::Write, 14 * MIB), (Purpose::Statement, MIB), (Purpose::View, MIB)] {
        let mut memory = budget.lasting(purpose);
        memory.grow(room).unwrap();
        assert_eq!(memory.grow(Budget::FINE_STEP).unwrap_err().code.as_str(), "53200");
        assert_eq!(memory.bytes(), room);
        held.push(memory);
    }
    budget.reservation().grow(Budget::STEP - 1).unwrap();
    drop(held);
    assert_eq!(budget.used(), 0);
}

#[test]
fn an_overdraft_is_held_against_writes_only_and_until_it_is_paid() {
    let budget = Budget::new(16 * MIB);
    let (mut data, mut deletion) = (budget.reservation(), budget.reservation());
    data.grow(10 * MIB).unwrap();
    deletion.overdraw(100 * MIB);
    let fits = |bytes, purpose| budget.check(bytes, purpose).is_ok();
    assert!(!fits(0, Purpose::Write) && fits(5 * MIB, Purpose::Statement) && !fits(6 * MIB, Purpose::Statement));
    drop(deletion);
    assert!(fits(4 * MIB, Purpose::Write) && !fits(6 * MIB, Purpose::Statement));
    let excuse = budget.excuse(MIB);
    assert!(fits(6 * MIB, Purpose::Statement) && !fits(5 * MIB, Purpose::Write));
    drop(excuse);
    assert!(!fits(6 * MIB, Purpose::Statement));
}
