// word_counts: formats, hashes and sorts strings on two threads.
use std::collections::{BTreeMap, HashMap};

fn count(rounds: u64) -> usize {
    let mut counts: HashMap<String, u64> = HashMap::new();
    for i in 0..rounds {
        *counts.entry(format!("word-{}", i * i % 100_003)).or_default() += 1;
    }
    let sorted: BTreeMap<_, _> = counts.into_iter().collect();
    sorted.len()
}

fn main() {
    let work = || (0..20).map(|_| count(300_000)).sum::<usize>();
    let other = std::thread::spawn(work);
    println!("{}", work() + other.join().unwrap());
}
