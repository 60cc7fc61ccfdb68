//! The functions and operators that a database knows, by name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use weir_types::{Error, Result, Type, error, nearest};

use crate::builtin::{FAMILIES, alias, extension, quality};
use crate::resolve::{self, Failure};
use crate::{Definition, Function, FunctionRef, Kind, Volatility};

#[derive(Clone, Default)]
pub struct Registry {
    overloads: BTreeMap<&'static str, Vec<FunctionRef>>,
    /// The names that an extension defines in PostgreSQL.
    of_extensions: BTreeSet<&'static str>,
    /// The names that PostgreSQL does not have at all.
    own: BTreeSet<&'static str>,
    /// Those that may consult a table, as they are when they do.
    pub(crate) consultants: Vec<FunctionRef>,
}

/// The overload that a call means.
#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    pub function: FunctionRef,
    /// In the function's order: which of the given arguments goes there, and the type to cast it to, never unknown.
    pub arguments: Vec<(usize, Type)>,
    /// One unnamed entry, but for a table function with named columns.
    pub returns: Vec<(Option<&'static str>, Type)>,
}

impl Registry {
    /// PostgreSQL's functions and operators.
    pub fn builtin() -> Registry {
        static BUILTIN: LazyLock<Registry> =
            LazyLock::new(|| Registry::assemble().expect("the built-in definitions are constants, and well formed"));
        BUILTIN.clone()
    }

    /// Whether PostgreSQL has this function only in an extension. A user's function of that name hides it.
    pub fn is_extension(&self, name: &str) -> bool {
        self.of_extensions.contains(name)
    }

    /// Registers every overload of a family of functions.
    pub fn define(&mut self, family: &[Definition]) -> Result<()> {
        for definition in family {
            definition.functions()?.into_iter().for_each(|function| self.register(function));
        }
        Ok(())
    }

    /// Likewise for functions that PostgreSQL lacks. A user's function of such a name hides them, so that a schema means
    /// the same here as there.
    pub fn define_own(&mut self, family: &[Definition]) -> Result<()> {
        for definition in family {
            self.own.extend(definition.functions()?.iter().map(|function| function.name));
        }
        self.define(family)
    }

    pub(crate) fn is_own(&self, name: &str) -> bool {
        self.own.contains(name)
    }

    pub fn register(&mut self, function: Function) {
        if !function.consults.is_empty() {
            self.consultants.push(Function { volatility: Volatility::Stable, ..function.clone() }.into());
        }
        self.overloads.entry(function.name).or_default().push(function.into());
    }

