//! The laws of exact arithmetic hold on both sides of the 128-bit boundary.

use proptest::prelude::*;
use weir_types::{Numeric, SqlState};

use crate::values::{finite_numeric, numeric, seeded};

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn sums_and_products_are_exact(a in finite_numeric(), b in finite_numeric(), c in finite_numeric()) {
        assert_eq!(a.add(&b)?.sub(&b)?, a);
        assert_eq!(a.add(&b)?.mul(&c)?, a.mul(&c)?.add(&b.mul(&c)?)?);
        assert_eq!(a.sub(&b)?.sign(), Numeric::from(a.cmp(&b) as i32));
    }

    #[test]
    fn quotient_and_remainder_rebuild_the_dividend(a in finite_numeric(), b in finite_numeric()) {
        prop_assume!(!b.is_zero());
        assert_eq!(a.div_trunc(&b)?.mul(&b)?.add(&a.rem(&b)?)?, a);
        assert!(a.rem(&b)?.abs() < b.abs());
        let quotient = a.div(&b)?;
        let half_unit = Numeric::new(5, quotient.scale().unwrap() + 1);
        assert!(quotient.mul(&b)?.sub(&a)?.abs() <= half_unit.mul(&b)?.abs());
    }

    #[test]
    fn floor_and_ceiling_enclose_the_number(a in finite_numeric()) {
        assert!(a.floor()? <= a && a <= a.ceil()?);
        assert_eq!(a.ceil()?.sub(&a.floor()?)?, Numeric::from(i32::from(!a.is_integral())));
        assert_eq!(a.to_f64()?, a.to_string().parse::<f64>()?);
    }

    #[test]
    fn powers_and_logarithms_give_a_value_or_a_data_error(a in numeric(), b in numeric()) {
        for result in [a.power(&b), a.log(&b), a.ln(), a.exp(), a.sqrt()] {
            assert!(result.err().is_none_or(|error| error.code.as_str().starts_with("22")));
        }
    }
}

#[test]
fn the_limits_are_reached_but_not_passed() {
    let number = |text: &str| Numeric::parse(text).unwrap();
    let (huge, tiny) = (number("9e131071"), number("1e-16383"));
    assert_eq!(huge.add(&tiny).unwrap().sub(&huge).unwrap(), tiny);
    assert!(tiny.mul(&tiny).unwrap().is_zero());
    assert_eq!(huge.ln().unwrap().to_string(), "301804.32794839990");
    for result in [huge.add(&huge), huge.div(&tiny), huge.round(-131_072), huge.exp(), huge.power(&huge)] {
        assert_eq!(result.unwrap_err().code, SqlState::NUMERIC_VALUE_OUT_OF_RANGE);
    }
}
