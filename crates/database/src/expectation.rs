//! Testing written rows against expectations, and counting them.
