//! What the polymorphic types of a user's function stand for in one call.
//!
//! There are two families. The arguments of `anyelement` and its kin must agree exactly. Those of `anycompatible` and its
//! kin are cast to a common type.

use weir_types::{Error, Result, Type, error};

use crate::{Coercion, Pattern, can_cast};

/// The element type of each family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub exact: Type,
    pub common: Type,
}

impl Binding {
    /// For a function that is only being checked. Every pattern but `anyenum` has a type under it.
    pub const TRIAL: Binding = Binding { exact: Type::Int4, common: Type::Int4 };

    /// `None` if the arguments do not fit. A family's type is unknown if none of its arguments has one.
    pub fn unify(arguments: impl Iterator<Item = (Pattern, Type)>) -> Option<Binding> {
        let arguments: Vec<_> = arguments.filter(|(pattern, _)| pattern.is_polymorphic()).collect();
        let mut binding = Binding { exact: Type::Unknown, common: Type::Unknown };
        let known = || arguments.iter().filter(|(_, given)| *given != Type::Unknown);
        let implicit = |from, to| can_cast(from, to, Coercion::Implicit);
        for (pattern, given) in known() {
            let (next, held) = (pattern.element_of(given.base())?, binding.family(*pattern));
            let widens = || pattern.is_common() && !held.is_preferred() && implicit(*held, next);
            if *held == Type::Unknown || (widens() && !implicit(next, *held)) {
                *held = next;
            }
        }
        let fits = |(pattern, given): &(Pattern, Type)| {
            let (element, own) = (*{ binding }.family(*pattern), pattern.element_of(given.base()));
            let agrees = own.is_none_or(|own| match pattern {
                _ if own == Type::Unknown || own.oid() == element.oid() => true,
                Pattern::CompatibleRange | Pattern::CompatibleMultirange => false,
                _ => pattern.is_common() && own.category() == element.category() && implicit(own, element),
            });
            agrees
                && match pattern {
                    Pattern::Enum => matches!(element, Type::Enum(_)),
                    Pattern::Element | Pattern::Compatible => true,
                    _ => element.element().is_none(),
                }
        };
        arguments.iter().all(fits).then_some(binding)
    }

    /// Settles the families that have no type yet, or says why the call needs one.
    pub fn settle(mut self, arguments: impl Iterator<Item = (Pattern, Type)>) -> Result<Binding> {
        let arguments: Vec<_> = arguments.filter(|(pattern, _)| pattern.is_polymorphic()).collect();
        for (pattern, _) in &arguments {
            let gives_range = |(other, given): &(Pattern, Type)| {
                other.is_range() && other.is_common() == pattern.is_common() && *given != Type::Unknown
            };
            if self.exact == Type::Unknown && !pattern.is_common() {
                return Err(undetermined(""));
            }
            if pattern.is_range() && !arguments.iter().any(gives_range) {
                return Err(undetermined(&format!(" {pattern}")));
            }
        }
        for ty in [&mut self.exact, &mut self.common].into_iter().filter(|ty| **ty == Type::Unknown) {
            *ty = Type::Text;
        }
        Ok(self)
    }

    /// That of a call whose arguments have been cast already.
    pub fn of_call(arguments: impl Iterator<Item = (Pattern, Type)>) -> Binding {
        let mut binding = Binding { exact: Type::Text, common: Type::Text };
        for (pattern, given) in arguments.filter(|(pattern, _)| pattern.is_polymorphic()) {
            pattern.element_of(given).into_iter().for_each(|element| *binding.family(pattern) = element);
        }
        binding
    }

    /// The type that a pattern stands for.
    pub fn concrete(mut self, pattern: Pattern) -> Type {
        let element = *self.family(pattern);
        let subtype = || Type::all().filter_map(Type::subtype).find(|subtype| subtype.ty() == element.base());
        match pattern {
            Pattern::Exact(ty) => ty,
            Pattern::Array | Pattern::CompatibleArray => element.array(),
            Pattern::Range | Pattern::CompatibleRange => subtype().map_or(Type::Unknown, Type::Range),
            Pattern::Multirange | Pattern::CompatibleMultirange => subtype().map_or(Type::Unknown, Type::Multirange),
            _ => element,
        }
    }

    fn family(&mut self, pattern: Pattern) -> &mut Type {
        if pattern.is_common() { &mut self.common } else { &mut self.exact }
    }
}

impl Pattern {
    /// Whether it belongs to one of the two families, which `"any"` does not.
    pub fn is_polymorphic(self) -> bool {
        !matches!(self, Pattern::Exact(_) | Pattern::Any)
    }

    /// Whether it is of the family of `anycompatible`.
    pub fn is_common(self) -> bool {
        use Pattern::{Compatible, CompatibleArray, CompatibleMultirange, CompatibleNonArray, CompatibleRange};
        matches!(self, Compatible | CompatibleArray | CompatibleNonArray | CompatibleRange | CompatibleMultirange)
    }

    /// Whether it stands for a range or a multirange.
    pub fn is_range(self) -> bool {
        matches!(self, Pattern::Range | Pattern::Multirange | Pattern::CompatibleRange | Pattern::CompatibleMultirange)
    }

    /// What each argument takes, if this is the pattern of a variadic parameter.
    pub fn listed(self) -> Option<Pattern> {
        match self {
            Pattern::Exact(ty) => Some(Pattern::Exact(ty.element()?.base())),
            Pattern::Array => Some(Pattern::Element),
            Pattern::CompatibleArray => Some(Pattern::Compatible),
            _ => None,
        }
    }

    fn element_of(self, given: Type) -> Option<Type> {
        match (self, given) {
            (Pattern::Array | Pattern::CompatibleArray, _) => given.element(),
            (Pattern::Range | Pattern::CompatibleRange, Type::Range(subtype))
            | (Pattern::Multirange | Pattern::CompatibleMultirange, Type::Multirange(subtype)) => Some(subtype.ty()),
            _ => Some(given).filter(|_| !self.is_range()),
        }
    }
}

fn undetermined(name: &str) -> Error {
    error!(DATATYPE_MISMATCH, "could not determine polymorphic type{name} because input has type unknown")
}
