use fastrand::Rng;

use super::*;
use crate::testing;

type Owned = (Vec<u8>, u64, Vec<u8>);

fn random_record(random: &mut Rng) -> Owned {
    let len = random.choice([0, 1, 3, 5, 9, 15, 16, 17, 40]).unwrap();
    let shared = random.usize(..=len);
    let key = (0..len).map(|at| if at < shared { 0 } else { random.choice([0, 1, 0x80, 0xff]).unwrap() }).collect();
    let payload = if random.u8(..4) == 0 { vec![random.u8(..); random.usize(..50)] } else { Vec::new() };
    (key, random.u64(..) >> random.choice([0, 20, 60]).unwrap(), payload)
}

#[test]
fn records_come_back_in_order_whatever_the_memory() {
    let (engine, mut random) = (testing::engine(), Rng::with_seed(1));
    // The least budget makes enough runs to need a second level of merging.
    for (budget_bytes, threads) in [(usize::MAX, 1), (100_000, 3), (2_000, 1)] {
        let mut records: Vec<_> = (0..10_000).map(|_| random_record(&mut random)).collect();
        let mut sorters: Vec<_> = (0..threads).map(|_| Sorter::new(&engine, budget_bytes)).collect();
        for (key, tag, payload) in &records {
            sorters[random.usize(..threads)].push(Record { key, tag: *tag, payload }).unwrap();
        }
        records.sort();
        let mut sorted = Sorted::merge(sorters).unwrap();
        for (key, tag, payload) in &records {
            assert_eq!(sorted.next_record().unwrap(), Some(Record { key, tag: *tag, payload }));
        }
        assert_eq!(sorted.next_record().unwrap(), None);
        assert_eq!(sorted.next_record().unwrap(), None);
    }
}
