//! The classes of pair to look for in a table, and what is believed of them before it is read.
//!
//! Counts alone cannot say whether "the same name at another address" is one person who has moved or two branches of a
//! shop. The fields' roles say that, by fixing where each class must differ. How common a class is, and what else it
//! shares, is learned: in a table with no households, an address counts in full.

use crate::compare::{AGREEMENTS, Level};
use crate::field::{Field, Role, Shape};
use crate::model::{COUNT_CLASSES, Chance, Class, Habit};

/// What is copied where a class is apart starts at its bound divided by this.
pub const APART_GROWTH: f32 = 3.0;

/// A class as it starts, and the bounds on what it may become.
pub struct Belief {
    pub class: Class,
    pub rules: Vec<Rule>,
    /// How common it may become, as a share of the first class. One that differs from that in a single field would
    /// otherwise take all the mistakes in that field.
    pub most: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// As in the first class.
    Same,
    /// Copied, with a slip at the most.
    Intact,
    /// Mostly copied, with any damage.
    Alike,
    /// Starts with this share copied.
    Free(f32),
    /// At most this share is copied at this level or a better one.
    Apart(Level, f32),
}

/// `others` is the number of records that one may pair with.
pub fn beliefs(fields: &[Field], others: f64) -> Vec<Belief> {
    use Role::*;
    use Rule::*;
    let count = |roles: &[Role]| fields.iter().filter(|field| roles.contains(&field.role)).count();
    let mut beliefs = Vec::new();
    let mut add = |is_same, (partners, most), needs, rule: &dyn Fn(&Field) -> Rule| {
        let rules = Vec::from_iter(fields.iter().map(rule));
        let habits = fields.iter().zip(&rules).map(|(field, rule)| habit(field, *rule)).collect();
        beliefs.push(Belief { class: Class { is_same, partners, needs, habits }, rules, most });
    };
    let never = Apart(Level::Similar, 0.0);
    let seldom = |field: &Field| Apart(if field.shape == Shape::Email { Level::Equal } else { Level::Close }, 0.1);
    let is_birth = |field: &Field| field.role == Own && matches!(field.shape, Shape::Date { .. } | Shape::Year);
    let find = |role| fields.iter().position(|field| field.role == role);
    add(true, (0.5, f64::MAX), None, &|_| Same);

    let (of_people, has_address) = (count(&[Given, Family]) > 0, count(&[Street, House]) > 0);
    if of_people {
        if count(&[Own]) > 0 && count(&[Street, House, Phone, Trait]) > 1 {
            // One person, who has moved.
            add(true, (0.02, f64::MAX), None, &|field| match field.role {
                Given | Middle | Family | Own => Same,
                Street | House => never,
                _ => Free(0.3),
            });
        }
        let at_home = |field: &Field| match field.role {
            Given => Apart(Level::Slight, 0.0),
            Own => seldom(field),
            Street | House => Same,
            Family if !has_address => Same,
            Middle => Free(0.1),
            _ => Free(0.8),
        };
        if count(&[Given, Own]) > 0 && count(&[Street, House, Phone, Trait]) > 0 {
            // A household.
            add(false, (0.2, f64::MAX), None, &at_home);
        }
        let births = fields.iter().filter(|field| is_birth(field)).count();
        if count(&[Given]) > 0 && births > 0 && count(&[Own]) > births {
            // Twins.
            add(false, (0.01, 0.05), None, &|field| match field.role {
                Own if is_birth(field) => Same,
                Family | Trait => Same,
                _ => at_home(field),
            });
            // A child who has a parent's name.
            add(false, (0.01, 0.05), None, &|field| match field.role {
                Own if is_birth(field) => Apart(Level::Slight, 0.0),
                Given | Family | Trait => Same,
                _ => at_home(field),
            });
        }
        if count(&[Own, Street, House]) > 0 {
            // Namesakes, who are more than chance would make them: names go together.
            add(false, (0.1, f64::MAX), None, &|field| match field.role {
                Given | Family => Same,
                Own if field.shape == Shape::Email => Apart(Level::Equal, 0.0),
                Own | Street | House | Phone => Apart(Level::Slight, 0.0),
                _ => Free(0.05),
            });
        }
    } else if has_address && count(&[Title]) > 0 {
        // One business, at its other address.
        add(true, (0.01, 0.15), None, &|field| match field.role {
            Title => Intact,
            Mark | Own | Phone => Same,
            Street | House => never,
            _ => Alike,
        });
        // Tenants of one building.
        add(false, (0.1, f64::MAX), None, &|field| match field.role {
            Title => Apart(Level::Shortened, 0.0),
            Own | Phone => Apart(Level::Equal, 0.1),
            Street | House => Same,
            _ => Free(0.7),
        });
        // Branches of one business.
        add(false, (0.25, f64::MAX), None, &|field| match field.role {
            House => Apart(Level::Equal, 0.0),
            Street => Apart(Level::Close, 0.0),
            Title => Alike,
            Phone => Apart(Level::Equal, 0.3),
            Own | Mark => Free(0.3),
            _ => Apart(Level::Slight, 0.7),
        });
    } else {
        if let Some(marks) = find(Mark) {
            // Models of one product, or parts of one work.
            add(false, (0.3, f64::MAX), Some(marks), &|field| match field.role {
                Mark => Apart(Level::Misspelt, 0.0),
                Own => Apart(Level::Equal, 0.0),
                Title => Alike,
                _ => Free(0.7),
            });
        }
        if let Some(edition) = find(Edition) {
            // Versions of one work.
            add(false, (0.02, 0.4), Some(edition), &|field| match field.role {
                Title | Mark | Credit => Same,
                Edition | Own => Apart(Level::Equal, 0.0),
                _ => Apart(Level::Slight, 0.6),
            });
        }
        if count(&[Title]) > 0 && count(&[Own, Edition, Trait]) > 0 {
            // Things whose titles differ in a word.
            add(false, (0.1, f64::MAX), None, &|field| match field.role {
                Title => Apart(Level::Shortened, 0.0),
                Own | Edition => Apart(Level::Equal, 0.1),
                Mark => Apart(Level::Misspelt, 0.0),
                _ => Free(0.5),
            });
        }
    }
    if count(&[Given, Family, Title]) > 0 && count(&[Own, Phone]) > 0 && (has_address || count(&[Own, Phone]) > 1) {
        // Strangers who were all given the front desk's phone or mailbox.
        add(false, (0.01, f64::MAX), None, &|field| match field.role {
            Given | Family | Title | Middle | Street | House => never,
            Own if is_birth(field) && !has_address => never,
            _ if is_birth(field) => Free(0.1),
            Own | Phone => Free(0.7),
            _ => Free(0.3),
        });
    }
    if count(&[Given, Family, Title, Own]) > 0 {
        // Things of one street, town, maker or author, whose traits go together.
        for (share, street, traits) in [(3e-4, Free(0.8), 0.8), (2e-3, never, 0.7), (1e-2, never, 0.3)] {
            add(false, (share * others, f64::MAX), None, &|field| match field.role {
                Given | Family | Title | Own | Phone | House | Middle => never,
                Street => street,
                Mark | Edition | Credit | Trait => Free(traits),
            });
        }
    }
    beliefs
}

