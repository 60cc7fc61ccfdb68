mod bad_input;
mod opinions;
mod scores;

fn score(text: &str) -> Option<f64> {
    weir_sentiment::score(text, || Ok::<_, ()>(())).unwrap()
}

fn opinions(text: &str) -> Vec<weir_sentiment::Opinion> {
    let mut all = Vec::new();
    let keep = |more| {
        all.extend(more);
        Ok::<_, ()>(())
    };
    weir_sentiment::opinions(text, keep).unwrap();
    all
}

/// The lines of a file of cases, without comments.
fn cases(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with("//"))
}
