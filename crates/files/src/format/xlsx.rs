use super::{Examination, Layout};
pub(super) fn examine(_: &Examination<'_>) -> weir_types::Result<std::sync::Arc<dyn Layout>> {
    Err(weir_types::Error::unsupported("this format"))
}
