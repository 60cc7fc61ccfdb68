//! Catalog objects, the binder, the typed plan and its rewrites.
