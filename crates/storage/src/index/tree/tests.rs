//! The tree against a plain ordered set, and the memory that it takes.

use std::collections::BTreeSet;

use fastrand::Rng;
use weir_types::{Value, key};

use super::*;

fn entry(key: impl Into<Value>, row: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    key::encode(&key.into(), &mut bytes);
    bytes.extend(&row.to_be_bytes()[2..]);
    bytes
}

/// Checks what the tree promises of itself, and gives its entries.
fn checked(tree: &Tree) -> Vec<Vec<u8>> {
    let (mut entries, mut bytes) = (Vec::<Vec<u8>>::new(), 0);
    for (upper, branch) in tree.root.children.iter().enumerate() {
        assert_eq!(tree.root.fence(upper), branch.fence(0));
        bytes += fence_bytes(tree.root.fence(upper)) + branch.heap_bytes();
        for (lower, leaf) in branch.children.iter().enumerate() {
            let fence = branch.fence(lower);
            assert!(leaf.len() > 0 || (tree.root.len(), branch.len()) == (1, 1));
            assert!(entries.last().is_none_or(|last| last[..] < fence[..]));
            assert!(leaf.len() == 0 || leaf.compare(0, fence).is_ge());
            entries.extend((0..leaf.len()).map(|at| leaf.entry(at).to_vec()));
            bytes += fence_bytes(fence) + leaf.heap_bytes();
        }
    }
    assert_eq!(bytes, tree.bytes);
    entries
}

fn compare_walks(tree: &Tree, model: &BTreeSet<Vec<u8>>, from: &[u8], most: usize) {
    let (mut up, mut down) = (Vec::new(), Vec::new());
    let take = |taken: &mut Vec<Vec<u8>>, entry: &[u8]| {
        taken.push(entry.to_vec());
        taken.len() < most
    };
    tree.ascend(from, |entry| take(&mut up, entry));
    tree.descend(Some(from), |entry| take(&mut down, entry));
    assert!(up.iter().eq(model.range(from.to_vec()..).take(most)), "up from {from:?}");
    assert!(down.iter().eq(model.range(..from.to_vec()).rev().take(most)), "down from {from:?}");
    assert_eq!(tree.is_past_end(from), model.last().is_some_and(|last| &last[..] < from));
}

/// Grows a tree, churns it and empties it.
fn follow_the_model(seed: u64, steps: usize, mut make: impl FnMut(&mut Rng, u64) -> Vec<u8>) {
    let mut rng = Rng::with_seed(seed);
    let mut model: BTreeSet<_> = (0..steps as u64 / 4).map(|step| make(&mut rng, step)).collect();
    let mut tree = Tree::of_sorted(model.iter().map(Vec::as_slice));
    let mut present: Vec<_> = model.iter().cloned().collect();
    for step in steps / 4.. {
        let inserts_of_ten = [9, 5, 0][(step / steps).min(2)];
        let touched = if rng.u32(..10) < inserts_of_ten {
            let entry = make(&mut rng, step as u64);
            tree.insert(&entry);
            model.insert(entry.clone());
            present.push(entry.clone());
            entry
        } else if present.is_empty() {
            break;
        } else {
            // Odd seeds remove runs of neighbours, which empties whole leaves beside full ones.
            let entry = present.swap_remove(if seed % 2 == 1 { present.len() - 1 } else { rng.usize(..present.len()) });
            tree.remove(&entry);
            model.remove(&entry);
            entry
        };
        if step % 16 == 0 {
            let most = if rng.u8(..16) == 0 { 600 } else { 3 };
            compare_walks(&tree, &model, &touched[..rng.usize(..=touched.len())], most);
        }
        if step % 2048 == 0 {
            assert!(checked(&tree).iter().eq(&model));
        }
    }
    assert!(checked(&tree).is_empty());
    assert!(tree.bytes() < 1024, "{} bytes are left", tree.bytes());
    tree.descend(None, |_| panic!("an empty tree has no entries"));
}

#[test]
fn integers_follow_the_model() {
    for seed in [1, 2] {
        follow_the_model(seed, 6000, |_, step| entry(step as i64 - 3000, step));
        follow_the_model(seed, 6000, |_, step| entry(-(step as i64), step << 7));
        follow_the_model(seed, 6000, |rng, _| entry(rng.i64(..) >> rng.u32(..64), rng.u64(..) >> rng.u32(16..64)));
        follow_the_model(seed, 6000, |rng, _| entry(rng.i64(0..3), rng.u64(..5000)));
    }
}

#[test]
fn text_follows_the_model() {
    for seed in [1, 2] {
        follow_the_model(seed, 4000, |rng, step| entry(format!("customer/{}", rng.u32(..3000)).as_str(), step));
        follow_the_model(seed, 400, |rng, step| {
            let length = [0, 1, 40, 3000, 20_000][rng.usize(..5)];
            entry(format!("{}{}", "x".repeat(length), rng.u8(..)).as_str(), step)
        });
    }
}

#[test]
fn keys_that_arrive_in_order_take_four_bytes_each() {
    for sign in [1, -1] {
        let mut tree = Tree::of_sorted(std::iter::empty());
        (0..20_000).for_each(|row| tree.insert(&entry(sign * (1_000_000 + row as i64), 65_536 + row)));
        assert!(tree.bytes() < 20_000 * 9 / 2, "{} bytes", tree.bytes());
    }
}

#[test]
fn memory_goes_back_when_few_entries_are_left_in_every_leaf() {
    let entries: Vec<_> = (0..20_000).map(|row| entry(row as i64, row)).collect();
    let mut tree = Tree::of_sorted(entries.iter().map(Vec::as_slice));
    let full = tree.bytes();
    entries.iter().enumerate().filter(|(at, _)| at % 100 != 0).for_each(|(_, entry)| tree.remove(entry));
    assert_eq!(checked(&tree).len(), 200);
    assert!(tree.bytes() < full / 20, "{} of {full} bytes are left", tree.bytes());
}
