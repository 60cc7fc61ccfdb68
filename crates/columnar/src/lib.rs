//! The columnar engine: typed plans lowered to DataFusion.
