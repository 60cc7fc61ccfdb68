//! Nexmark's people, auctions and bids, in CSV files that are generated once for each number of events.
//!
//! Of every 50 events, one is a person, three are auctions and the rest are bids. Each kind is dealt out to its
//! partitions in turn, so every file is in the order of time. A **slice** is a stretch of events, and a range of bytes
//! in every file.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;
use tempfile::TempDir;

use crate::install;

const EVENTS_A_MILLISECOND: u64 = 10;
const SLICE_EVENTS: u64 = 100_000;
const EPOCH_EVENTS: u64 = 50;
const FIRST_ID: u64 = 1000;
const ACTIVE_PEOPLE: u64 = 1000;
const OPEN_AUCTIONS: u64 = 100;
/// An event may name a person or an auction that comes up to so many later.
const LEAD: u64 = 10;
/// One id in so many is hot.
const HOT_STRIDE: u64 = 100;
const FIRST_NAMES: [&str; 8] = ["Ada", "Bruno", "Chen", "Dara", "Emil", "Farah", "Goran", "Hana"];
const LAST_NAMES: [&str; 8] = ["Abbott", "Brandt", "Costa", "Dunn", "Eze", "Fischer", "Gupta", "Holm"];
const CITIES: [&str; 8] = ["Phoenix", "Los Angeles", "Boise", "Portland", "Bend", "Seattle", "Kent", "Cheyenne"];
const STATES: [&str; 6] = ["AZ", "CA", "ID", "OR", "WA", "WY"];
const HOT_CHANNELS: [&str; 4] = ["search", "social", "mail", "app"];
const CHANNELS: usize = 10_000;

pub struct Kind {
    pub name: &'static str,
    /// Flink calls `text` `string`.
    pub columns: &'static str,
    pub event_time: &'static str,
    /// Its places among each 50 events.
    places: Range<u64>,
    partitions: u64,
}

pub static KINDS: [Kind; 3] = [
    Kind {
        name: "person",
        columns: "id bigint, name text, email text, card text, city text, state text, joined timestamp(3), extra text",
        event_time: "joined",
        places: 0..1,
        partitions: 1,
    },
    Kind {
        name: "auction",
        columns: "id bigint, item text, description text, initial_bid bigint, reserve bigint, opened timestamp(3), \
            expires timestamp(3), seller bigint, category bigint, extra text",
        event_time: "opened",
        places: 1..4,
        partitions: 2,
    },
    Kind {
        name: "bid",
        columns: "auction bigint, bidder bigint, price bigint, channel text, url text, placed timestamp(3), extra text",
        event_time: "placed",
        places: 4..EPOCH_EVENTS,
        partitions: 2,
    },
];

pub struct Events {
    count: u64,
    folder: PathBuf,
    /// Where each slice ends, by kind and then by partition.
    ends: Vec<Vec<u64>>,
}

struct Generator {
    rng: Rng,
    /// The name and the address of each; the hot ones come first.
    channels: Vec<String>,
}

impl Events {
    /// At least `count` of them.
    pub fn open(count: u64) -> Result<Events> {
        let count = count.next_multiple_of(EPOCH_EVENTS);
        let folder = install::cache()?.join(format!("nexmark-{count}"));
        if !folder.exists() {
            eprintln!("generating {}", folder.display());
            fs::create_dir_all(install::cache()?)?;
            let draft = TempDir::new_in(install::cache()?)?;
            generate(count, draft.path())?;
            fs::rename(draft.keep(), &folder)?;
        }
        let slices = fs::read_to_string(folder.join("slices"))?;
        let ends = slices.lines().map(|line| line.split(' ').map(str::parse).collect()).collect::<Result<_, _>>()?;
        Ok(Events { count, folder, ends })
    }

    pub fn count(&self, kind: &Kind) -> u64 {
        self.count / EPOCH_EVENTS * kind.share()
    }

    /// It holds the kind's files and nothing else.
    pub fn folder(&self, kind: &Kind) -> PathBuf {
        self.folder.join(kind.name)
    }

