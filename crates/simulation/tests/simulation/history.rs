//! The smallest history with each anomaly.

use weir_simulation::AnomalyKind::*;
use weir_simulation::{AnomalyKind, Attempt, History, Outcome, Step};

/// Attempts are separated by `;`. `x+1` appends, `x=12` reads `[1, 2]`, `!` rolls back and `?` is in doubt.
fn judge(attempts: &str, last: &str) -> Option<AnomalyKind> {
    let key = |word: &str| u32::from(word.as_bytes()[0]);
    let numbers = |word: &str| word[2..].bytes().map(|digit| u64::from(digit - b'0')).collect::<Vec<_>>();
    let mut history =
        History { last: last.split(' ').map(|word| (key(word), numbers(word))).collect(), ..History::default() };
    for (client, attempt) in (0..).zip(attempts.split("; ")) {
        let mut attempt_of_client = Attempt { client, steps: Vec::new(), outcome: Outcome::Committed };
        for word in attempt.split(' ') {
            match word {
                "!" => attempt_of_client.outcome = Outcome::RolledBack,
                "?" => attempt_of_client.outcome = Outcome::InDoubt,
                _ if word.contains('+') => attempt_of_client.steps.push(Step::Append(key(word), numbers(word)[0])),
                _ => attempt_of_client.steps.push(Step::Read(key(word), numbers(word))),
            }
        }
        history.attempts.push(attempt_of_client);
    }
    history.anomaly().map(|anomaly| anomaly.kind)
}

#[test]
fn each_anomaly_is_told_from_the_others() {
    for (attempts, last, expected) in [
        ("x= x+1 x=1; x=1 y+2; x+3 !; x+4 ?; y+5 ?", "x=1 y=25", None),
        ("x+1; x+2", "x=2", Some(Corruption)),
        ("x+1", "x=11", Some(Corruption)),
        ("x+1", "x=12", Some(Corruption)),
        ("x+1 !", "x=1", Some(Corruption)),
        ("x+1 y+2 ?", "x=1 y=", Some(Corruption)),
        ("x+1 ?; x=1", "x=", Some(Corruption)),
        ("x+1 x+2; x=1", "x=12", Some(Corruption)),
        ("x+1 x=", "x=1", Some(Corruption)),
        ("x+1 y+2; x+3 y+4", "x=13 y=42", Some(CircularFlow)),
        ("x+1 y=2; y+2 x=1", "x=1 y=2", Some(CircularFlow)),
        ("x= y=2; x+1 y+2", "x=1 y=2", Some(ReadSkew)),
        ("x= x+1; x= x+2", "x=12", Some(ReadSkew)),
        ("x+1; y+2; x=1 y=; x= y=2", "x=1 y=2", Some(ReadSkew)),
        ("x= y+1; y= x+2", "x=2 y=1", Some(WriteSkew)),
    ] {
        assert_eq!(judge(attempts, last), expected, "{attempts}");
    }
}
