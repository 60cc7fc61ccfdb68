//! What may stand in the way of changing a piece, and the steps that would take it away for the time being.

use std::collections::{BTreeMap, BTreeSet};

use weir_plan::ObjectId;

use super::diff::{Step, Verb};
use super::piece::{Change, Kind, Model, Piece};
use crate::catalog::{Catalog, Object, Relation};
use crate::ddl::dependency::{Item, dependent_parts};

type Site = (ObjectId, Item);

pub struct Obstacles<'a> {
    catalog: &'a Catalog,
    have: &'a Model,
    want: &'a Model,
    pieces: BTreeMap<Site, &'a Piece>,
}

impl<'a> Obstacles<'a> {
    pub fn new(catalog: &'a Catalog, have: &'a Model, want: &'a Model) -> Obstacles<'a> {
        let pieces = have.pieces.iter().filter_map(|piece| Some((piece.site?, piece))).collect();
        Obstacles { catalog, have, want, pieces }
    }

    /// Lists to choose from, the likelier first: what depends on the piece, and what depends on any part of its
    /// object. Each step comes after those for what depends on its piece.
    pub fn of(&self, piece: &Piece) -> Vec<Vec<Step>> {
        let mut sites = [piece].into_iter().chain(self.have.ancestors(piece)).filter_map(|piece| piece.site);
        let Some((id, item)) = sites.next() else { return Vec::new() };
        let parts = self.pieces.range((id, Item::Whole)..=(id, Item::Column(usize::MAX))).map(|(site, _)| *site);
        let parts = Vec::from_iter(parts.filter(|site| *site != (id, item) && site.1 != Item::Whole));
        let wide = [self.dependants((id, Item::Whole)), self.dependants((id, item)), parts].concat();
        Vec::from([self.dependants((id, item)), wide].map(|first| self.steps(piece, first)))
    }

    /// The steps that take away some sites, and all that depends on them.
    pub fn steps(&self, spared: &Piece, first: Vec<Site>) -> Vec<Step> {
        let (mut seen, mut steps) = (BTreeSet::from_iter(spared.site), Vec::new());
        let mut waiting = Vec::from_iter(first.into_iter().map(|site| (site, false)));
        while let Some((site, is_ready)) = waiting.pop() {
            if is_ready {
                self.pieces.get(&site).into_iter().for_each(|piece| self.take_away(piece, &mut steps));
            } else if seen.insert(site) {
                waiting.push((site, true));
                waiting.extend(self.dependants(site).into_iter().map(|site| (site, false)));
            }
        }
        steps
    }

    fn take_away(&self, piece: &Piece, steps: &mut Vec<Step>) {
        let is_wanted = self.want.get(&piece.key).is_some();
        match piece.key.kind {
            // Rows are never in the way.
            Kind::Table | Kind::Column | Kind::Sequence if is_wanted && piece.loss.is_some() => return,
            // A generated column that is to be a plain one could not compute its values again.
            Kind::Column
                if let Some(Change::Column(new)) = self.want.get(&piece.key).map(|it| &it.change)
                    && new.generation.is_none() =>
            {
                return steps.push(Step::new(Verb::Alter, piece, new.alter("DROP EXPRESSION")));
            }
            Kind::Dataflow if is_wanted => steps.push(Step::new(Verb::Detach, piece, "")),
            Kind::Type => {
                let is_rule = |it: &&Piece| matches!(it.key.kind, Kind::Default | Kind::Constraint);
                let own = self.have.pieces.iter().filter(|it| it.parent.as_ref() == Some(&piece.key));
                steps.extend(own.filter(is_rule).map(Step::drop));
            }
            _ => {}
        }
        steps.push(Step::drop(piece));
    }

    fn dependants(&self, (id, item): Site) -> Vec<Site> {
        let is_read = matches!(item, Item::Whole | Item::Column(_));
        let of = |other: &Object| match other {
            Object::Relation(Relation { changes: Some(it), .. }) => {
                Vec::from_iter(is_read.then_some((it.reader, Item::Whole)))
            }
            Object::Pipe(pipe) if pipe.is_keeper() => {
                Vec::from_iter((item == Item::Whole).then_some((pipe.end, Item::Whole)))
            }
            _ => dependent_parts(other, id, item).into_iter().map(|part| (other.id(), part)).collect(),
        };
        self.catalog.dependant_objects(id).flat_map(of).collect()
    }
}