    pub fn slices(&self) -> usize {
        self.ends.len()
    }

    /// The files of a kind, each with its bytes that belong to a slice.
    pub fn slice(&self, kind: &Kind, slice: usize) -> impl Iterator<Item = (PathBuf, Range<u64>)> {
        (0..kind.partitions).map(move |partition| {
            let at = kind.first_file() + partition as usize;
            let start = slice.checked_sub(1).map_or(0, |before| self.ends[before][at]);
            (kind.file(&self.folder, partition), start..self.ends[slice][at])
        })
    }
}

impl Kind {
    fn share(&self) -> u64 {
        self.places.end - self.places.start
    }

    fn first_file(&self) -> usize {
        KINDS.iter().take_while(|kind| kind.name != self.name).map(|kind| kind.partitions as usize).sum()
    }

    fn file(&self, folder: &Path, partition: u64) -> PathBuf {
        folder.join(self.name).join(format!("{partition}.csv"))
    }

    /// How many of its kind come before an event.
    fn before(&self, event: u64) -> u64 {
        event / EPOCH_EVENTS * self.share() + (event % EPOCH_EVENTS).saturating_sub(self.places.start).min(self.share())
    }
}

fn generate(count: u64, folder: &Path) -> Result<()> {
    let (mut generator, mut files, mut slices) = (Generator::new(), Vec::new(), String::new());
    for kind in &KINDS {
        fs::create_dir(folder.join(kind.name))?;
        for partition in 0..kind.partitions {
            files.push((BufWriter::new(File::create(kind.file(folder, partition))?), 0));
        }
    }
    let [people, auctions, bids] = &KINDS;
    for event in 0..count {
        let (kind, line) = match event % EPOCH_EVENTS {
            place if people.places.contains(&place) => (people, generator.person(event)),
            place if auctions.places.contains(&place) => (auctions, generator.auction(event)),
            _ => (bids, generator.bid(event)),
        };
        let (file, bytes) = &mut files[kind.first_file() + (kind.before(event) % kind.partitions) as usize];
        writeln!(file, "{line}")?;
        *bytes += line.len() + 1;
        if (event + 1).is_multiple_of(SLICE_EVENTS) || event + 1 == count {
            slices += &(Vec::from_iter(files.iter().map(|(_, bytes)| bytes.to_string())).join(" ") + "\n");
        }
    }
    files.iter_mut().try_for_each(|(file, _)| file.flush())?;
    Ok(fs::write(folder.join("slices"), slices)?)
}

impl Generator {
    fn new() -> Generator {
        let mut generator = Generator { rng: Rng::with_seed(1), channels: Vec::new() };
        for number in 0..HOT_CHANNELS.len() + CHANNELS {
            let path = [(); 3].map(|()| generator.word(3..6)).join("/");
            let url = format!("https://www.example.com/{path}/item.htm?query=1");
            generator.channels.push(match HOT_CHANNELS.get(number) {
                Some(name) => format!("{name},{url}"),
                None => format!("channel-{number},{url}&channel_id={number}"),
            });
        }
        generator
    }

    fn person(&mut self, event: u64) -> String {
        let (id, time) = (FIRST_ID + KINDS[0].before(event), timestamp(event / EVENTS_A_MILLISECOND));
        let name = format!("{} {}", self.pick(&FIRST_NAMES), self.pick(&LAST_NAMES));
        let email = format!("{}@{}.com", self.word(3..8), self.word(3..6));
        let card = [(); 4].map(|()| format!("{:04}", self.rng.u32(..10_000))).join(" ");
        let known = format!("{name},{email},{card},{},{}", self.pick(&CITIES), self.pick(&STATES));
        format!("{id},{known},{time},{}", self.padding(8 + known.len(), 200))
    }

