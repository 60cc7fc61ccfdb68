//! The catalogues of two shops. Products come in families, whose members differ only in a size, a colour or one
//! character of the model number. The shops order and shorten the words of a title differently.

use super::dice::Dice;
use super::words::{self, Term, phrase};
use super::{Record, Set};

const COLUMNS: &[&str] = &["title", "brand", "price", "description"];
const BRANDS: usize = 120;
const SIZES: [usize; 10] = [8, 12, 16, 24, 27, 32, 40, 55, 64, 128];

#[derive(Clone)]
struct Product {
    brand: String,
    series: String,
    good: Term,
    features: [Term; 3],
    letters: String,
    number: usize,
    /// An index into `SIZES`.
    size: usize,
    /// With `_` where the size goes.
    unit: Term,
    colour: usize,
    cents: usize,
}

pub fn products(rows: usize) -> Set {
    Set::gather(COLUMNS, rows, |dice, things| {
        let mut product = Product::new(dice);
        for _ in 0..=dice.weighted(&[45, 25, 15, 10, 5]) {
            let shops = dice.pick(&[&[0, 1][..], &[0, 1], &[0], &[1]]);
            things.push(shops.iter().map(|shop| Record::on(*shop, product.write(dice, *shop))).collect());
            match dice.below(3) {
                0 => product.colour = (product.colour + 1) % words::list("colours").len(),
                1 => (product.size, product.number) = ((product.size + 1) % SIZES.len(), product.number + 10),
                _ => (product.number, product.cents) = (product.number + 1, product.cents * 11 / 10),
            }
        }
    })
}

impl Product {
    fn new(dice: &mut Dice) -> Product {
        let (good, letters) = (dice.term("goods"), dice.between(2, 3));
        Product {
            brand: words::invent(&mut Dice::of("brand", dice.skewed(BRANDS, 4)), "men endings"),
            series: if dice.percent(50) { words::invent(dice, "women endings") } else { String::new() },
            unit: Dice::of(&good.0, 0).term("units"),
            good,
            features: [(); 3].map(|()| dice.term("features")),
            letters: dice.capitals(letters),
            number: dice.between(10, 900) * 10,
            size: dice.below(SIZES.len()),
            colour: dice.skewed(words::list("colours").len(), 2),
            cents: 999 + 100 * dice.skewed(1500, 30),
        }
    }

    fn write(&self, dice: &mut Dice, shop: usize) -> Vec<String> {
        let (other, colour) = ([10, 55][shop], &words::list("colours")[self.colour]);
        let hyphen = if dice.percent(other) { dice.pick(&["", "", " "]) } else { "-" };
        let finish = colour.usual()[..1].to_owned() + &colour.usual()[colour.usual().len() - 1..].to_uppercase();
        let model = format!("{}{hyphen}{}{}", self.letters, self.number, dice.lose(finish, 25));
        let size = dice.form(&self.unit, other).replace('_', &SIZES[self.size].to_string());
        let [good, colour] = [&self.good, colour].map(|term| dice.form(term, other));
        let [first, second, third] = self.features.each_ref().map(|term| dice.form(term, other));
        let optional = [(&model, [8, 25][shop]), (&self.series, 20), (&size, 12), (&colour, 15), (&second, 50)];
        let [code, series, sized, coloured, also] = optional.map(|(text, missing)| dice.lose(text.clone(), missing));
        let title = match shop {
            0 => phrase(&[&self.brand, &series, &sized, &first, &also, &good, &coloured, &code]),
            _ if dice.percent(30) => {
                phrase(&[&also, &good, &first, &sized, "by", &self.brand, &series, &code, &coloured])
            }
            _ => phrase(&[&self.brand, &code, &series, &first, &good, &coloured, &sized, &dice.lose("NEW".into(), 85)]),
        };
        let [praise, more] = [(); 2].map(|()| dice.term("praise").0);
        let description = match shop {
            0 => {
                format!("{} {good} {model}/ {first}/ {second}/ {third}/ {size}/ {colour} finish/ {praise}", self.brand)
            }
            _ => format!("This {third} {good} is {praise} and {more}. {size}, {first}.").to_lowercase(),
        };
        let cents = if dice.percent(35) { self.cents } else { self.cents * dice.between(80, 115) / 100 };
        let brand =
            if shop == 1 && dice.percent(30) { self.brand.to_uppercase() + " Inc." } else { self.brand.clone() };
        vec![
            dice.mistype(title, 4),
            dice.lose(brand, [5, 35][shop]),
            dice.lose(format!("{}.{:02}", cents / 100, cents % 100), 20),
            dice.lose(description, [5, 35][shop]),
        ]
    }
}
