//! A folder in format version 1, assembled from `docs/storage-format.md` and not by the code under test. If this
//! fails, the format has changed and needs a new version.

use weir_storage::Disk;

use crate::fixture::*;
use crate::simulated_disk::SimulatedDisk;

/// At position 5: the object 7, and the table `T` with one group.
const MANIFEST: &str = "\
    574549522d4d414e010000000000000000000000eae5deb90105d00f80800198808080109880808010010705736576656e01010102140114\
    010000010001182eb9ebf6fd0500d82e89b3";
/// (1, 10) in slot 0, and (3, 30) in slot 2.
const DATA: &str = "\
    574549522d44415401000000010000000000000087cee144020200011113f00200010000000000000003000000000000001113f002000a00\
    0000000000001e00000000000000";
/// A part and its commit, which inserts (4, -40), updates slot 2 to (3, 31) and deletes slot 0.
const LOG: &str = "\
    574549522d4c4f470100000001000000000004001b47543cb042f87c0500000002090000000000000018000000010000000501030284c3cf\
    37701f0000000106000000000000001800000001000000d007000000000000064000000900000000000000034f06010202839f070100";

#[test]
fn version_1_can_be_read() {
    let disk = SimulatedDisk::default();
    for (name, hex) in [("manifest", MANIFEST), ("data-0000000001", DATA), ("log-0000000001", LOG)] {
        let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        disk.create(name).unwrap().write_at(0, &(0..hex.len()).step_by(2).map(byte).collect::<Vec<_>>()).unwrap();
    }
    let store = open(&disk);
    assert_eq!(read(&store, T), [(3, 31), (4, -40)].into());
    assert_eq!(store.objects(), [(7, b"seven"[..].into())]);
    assert_eq!((store.committed().0, store.next_id()), (6, 16390));
}