    /// Every overload, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = &FunctionRef> {
        self.overloads.values().flatten()
    }

    /// The kind that all overloads of a name share.
    pub fn kind(&self, name: &str) -> Option<Kind> {
        self.named(name).first().map(|function| function.kind())
    }

    /// Whether some overload could take this many arguments, in place of a user's function.
    pub fn takes(&self, name: &str, count: usize) -> bool {
        if self.is_own(name) {
            return false;
        }
        self.named(name).iter().any(|function| {
            let required = function.parameters.iter().filter(|parameter| parameter.default.is_none()).count();
            let is_variadic = function.parameters.iter().any(|parameter| parameter.variadic);
            required <= count && (is_variadic || count <= function.parameters.len())
        })
    }

    /// Chooses the overload for arguments of these types, each with the name that it was given by, if any.
    pub fn resolve(&self, name: &str, arguments: &[(Option<&str>, Type)]) -> Result<Resolved> {
        self.resolve_in(self.named(name), name, arguments)
    }

    pub(crate) fn resolve_in(
        &self,
        overloads: &[FunctionRef],
        name: &str,
        arguments: &[(Option<&str>, Type)],
    ) -> Result<Resolved> {
        resolve::check_names(arguments)?;
        resolve::choose(overloads, arguments).map_err(|failure| {
            let describe = |(name, ty): &(Option<&str>, Type)| match name {
                Some(name) => format!("{name} => {}", ty.base()),
                None => ty.base().to_string(),
            };
            let call = format!("{name}({})", arguments.iter().map(describe).collect::<Vec<_>>().join(", "));
            match failure {
                Failure::NoMatch => self.no_function(name, &call),
                Failure::Ambiguous => error!(AMBIGUOUS_FUNCTION, "function {call} is not unique")
                    .with_hint(format!("Could not choose a best candidate function. {ADD_CASTS}")),
                Failure::Other(error) => error,
            }
        })
    }

    /// The same for a call with `VARIADIC` before its last argument, an array.
    pub fn resolve_spread(&self, name: &str, arguments: &[(Option<&str>, Type)]) -> Result<Resolved> {
        let not_array = || error!(DATATYPE_MISMATCH, "VARIADIC argument must be an array");
        let (&(label, ty), fixed) = arguments.split_last().ok_or_else(not_array)?;
        let element = ty.element().or((ty == Type::Unknown).then_some(ty)).ok_or_else(not_array)?;
        let mut resolved = self.resolve(name, &[fixed, &[(label, element)]].concat())?;
        resolved.function = resolved.function.spreading(arguments.len()).ok_or_else(|| {
            let types: Vec<_> = arguments.iter().map(|(_, ty)| ty.base().to_string()).collect();
            self.no_function(name, &format!("{name}({})", types.join(", ")))
        })?;
        if let Some((_, ty)) = resolved.arguments.last_mut() {
            *ty = ty.array();
        }
        Ok(resolved)
    }

    /// Chooses the overload of an operator; a prefix operator has no left operand.
    pub fn resolve_operator(&self, symbol: &str, left: Option<Type>, right: Type) -> Result<Resolved> {
        let operands: Vec<_> = left.into_iter().chain([right]).map(|ty| (None, ty)).collect();
        resolve::choose_operator(self.named(symbol), &operands).map_err(|failure| {
            let before = left.map(|left| format!("{} ", left.base())).unwrap_or_default();
            let call = format!("{before}{symbol} {}", right.base());
            match failure {
                Failure::NoMatch => {
                    error!(UNDEFINED_FUNCTION, "operator does not exist: {call}").with_hint(match left {
                        Some(_) => format!("No operator matches the given name and argument types. {ADD_CASTS}"),
                        None => format!("No operator matches the given name and argument type. {ADD_CAST}"),
                    })
                }
                Failure::Ambiguous => error!(AMBIGUOUS_FUNCTION, "operator is not unique: {call}")
                    .with_hint(format!("Could not choose a best candidate operator. {ADD_CASTS}")),
                Failure::Other(error) => error,
            }
        })
    }

    /// The overloads of a name.
    pub fn named(&self, name: &str) -> &[FunctionRef] {
        self.overloads.get(name).map_or(&[], Vec::as_slice)
    }

    fn assemble() -> Result<Registry> {
        let mut registry = Registry::default();
        extension::FAMILIES.iter().try_for_each(|family| registry.define(family))?;
        let functions = registry.iter().filter(|function| !function.is_operator());
        registry.of_extensions = functions.map(|function| function.name).collect();
        FAMILIES.iter().try_for_each(|family| registry.define(family))?;
        quality::FAMILIES.iter().try_for_each(|family| registry.define_own(family))?;
        alias::register(&mut registry)?;
        Ok(registry)
    }

    fn no_function(&self, name: &str, call: &str) -> Error {
        if self.named(name).is_empty() && crate::absent::is_absent(name) {
            return Error::unsupported(format_args!("function {name}"));
        }
        let names = self.iter().filter(|function| !function.is_operator()).map(|function| function.name);
        let hint = match nearest(name, names).filter(|near| *near != name) {
            Some(near) => format!("Perhaps you meant the function \"{near}\"."),
            None => format!("No function matches the given name and argument types. {ADD_CASTS}"),
        };
        error!(UNDEFINED_FUNCTION, "function {call} does not exist").with_hint(hint)
    }
}

const ADD_CASTS: &str = "You might need to add explicit type casts.";
const ADD_CAST: &str = "You might need to add an explicit type cast.";
