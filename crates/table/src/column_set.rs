//! Sets of column positions.

/// Positions in a row, counted from zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ColumnSet {
    /// The last word is never zero.
    words: Vec<u64>,
}

impl ColumnSet {
    /// The first `width` columns.
    pub fn all(width: usize) -> Self {
        (0..width).collect()
    }

    pub fn insert(&mut self, column: usize) {
        if self.words.len() <= column / 64 {
            self.words.resize(column / 64 + 1, 0);
        }
        self.words[column / 64] |= 1 << (column % 64);
    }

    #[inline]
    pub fn contains(&self, column: usize) -> bool {
        self.words.get(column / 64).is_some_and(|word| word >> (column % 64) & 1 == 1)
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn intersects(&self, other: &Self) -> bool {
        self.words.iter().zip(&other.words).any(|(ours, theirs)| ours & theirs != 0)
    }

    /// One past the highest member.
    #[inline]
    pub fn end(&self) -> usize {
        self.words.last().map_or(0, |word| self.words.len() * 64 - word.leading_zeros() as usize)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.end()).filter(|&column| self.contains(column))
    }
}

impl Extend<usize> for ColumnSet {
    fn extend<I: IntoIterator<Item = usize>>(&mut self, columns: I) {
        columns.into_iter().for_each(|column| self.insert(column));
    }
}

impl FromIterator<usize> for ColumnSet {
    fn from_iter<I: IntoIterator<Item = usize>>(columns: I) -> Self {
        let mut set = Self::default();
        set.extend(columns);
        set
    }
}
