//! `ts_rank_cd`, which adds up the **covers** of a document: the shortest runs of its words that match the query. Each
//! counts for the harmonic mean of its words' weights, less the more other words lie among them.

use weir_types::Result;
use weir_types::search::{Node, Position, TsQuery, TsVector};

use crate::matching::{Window, holds};
use crate::rank::{length, log2_of_next};
use crate::{Weights, Work};

/// The words of a document that some term matches, in their order.
struct Hits {
    words: Vec<Position>,
    occurrences: Vec<Vec<(u32, u16)>>,
}

pub fn cover_density(
    vector: TsVector,
    query: &TsQuery,
    weights: Weights,
    normalization: i64,
    work: &mut Work,
) -> Result<f32> {
    let hits = Hits::find(vector, query, work)?;
    if hits.words.is_empty() {
        return Ok(0.0);
    }
    let (mut rank, mut covers, mut nearness, mut last_middle, mut from) = (0f64, 0u32, 0f64, None, 0);
    while let Some((first, last)) = hits.next_cover(query, from, work)? {
        let (start, end) = (usize::from(hits.words[first].place()), usize::from(hits.words[last].place()));
        let inverses: f64 = hits.words[first..=last].iter().map(|word| 1.0 / f64::from(weights.of(*word))).sum();
        // Words may share a position, most often the last.
        let others = (end - start).checked_sub(last - first).unwrap_or((last - first) / 2);
        rank += (last - first + 1) as f64 / inverses / (1 + others) as f64;
        let middle = (start + end) as f64 / 2.0;
        if let Some(before) = last_middle.replace(middle).filter(|before| *before < middle) {
            nearness += 1.0 / (middle - before);
        }
        (covers, from) = (covers + 1, first + 1);
    }
    for flag in [1, 2, 4, 8, 16, 32].into_iter().filter(|flag| normalization & flag != 0) {
        rank /= match flag {
            1 => ((length(vector) + 1) as f64).ln(),
            2 => length(vector) as f64,
            4 if nearness > 0.0 => f64::from(covers) / nearness,
            4 => 1.0,
            8 => vector.len() as f64,
            16 => log2_of_next(vector.len()),
            _ => rank + 1.0,
        };
    }
    Ok(rank as f32)
}

impl Hits {
    fn find(vector: TsVector, query: &TsQuery, work: &mut Work) -> Result<Hits> {
        let mut found = Vec::new();
        for (index, node) in query.nodes().iter().enumerate() {
            let Node::Term(term) = node else { continue };
            for entry in vector.find(term.lexeme.as_bytes(), term.is_prefix) {
                work.step(1 + entry.positions().len())?;
                work.hold(entry.positions().len() * 64)?;
                let admitted = entry.positions().filter(|position| term.admits(position.weight()));
                found.extend(admitted.map(|position| (position, entry.lexeme, index)));
            }
        }
        found.sort_unstable_by_key(|(position, lexeme, _)| (position.place(), position.weight(), *lexeme));
        let mut hits = Hits { words: Vec::new(), occurrences: vec![Vec::new(); query.nodes().len()] };
        for word in found.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let occurrence = (hits.words.len() as u32, word[0].0.place());
            word.iter().for_each(|(.., index)| hits.occurrences[*index].push(occurrence));
            hits.words.push(word[0].0);
        }
        Ok(hits)
    }

    /// The numbers of its first and last word.
    fn next_cover(&self, query: &TsQuery, from: usize, work: &mut Work) -> Result<Option<(usize, usize)>> {
        let mut matches = |first, last| holds(query, &Window { occurrences: &self.occurrences, first, last }, work);
        for last in from..self.words.len() {
            if matches(from, last)? {
                let mut first = last;
                while !matches(first, last)? {
                    first -= 1;
                }
                return Ok(Some((first, last)));
            }
        }
        Ok(None)
    }
}
