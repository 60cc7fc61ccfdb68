//! Values, types and their text, binary and Arrow forms.
