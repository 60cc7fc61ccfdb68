//! Appends to a real file, which may go past the page cache.

use weir_disk::{Disk, Folder};

#[test]
fn appends_of_any_length_keep_what_is_before_them() {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::new(parent.path());
    folder.create("a").unwrap();
    let (mut file, mut expected) = (folder.open_to_append("a").unwrap(), Vec::new());
    for (round, len) in [24, 1, 4071, 4096, 5000, 600_000, 3, 256 << 10, 100].into_iter().enumerate() {
        if round % 3 == 2 {
            file = folder.open_to_append("a").unwrap();
        }
        let bytes: Vec<u8> = (0..len).map(|at| (at % 251 + round) as u8).collect();
        file.write_at(expected.len() as u64, &bytes).and_then(|()| file.sync()).unwrap();
        expected.extend(bytes);
        let found = std::fs::read(parent.path().join("a")).unwrap();
        assert!(found.starts_with(&expected) && found[expected.len()..].iter().all(|byte| *byte == 0), "round {round}");
    }
}
