//! How each value of a key sorts. The bytes of a descending one are inverted, and a null is the least or greatest byte.

use std::ops::DerefMut;

use weir_types::{Value, key};

/// The bytes of a value that is not null, inverted or not, start above the first of these and below the second.
pub(super) const NULL_FIRST: u8 = 0;
pub(super) const NULL_LAST: u8 = key::NULL;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyStyle {
    /// For each value of the key. Those past its end ascend, with nulls last.
    pub orders: Vec<KeyOrder>,
    /// Unless it is set, keys with a null in them never conflict.
    pub nulls_not_distinct: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyOrder {
    pub descending: bool,
    pub nulls_first: bool,
}

impl KeyStyle {
    #[inline]
    pub(super) fn order(&self, place: usize) -> KeyOrder {
        self.orders.get(place).copied().unwrap_or_default()
    }
}

impl KeyOrder {
    #[inline]
    pub(super) fn encode(self, value: &Value, out: &mut (impl Extend<u8> + DerefMut<Target = [u8]>)) {
        if value.is_null() {
            return out.extend([if self.nulls_first { NULL_FIRST } else { NULL_LAST }]);
        }
        let start = out.len();
        key::encode(value, out);
        if self.descending {
            out[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
    }
}
