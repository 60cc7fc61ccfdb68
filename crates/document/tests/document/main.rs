//! Reads documents through the crate's one function.
//!
//! Most are made by the test that uses them. Those in `saved/` have text of our own, and come from real programs:
//!
//! | file | made by |
//! |---|---|
//! | `letter.*` | LibreOffice 7.4, from `letter.fodt` |
//! | `web.pdf` | Chromium's print to PDF |
//! | `drawn.pdf`, `scan.pdf` | ReportLab; Pillow |
//! | `packed.pdf`, `locked.pdf`, `rc4-*`, `aes-*` | qpdf, from one line of ReportLab's |

mod build;
mod fonts;
mod fuzz;
mod limits;
mod markup;
mod office;
mod pages;
mod structure;
