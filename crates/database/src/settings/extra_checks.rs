//! The value of `plpgsql.extra_errors` or `plpgsql.extra_warnings`.

const CHECKS: [&str; 3] = ["shadowed_variables", "too_many_rows", "strict_multi_assignment"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExtraChecks(Vec<&'static str>);

impl ExtraChecks {
    /// The error is the detail of what is wrong.
    pub fn parse(value: &str) -> Result<ExtraChecks, String> {
        let check = |word: &str| match CHECKS.into_iter().find(|check| *check == word) {
            Some(check) => Ok(check),
            None if matches!(word, "all" | "none") => {
                Err(format!("Key word \"{word}\" cannot be combined with other key words."))
            }
            None => Err(format!("Unrecognized key word: \"{word}\".")),
        };
        match value.trim().to_lowercase().as_str() {
            "all" => Ok(ExtraChecks(CHECKS.into())),
            "none" | "" => Ok(ExtraChecks::default()),
            list => list.split(',').map(|word| check(word.trim())).collect::<Result<_, _>>().map(ExtraChecks),
        }
    }

    #[inline]
    pub fn has(&self, check: &str) -> bool {
        self.0.contains(&check)
    }
}
