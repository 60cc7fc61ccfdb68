//! A sequence's counter as bytes, in the log and in the manifest.

use weir_types::Result;
use weir_types::stored::{get_signed, put_signed, put_varint};

use super::{get_byte, get_number};
use crate::sequence::SavedSequence;
use crate::{SequenceId, SequenceState};

impl SavedSequence {
    pub(super) fn put(&self, out: &mut Vec<u8>) {
        put_varint(self.id.0.into(), out);
        put_varint(self.serial.into(), out);
        put_signed(self.state.last, out);
        out.push(u8::from(self.state.is_called));
    }

    pub(super) fn get(input: &mut &[u8]) -> Result<SavedSequence> {
        Ok(SavedSequence {
            id: SequenceId(get_number(input)?),
            serial: get_number(input)?,
            state: SequenceState { last: get_signed(input)?, is_called: get_byte(input)? != 0 },
        })
    }
}
