//! A folder in format version 1, assembled from `docs/storage-format.md` and not by the code under test. If this
//! fails, the format has changed and needs a new version.

use weir_simulation::SimulatedDisk;
use weir_storage::{Disk, SequenceId, SequenceState};

use crate::fixture::*;

/// A group with (1, 10) in slot 0, and (3, 30) in slot 2.
const SLOTS: &str = "02 020001";
const COLUMNS: [(u8, u8); 2] = [(1, 3), (10, 30)];
/// The address of the log's first frame, as a varint.
const START: &str = "a080808010";

fn hex(text: &str) -> Vec<u8> {
    let digits = text.replace(' ', "");
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

fn varint(number: u64) -> Vec<u8> {
    if number < 128 { vec![number as u8] } else { [vec![number as u8 | 128], varint(number >> 7)].concat() }
}

fn with_checksum(bytes: Vec<u8>) -> Vec<u8> {
    [&bytes[..], &crc32c::crc32c(&bytes).to_le_bytes()].concat()
}

fn header(magic: &str, number: u32, size: u32) -> Vec<u8> {
    let origin = if magic == "WEIR-DAT" { 0 } else { 900i64 }.to_le_bytes();
    with_checksum([magic.as_bytes(), &1u32.to_le_bytes(), &number.to_le_bytes(), &size.to_le_bytes(), &origin].concat())
}

/// Appends `bytes` to the first data file, and gives their extent.
fn extent(data: &mut Vec<u8>, bytes: &[u8]) -> Vec<u8> {
    data.extend(bytes);
    [1, (data.len() - bytes.len()) as u64, bytes.len() as u64, crc32c::crc32c(bytes).into()].map(varint).concat()
}

/// Two small integers, packed five bits wide. Each is in the first word of a lane of its own.
fn column(first: u8, second: u8) -> Vec<u8> {
    let body = [&[16, 0, 0, 2 * first, 5][..], &[0; 4], &[second - first, 0, 0, 0], &[0; 14 * 4]].concat();
    [&(body.len() as u64).to_le_bytes()[..], &crc32c::crc32c(&body).to_le_bytes(), &body].concat()
}

fn frame(log: &mut Vec<u8>, kind: u8, subject: u64, payload: &str) {
    let (payload, address) = (hex(payload), |offset: usize| (1 << 32 | offset as u64).to_le_bytes());
    let rest =
        [&(payload.len() as u32).to_le_bytes()[..], &[kind], &subject.to_le_bytes(), &address(32), &payload].concat();
    log.extend(crc32c::crc32c(&[&address(log.len()), &rest[..]].concat()).to_le_bytes());
    log.extend(rest);
}

#[test]
fn version_1_can_be_read() {
    let mut data = header("WEIR-DAT", 1, 0);
    let manifest = [
        header("WEIR-MAN", 0, 0),
        // Checkpoint 1, at position 5.
        hex(&format!("01 05 d00f 808001 {START} {START}")),
        // The object 7, and the sequence 8 at 20.
        hex("01 07 05 736576656e  01 08 09 28 01"),
        // The table `T`, with its group 0.
        hex("01  01 01 02 1401 1401 00  00  01 00"),
        extent(&mut data, &hex(SLOTS)),
        hex("02"),
        COLUMNS.map(|(first, second)| [hex("01"), extent(&mut data, &column(first, second))].concat()).concat(),
        hex("00"),
    ];
    let mut log = header("WEIR-LOG", 1, 256 << 10);
    // Inserts (4, -40) in slot 3, and deletes slot 2, which the commit takes back.
    frame(&mut log, 2, 9, "0000000000000000 01  05 01 03 02 84 034f  07 01 02");
    // Sets the second column of slot 2 to 31, and deletes slot 0.
    frame(
        &mut log,
        1,
        6,
        "d007000000000000 06400000 01 0900000000000000 0700000000000000  0b 01 02 01 01 9f  07 01 00",
    );
    // Raises the sequence's ceiling to 53.
    frame(&mut log, 1, 8, "d007000000000000 06400000 00  0e 08 09 6a 01");
    log.resize(256 << 10, 0);

    let disk = SimulatedDisk::default();
    for (name, bytes) in
        [("manifest", with_checksum(manifest.concat())), ("data-0000000001", data), ("log-0000000001", log)]
    {
        disk.create(name).unwrap().write_at(0, &bytes).unwrap();
    }
    let store = open(&disk);
    assert_eq!(read(&store, T), [(3, 31), (4, -40)].into());
    assert_eq!(store.objects(), [(7, b"seven"[..].into())]);
    assert_eq!(store.sequences().state(SequenceId(8)), Ok(SequenceState { last: 53, is_called: true }));
    assert_eq!((store.committed().0, store.next_id()), (8, 16390));
}
