//! Reads the `--config` file: TOML whose keys are the names of the flags.
//!
//! An error names the line but never quotes it, since a mistaken line may hold a password.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use toml::de::{DeTable, DeValue};

use super::settings::{Given, NAMES};

/// The values of each setting that the file has. Only `files` may have several.
pub fn read(path: &Path) -> Result<HashMap<&'static str, Vec<Given>>> {
    let mut bytes = Vec::new();
    let loaded = crate::text::open(path).and_then(|mut file| file.read_to_end(&mut bytes));
    loaded.with_context(|| format!("could not read {}", path.display()))?;
    let line_at = |offset: usize| 1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count();
    let place = |offset: usize| format!("{}, line {}", path.display(), line_at(offset));
    let text = match str::from_utf8(&bytes) {
        Ok(text) => text,
        Err(cause) => bail!("{}: the text is not UTF-8; save the file as UTF-8", place(cause.valid_up_to())),
    };
    let table = match DeTable::parse(text) {
        Ok(table) => table.into_inner(),
        Err(cause) => {
            let at = cause.span().map_or(0, |span| span.start);
            let advice = text.lines().nth(line_at(at) - 1).and_then(crate::text::lookalike).unwrap_or_default();
            bail!("{}", format!("{}: not valid TOML: {}\n{advice}", place(at), cause.message()).trim_end());
        }
    };
    let mut settings = HashMap::new();
    for (key, value) in &table {
        let place = place(key.span().start);
        let name = setting(key.get_ref(), value.get_ref()).context(place.clone())?;
        let origin = format!("{place}: {name}");
        let texts = texts(name, value.get_ref()).context(origin.clone())?;
        let base = path.parent().unwrap_or(path);
        let given = |text: String| Given { origin: origin.clone(), text: text.into(), base: base.to_owned() };
        if settings.insert(name, texts.into_iter().map(given).collect()).is_some() {
            bail!("{origin} is set twice");
        }
    }
    Ok(settings)
}

/// The flag that a key stands for. `_` and `-` are the same.
fn setting(key: &str, value: &DeValue<'_>) -> Result<&'static str> {
    let spelled = key.replace('_', "-");
    if let Some(name) = NAMES.into_iter().find(|name| *name == spelled) {
        return Ok(name);
    }
    if value.is_table() {
        bail!("the file has no sections: remove [{key}] and keep its settings");
    }
    if spelled == "password" {
        bail!("the password does not belong in this file; set WEIR_PASSWORD");
    }
    match weir_types::nearest(&spelled.to_lowercase(), NAMES) {
        Some(name) => bail!("unknown setting \"{key}\"; did you mean \"{name}\"?"),
        None => bail!("unknown setting \"{key}\"; the settings are {}", NAMES.join(", ")),
    }
}

fn texts(name: &str, value: &DeValue<'_>) -> Result<Vec<String>> {
    match value {
        DeValue::Array(items) if name == "files" => items.iter().map(|item| text(item.get_ref())).collect(),
        _ => Ok(vec![text(value)?]),
    }
}

fn text(value: &DeValue<'_>) -> Result<String> {
    match value {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(int) => Ok(i64::from_str_radix(int.as_str(), int.radix())?.to_string()),
        _ => bail!("expected a quoted string or a whole number, and found a value of type {}", value.type_str()),
    }
}
