//! Papers: two tidy bibliographies to link, and untidy citations of which many name one paper.
//!
//! A group of authors writes several papers on one subject. A conference paper may come out again in a journal, which
//! is another paper, and so is each year's "Editorial".

use super::dice::Dice;
use super::words::{self, Term, family_name, given_name, initial};
use super::{Record, Set};

#[derive(Clone)]
struct Paper {
    title: String,
    /// Given and family names.
    authors: Vec<[String; 2]>,
    venue: Term,
    year: usize,
    first_page: usize,
}

pub fn bibliographies(rows: usize) -> Set {
    Set::gather(&["title", "authors", "venue", "year"], rows, |dice, things| {
        for paper in papers_of_a_group(dice, rows) {
            let sides = [&[0, 1][..], &[0], &[1]][dice.weighted(&[80, 14, 6])];
            things.push(sides.iter().map(|side| Record::on(*side, paper.list(dice, *side))).collect());
        }
    })
}

pub fn citations(rows: usize) -> Set {
    Set::gather(&["authors", "title", "venue", "year", "pages", "publisher"], rows, |dice, things| {
        for paper in papers_of_a_group(dice, rows / 30 + 10) {
            things.push((0..=dice.skewed(120, 1)).map(|_| Record::new(paper.cite(dice))).collect());
        }
    })
}

/// `authors` is how many there are in the whole field.
fn papers_of_a_group(dice: &mut Dice, authors: usize) -> Vec<Paper> {
    let group = [(); 5].map(|()| {
        let mut own = Dice::of("author", dice.skewed(authors, 100));
        let is_woman = own.percent(40);
        [given_name(&mut own, is_woman), family_name(&mut own)].map(|name| name.usual().to_owned())
    });
    let (subject, start, mut papers) = (dice.term("subjects").0, dice.between(1990, 2015), Vec::new());
    if dice.percent(2) {
        let (title, venue) = (dice.term("recurring titles").0, dice.term("journals"));
        let paper = Paper { title, authors: group[..1].into(), venue, year: start, first_page: 1 };
        return (start..start + dice.between(2, 6)).map(|year| Paper { year, ..paper.clone() }).collect();
    }
    for _ in 0..dice.between(1, 4) {
        let mut authors = group.to_vec();
        dice.shuffle(&mut authors[1..]);
        authors.truncate(1 + dice.weighted(&[15, 35, 28, 15, 7]));
        let (title, is_journal) = (new_title(dice, &subject), dice.percent(30));
        let venue = dice.term(if is_journal { "journals" } else { "conferences" });
        let paper = Paper { title, authors, venue, year: start + dice.below(5), first_page: dice.between(1, 900) };
        if !is_journal && dice.percent(8) {
            let (venue, year) = (dice.term("journals"), paper.year + dice.between(1, 2));
            papers.push(Paper { venue, year, first_page: dice.between(1, 900), ..paper.clone() });
        }
        papers.push(paper);
    }
    papers
}

fn new_title(dice: &mut Dice, subject: &str) -> String {
    let [method, task, other] = ["methods", "tasks", "tasks"].map(|list| dice.term(list).0);
    let term = words::invent(&mut Dice::of("term", dice.skewed(5000, 50)), "family endings");
    match dice.below(6) {
        0 => format!("{method} {task} in {subject}"),
        1 => format!("{term}: {method} {task} for {subject}"),
        2 => format!("On the {task} of {subject} with {term} Bounds"),
        3 => format!("Towards {method} {task} and {other} over {subject}"),
        4 => format!("A {term} Approach to {task} in {subject}"),
        _ => format!("{method} {task} of {subject} Using {term} {other}"),
    }
}

impl Paper {
    fn list(&self, dice: &mut Dice, side: usize) -> Vec<String> {
        let mut authors =
            Vec::from_iter(self.authors.iter().map(|[given, family]| match side == 1 && dice.percent(45) {
                true => format!("{}. {family}", initial(given)),
                false => format!("{given} {family}"),
            }));
        let mut title = self.title.clone();
        if side == 1 {
            if dice.percent(35) {
                dice.shuffle(&mut authors);
            }
            title = initial(&title) + &title[1..].to_lowercase();
            if dice.percent(5) {
                title += dice.pick(&[" (extended abstract)", " (panel)", " (demo)"]);
            }
        }
        let venue = self.venue.forms().nth(1 - side).unwrap_or_default().to_owned();
        let authors = dice.mistype(authors.join(", "), 4);
        vec![dice.mistype(title, 3), dice.lose(authors, 1), venue, self.year.to_string()]
    }

    fn cite(&self, dice: &mut Dice) -> Vec<String> {
        let style = dice.below(4);
        let mut authors = Vec::from_iter(self.authors.iter().map(|[given, family]| match style {
            0 => format!("{given} {family}"),
            1 => format!("{family}, {}.", initial(given)),
            2 => format!("{family} {}", initial(given)),
            _ => format!("{}. {family}", initial(given)),
        }));
        if authors.len() > 2 && dice.percent(12) {
            authors = vec![format!("{} et al.", authors[0])];
        }
        let authors = authors.join(dice.pick(&[", ", ", ", " and ", " & ", "; "]));
        let mut title = Vec::from_iter(self.title.split(' '));
        if title.len() > 3 && dice.percent(14) {
            title.remove(dice.below(title.len()));
        }
        let title = if dice.percent(60) { title.join(" ").to_lowercase() } else { title.join(" ") };
        let venue = format!("{}{}", dice.pick(&["", "", "In ", "In Proceedings of the "]), dice.form(&self.venue, 60));
        let venue = if dice.percent(6) { dice.pick(&["Technical report", "To appear"]).to_owned() } else { venue };
        let year = self.year - usize::from(dice.percent(6));
        let pages = [self.first_page, self.first_page + 8 + self.first_page % 17];
        let pages =
            format!("{}{}{}{}", dice.pick(&["", "pp. ", "pages "]), pages[0], dice.pick(&["-", "--"]), pages[1]);
        let fields = [
            (dice.mistype(authors, 12), 2),
            (dice.mistype(title, 15) + dice.pick(&["", ".", ","]), 1),
            (dice.mistype(venue, 10), 14),
            (if dice.percent(30) { format!("({year}).") } else { year.to_string() }, 12),
            (dice.miscount(pages, 6), 45),
            (dice.form(&Dice::of(&self.venue.0, 0).term("publishers"), 40), 70),
        ];
        fields.map(|(text, missing)| dice.lose(text, missing)).into()
    }
}
