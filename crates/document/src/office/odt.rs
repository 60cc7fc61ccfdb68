//! OpenDocument text, packed or as one XML file.

use std::io::Read;

use weir_files::{Package, Token};
use weir_types::Result;

use crate::output::{Gap, Output};
use crate::xml::Tokens;
use crate::{damaged, encrypted, kind};

const KIND: &str = "OpenDocument file";

/// What holds within an open element.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// What its tags put between texts.
    gap: Gap,
    is_text: bool,
    /// Whether its text goes after the body's.
    is_aside: bool,
}

pub(super) fn read(package: &Package, out: &mut Output<'_>) -> Result<()> {
    let (meter, mut kind) = (out.meter, Vec::new());
    let part = |name: &str| package.part(name, &meter.crew.interrupt);
    part("mimetype")?.map(|stream| stream.take(100).read_to_end(&mut kind)).transpose().map_err(weir_files::from_io)?;
    match String::from_utf8_lossy(&kind) {
        kind if kind.contains("opendocument.text") || kind.contains("sun.xml.writer") => {}
        kind if kind.contains("spreadsheet") => return Err(kind::no_document("an OpenDocument workbook")),
        kind if kind.contains("presentation") => return Err(kind::no_document("an OpenDocument presentation")),
        kind if kind.contains("epub") => return Err(kind::no_document("an EPUB book")),
        _ => return Err(kind::no_document("a zip archive")),
    }
    if let Some(mut manifest) = part("META-INF/manifest.xml")?.map(|stream| Tokens::new(stream, meter)) {
        loop {
            match manifest.next()? {
                Token::Open(tag) if tag.name() == "encryption-data" => return Err(encrypted(KIND)),
                Token::End => break,
                _ => {}
            }
        }
    }
    let content = part("content.xml")?.ok_or_else(|| damaged(KIND, "it lacks the part \"content.xml\""))?;
    [content].into_iter().chain(part("styles.xml")?).try_for_each(|stream| read_part(Tokens::new(stream, meter), out))
}

pub(crate) fn read_part(mut tokens: Tokens<'_>, body: &mut Output<'_>) -> Result<()> {
    let mut outs = [Output::new(body.meter), Output::new(body.meter)];
    let mut open = Vec::<Scope>::new();
    loop {
        let scope = open.last().copied().unwrap_or_default();
        let out = &mut outs[usize::from(scope.is_aside)];
        match tokens.next()? {
            Token::Open(tag) => {
                let mut inner = Scope { gap: Gap::None, ..scope };
                match tag.name() {
                    "p" | "h" => (inner.gap, inner.is_text) = (Gap::Block, true),
                    "table-cell" => inner.gap = Gap::Cell,
                    "table-row" => inner.gap = Gap::Line,
                    "line-break" => inner.gap = Gap::Block,
                    "s" => out.gap(Gap::Space),
                    "tab" if scope.is_text => out.push("\t")?,
                    "note" | "master-styles" => (inner.is_text, inner.is_aside) = (false, true),
                    "frame" | "custom-shape" | "g" | "rect" | "line" | "ellipse" | "ruby-text" => inner.is_text = false,
                    "tracked-changes" | "annotation" | "binary-data" | "number" | "script" => {
                        tokens.skip()?;
                        continue;
                    }
                    "spreadsheet" => return Err(kind::no_document("an OpenDocument workbook")),
                    _ => {}
                }
                out.gap(inner.gap);
                open.push(inner);
            }
            Token::Close => out.gap(open.pop().unwrap_or_default().gap),
            Token::Text(text) if scope.is_text => out.push_words(&text)?,
            Token::Text(_) => {}
            Token::End => return outs.into_iter().try_for_each(|out| body.append(out)),
        }
    }
}
