//! A set of numbers, kept as ranges.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Default)]
pub struct RangeSet {
    /// Start to end. Ranges neither overlap nor touch.
    ranges: BTreeMap<u32, u32>,
}

impl RangeSet {
    pub fn insert(&mut self, Range { mut start, mut end }: Range<u32>) {
        while let Some((&from, &to)) = self.ranges.range(..=end).next_back().filter(|(_, to)| **to >= start) {
            self.ranges.remove(&from);
            (start, end) = (start.min(from), end.max(to));
        }
        self.ranges.insert(start, end);
    }

    /// Removes `count` consecutive numbers, none below `at_least`, and returns the first.
    pub fn take(&mut self, count: u32, at_least: u32) -> Option<u32> {
        /// A fragmented set must not make every long request slow.
        const SEARCH_LIMIT: usize = 64;
        let straddling = self.ranges.range(..at_least).next_back();
        let mut candidates = straddling.into_iter().chain(self.ranges.range(at_least..)).take(SEARCH_LIMIT);
        let (&from, &to) = candidates.find(|&(&from, &to)| to.saturating_sub(from.max(at_least)) >= count)?;
        let first = from.max(at_least);
        self.ranges.remove(&from);
        self.ranges.extend([(from, first), (first + count, to)].into_iter().filter(|(start, end)| start < end));
        Some(first)
    }

    /// Removes the range that reaches `end`, if there is one, and returns where the numbers outside the set now end.
    pub fn trim(&mut self, end: u32) -> u32 {
        match self.ranges.last_entry() {
            Some(last) if *last.get() >= end => last.remove_entry().0.min(end),
            _ => end,
        }
    }

    pub fn count(&self) -> u32 {
        self.ranges.iter().map(|(start, end)| end - start).sum()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn agrees_with_a_set_of_numbers() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut set, mut model) = (RangeSet::default(), BTreeSet::new());
        for _ in 0..3000 {
            let (start, count) = (rng.u32(..100), rng.u32(1..6));
            if rng.bool() {
                set.insert(start..start + count);
                model.extend(start..start + count);
            } else {
                let lowest = (start..110).find(|first| (*first..first + count).all(|n| model.contains(&n)));
                assert_eq!(set.take(count, start), lowest);
                model.retain(|n| lowest.is_none_or(|first| !(first..first + count).contains(n)));
            }
            assert_eq!(set.count() as usize, model.len());
        }
    }
}