    /// Three in four are a hot seller's. Each lasts about as long as it takes for a hundred more to open.
    fn auction(&mut self, event: u64) -> String {
        let (id, now) = (FIRST_ID + KINDS[1].before(event), event / EVENTS_A_MILLISECOND);
        let turnover = OPEN_AUCTIONS * EPOCH_EVENTS / KINDS[1].share() / EVENTS_A_MILLISECOND;
        let (opened, expires) = (timestamp(now), timestamp(now + self.rng.u64(1..=2 * turnover)));
        let (seller, category) = (self.someone(event, 0), self.rng.u64(10..15));
        let (item, description, initial) = (self.word(3..20), self.word(3..100), self.price());
        let (reserve, extra) = (initial + self.price(), self.padding(48 + item.len() + description.len(), 500));
        format!("{id},{item},{description},{initial},{reserve},{opened},{expires},{seller},{category},{extra}")
    }

    /// Half are for a hot auction, three in four from a hot bidder, and half through a hot channel.
    fn bid(&mut self, event: u64) -> String {
        let last = KINDS[1].before(event) - 1;
        let usual = self.rng.u64(last.saturating_sub(OPEN_AUCTIONS)..=last + LEAD);
        let auction = FIRST_ID + if self.rng.bool() { last / HOT_STRIDE * HOT_STRIDE } else { usual };
        let (bidder, price, extra) = (self.someone(event, 1), self.price(), self.padding(32, 100));
        let among = if self.rng.bool() { 0..HOT_CHANNELS.len() } else { HOT_CHANNELS.len()..self.channels.len() };
        let channel = &self.channels[self.rng.usize(among)];
        format!("{auction},{bidder},{price},{channel},{},{extra}", timestamp(event / EVENTS_A_MILLISECOND))
    }

    /// `hot` tells the hot sellers from the hot bidders.
    fn someone(&mut self, event: u64, hot: u64) -> u64 {
        let people = KINDS[0].before(event);
        let usual = self.rng.u64(people.saturating_sub(ACTIVE_PEOPLE)..people + LEAD);
        FIRST_ID + if self.rng.u8(..4) > 0 { (people - 1) / HOT_STRIDE * HOT_STRIDE + hot } else { usual }
    }

    /// In cents, from one dollar to a million, and as likely in each decade.
    fn price(&mut self) -> u64 {
        (10_f64.powf(self.rng.f64() * 6.0) * 100.0).round() as u64
    }

    /// Brings an event of `size` bytes to `average`, give or take a fifth of the difference.
    fn padding(&mut self, size: usize, average: usize) -> String {
        let wanted = average - size;
        self.word(wanted - wanted / 5..wanted + wanted / 5)
    }

    fn word(&mut self, lengths: Range<usize>) -> String {
        (0..self.rng.usize(lengths)).map(|_| self.rng.lowercase()).collect()
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }
}

/// The events start with January 2024, which has room for 26 billion of them.
fn timestamp(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;
    let (day, hour, minute) = (1 + seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60);
    format!("2024-01-{day:02} {hour:02}:{minute:02}:{:02}.{:03}", seconds % 60, milliseconds % 1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_has_its_share_of_whole_rows_in_the_order_of_time() {
        let folder = TempDir::new().unwrap();
        generate(5000, folder.path()).unwrap();
        let mut sizes = Vec::new();
        for (kind, rows) in KINDS.iter().zip([100, 150, 2300]) {
            let columns = Vec::from_iter(kind.columns.split(", "));
            let time = columns.iter().position(|column| column.starts_with(kind.event_time)).unwrap();
            for partition in 0..kind.partitions {
                let text = fs::read_to_string(kind.file(folder.path(), partition)).unwrap();
                let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(','))));
                assert_eq!(lines.len(), rows);
                assert!(lines.iter().all(|fields| fields.len() == columns.len()));
                assert!(lines.is_sorted_by_key(|fields| fields[time]));
                sizes.push(text.len().to_string());
            }
        }
        assert_eq!(fs::read_to_string(folder.path().join("slices")).unwrap(), sizes.join(" ") + "\n");
    }
}
