//! Compares a running Weir with a running PostgreSQL. `cargo xtask generate` starts both.

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use postgres::{Client, NoTls};
use weir_generator::{Report, Sides, TextReport};
use weir_slt::{Postgres, Target};

const USAGE: &str =
    "usage: weir-generator --postgres URL --weir URL [--first-seed 0] [--seeds 6] [--statements 150] [--texts 400]";

fn main() -> Result<ExitCode> {
    let (mut postgres, mut weir, mut first_seed, mut seeds, mut statements) = (None, None, 0, 6, 150);
    let (mut texts, mut of_texts) = (400, TextReport::default());
    let mut words = std::env::args().skip(1);
    while let Some(flag) = words.next() {
        let value = words.next().context(USAGE)?;
        match flag.as_str() {
            "--postgres" => postgres = Some(value),
            "--weir" => weir = Some(value),
            "--first-seed" => first_seed = value.parse::<u64>().context(USAGE)?,
            "--seeds" => seeds = value.parse().context(USAGE)?,
            "--statements" => statements = value.parse().context(USAGE)?,
            "--texts" => texts = value.parse().context(USAGE)?,
            _ => bail!(USAGE),
        }
    }
    let weir = Client::connect(&weir.context(USAGE)?, NoTls).context("cannot connect to Weir")?;
    let mut postgres = Postgres::create(&postgres.context(USAGE)?)?;
    let (mut sides, mut report) = (Sides { reference: postgres.connect()?, weir: Box::new(weir) }, Report::default());
    for seed in first_seed..first_seed + seeds {
        let known = report.faults.len();
        sides.compare(seed, statements, &mut report).with_context(|| format!("seed {seed}"))?;
        report.faults[known..].iter().for_each(|fault| println!("{fault}"));
        sides.compare_text_search(seed, texts, &mut of_texts);
    }
    of_texts.faults.iter().for_each(|fault| println!("{fault}"));
    of_texts
        .families
        .iter()
        .for_each(|(family, (agreed, ran))| println!("text search, {family}: {agreed} of {ran} alike"));
    let Report { answered, with_rows, failed_alike, open, faults } = report;
    println!(
        "{answered} statements answered alike ({with_rows} with rows), {failed_alike} failed alike, {open} left open, {} differ",
        faults.len()
    );
    Ok(if faults.is_empty() && of_texts.faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
