//! A bounded queue, and a hash index over it that never needs a delete.

/// Keeps the newest `capacity` items.
#[derive(Debug, Clone)]
pub struct Ring<T> {
    items: Vec<T>,
    capacity: usize,
    /// The slot that the next item takes.
    next: usize,
    pushed: u64,
}

impl<T: Copy> Ring<T> {
    /// Takes `items`, oldest first, of which there are at most `capacity`.
    pub fn new(items: Vec<T>, capacity: usize) -> Self {
        Self { capacity, next: items.len() % capacity, pushed: items.len() as u64, items }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Returns the item that had to make room, if any.
    #[inline(always)]
    pub fn push(&mut self, item: T) -> Option<T> {
        let oldest = self.items.get_mut(self.next).map(|slot| std::mem::replace(slot, item));
        if oldest.is_none() {
            self.items.push(item);
        }
        self.next = if self.next + 1 == self.capacity { 0 } else { self.next + 1 };
        self.pushed += 1;
        oldest
    }

    /// Any index over the ring is void afterwards.
    pub fn clear(&mut self) {
        self.items.clear();
        (self.next, self.pushed) = (0, 0);
    }

    /// Returns the items. They are oldest first until the ring has wrapped.
    #[inline(always)]
    pub fn slots(&self) -> &[T] {
        &self.items
    }

    /// Returns the newest `count` items, oldest first.
    pub fn newest(&self, count: usize) -> impl DoubleEndedIterator<Item = &T> {
        let (newer, older) = self.items.split_at(self.next);
        let from_older = count.saturating_sub(newer.len()).min(older.len());
        older[older.len() - from_older..].iter().chain(&newer[newer.len().saturating_sub(count)..])
    }

    /// Returns the item that has `age` newer ones. Whatever an index hashes must stay as it is.
    pub fn get_mut(&mut self, age: usize) -> Option<&mut T> {
        let slot = (age < self.len()).then(|| self.slot(age))?;
        self.items.get_mut(slot)
    }

    /// Returns the slot of the item that has `age` newer ones.
    fn slot(&self, age: usize) -> usize {
        if age < self.next { self.next - 1 - age } else { self.next + self.len() - 1 - age }
    }
}

/// Finds a ring's items by a hash, newest first.
///
/// Each bucket is a chain from its newest item back. A chain ends where it reaches an item that has left the ring,
/// so leaving costs nothing. The index catches up with the ring only when it is asked, and most records never ask.
#[derive(Debug, Clone, Default)]
pub struct Index {
    /// The serial number of each bucket's newest item. Serial numbers count from 1, and wrap.
    heads: Vec<u32>,
    /// For each slot, the serial number of the item before it in its bucket.
    links: Vec<u32>,
    indexed: u64,
}

/// A place in a bucket's chain.
struct Walk {
    serial: u32,
    least_age: usize,
}

impl Index {
    const FEWEST_BUCKETS: usize = 64;
    const GROWTH: usize = 8;

    /// What a full index takes for each item.
    pub const ITEM_BYTES: usize = 2 * size_of::<u32>();

    /// Takes all its memory at once, for a ring of this capacity.
    pub fn full_size(capacity: usize) -> Self {
        Self { heads: vec![0; capacity], links: vec![0; capacity], indexed: 0 }
    }

    /// Returns the newest item whose `hash_of` is `hash` and that is `wanted`. Items without a hash are left out.
    pub fn find<'r, T: Copy>(
        &mut self,
        ring: &'r Ring<T>,
        hash_of: impl Fn(&T) -> Option<u32>,
        hash: u32,
        wanted: impl Fn(&T) -> bool,
    ) -> Option<&'r T> {
        self.catch_up(ring, hash_of);
        let mut walk = self.walk(hash)?;
        std::iter::from_fn(|| Some(&ring.items[self.step(ring, &mut walk)?])).find(|item| wanted(item))
    }

    /// Edits the items in the bucket of `hash`, newest first, until `edit` returns false. Their hashes must stay.
    pub fn edit_while<T: Copy>(
        &mut self,
        ring: &mut Ring<T>,
        hash_of: impl Fn(&T) -> Option<u32>,
        hash: u32,
        edit: impl Fn(&mut T) -> bool,
    ) {
        self.catch_up(ring, hash_of);
        let Some(mut walk) = self.walk(hash) else { return };
        while self.step(ring, &mut walk).is_some_and(|slot| edit(&mut ring.items[slot])) {}
    }

    fn walk(&self, hash: u32) -> Option<Walk> {
        Some(Walk { serial: *self.heads.get(self.bucket(hash))?, least_age: 0 })
    }

    /// Returns the slot of a chain's next item.
    fn step<T: Copy>(&self, ring: &Ring<T>, walk: &mut Walk) -> Option<usize> {
        let age = (ring.pushed as u32).wrapping_sub(walk.serial) as usize;
        // A serial number that has wrapped can seem young again; ages must rise, so the walk still ends.
        let slot = (walk.least_age..ring.len()).contains(&age).then(|| ring.slot(age))?;
        *walk = Walk { serial: self.links[slot], least_age: age + 1 };
        Some(slot)
    }

    fn catch_up<T: Copy>(&mut self, ring: &Ring<T>, hash_of: impl Fn(&T) -> Option<u32>) {
        if ring.len() > self.links.len() {
            self.grow(ring.len(), ring.capacity);
        }
        for age in (0..(ring.pushed - self.indexed).min(ring.len() as u64) as usize).rev() {
            let slot = ring.slot(age);
            if let Some(hash) = hash_of(&ring.items[slot]) {
                let bucket = self.bucket(hash);
                self.links[slot] = std::mem::replace(&mut self.heads[bucket], (ring.pushed - age as u64) as u32);
            }
        }
        self.indexed = ring.pushed;
    }

    /// Takes the next of the sizes that lead up to the capacity, so that no step is a small one.
    #[cold]
    fn grow(&mut self, needed: usize, capacity: usize) {
        let mut size = capacity;
        while size / Self::GROWTH >= needed.max(Self::FEWEST_BUCKETS) {
            size /= Self::GROWTH;
        }
        *self = Self::default();
        // Two items to a bucket cost little: a repeat is among the newest, and few records look for what is not there.
        *self = Self { heads: vec![0; size.div_ceil(2)], links: vec![0; size], indexed: 0 };
    }

    fn bucket(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.heads.len() as u64) >> 32) as usize
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    #[test]
    fn the_index_finds_what_a_backward_scan_finds_even_as_serial_numbers_wrap() {
        let mut random = fastrand::Rng::with_seed(6);
        let hash = |key: u32| key.wrapping_mul(0x9e37_79b9) & 0xff00_0000;
        for (capacity, pushed) in [(1, 0), (7, 0), (700, 0), (700, u64::from(u32::MAX) - 1000)] {
            let (mut ring, mut index) = (Ring { pushed, ..Ring::new(Vec::new(), capacity) }, Index::default());
            let mut plain = VecDeque::new();
            for serial in 0..5000 {
                let item = (random.u32(..900), serial);
                plain.push_back(item);
                assert_eq!(ring.push(item), (plain.len() > capacity).then(|| plain.pop_front().unwrap()));
                if random.u8(..5) == 0 {
                    let (key, count) = (random.u32(..900), random.usize(..capacity + 2));
                    let found = index.find(&ring, |item| Some(hash(item.0)), hash(key), |item| item.0 == key);
                    assert_eq!(found, plain.iter().rfind(|item| item.0 == key));
                    assert!(ring.newest(count).eq(plain.iter().skip(plain.len().saturating_sub(count))));
                }
            }
        }
    }
}
