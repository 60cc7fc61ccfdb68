//! Transfers between accounts at each isolation level. The books balance at every snapshot and after every crash.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use weir_database::Connection;
use weir_simulation::{Outcome, seeds};
use weir_types::Result;

use super::crowd::{self, Client, LEVELS, Workload};
use crate::driver::Sql;

const ACCOUNTS: u32 = 8;
/// The sum of the balances by the table and by a live view, the accounts at odds with the ledger, and cards with no
/// holder.
const FAULTS: &str = "SELECT (SELECT sum(balance) FROM accounts), (SELECT total FROM totals),
    (SELECT count(*) FROM accounts a WHERE balance <> (
        SELECT coalesce(sum(CASE WHEN payee = a.id THEN amount ELSE -amount END), 0) FROM ledger WHERE a.id IN (payer, payee))),
    (SELECT count(*) FROM cards WHERE holder NOT IN (SELECT id FROM holders))";
const NO_FAULTS: [&str; 1] = ["0|0|0|0"];

struct Bank {
    level: &'static str,
    told: Mutex<Told>,
}

/// What the clients have been told.
#[derive(Default)]
struct Told {
    committed: BTreeSet<u64>,
    in_doubt: BTreeSet<u64>,
    tickets: BTreeSet<String>,
}

impl Workload for Bank {
    const TABLE: (&str, &str) = ("accounts", "balance");

    fn set_up(&self, db: &mut Connection) {
        db.ok(&format!(
            "CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
             INSERT INTO accounts SELECT g, 0 FROM generate_series(0, {ACCOUNTS} - 1) g;
             CREATE TABLE ledger (id bigserial PRIMARY KEY, number bigint UNIQUE,
                 payer int REFERENCES accounts, payee int REFERENCES accounts, amount int CHECK (amount > 0));
             CREATE LIVE VIEW totals AS SELECT sum(balance) AS total FROM accounts;
             CREATE TABLE holders (id int PRIMARY KEY); CREATE TABLE cards (holder int REFERENCES holders ON DELETE CASCADE);
             INSERT INTO holders VALUES (0); CREATE SEQUENCE tickets"
        ));
    }

    fn transact(&self, client: &mut Client) {
        match client.rng.u8(..10) {
            0 => {
                let audit = |client: &mut Client| client.run(FAULTS).map(|faults| assert_eq!(faults, NO_FAULTS));
                client.transaction(self.level, audit);
            }
            1 => self.take_tickets(client),
            2..5 => drop(client.transaction(self.level, change_cards)),
            _ => {
                let number = client.number();
                match client.transaction(self.level, |client| self.transfer(client, number)) {
                    Outcome::Committed => drop(self.told.lock().committed.insert(number)),
                    Outcome::InDoubt => drop(self.told.lock().in_doubt.insert(number)),
                    Outcome::RolledBack => {}
                }
            }
        }
    }

    fn audit(&self, db: &mut Connection) {
        assert_eq!(db.rows(FAULTS), NO_FAULTS);
        let kept: BTreeSet<u64> = db.rows("SELECT number FROM ledger").iter().map(|it| it.parse().unwrap()).collect();
        let mut told = self.told.lock();
        assert_eq!(told.committed.difference(&kept).next(), None, "a transfer is lost");
        assert_eq!(kept.difference(&told.committed).find(|it| !told.in_doubt.contains(it)), None, "it never committed");
        (told.committed, told.in_doubt) = (kept, BTreeSet::new());
    }
}

impl Bank {
    fn transfer(&self, client: &mut Client, number: u64) -> Result<()> {
        let (payer, amount) = (client.rng.u32(..ACCOUNTS), client.rng.i64(1..100));
        let payee = (payer + client.rng.u32(1..ACCOUNTS)) % ACCOUNTS;
        for (id, change) in [(payer, -amount), (payee, amount)] {
            if client.rng.u8(..8) == 0 {
                client.run(&format!("SAVEPOINT s; UPDATE accounts SET balance = 1000000 WHERE id = {id}"))?;
                client.run("ROLLBACK TO s")?;
            }
            // Above READ COMMITTED it needs no lock to write back what it has read.
            let lock = if self.level == LEVELS[0] { "FOR NO KEY UPDATE" } else { "" };
            let balance = match client.rng.bool() {
                true => client.run(&format!("SELECT balance FROM accounts WHERE id = {id} {lock}"))?.concat(),
                false => "balance".to_owned(),
            };
            client.run(&format!("UPDATE accounts SET balance = {balance} + {change} WHERE id = {id}"))?;
        }
        let values = format!("{number}, {payer}, {payee}, {amount}");
        client.run(&format!("INSERT INTO ledger (number, payer, payee, amount) VALUES ({values})")).map(drop)
    }

    /// It writes no row, and still its numbers must never be given again.
    fn take_tickets(&self, client: &mut Client) {
        let (mut tickets, sql) = (Vec::new(), "SELECT nextval('tickets') FROM generate_series(1, 12)");
        if client.transaction(self.level, |client| client.run(sql).map(|rows| tickets = rows)) == Outcome::Committed {
            let mut told = self.told.lock();
            tickets.into_iter().for_each(|ticket| assert!(told.tickets.insert(ticket), "a ticket was given twice"));
        }
    }
}

/// Replaces the holders, or gives cards to those who may be going. No id comes back, so a card without a holder stays so.
fn change_cards(client: &mut Client) -> Result<()> {
    let sql = match client.rng.bool() {
        true => format!("DELETE FROM holders; INSERT INTO holders VALUES ({})", client.number()),
        false => "INSERT INTO cards SELECT id FROM holders".to_owned(),
    };
    client.run("SAVEPOINT s")?;
    match client.run(&sql) {
        Err(error) if error.code.to_string() == "23503" => client.run("ROLLBACK TO s").map(drop),
        done => done.map(drop),
    }
}

fn check(level: &'static str) {
    for seed in seeds(2) {
        println!("seed {seed}");
        let bank = Bank { level, told: Mutex::default() };
        crowd::run(seed, &bank);
    }
}

#[test]
fn the_books_balance_at_read_committed() {
    check(LEVELS[0]);
}

#[test]
fn the_books_balance_at_repeatable_read() {
    check(LEVELS[1]);
}

#[test]
fn the_books_balance_at_serializable() {
    check(LEVELS[2]);
}
