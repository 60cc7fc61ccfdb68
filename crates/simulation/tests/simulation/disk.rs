//! What a crash may leave.

use std::collections::BTreeSet;

use fastrand::Rng;
use weir_disk::Disk;
use weir_simulation::{Action, SimulatedDisk};

fn outcomes<T: Ord>(disk: &SimulatedDisk, look: impl Fn(SimulatedDisk) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(0);
    Vec::from_iter((0..200).map(|_| look(disk.crash(&mut rng))).collect::<BTreeSet<_>>())
}

#[test]
fn unflushed_sectors_survive_in_any_combination() {
    let disk = SimulatedDisk::default();
    let file = disk.create("a").unwrap();
    file.write_at(0, &[1; 1024]).and_then(|()| file.sync()).and_then(|()| disk.sync_folder()).unwrap();
    file.write_at(0, &[2; 1024]).unwrap();
    let sectors = |disk: SimulatedDisk| [0, 512].map(|at| disk.read("a")[at]);
    assert_eq!(outcomes(&disk.copy(), sectors), [[1, 1], [1, 2], [2, 1], [2, 2]]);

    disk.fail(|call| call.action == Action::Flush);
    assert!(file.sync().is_err());
    disk.fail(|_| false);
    file.sync().unwrap();
    assert_eq!((sectors(disk.clone()), outcomes(&disk, sectors)), ([2, 2], vec![[1, 1]]));
}

#[test]
fn unflushed_names_survive_in_any_combination() {
    let disk = SimulatedDisk::default();
    disk.create("a").and_then(|_| disk.create("b")).unwrap();
    let names = |disk: SimulatedDisk| disk.names("").concat();
    assert_eq!(outcomes(&disk, names), ["", "a", "ab", "b"]);
    disk.cut_power_after(1);
    disk.sync_folder().unwrap();
    assert!(disk.is_off() && disk.remove("a").is_err());
    assert_eq!(outcomes(&disk, names), ["ab"]);
}
