//! Finding a cycle in a directed graph.

/// Some cycle, as its nodes in order. `edges[node]` are the nodes that it leads to.
pub fn find(edges: &[Vec<usize>]) -> Option<Vec<usize>> {
    let (mut is_entered, mut is_left) = (vec![false; edges.len()], vec![false; edges.len()]);
    for root in 0..edges.len() {
        let mut path = vec![(root, edges[root].iter())];
        while let Some((node, onward)) = path.last_mut() {
            is_entered[*node] = true;
            match onward.next().copied() {
                Some(next) if is_left[next] => {}
                Some(next) if is_entered[next] => {
                    return Some(path.iter().map(|(node, _)| *node).skip_while(|node| *node != next).collect());
                }
                Some(next) => path.push((next, edges[next].iter())),
                None => {
                    is_left[*node] = true;
                    path.pop();
                }
            }
        }
    }
    None
}
