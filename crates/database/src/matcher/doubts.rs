//! The pairs of a roster whose weights lie near the threshold.
//!
//! Finding them searches every row, and a person asks again after each decision. So they are kept with the roster, and
//! only the rows that have come since are searched.

use std::ops::RangeInclusive;

use weir_matching::{Pair, Row};
use weir_quality::MatchingHost;
use weir_types::{Crew, Purpose, Reservation, Result};

use super::roster::Rows;

/// They are all found again once more than this share of the rows is new, since weights drift as values get commoner.
const NEW_SHARE: Row = 8;

pub struct Doubts {
    /// In bits.
    band: RangeInclusive<f64>,
    /// The rows below these numbers have been searched: at first, and by now.
    first_end: Row,
    end: Row,
    /// The nearest to the middle of the band first.
    pub pairs: Vec<Pair>,
    memory: Reservation,
}

impl Doubts {
    pub fn find(earlier: Option<Doubts>, rows: &Rows, band: RangeInclusive<f64>, crew: &Crew) -> Result<Doubts> {
        let (least, middle, end) =
            (1.0 / (1.0 + (-band.start()).exp2()), band.start().midpoint(*band.end()), rows.keys.end());
        let mut doubts = match earlier.filter(|it| it.band == band && end - it.first_end <= end / NEW_SHARE) {
            Some(earlier) => earlier.followed(rows, least, crew)?,
            None => {
                let (host, memory) = (MatchingHost::new(crew), crew.budget.lasting(Purpose::Statement));
                Doubts { band, first_end: end, end, pairs: host.outcome(rows.index.pairs(least, &host))?, memory }
            }
        };
        let Doubts { band, pairs, memory, .. } = &mut doubts;
        let distance = |pair: &Pair| (f64::from(pair.weight) - middle).abs();
        pairs.retain(|pair| band.contains(&f64::from(pair.weight)));
        pairs.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        pairs.shrink_to_fit();
        memory.fit(size_of_val(&pairs[..])).map(|()| doubts)
    }

    fn followed(mut self, rows: &Rows, least: f64, crew: &Crew) -> Result<Doubts> {
        let (end, is_gone) = (rows.keys.end(), |row| rows.keys.key(row).is_null());
        // A row that has gone may have stood for its copies, so its partner is searched again too.
        let broken = self.pairs.extract_if(.., |pair| is_gone(pair.left) || is_gone(pair.right));
        let searched = Vec::from_iter(broken.flat_map(|pair| [pair.left, pair.right]).chain(self.end..end));
        for row in searched.into_iter().filter(|row| !is_gone(*row)) {
            crew.interrupt.check()?;
            let ordered = |pair: Pair| Pair { left: row.min(pair.right), right: row.max(pair.right), ..pair };
            self.pairs.extend(rows.index.neighbours(row, least).into_iter().map(ordered));
        }
        self.pairs.sort_by_key(|pair| (pair.left, pair.right));
        self.pairs.dedup_by_key(|pair| (pair.left, pair.right));
        Ok(Doubts { end, ..self })
    }
}