/// How a copy of a value is damaged, as shares of each level.
fn damage(shape: Shape) -> [f32; AGREEMENTS] {
    match shape {
        _ if shape.is_name() => [0.76, 0.05, 0.09, 0.03, 0.03, 0.03, 0.01, 0.0],
        Shape::Marks => [0.6, 0.25, 0.02, 0.1, 0.0, 0.01, 0.01, 0.01],
        _ if shape.has_words() => [0.55, 0.08, 0.12, 0.14, 0.05, 0.03, 0.02, 0.01],
        Shape::Email => [0.87, 0.05, 0.05, 0.0, 0.01, 0.01, 0.0, 0.01],
        Shape::Date { .. } => [0.88, 0.03, 0.05, 0.01, 0.02, 0.005, 0.005, 0.0],
        Shape::Year => [0.95, 0.0, 0.0, 0.0, 0.04, 0.0, 0.01, 0.0],
        Shape::Number { .. } => [0.6, 0.1, 0.0, 0.0, 0.1, 0.1, 0.07, 0.03],
        _ => [0.91, 0.0, 0.05, 0.03, 0.01, 0.0, 0.0, 0.0],
    }
}

fn habit(field: &Field, rule: Rule) -> Habit {
    let damage = damage(field.shape);
    let copied = match rule {
        Rule::Same => {
            let anew = match field.role {
                Role::Given | Role::Title => 0.02,
                Role::Family | Role::Mark | Role::Street | Role::House => 0.06,
                Role::Own | Role::Edition | Role::Credit if field.shape != Shape::Email => 0.04,
                _ => 0.2,
            };
            damage.map(|share| share * (1.0 - anew))
        }
        Rule::Intact => [0.7, 0.1, 0.14, 0.05, 0.005, 0.0, 0.0, 0.0],
        Rule::Alike => damage.map(|part| part * 0.9),
        Rule::Free(share) => damage.map(|part| part * share),
        Rule::Apart(level, most) => {
            let loosely = if field.shape.has_words() { 0.03 } else { 0.003 };
            std::array::from_fn(|at| if at <= level as usize { damage[at] * most / APART_GROWTH } else { loosely })
        }
    };
    Habit { copied, anew: 1.0 - copied.iter().sum::<f32>() }
}

pub fn chance(field: &Field) -> Chance {
    let levels = match field.shape {
        Shape::Number { .. } => [0.01, 0.002, 0.001, 0.001, 0.02, 0.05, 0.1, 0.15],
        Shape::House | Shape::Unit => [0.01, 0.001, 0.1, 0.002, 0.001, 0.001, 0.001, 0.001],
        Shape::Year => [0.03, 0.001, 0.001, 0.001, 0.06, 0.001, 0.2, 0.001],
        Shape::Email => [1e-4, 1e-4, 1e-4, 1e-4, 1e-4, 1e-4, 1e-4, 0.1],
        _ => [0.002, 0.0005, 0.001, 0.001, 0.002, 0.01, 0.01, 0.03],
    };
    // Of a few records that share a title or a number of their own, most are the same thing.
    let rarest = match field.role {
        Role::Title | Role::Phone => 0.05,
        Role::Own if !matches!(field.shape, Shape::Date { .. } | Shape::Year) => 0.05,
        Role::Given | Role::Family | Role::Own => 0.2,
        _ => 0.5,
    };
    let discounts: [f32; COUNT_CLASSES] = std::array::from_fn(|class| (rarest * 1.5f32.powi(class as i32)).min(1.0));
    Chance { levels, discounts }
}
