//! The reading of one metric, and Prometheus's text format.

use std::fmt::Write;

use super::histogram::Histogram;

pub const METRICS_CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub struct Family {
    pub name: String,
    pub help: &'static str,
    pub samples: Vec<Sample>,
    is_histogram: bool,
}

pub struct Sample {
    /// What a part of a histogram adds to the family's name.
    pub suffix: &'static str,
    pub labels: Vec<(&'static str, String)>,
    pub value: f64,
}

type Labels<'a> = &'a [(&'static str, &'a str)];

impl Family {
    /// `name` lacks the prefix that all share.
    pub fn new(name: &str, help: &'static str) -> Family {
        Family { name: format!("weir_{name}"), help, samples: Vec::new(), is_histogram: false }
    }

    pub fn histograms<'a>(
        name: &str,
        help: &'static str,
        label: &'static str,
        all: impl IntoIterator<Item = (&'a str, &'a Histogram)>,
    ) -> Family {
        let mut family = Family { is_histogram: true, ..Family::new(name, help) };
        for (key, histogram) in all {
            let mut total = 0.0;
            for (bound, count) in histogram.cumulative() {
                let bound = bound.map_or_else(|| "+Inf".to_owned(), |seconds| seconds.to_string());
                total = count as f64;
                family.push("_bucket", &[(label, key), ("le", &bound)], total);
            }
            family.push("_sum", &[(label, key)], histogram.total_seconds());
            family.push("_count", &[(label, key)], total);
        }
        family
    }

    /// By Prometheus's convention, the name of a counter ends in `_total`, and no other does.
    pub fn kind(&self) -> &'static str {
        match (self.is_histogram, self.name.ends_with("_total")) {
            (true, _) => "histogram",
            (false, true) => "counter",
            (false, false) => "gauge",
        }
    }

    pub fn add(&mut self, labels: Labels<'_>, value: f64) {
        self.push("", labels, value);
    }

    fn push(&mut self, suffix: &'static str, labels: Labels<'_>, value: f64) {
        let labels = labels.iter().map(|(name, text)| (*name, (*text).to_owned())).collect();
        self.samples.push(Sample { suffix, labels, value });
    }
}

/// Version 0.0.4 of the text format. Values are all finite, and only labels hold users' text.
pub fn exposition(families: &[Family]) -> String {
    let mut text = String::new();
    for family @ Family { name, help, samples, .. } in families.iter().filter(|family| !family.samples.is_empty()) {
        let _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {}", family.kind());
        for Sample { suffix, labels, value } in samples {
            text.extend([name.as_str(), suffix]);
            for (at, (label, value)) in labels.iter().enumerate() {
                let escaped = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
                text.extend([if at == 0 { "{" } else { "," }, label, "=\"", &escaped, "\""]);
            }
            let _ = writeln!(text, "{} {value}", if labels.is_empty() { "" } else { "}" });
        }
    }
    text
}
