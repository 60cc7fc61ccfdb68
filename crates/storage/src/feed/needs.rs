//! What a view asks of the store beside its inputs' changes. It is stored with the view, since recovery fills the view's
//! feed before its query has been planned.

use weir_types::Result;

use crate::format::malformed;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ViewNeeds {
    /// Checkpoints ask its follower for its state.
    pub keeps_state: bool,
    /// It takes a step each second.
    pub ticks: bool,
    /// It reads tables as of each event's commit, so in no step does one of them change after an event.
    pub looks_up: bool,
    /// It takes a step when a watermark moves with no rows.
    pub marks: bool,
    /// What a late row meets depends on what has been freed, so a commit that has one begins a step.
    pub meets_late: bool,
}

impl ViewNeeds {
    /// Whether it ends steps where other views do not. Those beneath it must then take one commit at a time.
    pub(crate) fn cuts(self) -> bool {
        self.looks_up || self.meets_late
    }

    pub(crate) fn byte(self) -> u8 {
        let flags = [self.keeps_state, self.ticks, self.looks_up, self.marks, self.meets_late];
        flags.iter().rfold(0, |byte, flag| byte << 1 | u8::from(*flag))
    }

    pub(crate) fn of_byte(byte: u8) -> Result<ViewNeeds> {
        let [keeps_state, ticks, looks_up, marks, meets_late] = [1, 2, 4, 8, 16].map(|bit| byte & bit != 0);
        if byte < 32 { Ok(ViewNeeds { keeps_state, ticks, looks_up, marks, meets_late }) } else { Err(malformed()) }
    }
}
